"""NEXUS through Biopython, with the edits that it needs before and after.

Only its scanner and its readers of options and of the MATRIX are called, so no other command is ever run.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from Bio.Nexus import Nexus, cnexus

from ratescape.data.alignment import Alignment
from ratescape.data.phylip import NAME_RULES, Layout, Reading
from ratescape.data.sources import TextFile, shorten
from ratescape.data.symbols import Row, build_alignment, collapse_sets, is_sequence
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

NUCLEOTIDES = r"(?i)\b(?:DNA|RNA|NUCLEOTIDE)\b"
BATCH_TAXA = 100
FIRST_WORD = re.compile(r"""\s*(?:'((?:[^']|'')+)'|"([^"]+)"|(\S{1,1000}))""")
# Biopython ends a name at any punctuation, even a hyphen, so control characters stand in for it.
PUNCTUATION = "".join(sorted(set(Nexus.PUNCTUATION + " \t")))
STAND_INS = "".join(map(chr, [*range(1, 9), *range(14, 28)]))[: len(PUNCTUATION)]
HIDE, SHOW = str.maketrans(PUNCTUATION, STAND_INS), str.maketrans(STAND_INS, PUNCTUATION)
# The scanner stops at \0 and \a, keeps [&comments], and takes the apostrophe of O'Neil for a quote.
# Each is hidden behind an escape character. That is escaped first, since a name may hold it too.
ESCAPE = "\ufdd0"
SCANNER_STAND_INS = {
    ESCAPE: ESCAPE + "!",
    "\0": ESCAPE + "$",
    "\a": ESCAPE + "%",
    "[&": "[" + ESCAPE + "&",
    "'": ESCAPE + "*",
}


def statements(text: str, source: str) -> Iterator[str]:
    """NEXUS or Newick text without its comments, cut at the semicolons that are not quoted."""
    for mark, stand_in in SCANNER_STAND_INS.items():
        text = re.sub(r"'(?<=\w')(?=\w)", stand_in, text) if mark == "'" else text.replace(mark, stand_in)
    if (scanned := cnexus.scanfile(text)) in ("[", "]"):
        raise InputError(f"{source}: a {scanned!r} has no partner. Comments go in [square brackets].")
    for statement in scanned.split("\a"):
        for mark, stand_in in reversed(SCANNER_STAND_INS.items()):
            statement = statement.replace(stand_in, mark)
        yield statement


def commands(file: TextFile) -> Iterator[tuple[str, str, str]]:
    """The block, the name (both in lower case) and the rest of each command."""
    block = ""
    for statement in statements(file.text(), file.name):
        if begin := re.search(r"(?i)\bbegin\s+(\w+)\s*$", statement[-200:]):
            block = begin[1].lower()
            yield block, "begin", ""
        elif name := re.match(r"\s*(\w+)", statement):
            yield block, name[1].lower(), statement[name.end() :]


class Matrix(Nexus.Nexus):
    """Takes any symbol in any data type: `build_alignment` judges them."""

    def __init__(self, lines: list[str], taxa: int, sites: int, interleave: bool) -> None:
        super().__init__()
        self.ntax, self.nchar, self.interleave = taxa, sites, interleave
        self.valid_characters = set(map(chr, range(128)))
        self.fault = ""
        try:
            self._matrix("\n".join(lines))
        except Nexus.NexusError as error:
            self.fault = shorten(str(error).translate(SHOW), 200)
        except UnicodeEncodeError as error:
            self.fault = f"{error.object[error.start]!r} is no DNA symbol."
        except StopIteration:
            self.fault = f"The sequence that ends in {shorten(lines[-1].translate(SHOW))!r} is cut short."
        # In `matrix`, a repeated name has become `name.copy`.
        self.rows = shown(zip(self.unaltered_taxlabels, map(str, self.matrix.values()), strict=True))
        if not interleave and (odd := [name for name, letters in self.rows if len(letters) != sites]):
            self.fault = f"Sequence {shorten(odd[0])!r} does not end at site {sites}."

    def _check_taxlabels(self, taxon: str) -> str | None:
        """Biopython's own goes through all the names at every line."""
        return taxon if taxon in self.matrix else None


def matrix_rows(text: str, taxa: int, sites: int, interleave: bool, source: str) -> list[Row]:
    if any(stand_in in text for stand_in in STAND_INS):
        raise InputError(f"{source}: the MATRIX holds a control character. Remove it.")
    lines = list(filter(None, map(plain_line, text.split("\n"))))
    blocks, extra = divmod(len(lines), taxa)
    # Some files leave INTERLEAVE out, but the first name comes round again.
    interleave |= blocks > 1 and not extra and lines[taxa].split()[0] == lines[0].split()[0]
    batches = [(lines, taxa)]
    # Biopython's time grows with the square of the taxa, so regular blocks go a few taxa at a time.
    if blocks and not extra and (interleave or blocks == 1) and not any(line[-1] == " " for line in lines):
        groups = (range(taxa)[start : start + BATCH_TAXA] for start in range(0, taxa, BATCH_TAXA))
        batches = [
            ([lines[b * taxa + t] for b in range(blocks) for t in group], len(group)) for group in groups
        ]
    matrices = [Matrix(batch, count, sites, interleave) for batch, count in batches]
    if not (faults := [matrix.fault for matrix in matrices if matrix.fault]):
        return [row for matrix in matrices for row in matrix.rows]
    # PhyML's files have names in the first block only, as in PHYLIP. No letter may be left over.
    rows = shown(Reading(lines, taxa, sites, Layout.INTERLEAVED, NAME_RULES[0]).rows)
    spare = sum(len(line) - 1 for line in lines) - sum(len(name) + sites for name, _ in rows)
    if rows and not spare and all(len(row) == sites and is_sequence(row) for _, row in rows):
        return rows
    fault = "A quote has no partner." if re.search(r"(?m);[ \t]*$", text) else faults[0]
    raise InputError(f"{source}: the MATRIX does not fit NTAX={taxa} and NCHAR={sites}. {fault}")


