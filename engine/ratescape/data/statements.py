"""Cut NEXUS and Newick text at its semicolons, minding quotes and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ratescape.data.sources import TextFile
from ratescape.runtime.errors import InputError

QUOTED = r"'(?:[^']++|'')*+'"
WORD = re.compile(rf"""\s*({QUOTED}|"[^"]*"|\S+)""")
MARKS = re.compile(r"[;'\[]")
BRACKETS = re.compile(r"[\[\]]")


@dataclass(frozen=True)
class Statement:
    """The text up to a semicolon, and the line it starts on. Of comments, only the line breaks remain."""

    text: str
    line: int

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n", 0, position)

    def after(self, position: int) -> "Statement":
        return Statement(self.text[position:], self.line_at(position))

    def words(self) -> list[str]:
        return [unquote(word) for word in WORD.findall(self.text.rstrip())]


def unquote(word: str) -> str:
    if re.fullmatch(QUOTED, word):
        return word[1:-1].replace("''", "'")
    return word[1:-1] if re.fullmatch(r'"[^"]*"', word) else word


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
            pieces = []
            yield Statement(whole, line)
            if not mark:
                return
            line += whole.count("\n")
        elif mark[0] == "[":
            position = comment_end(text, start, source)
            pieces.append("\n" * text.count("\n", start, position))
        elif start and not (text[start - 1].isspace() or text[start - 1] in "(),=:;]"):
            pieces.append("'")  # an apostrophe inside a word
        elif quoted := re.compile(QUOTED).match(text, start):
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
    """The block, the name (both in lower case) and the rest of each NEXUS command."""
    block = ""
    for statement in statements(file.text(), file.name):
        if begin := re.search(r"\bbegin\s+(\w+)$", statement.text.rstrip()[-100:], re.IGNORECASE):
            block = begin[1].lower()
            yield block, "begin", statement
        elif name := re.match(r"\s*(\w+)", statement.text):
            yield block, name[1].lower(), statement.after(name.end())
