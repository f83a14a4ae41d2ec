"""Read an alignment from a file, an upload, or another library's object."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from operator import methodcaller
from typing import Any

from ratescape.data.alignment import Alignment
from ratescape.data.phylip import phylip_rows
from ratescape.data.sources import SIGNATURE, LineFeed, TextFile, Upload, load, shorten
from ratescape.data.symbols import Row, build_alignment, check_lengths, collapse_sets, is_sequence
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

__all__ = ["FastaAlignment", "Upload", "read_alignment"]


class FastaAlignment(Alignment):
    """An alignment whose names are whole FASTA headers, of which other programs keep the first word."""


def read_alignment(source: Any) -> Alignment:
    """Read aligned DNA or RNA, or raise `InputError`.

    `source` is a path or an `Upload` (FASTA, PHYLIP, NEXUS, Clustal or Stockholm, compressed or not), a
    mapping from names to sequences, a Biopython alignment or list of records, a DendroPy character matrix,
    or an `Alignment`. Names are kept as given; in FASTA, that is the whole header.
    """
    if isinstance(source, Alignment):
        return source
    if isinstance(source, str | os.PathLike | Upload):
        return parse_file(load(source))
    return from_object(source)


def parse_file(file: TextFile) -> Alignment:
    match file.format():
        case "FASTA":
            return with_headers(build_alignment(fasta_rows(file), file.name))
        case "PHYLIP":
            return build_alignment(phylip_rows(file), file.name)
        case "NEXUS":
            from ratescape.data.nexus import nexus_alignment

            return nexus_alignment(file)
        case "Clustal" | "Stockholm" as name:
            return build_alignment(block_rows(file, name), file.name)
        case "Newick":
            raise InputError(f"{file.name}: this looks like a tree (Newick), not an alignment.")
    if not (line := file.first_line()):
        raise InputError(f"{file.name}: the file is empty.")
    raise InputError(
        f"{file.name}: the file begins with {shorten(line)!r}, which is not FASTA ('>name'), PHYLIP (the "
        "numbers of sequences and sites), NEXUS ('#NEXUS'), Clustal or Stockholm. Export it as one of these."
    )


def with_headers(alignment: Alignment) -> FastaAlignment:
    return FastaAlignment(alignment.names, alignment.states, alignment.source, alignment.notes)


def fasta_rows(file: TextFile) -> Iterator[Row]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    def lines() -> Iterator[str]:
        # Files joined end to end keep their byte order marks.
        stripped = map(methodcaller("lstrip", " \t\xa0\ufeff"), file.lines())
        return (line for line in stripped if line and line[0] != ";")

    for line in takewhile(lambda line: line[0] != ">", lines()):
        if len(line.strip()) >= 10 and is_sequence(line):
            raise InputError(
                f"{file.name}: the sequence {shorten(line.strip(), 30)!r} has no '>name' line above it."
            )
    taxa = file.content.count(b"\n>") + file.content.startswith(b">")
    for header, letters in SimpleFastaParser(lines()):
        CELLS.check(taxa * len(letters), file.name)
        taxa = 0  # the first row gives an early estimate; after it, cells are counted
        yield header.strip(), letters


def block_rows(file: TextFile, format_name: str) -> list[Row]:
    """Clustal and Stockholm: blocks of lines, each with a name and a stretch of its sequence."""
    from Bio import AlignIO

    # Biopython checks the padding of conservation and annotation lines, which editors trim. It gets none.
    pieces: list[list[str]] = []
    headers = 0
    for line in file.lines():
        if (found := SIGNATURE.match(line)) and found.lastgroup == format_name:
            headers += 1
        elif headers and not line.startswith(("#", "//")) and line.strip(" \t\n*:."):
            name, *words = line.split()
            pieces.append([name, "".join(word for word in words if not word.isdigit())])
        elif pieces and pieces[-1] and not line.startswith("#"):
            pieces.append([])
    if headers > 1:
        raise InputError(f"{file.name}: there are {headers} alignments. Save each in a file of its own.")
    stretches = list(filter(None, pieces))
    CELLS.check(sum(len(letters) for _, letters in stretches), file.name)
    width = max((len(name) for name, _ in stretches), default=0)
    lines = [f"{piece[0]:{width}} {piece[1]}\n" if piece else "\n" for piece in pieces]
    header = "CLUSTAL\n" if format_name == "Clustal" else "# STOCKHOLM 1.0\n"
    if not lines:
        return []
    try:
        records = AlignIO.read(LineFeed(iter([header, *lines, "\n"])), format_name.lower())
    except (ValueError, AssertionError, IndexError) as error:
        check_blocks(pieces, file.name)
        raise InputError(
            f"{file.name}: cannot read it as {format_name}: {shorten(str(error), 200)}"
        ) from None
    return [(record.id, str(record.seq)) for record in records]


def check_blocks(pieces: list[list[str]], source: str) -> None:
    """Name the sequence at fault, which Biopython does not."""
    [(name, count)] = Counter(name for name, _ in takewhile(bool, pieces)).most_common(1)
    if count > 1:
        raise InputError(
            f"{source}: the name {shorten(name)!r} occurs twice in a block. Rename or remove one."
        )
    lengths: Counter[str] = Counter()
    for name, letters in filter(None, pieces):
        lengths[name] += len(letters)
    check_lengths(lengths, source)


def from_object(source: Any) -> Alignment:
    """Objects are known by their attributes, so that no library is imported just to rule it out."""
    if hasattr(source, "taxon_namespace") and hasattr(source, "items"):
        rows = ((taxon.label or "", collapse_sets(row.symbols_as_string())) for taxon, row in source.items())
        return build_alignment(rows, "alignment")
    if isinstance(source, Mapping):
        return build_alignment(((str(name), as_letters(row)) for name, row in source.items()), "alignment")
    if hasattr(source, "coordinates"):  # Bio.Align.Alignment, whose records have no gaps
        records, sequences = source.sequences, source
    else:
        records = sequences = list(source) if isinstance(source, Iterable) else [source]
    if not all(hasattr(record, "id") and hasattr(record, "seq") for record in records):
        raise InputError(
            f"Cannot read named sequences from this {type(source).__name__}. Give a path, a dict from names "
            "to sequences, a Biopython alignment or list of SeqRecords, or a DendroPy DnaCharacterMatrix."
        )
    headers = map(header_of, records)
    return with_headers(build_alignment(zip(headers, map(as_letters, sequences), strict=True), "alignment"))


def header_of(record: Any) -> str:
    """The FASTA header of a record. Some of Biopython's readers repeat the id in the description."""
    name, description = record.id or "", record.description.replace("<unknown description>", "")
    return (
        description
        if description.split()[:1] == [name] or description == name
        else f"{name} {description}".strip()
    )


def as_letters(row: Any) -> str:
    row = getattr(row, "seq", row)
    if isinstance(row, bytes | bytearray):
        return row.decode("latin-1")
    if isinstance(row, list | tuple) or hasattr(row, "tolist"):
        return "".join(map(str, row))
    if row is None or isinstance(row, int | float):
        return ""
    return str(row)
