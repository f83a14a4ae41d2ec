"""The matrix of a NEXUS file, a line at a time.

Biopython's reader refuses U and renames duplicates; DendroPy's keeps a Python object for every letter.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ratescape.data.alignment import Alignment
from ratescape.data.sources import TextFile, shorten
from ratescape.data.statements import WORD, Statement, commands, unquote
from ratescape.data.symbols import Row, build_alignment, collapse_sets, is_sequence
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

Settings = dict[str, str]  # from DIMENSIONS and FORMAT; keys in lower case

SETTING = re.compile(r"""(\w+)(?:\s*=\s*(\w+\s*\([^)]*\)|"[^"]*"|'[^']*'|\S+))?""")
NUCLEOTIDES = r"(?i)\b(?:DNA|RNA|NUCLEOTIDE)\b"


def nexus_alignment(file: TextFile) -> Alignment:
    matrices = list(find_matrices(file))
    if not matrices:
        raise InputError(
            f"{file.name}: there are no sequences in this NEXUS file (no MATRIX in a DATA or CHARACTERS "
            "block). If it holds a tree, give it as the tree."
        )
    dna = [entry for entry in matrices if re.search(NUCLEOTIDES, entry[1]["datatype"])]
    if not dna:
        datatype = shorten(matrices[0][1]["datatype"].lower())
        raise InputError(f"{file.name}: the DATATYPE is {datatype}. ratescape reads DNA and RNA only.")
    if len(dna) > 1:
        lines = ", ".join(str(matrix.line) for matrix, _, _ in dna[:10])
        raise InputError(
            f"{file.name}: there are {len(dna)} DNA matrices (lines {lines}). Save each in a file of its own."
        )
    [(matrix, settings, labels)] = dna
    notes = ["Read the DNA matrix, and left out those of other data types."] if len(matrices) > 1 else []
    rows = decode(matrix_rows(matrix, settings, labels, file.name), settings)
    if ranges := re.findall(
        NUCLEOTIDES + r"\s*:\s*(\d{1,18})(?:\s*-\s*(\d{1,18}|\.))?", settings["datatype"]
    ):
        spans = [
            (int(first), int(settings["nchar"] if last == "." else last or first)) for first, last in ranges
        ]
        rows = ((name, "".join(row[first - 1 : last] for first, last in spans)) for name, row in rows)
        kept = ", ".join(f"{first}-{last}" for first, last in spans)
        notes.append(f"Read the DNA in columns {kept} of a mixed matrix. Sites are numbered within that DNA.")
    alignment = build_alignment(rows, file.name)
    return replace(alignment, notes=(*notes, *alignment.notes))


def find_matrices(file: TextFile) -> Iterator[tuple[Statement, Settings, list[str]]]:
    """Each matrix with its settings, and the labels of the TAXA block."""
    settings: Settings = {}
    labels: list[str] = []
    for block, command, rest in commands(file):
        if block not in ("taxa", "data", "characters"):
            continue
        if command == "begin":
            settings = {"ntax": settings.get("ntax", "0"), "nchar": "0", "datatype": "DNA"}
        elif command in ("dimensions", "format"):
            settings = settings | {key.lower(): unquote(value) for key, value in SETTING.findall(rest.text)}
            for key in "ntax", "nchar":
                if not re.fullmatch(r"\d{1,18}", settings[key]):
                    raise InputError(
                        f"{file.name}: {key.upper()} is {shorten(settings[key])!r}, not a whole number."
                    )
            CELLS.check(int(settings["ntax"]) * int(settings["nchar"]), file.name)
        elif command == "taxlabels":
            labels = rest.words()
        elif command == "matrix":
            yield rest, settings, labels


def is_set(key: str, settings: Settings, default: str = "no") -> bool:
    return settings.get(key, default).lower() not in ("no", "false")


