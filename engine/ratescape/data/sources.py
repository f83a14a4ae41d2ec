"""Open a path or an upload, compressed or not, and tell which format it holds."""

import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

import numpy as np

from ratescape.runtime.errors import InputError
from ratescape.runtime.files import attempting, user_path
from ratescape.runtime.limits import FILE_BYTES, MEMORY_BYTES

CHUNK_BYTES = 1 << 20
# What a parser spends on each word, line or punctuation mark, beyond the letters.
BYTES_PER_TOKEN = 150
# A line is split whole and more than once, so its tokens cost more.
BYTES_PER_TOKEN_IN_A_LINE = 1000
LETTER, BLANK, MARK = range(3)
# The first byte of any character outside ASCII counts as a mark, since some of those are blanks.
BYTE_KINDS = bytes(
    MARK if code in b"\n\r,;()[{'" or code >= 0xC0 else BLANK if code <= ord(" ") else LETTER
    for code in range(256)
)

# How the first line of each format begins.
SIGNATURE = re.compile(
    r"""^[^\S\n]*(?:
        (?P<NEXUS>(?i:\#NEXUS|begin\s+\w+\s*;))
      | (?P<FASTA>>)
      | (?P<Stockholm>\#\ STOCKHOLM)
      | (?P<Clustal>CLUSTAL|(?:MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b.*alignment)
      | (?P<PHYLIP>\d{1,18}[^\S\n]+\d{1,18}(?:[^\S\n]+[A-Za-z]{1,4})*+[^\S\n]*$)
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
        with attempting("open the file", shorten(name, 200)), user_path(name).open("rb") as stream:
            stored = joined(chunks_within_limit(stream, name))
    content = decompress(stored, name)
    if b"\0" in content:
        raise not_text(name, "zero bytes")
    if content.startswith(rb"{\rtf"):
        raise InputError(f"{name}: this is a rich text (RTF) document. Save it as plain text.")
    return TextFile(name, content)


def decompress(stored: bytes, name: str) -> bytes:
    """The content decides, not the name: browsers unpack a download and leave its `.gz`."""
    from xopen import xopen

    raw = io.BytesIO(stored)
    try:
        with xopen(raw, "rb", threads=0) as stream:
            chunks = within_parsing_memory(chunks_within_limit(stream, name), name)
            if stream is not raw:
                return joined(chunks)
            deque(chunks, maxlen=0)
            return stored
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own classes
        raise InputError(
            f"{name}: the compressed file is damaged or cut short ({error}). Copy or download it again."
        ) from None


def chunks_within_limit(stream: IO[bytes], name: str) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        FILE_BYTES.check(size, name)
        yield chunk


def within_parsing_memory(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Refuse text of too many short words while it is being unpacked: parsed, it takes 30 times its size."""
    in_file = in_line = 0
    for chunk in chunks:
        kinds = np.frombuffer(chunk.translate(BYTE_KINDS), np.uint8)
        tokens = int(np.count_nonzero((kinds[1:] == MARK) | (kinds[1:] > kinds[:-1])))
        in_file += tokens
        in_line = 0 if b"\n" in chunk or b"\r" in chunk else in_line + tokens
        needed = max(BYTES_PER_TOKEN * in_file, BYTES_PER_TOKEN_IN_A_LINE * in_line)
        MEMORY_BYTES.check(needed, f"{name}, with {in_file:,} words, lines and marks or more")
        yield chunk


def joined(chunks: Iterable[bytes]) -> bytes:
    """`bytes.join` would hold everything twice."""
    content = io.BytesIO()
    content.writelines(chunks)
    return content.getvalue()


def not_text(name: str, evidence: str) -> InputError:
    return InputError(
        f"{name}: this is not UTF-8 text (it holds {evidence}). If it is in another encoding, such as "
        "UTF-16 or Windows-1252, save it as UTF-8. If it is a Word or Excel document, save it as plain "
        "text; if it is a zip or tar archive, unpack it."
    )


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[:width] + "…"
