"""PHYLIP, whose dialects look alike: Biopython reads each in turn, and the header decides."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from ratescape.data.sources import SIGNATURE, LineFeed, TextFile, shorten
from ratescape.data.symbols import Row, is_sequence, match_dots
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

# Where a name ends: at a blank (relaxed), after ten letters (strict), or at two blanks (PAML).
NAME_RULES = (r"\s*\S+", r".{1,10}", r"\s*\S+(?: \S+)*")
# Blanks and position numbers mean nothing. Biopython refuses dots without saying where, so they are hidden.
HIDDEN_DOT = "\0"
CLEAN = str.maketrans(".", HIDDEN_DOT, " \t\n\xa00123456789")


class Reading:
    """One dialect tried on the lines below the header. `lengths` shows how far it got."""

    def __init__(self, lines: list[str], taxa: int, sites: int, *, interleaved: bool, name_rule: str) -> None:
        from Bio.AlignIO.PhylipIO import PhylipIterator, SequentialPhylipIterator

        self.lines, self.taxa, self.sites, self.interleaved = lines, taxa, sites, interleaved
        self.name_rule = name_rule
        self.names: list[str] = []
        self.lengths: list[int] = []
        self.used = 0
        reader = (PhylipIterator if interleaved else SequentialPhylipIterator)(LineFeed(self.feed()))
        # The one method in which Biopython's own strict and relaxed readers differ.
        reader._split_id = lambda line: (self.names[-1], line)
        try:
            self.rows = [(record.id, str(record.seq).replace(HIDDEN_DOT, ".")) for record in next(reader)]
        except (ValueError, IndexError):
            self.rows = []

    def feed(self) -> Iterator[str]:
        """The letters of each line, up to the last that the header declares: notes may follow them."""
        yield f"{self.taxa} {self.sites}"
        total = stretches = 0
        for line in self.lines:
            if total >= self.taxa * self.sites:
                return
            self.used += 1
            named = len(self.names) < self.taxa and (
                self.interleaved or not self.names or self.lengths[-1] >= self.sites
            )
            if named and (name := re.match(self.name_rule, line)):
                self.names.append(name[0].strip())
                self.lengths.append(0)
                line = line[name.end() :]
            letters = line.translate(CLEAN)
            if letters or named:
                self.lengths[stretches % self.taxa if self.interleaved else -1] += len(letters)
                total += len(letters)
                stretches += 1
                yield letters + "\n"

    def more_sequences(self) -> bool:
        """Whether what follows is more data, with a name or without, rather than notes."""
        rest = self.lines[self.used : self.used + 2]
        if not rest or rest[0].lstrip().startswith("//"):
            return False
        tails = (tail.translate(CLEAN) for tail in (*rest, re.sub(self.name_rule, "", rest[0], count=1)))
        return any(tail and is_sequence(tail.replace(HIDDEN_DOT, ".")) for tail in tails)

    def fits(self) -> bool:
        return bool(self.rows) and self.lengths == [self.sites] * self.taxa and not self.more_sequences()

    def fault(self) -> str:
        for name, length in zip(self.names, self.lengths, strict=True):
            if length > self.sites and not self.interleaved:
                return f"sequence {shorten(name)!r} does not end at site {self.sites}"
            if length != self.sites:
                return f"sequence {shorten(name)!r} has {length} sites"
        if len(self.names) < self.taxa:
            return f"the file holds {len(self.names)}"
        return f"more follows them: {shorten(self.lines[self.used].strip(), 30)!r}"


def phylip_rows(file: TextFile) -> list[Row]:
    source = (line for line in file.lines() if not line.isspace())
    header = next(filter(is_header, source), "0 0").split()
    taxa, sites, options = int(header[0]), int(header[1]), "".join(header[2:]).upper()
    CELLS.check(taxa * sites, file.name)
    if taxa * sites == 0:
        raise InputError(f"{file.name}: there are no sequences: the header declares {taxa} of {sites} sites.")
    if "P" in options:
        raise InputError(
            f"{file.name}: option P in the header means counts of patterns. Write out every site."
        )
    if "G" in options:  # PAML assigns sites to genes below the header
        source = dropwhile(re.compile(r"\s*G?[\d\s]+$").match, source)
    lines = list(source)
    rows = best_reading(lines, taxa, sites, file.name)
    for name, letters in rows:
        if "." in letters:
            raise match_dots(name, letters.index("."), "the first sequence", file.name)
    return rows


def is_header(line: str) -> bool:
    return bool((found := SIGNATURE.match(line)) and found.lastgroup == "PHYLIP")


def best_reading(lines: list[str], taxa: int, sites: int, source: str) -> list[Row]:
    fitting: list[Row] = []
    faults = []
    for interleaved in True, False:
        for rule in NAME_RULES:
            reading = Reading(lines, taxa, sites, interleaved=interleaved, name_rule=rule)
            if any(map(is_header, lines[reading.used : reading.used + 1])) and reading.rows:
                raise InputError(f"{source}: there are several alignments. Save each in a file of its own.")
            if not reading.fits():
                faults.append((reading.lengths.count(sites), reading.fault()))
            # The wrong dialect can fit by taking names for bases, but names hold other letters too.
            elif all(is_sequence(letters) for _, letters in reading.rows):
                return reading.rows
            else:
                fitting = fitting or reading.rows
    if fitting:
        return fitting
    _, fault = max(faults, key=lambda entry: entry[0])
    raise InputError(f"{source}: the header declares {taxa} sequences of {sites} sites, but {fault}.")
