import bz2
import gzip
import lzma
import tracemalloc

import pytest

import ratescape
from input_cases import INPUTS, rows_of, upload
from ratescape.data.alignment_files import Upload, read_alignment
from ratescape.data.tree_files import read_tree
from ratescape.runtime.errors import InputError

FASTA = ">Ström\nACGT\n>b\nAC-A\n"
ROWS = {"Ström": "ACGT", "b": "AC-A"}
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
@pytest.mark.parametrize("name", ["mes données (1).txt", "genes.fasta.gz"])
def test_content_decides_the_compression(tmp_path, compress, name):
    (tmp_path / name).write_bytes(compress(FASTA.encode()))
    assert rows_of(read_alignment(tmp_path / name)) == ROWS


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_damaged_archive(compress):
    content = compress(FASTA.encode())
    for damaged in content[:-12], content[:14] + b"\xff" * 9 + content[23:]:
        with pytest.raises(InputError, match=r"^a: the compressed file is damaged"):
            read_alignment(Upload("a", damaged))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman"])
@pytest.mark.parametrize(("reader", "text"), [(read_alignment, FASTA), (read_tree, "(Ström,b);")])
def test_other_encodings_are_told_the_way_out(encoding, reader, text):
    with pytest.raises(InputError, match=r"not UTF-8.*UTF-16.*save it as UTF-8"):
        reader(Upload("a", text.encode(encoding)))


def test_bad_byte_is_placed():
    with pytest.raises(InputError, match="0xF6 after '>Str'"):
        read_alignment(Upload("a", b">a\n" + b"ACGT\n" * 9000 + FASTA.encode("cp1252")))


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_line_ends(ending):
    assert rows_of(read_alignment(upload(FASTA.replace("\n", ending)))) == ROWS


def test_an_upload_name_is_never_a_path():
    with pytest.raises(InputError, match="empty"):
        read_alignment(Upload(str(INPUTS / "clean.fasta"), b""))


@pytest.mark.parametrize("reader", [read_alignment, read_tree])
def test_missing_file_and_folder(tmp_path, reader):
    for path in tmp_path / "absent", tmp_path:
        with pytest.raises(InputError, match=f"{path.name}: cannot open"):
            reader(path)


def memory_of_refusal(reader, source, message):
    (
        read_alignment(INPUTS / "plain.nex"),
        read_alignment(INPUTS / "strict.phy"),
    )  # imports stay out of the count
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            reader(source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reader", [read_alignment, read_tree])
def test_decompression_stops_at_the_limit(monkeypatch, reader):
    monkeypatch.setenv("RATESCAPE_MAX_FILE_BYTES", "2e6")
    large = Upload("large.gz", gzip.compress(b"A" * 1_000_000) * 200)
    assert memory_of_refusal(reader, large, r"large\.gz.*RATESCAPE_MAX_FILE_BYTES") < 20_000_000


@pytest.mark.parametrize(
    ("reader", "head", "word"),
    [
        (read_alignment, ">a\n", "AC\t"),
        (read_alignment, ">a\n", "AC\N{EM SPACE}"),
        (read_alignment, "2 4\n", "ab "),
        (read_alignment, "2 4\n", "a\r"),
        (read_alignment, "CLUSTAL\n\n", "ab "),
        (read_alignment, "# STOCKHOLM 1.0\n", "ab "),
        (read_alignment, "#NEXUS\nbegin data; dimensions ntax=2 nchar=4; matrix\n", "ab "),
        (read_tree, "#NEXUS\nbegin taxa; taxlabels ", "ab "),
        (read_tree, "", "(a);"),
        (ratescape.load, "[", "[],"),
        (ratescape.load, '{"fits": [', "0,\n"),
    ],
)
def test_a_small_archive_of_countless_words_is_refused_while_it_is_unpacked(reader, head, word):
    content = gzip.compress(head.encode()) + gzip.compress(word.encode() * 1_000_000) * 50
    message = r"words\.gz.*words.*RATESCAPE_MAX_MEMORY_BYTES"
    assert memory_of_refusal(reader, Upload("words.gz", content), message) < 80_000_000


@pytest.mark.parametrize(
    "text",
    ["1000000 4\na ACGT\n", "#NEXUS\nbegin data; dimensions ntax=10000000 nchar=4; matrix\na ACGT\n;end;"],
)
def test_taxa_that_are_only_declared_cost_nothing(text):
    assert memory_of_refusal(read_alignment, upload(text), "1000000") < 3_000_000


@pytest.mark.parametrize("name", ["clean.fasta", "strict.phy", "plain.nex", "counts.aln", "single.sto"])
def test_cell_limit_is_exact(monkeypatch, name):
    monkeypatch.setenv("RATESCAPE_MAX_CELLS", "960")
    assert read_alignment(INPUTS / name).states.size == 960
    monkeypatch.setenv("RATESCAPE_MAX_CELLS", "959")
    with pytest.raises(InputError, match=f"{name}.*RATESCAPE_MAX_CELLS"):
        read_alignment(INPUTS / name)


def test_tree_too_large_for_memory(monkeypatch):
    monkeypatch.setenv("RATESCAPE_MAX_MEMORY_BYTES", "10000")
    with pytest.raises(InputError, match="RATESCAPE_MAX_MEMORY_BYTES"):
        read_tree(INPUTS / "clean.nwk")
