"""PHYLIP, whose dialects look alike: Biopython reads each in turn, and the header decides."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import dropwhile, filterfalse

from ratescape.data.sources import SIGNATURE, LineFeed, TextFile, shorten
from ratescape.data.symbols import Row, is_sequence, match_dots
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

# Where a name ends: at a blank (relaxed), after ten letters (strict), or at two blanks (PAML).
NAME_RULES = (r"\s*\S+", r".{1,10}", r"\s*\S+(?: \S+)*")
# Blanks and position numbers mean nothing. Biopython refuses dots without saying where, so they are hidden.
HIDDEN_DOT = "\0"
CLEAN = str.maketrans(".", HIDDEN_DOT, " \t\n\xa00123456789")


class Layout(Enum):
    INTERLEAVED = auto()
    SEQUENTIAL = auto()
    # Sequential, with a new row at each line that cannot be bases. It finds a row of the wrong length.
    RAGGED = auto()


class Reading:
    """One dialect tried on the lines below the header. `names` and `lengths` show how far it got."""

    def __init__(self, lines: list[str], taxa: int, sites: int, layout: Layout, name_rule: str) -> None:
        from Bio.AlignIO.PhylipIO import PhylipIterator, SequentialPhylipIterator

        self.lines, self.taxa, self.sites, self.layout, self.name_rule = lines, taxa, sites, layout, name_rule
        self.names: list[str] = []
        self.lengths: list[int] = []
        self.used = 0
        feed = self.feed()
        reader = (PhylipIterator if layout is Layout.INTERLEAVED else SequentialPhylipIterator)(
            LineFeed(feed)
        )
        # The one method in which Biopython's own strict and relaxed readers differ.
        reader._split_id = lambda line: (self.names[-1], line)
        self.rows: list[Row] = []
        if taxa <= len(lines):  # Biopython makes a record for each taxon declared, whether or not it is there
            with suppress(ValueError, IndexError):
                self.rows = [(record.id, str(record.seq).replace(HIDDEN_DOT, ".")) for record in next(reader)]
        if not self.rows:
            deque(feed, maxlen=0)  # finish the count

    def feed(self) -> Iterator[str]:
        """The letters, up to the last that the header declares: notes may follow them."""
        yield f"{self.taxa} {self.sites}"
        total = stretches = 0
        pending: list[str] = []
        for line in self.lines:
            if total >= self.taxa * self.sites:
                return
            self.used += 1
            name = re.match(self.name_rule, line) if self.starts_row(line) else None
            if name:
                self.names.append(name[0].strip())
                self.lengths.append(0)
                line = line[name.end() :]
            letters = line.translate(CLEAN)
            if letters or name:
                self.lengths[stretches % self.taxa if self.layout is Layout.INTERLEAVED else -1] += len(
                    letters
                )
                total += len(letters)
                stretches += 1
                pending.append(letters)
                # Biopython copies a sequential row at every line, so it gets the row whole.
                if self.layout is Layout.INTERLEAVED or self.lengths[-1] >= self.sites:
                    yield "".join(pending) + "\n"
                    pending = []

    def starts_row(self, line: str) -> bool:
        if len(self.names) == self.taxa:
            return False
        if self.layout is Layout.INTERLEAVED or not self.names:
            return True
        return self.lengths[-1] >= self.sites if self.layout is Layout.SEQUENTIAL else not holds_bases(line)

    def more_sequences(self) -> bool:
        """Whether what follows is more data, with a name or without, rather than notes."""
        rest = self.lines[self.used : self.used + 2]
        if not rest or rest[0].lstrip().startswith("//") or is_header(rest[0]):
            return False
        return any(map(holds_bases, (*rest, re.sub(self.name_rule, "", rest[0], count=1))))

    def fits(self) -> bool:
        return bool(self.rows) and self.lengths == [self.sites] * self.taxa and not self.more_sequences()

    def more_alignments(self) -> bool:
        rest = self.lines[self.used :]
        return (
            bool(rest)
            and is_header(rest[0])
            and any(re.search(r"(?i)(?:[ACGTU] ?){10}", line) for line in rest)
        )

    def plausibility(self) -> tuple[int, int]:
        """Ranks failed readings. The wrong dialect gets fewer rows right, and takes bases for names."""
        return self.lengths.count(self.sites), sum(not holds_bases(name) for name in self.names)

    def fault(self) -> str:
        for name, length in zip(self.names, self.lengths, strict=True):
            if length > self.sites and self.layout is Layout.SEQUENTIAL:
                return f"sequence {shorten(name)!r} does not end at site {self.sites}"
            if length != self.sites:
                return f"sequence {shorten(name)!r} has {length} sites"
        if len(self.names) < self.taxa or self.used == len(self.lines):
            return f"the file holds {len(self.names)}"
        return f"more follows them: {shorten(self.lines[self.used].strip(), 30)!r}"


def phylip_rows(file: TextFile) -> list[Row]:
    source: Iterator[str] = filterfalse(str.isspace, file.lines())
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


def holds_bases(line: str) -> bool:
    letters = line.translate(CLEAN).replace(HIDDEN_DOT, ".")
    return bool(letters) and is_sequence(letters)


def is_header(line: str) -> bool:
    return bool((found := SIGNATURE.match(line)) and found.lastgroup == "PHYLIP")


def best_reading(lines: list[str], taxa: int, sites: int, source: str) -> list[Row]:
    fitting: list[Row] = []
    faults = []
    wrapped = any(map(holds_bases, lines[1:2]))  # only to try the likelier layout first
    for layout in sorted(Layout, key=lambda layout: layout is not Layout.SEQUENTIAL or not wrapped):
        for rule in NAME_RULES:
            reading = Reading(lines, taxa, sites, layout, rule)
            if reading.rows and reading.more_alignments():
                raise InputError(f"{source}: there are several alignments. Save each in a file of its own.")
            if not reading.fits():
                faults.append((reading.plausibility(), reading.fault()))
            # The wrong dialect can fit by taking names for bases, but names hold other letters too.
            elif all(is_sequence(letters) for _, letters in reading.rows):
                return reading.rows
            else:
                fitting = fitting or reading.rows
    if fitting:
        return fitting
    _, fault = max(faults, key=lambda entry: entry[0])
    raise InputError(f"{source}: the header declares {taxa} sequences of {sites} sites, but {fault}.")
