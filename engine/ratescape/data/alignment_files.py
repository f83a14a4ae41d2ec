"""Read an alignment from a file, an upload, or another library's object."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ratescape.data.alignment import Alignment
from ratescape.data.sources import TextFile, Upload, load, shorten
from ratescape.data.symbols import Row, build_alignment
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
    return build_alignment(object_rows(source), "alignment")


def parse_file(file: TextFile) -> Alignment:
    match file.format():
        case "FASTA":
            return FastaAlignment(**vars(build_alignment(fasta_rows(file), file.name)))
        case "PHYLIP":
            from ratescape.data.phylip import phylip_rows

            return build_alignment(phylip_rows(file), file.name)
        case "NEXUS":
            from ratescape.data.nexus import nexus_rows

            return build_alignment(nexus_rows(file), file.name)
        case "Clustal":
            return build_alignment(block_rows(file, "Clustal"), file.name)
        case "Stockholm":
            return build_alignment(block_rows(file, "Stockholm"), file.name, dots_are_gaps=True)
        case "Newick":
            raise InputError(f"{file.name}: this looks like a tree (Newick), not an alignment.")
    if not (line := file.first_line()):
        raise InputError(f"{file.name}: the file is empty.")
    raise InputError(
        f"{file.name}: the file begins with {shorten(line)!r}, which is not FASTA ('>name'), PHYLIP (the "
        "numbers of sequences and sites), NEXUS ('#NEXUS'), Clustal or Stockholm. Export it as one of these."
    )


def fasta_rows(file: TextFile) -> Iterator[Row]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    taxa = file.content.count(b"\n>") + 1
    for header, letters in SimpleFastaParser(file.lines()):
        CELLS.check(taxa * len(letters), file.name)
        yield header.strip(), letters


def block_rows(file: TextFile, format_name: str) -> Iterator[Row]:
    import io

    from Bio import AlignIO

    return object_rows(AlignIO.read(io.StringIO(file.text()), format_name.lower()))


def object_rows(source: Any) -> Iterator[Row]:
    """Objects are known by their attributes, so that no library is imported just to rule it out."""
    if hasattr(source, "taxon_namespace") and hasattr(source, "items"):
        return ((taxon.label, sequence.symbols_as_string()) for taxon, sequence in source.items())
    if isinstance(source, Mapping):
        return ((str(name), str(getattr(letters, "seq", letters))) for name, letters in source.items())
    if isinstance(source, Iterable):
        return ((record.id, str(record.seq)) for record in source)
    raise InputError(f"Cannot read an alignment from {type(source).__name__}.")