def shown(rows: Iterable[Row]) -> list[Row]:
    return [(name.translate(SHOW), letters.translate(SHOW)) for name, letters in rows]


def plain_line(line: str) -> str:
    """A line of the matrix without quotes or punctuation, and with one letter for each `{AG}`."""
    if ("{" in line or "(" in line) and len(line.split()) == 1 and is_sequence(collapse_sets(line)):
        line = collapse_sets(line)  # the rest of a wrapped row
    if not (word := FIRST_WORD.match(line)):
        return ""
    name = word[1].replace("''", "'") if word[1] else word[2] or word[3]
    letters = collapse_sets("".join(line[word.end() :].split()))
    return f"{name.translate(HIDE)} {letters.translate(HIDE)}"


def decoded_rows(header: str, text: str, source: str) -> Iterator[Row]:
    """Apply DIMENSIONS and FORMAT. Biopython ignores EQUATE, and copies a row at every MATCHCHAR."""
    try:
        given = Nexus.Commandline("format " + " ".join(header.split()), "data").options
        taxa, sites = int(given["ntax"]), int(given["nchar"])
    except (ValueError, TypeError, LookupError):
        taxa = sites = 0
    if min(taxa, sites) < 1:
        raise InputError(f"{source}: cannot find NTAX and NCHAR, two numbers, in {shorten(header, 120)!r}.")
    CELLS.check(taxa * sites, source)
    on = {option for option, value in given.items() if str(value).lower() not in ("no", "false")}
    if on & {"transpose", "nolabels"} or "labels" in given.keys() - on:
        raise InputError(f"{source}: the MATRIX is transposed or unlabelled. Export one named row a taxon.")
    gap, missing, same = ((given.get(key) or "").strip("'\"")[:1] for key in ("gap", "missing", "matchchar"))
    equate = "".join(re.findall(r'(?i)equate\s*=\s*("[^"]*"|\S+)', header))
    meanings = dict(re.findall(r"(\S)\s*=\s*(\S)", collapse_sets(equate))) | dict.fromkeys(gap + missing, "-")
    table = {ord(case(old)[0]): new for old, new in meanings.items() for case in (str.lower, str.upper)}
    rows = matrix_rows(text, taxa, sites, "interleave" in on, source)
    for name, letters in rows:
        if same and same in letters:
            row, first = (np.frombuffer(each.encode(), np.uint8) for each in (letters, rows[0][1]))
            letters = np.where(row == ord(same), first, row).tobytes().decode()
        yield name, letters.translate(table)


def nexus_alignment(file: TextFile) -> Alignment:
    # Scanning a file that is over the limit would take seconds, so its head is asked first.
    head = re.sub(rb"\[[^][]*\]", b"", file.content[:2_000_000])
    sizes = [re.search(rb"(?i)\b%b\s*=\s*(\d{1,18})" % key, head) for key in (b"ntax", b"nchar")]
    CELLS.check(math.prod(int(size[1]) if size else 0 for size in sizes), file.name)
    matrices = []
    taxa = header = ""
    for block, command, rest in commands(file):
        if command == "begin":
            header = ""
        elif block == "taxa" and command == "dimensions":
            taxa = rest
        elif command in ("dimensions", "format"):
            header += f" {rest}"
        elif block in ("data", "characters") and command == "matrix":
            types = re.findall(r"(?i)datatype\s*=\s*(\w+\s*\([^)]*\)|\S+)", header) or ["DNA"]
            matrices.append((types[0], f"{taxa} {header}".strip(), rest))
    if not matrices:
        raise InputError(
            f"{file.name}: there are no sequences in this NEXUS file (no MATRIX in a DATA or CHARACTERS "
            "block). If it holds a tree, give it as the tree."
        )
    dna = [matrix for matrix in matrices if re.search(NUCLEOTIDES, matrix[0])]
    if not dna:
        datatype = shorten(matrices[0][0].lower())
        raise InputError(f"{file.name}: the DATATYPE is {datatype}. ratescape reads DNA and RNA only.")
    if len(dna) > 1:
        raise InputError(f"{file.name}: there are {len(dna)} DNA matrices. Save each in a file of its own.")
    [(datatype, header, text)] = dna
    notes = ["Read the DNA matrix, and left out those of other data types."] if len(matrices) > 1 else []
    rows = decoded_rows(header, text, file.name)
    if ranges := re.findall(NUCLEOTIDES + r"\s*:\s*(\d{1,18})(?:\s*-\s*(\d{1,18}|\.))?", datatype):
        spans = [(int(first), None if last == "." else int(last or first)) for first, last in ranges]
        rows = ((name, "".join(row[first - 1 : last] for first, last in spans)) for name, row in rows)
        kept = ", ".join(f"{first}-{last or 'end'}" for first, last in spans)
        notes.append(f"Read the DNA in columns {kept} of a mixed matrix. Sites are numbered within that DNA.")
    alignment = build_alignment(rows, file.name)
    return replace(alignment, notes=(*notes, *alignment.notes))
