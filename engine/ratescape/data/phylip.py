"""PHYLIP, whose dialects look alike: Biopython reads each in turn, and the header decides."""

import re
from collections.abc import Callable, Iterator

from Bio.AlignIO.PhylipIO import PhylipIterator, SequentialPhylipIterator

from ratescape.data.sources import TextFile
from ratescape.data.symbols import Row, match_dots
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})(\s.*)?$", re.DOTALL)
# Where a name ends: at a blank (relaxed), after ten letters (strict), or at two blanks (PAML).
NAME_RULES = (r"\s*\S+", r".{1,10}", r"\s*\S+(?: \S+)*")
# Blanks and position numbers mean nothing. Biopython refuses dots without saying where, so they are hidden.
HIDDEN_DOT = "\0"
CLEAN = str.maketrans(".", HIDDEN_DOT, " \t\n\xa00123456789")


class Dialect:
    """Feeds lines to one of Biopython's readers, with its own rule for names."""

    def __init__(self, reader: Callable, name_rule: str, header: str, lines: list[str]) -> None:
        self.name_rule = re.compile(name_rule)
        self.lines = lines
        self.position = -1
        self.header = header
        self.names: list[str] = []
        self.reader = reader(self)
        self.reader._split_id = self.split_name

    def read(self, size: int) -> str:
        """Biopython's test for a text stream."""
        return ""

    def readline(self) -> str:
        self.position += 1
        if self.position == 0:
            return self.header
        return self.lines[self.position - 1].translate(CLEAN) if self.position <= len(self.lines) else ""

    def split_name(self, _: str) -> Row:
        line = self.lines[self.position - 1]
        name = self.name_rule.match(line)
        assert name
        return name[0].strip(), line[name.end() :].translate(CLEAN)


def phylip_rows(file: TextFile) -> Iterator[Row]:
    source = (line for line in file.lines() if not line.isspace())
    header = next(filter(None, map(HEADER.match, source)))
    taxa, sites = int(header[1]), int(header[2])
    CELLS.check(taxa * sites, file.name)
    lines = list(source)
    for reader in PhylipIterator, SequentialPhylipIterator:
        for rule in NAME_RULES:
            try:
                records = next(Dialect(reader, rule, f"{taxa} {sites}", lines).reader)
            except (ValueError, IndexError):
                continue
            rows = [(record.id, str(record.seq)) for record in records]
            if all(len(letters) == sites for _, letters in rows):
                for name, letters in rows:
                    if HIDDEN_DOT in letters:
                        raise match_dots(name, letters.index(HIDDEN_DOT), "the first sequence", file.name)
                return iter(rows)
    raise InputError(
        f"{file.name}: the header declares {taxa} sequences of {sites} sites, which the file does not hold."
    )