def matrix_rows(matrix: Statement, settings: Settings, labels: list[str], source: str) -> list[Row]:
    taxa, sites = int(settings["ntax"]), int(settings["nchar"])
    if not sites:
        raise InputError(f"{source}, line {matrix.line}: no DIMENSIONS before the MATRIX gives NCHAR.")
    if is_set("transpose", settings) or "nolabels" in settings or not is_set("labels", settings, "yes"):
        raise InputError(f"{source}: the MATRIX is transposed or unlabelled. Export one named row a taxon.")
    rows = gather(matrix, settings)
    for name, row in rows.items():
        place = f"{source}, line {row.line}"
        if row.length == 2 * sites and any(other.length == sites for other in rows.values()):
            raise InputError(f"{place}: the name {shorten(name)!r} occurs twice. Rename or remove one.")
        if row.length != sites:
            raise InputError(
                f"{place}: sequence {shorten(name)!r} has {row.length} sites, but NCHAR declares {sites}."
            )
    if taxa and len(rows) != taxa:
        raise InputError(f"{source}: NTAX declares {taxa} sequences, but the MATRIX holds {len(rows)}.")
    names = numbered(labels)
    return [(names.get(name, name), "".join(row.pieces)) for name, row in rows.items()]


@dataclass
class PartialRow:
    line: int
    length: int = 0
    pieces: list[str] = field(default_factory=list)


def gather(matrix: Statement, settings: Settings) -> dict[str, PartialRow]:
    """Give each line of the matrix to its row. Some files omit INTERLEAVE, or names after one block."""
    taxa, sites = int(settings["ntax"]), int(settings["nchar"])
    declared = str.maketrans("", "", "".join(symbol_table(settings)) + settings.get("matchchar", ""))
    mixed = ":" in settings["datatype"]

    def is_data(line: str) -> bool:
        return is_sequence(collapse_sets(line).translate(declared))

    rows: dict[str, PartialRow] = {}
    row = None
    waiting: deque[PartialRow] = deque()
    for number, line in enumerate(matrix.text.split("\n"), matrix.line):
        if not (word := WORD.match(line)):
            continue
        name = unquote(word[1])
        if row and not row.pieces[-1]:  # the line above held only a name
            owner = row
        elif name in rows:
            owner = None
        elif len(rows) == taxa and (mixed or is_data(line)):
            waiting = waiting or deque(other for other in rows.values() if other.length < sites)
            owner = waiting.popleft() if waiting else None
        elif row and row.length < sites and not is_set("interleave", settings) and (mixed or is_data(line)):
            owner = row
        else:
            owner = None
        row = owner or rows.setdefault(name, PartialRow(number))
        row.pieces.append(collapse_sets("".join((line if owner else line[word.end() :]).split())))
        row.length += len(row.pieces[-1])
    return rows


def numbered(labels: list[str]) -> dict[str, str]:
    """A taxon goes by its label or, where that is no other's label, by its number."""
    return {str(number): label for number, label in enumerate(labels, 1)} | {label: label for label in labels}


def symbol_table(settings: Settings) -> dict[str, str]:
    """The symbols that the file declares, in both cases, and what each stands for."""
    table = dict(re.findall(r"(\S)\s*=\s*(\S)", collapse_sets(settings.get("equate", ""))))
    table |= {settings[key][0]: "-" for key in ("gap", "missing") if settings.get(key)}
    return {case(symbol)[0]: meaning for symbol, meaning in table.items() for case in (str.lower, str.upper)}


def decode(rows: list[Row], settings: Settings) -> Iterator[Row]:
    table = str.maketrans(symbol_table(settings))
    same = settings.get("matchchar", "")[:1]
    for name, letters in rows:
        if same and same in letters:
            row, first = (np.frombuffer(text.encode("utf-32-le"), "<u4") for text in (letters, rows[0][1]))
            letters = np.where(row == ord(same), first, row).tobytes().decode("utf-32-le")
        yield name, letters.translate(table)
