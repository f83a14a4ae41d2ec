"""Open a path or an upload, compressed or not, and tell which format it holds."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from ratescape.runtime.errors import InputError
from ratescape.runtime.files import user_path
from ratescape.runtime.limits import FILE_BYTES, MEMORY_BYTES

CHUNK_BYTES = 1 << 20
BYTES_PER_LINE = 200  # what a parser spends on one line, beyond its letters

# How the first line of each format begins.
SIGNATURE = re.compile(
    r"""^[^\S\n]*(?:
        (?P<NEXUS>(?i:\#NEXUS|begin\s+\w+\s*;))
      | (?P<FASTA>>)
      | (?P<Stockholm>\#\ STOCKHOLM)
      | (?P<Clustal>CLUSTAL|(?:MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b.*alignment)
      | (?P<PHYLIP>\d{1,18}[^\S\n]+\d{1,18}(?:[^\S\n]+[A-Za-z]{1,4})*[^\S\n]*$)
      | (?P<Newick>\()
    )""",
    re.VERBOSE | re.MULTILINE,
)
HEAD_LINES = 200


@dataclass(frozen=True)
class Upload:
    """A file's content. `name` only labels messages: it is never used as a path."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class TextFile:
    """A file once decompressed."""

    name: str
    content: bytes = field(repr=False)

    def lines(self) -> Iterator[str]:
        try:
            yield from io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            before = error.object[max(0, error.start - 30) : error.start].rpartition(b"\n")[2]
            place = f"after {before.decode(errors='replace')!r}" if before else "at the start of a line"
            raise not_text(self.name, f"byte 0x{error.object[error.start]:02X} {place}") from None

    def text(self) -> str:
        return "".join(self.lines())

    def first_line(self) -> str:
        return next((line.strip() for line in self.lines() if line.strip()), "")

    def format(self) -> str | None:
        """The format of the first line that has one, so that a title or comments may come before it."""
        head = "".join(line[:1000].rstrip() + "\n" for line in islice(self.lines(), HEAD_LINES))
        found = SIGNATURE.search(re.sub(r"\[[^\[\]]*\]", "", head))
        return found.lastgroup if found else None


class LineFeed:
    """Lines as the text stream that Biopython's alignment readers ask for."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines

    def read(self, size: int) -> str:
        """Called only with size 0, to tell text from bytes."""
        return ""

    def readline(self) -> str:
        return next(self.lines, "")


def load(source: str | os.PathLike[str] | Upload) -> TextFile:
    if isinstance(source, Upload):
        name, stored = source.name, source.content
        FILE_BYTES.check(len(stored), name)
    else:
        name = os.fspath(source)
        try:
            with user_path(name).open("rb") as stream:
                stored = read_within_limit(stream, name)
        except OSError as error:
            raise InputError(f"{shorten(name, 200)}: cannot open the file: {error.strerror}.") from None
    content = decompress(stored, name)
    if b"\0" in content:
        raise not_text(name, "zero bytes")
    if content.startswith(rb"{\rtf"):
        raise InputError(f"{name}: this is a rich text (RTF) document. Save it as plain text.")
    MEMORY_BYTES.check(BYTES_PER_LINE * content.count(b"\n"), name)
    return TextFile(name, content)


def decompress(stored: bytes, name: str) -> bytes:
    """The content decides, not the name: browsers unpack a download and leave its `.gz`."""
    from xopen import xopen

    raw = io.BytesIO(stored)
    try:
        with xopen(raw, "rb", threads=0) as stream:
            return stored if stream is raw else read_within_limit(stream, name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own classes
        raise InputError(
            f"{name}: the compressed file is damaged or cut short ({error}). Copy or download it again."
        ) from None


def read_within_limit(stream: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(CHUNK_BYTES):
        content.write(chunk)
        FILE_BYTES.check(content.tell(), name)
    return content.getvalue()


def not_text(name: str, evidence: str) -> InputError:
    return InputError(
        f"{name}: this is not UTF-8 text (it holds {evidence}). If it is in another encoding, such as "
        "UTF-16 or Windows-1252, save it as UTF-8. If it is a Word or Excel document, save it as plain "
        "text; if it is a zip or tar archive, unpack it."
    )


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[:width] + "…"
