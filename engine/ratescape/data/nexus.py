"""The statements of NEXUS and Newick files, and the matrix of a NEXUS file.

DendroPy cuts commands into words. The rows of a matrix are taken a line at a time, because its reader
and Biopython's spend a Python call on every letter.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ratescape.data.sources import TextFile
from ratescape.data.symbols import Row
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

QUOTED = re.compile(r"'(?:[^']++|'')*+'")
MARKS = re.compile(r"[;'\[]")
BRACKETS = re.compile(r"[\[\]]")
NAME = re.compile(rf"""\s*({QUOTED.pattern}|"[^"]*"|\S+)""")
STATE_SET = re.compile(r"[{(]([^{}()]*)[})]")


@dataclass(frozen=True)
class Statement:
    """The text up to a semicolon. Comments are blanked out, so that lines keep their numbers."""

    text: str
    line: int

    def words(self) -> list[str]:
        from dendropy.dataio.nexusprocessing import NexusTokenizer

        return list(NexusTokenizer(io.StringIO(self.text), preserve_unquoted_underscores=True))


def statements(text: str, source: str) -> Iterator[Statement]:
    pieces: list[str] = []
    position, line = 0, 1
    while True:
        mark = MARKS.search(text, position)
        start = mark.start() if mark else len(text)
        pieces.append(text[position:start])
        position = start + 1
        if not mark or mark[0] == ";":
            whole = "".join(pieces)
            if stripped := whole.lstrip():
                yield Statement(stripped, line + whole.count("\n", 0, len(whole) - len(stripped)))
            if not mark:
                return
            line += whole.count("\n")
            pieces = []
        elif mark[0] == "[":
            position = comment_end(text, start, source)
            pieces.append("\n" * text.count("\n", start, position))
        elif start and not (text[start - 1].isspace() or text[start - 1] in "(),=:;]"):
            pieces.append("'")  # an apostrophe inside a word
        elif quoted := QUOTED.match(text, start):
            position = quoted.end()
            pieces.append(quoted[0])
        else:
            raise unclosed("quote", text, start, source)


def comment_end(text: str, start: int, source: str) -> int:
    depth = 0
    for bracket in BRACKETS.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    raise unclosed("comment", text, start, source)


def unclosed(what: str, text: str, start: int, source: str) -> InputError:
    line = text.count("\n", 0, start) + 1
    return InputError(f"{source}, line {line}: the {what} at {text[start : start + 30]!r} is never closed.")


def commands(file: TextFile) -> Iterator[tuple[str, str, Statement]]:
    """The block, the command's name (both in lower case) and the rest of each command."""
    block = ""
    for statement in statements(file.text(), file.name):
        if begin := re.search(r"(?:^|\s)begin\s+(\w+)\s*$", statement.text[-100:], re.IGNORECASE):
            block = begin[1].lower()
            yield block, "begin", statement
        elif name := re.match(r"\w+", statement.text):
            yield block, name[0].lower(), Statement(statement.text[name.end() :], statement.line)


def nexus_rows(file: TextFile) -> list[Row]:
    settings: dict[str, str] = {}
    labels: list[str] = []
    matrices = []
    for block, command, rest in commands(file):
        if block not in ("taxa", "data", "characters"):
            continue
        if command == "begin":
            settings = {"ntax": settings["ntax"]} if "ntax" in settings else {}
        elif command in ("dimensions", "format"):
            pairs = re.findall(
                r"""(\w+)(?:\s*=\s*(\w+\s*\(.*?\)|"[^"]*"|'[^']*'|\S+))?""", rest.text, re.DOTALL
            )
            settings |= {key.lower(): value.strip("'\"").upper() for key, value in pairs}
        elif command == "taxlabels":
            labels = rest.words()
        elif command == "matrix":
            matrices.append((rest, settings))
    if not matrices:
        raise InputError(
            f"{file.name}: this NEXUS file has no sequences (no MATRIX in a DATA or CHARACTERS block)."
        )
    return matrix_rows(*matrices[0], labels, file.name)


def matrix_rows(matrix: Statement, settings: dict[str, str], labels: list[str], source: str) -> list[Row]:
    sites = int(settings["nchar"])
    CELLS.check(int(settings["ntax"]) * sites, source)
    rows: dict[str, str] = {}
    for line in matrix.text.split("\n"):
        if name := NAME.match(line):
            key = name[1].strip("'")
            rows[key] = rows.get(key, "") + line[name.end() :].strip()
    return list(rows.items())
