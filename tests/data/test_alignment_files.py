import io

import dendropy
import numpy as np
import pytest
from Bio import Align, AlignIO, SeqIO
from Bio.Data.IUPACData import ambiguous_dna_values
from Bio.Seq import Seq
from hypothesis import given, settings, strategies as st

from input_cases import INPUTS, rows_of, upload
from ratescape.data.alignment_files import read_alignment
from ratescape.data.tree_files import read_tree
from ratescape.runtime.errors import InputError

ROWS = {"one": "ACGTRC", "two": "AC-TAA"}


def nexus(matrix, options="datatype=dna", size="ntax=2 nchar=6"):
    return f"#NEXUS\nbegin data;\ndimensions {size};\nformat {options};\nmatrix\n{matrix}\n;\nend;\n"


SAME = {
    "fasta title": "My genes\n;comment\n>one\nACG\tTRC\n; note\n  > two \nAC-\xa0TAA",
    "fasta files joined": "\ufeff>one\nACGTRC\n\ufeff>two\nAC-TAA\n",
    "phylip interleaved": "2 6\none ACG\ntwo AC-\n\nTRC\nTAA\n",
    "phylip tabs": "\n2\t6\none\tACGTRC\n\ntwo\tAC-TAA",
    "phylip numbered": "2 6\none\nACG  3\nTRC  6\n\ntwo\nAC-  3\nTAA  6\n",
    "paml interleaved": "2 6 I\none\ntwo\n1\nACG\nAC-\n4\nTRC\nTAA\n",
    "paml genes": "2 6 G\nG 2\n111222\none  ACGTRC\ntwo  AC-TAA\n",
    "paml notes": "2 6 GC\none  ACGTRC\ntwo  AC-TAA\n\nThese are notes.\n",
    "nexus U": nexus("one ACGURC\ntwo AC-UAA"),
    "nexus wrapped": nexus("one\nACG\nTRC\ntwo AC-\nTAA"),
    "nexus comments": "[it's; mine]\n" + nexus("[1 [2]]\none AC[x;y]GTRC\n'two' AC-TAA [6]"),
    "nexus sets": nexus("one ACGT(A, G)C\ntwo AC{ACGT}TAA"),
    "nexus symbols": nexus("one ACGTzC\ntwo ::0:AA", 'datatype = DNA gap=0 matchchar=: equate="Z={AG}"'),
    "nexus gap dots": nexus("one ACGTRC\ntwo AC.TAA", "gap=."),
    "nexus undeclared interleave": nexus("one ACG\ntwo AC-\n\none TRC\ntwo TAA"),
    "nexus unnamed blocks": nexus("one AC\ntwo AC\n\nGT\n-T\n\nRC\nAA"),
    "nexus other blocks": nexus("one ACGTRC\ntwo AC-TAA") + "begin mrbayes; lset nst=6; end;",
    "clustal trimmed": "CLUSTAL O\n\none ACG\ntwo AC-\n    **\n\none TRC\ntwo TAA\n\n",
    "muscle": "MUSCLE (3.8) multiple sequence alignment\n\none ACGTRC\ntwo AC-TAA",
    "stockholm blocks": "# STOCKHOLM 1.0\n#=GF C\none\tACG\n#=GR one S\ntwo AC.\n\none TRC\ntwo TAA\n//\n",
}

REFUSED = [
    (">a\nACGT\n>b\nAC!T\n", "'b' has '!' at site 3, which is no DNA symbol"),
    (">a\nACGT\n>b\nAC–T\n", "'b' has '–' at site 3"),
    (">a\nACGT\n>b\nAEGT\n", "'E' at site 2, which is no DNA symbol"),
    (">a\nAC\n>b\nACGT\n>c\nACGT\n", "'a' has 2 sites, but 'b' has 4"),
    (">a\nACGT\n>\nACGT\n", "sequence 2 has no name"),
    (">a\n>b\n", "empty"),
    (">a\nACGT\n", "only one sequence"),
    ("a\nACGTACGTAC\n>b\nACGTACGTAC\n>c\nACGTACGTAC\n", "no '>name' line"),
    (">a\nACGTAC\n>b\n..A.-.\n", "'b' has a dot at site 1.*same as 'a'"),
    (">a\n..A.-.\n>b\nACGTAC\n", "'a' has a dot at site 1.*same as 'b'"),
    (">a\nACGTAC\n>b\n......\n", "match dots"),
    ("name,sequence\na,ACGT\n", "begins with 'name,sequence', which is not FASTA"),
    ("{\\rtf1\n>a\\\nACGT}", "rich text"),
    ("2 4\none ACGT\ntwo ACGT\nsix ACGT\n", "declares 2 sequences.*more follows them: 'six"),
    ("2 4\none ACGT\ntwo ACGT\n\nAC\nAC\n", "of 4 sites, but more follows"),
    ("3 4\none ACGT\ntwo ACG\nsix ACGT\n", "'two' has 3 sites"),
    ("2 4\none ACGT\none ACGA\n", "'one' occurs twice"),
    ("2 4\none ACGT\ntwo AC!T\n", "'two' has '!' at site 3"),
    ("2 8\none EFILPQEF\ntwo EFILPQEF\n", "protein"),
    ("2 10\none ACGTACGTAC\ntwo ACGTACGTAC\n" * 2, "several alignments"),
    ("2 4 P\none ACGT\ntwo ACGT\n5 1 1 2\n", "counts of patterns"),
    ("0 0\n", "no sequences"),
    (nexus("one ACGTRC\ntwo ACGTRC\none ACGTRA", size="ntax=3 nchar=6"), "'one' occurs twice"),
    (nexus("one ACG\none ACG\n\none TRC\none TAA", "interleave"), "'one' occurs twice"),
    (nexus("one ACG\ntwo AC-\n\none TRC\nsix TAA", "interleave"), "six not in first block"),
    (nexus("one ACG\ntwo AC-\n\none TRC\ntwo TA", "interleave"), r"length \(5\) for taxon two"),
    (nexus("one ACGTRC\ntwo AC-TA"), "'two AC-TA' is cut short"),
    (nexus("one ACGTRC\ntwo AC1-TAA"), "'two' does not end at site 6"),
    (nexus("one ACGTRC\ntwo AC–TAA"), "'–' is no DNA symbol"),
    (nexus("one ACGTRC\ntwo AC\x01TAA"), "control character"),
    (nexus("one ACGTRC\n'two AC-TAA"), "quote has no partner"),
    (nexus("one ACGTRC\ntwo AC-TAA", size="nchar=6"), "cannot find NTAX"),
    (nexus(""), "Not enough taxa"),
    (nexus("one ACGTR\ntwo AC-TAA"), "NCHAR=6.*'one' does not end at site 6"),
    (nexus("one ACGTRC\ntwo AC-TAA", size="ntax=3 nchar=6"), "NTAX=3.*Not enough taxa"),
    (nexus("one ACGTRC\ntwo AC-TAA", size="ntax=two nchar=6"), "cannot find NTAX.*ntax=two"),
    (nexus("one ACGTAC\ntwo ..A..."), "match dots"),
    (nexus("one ACGTRC\ntwo AC-TAA", "datatype=protein"), "protein"),
    (nexus("one 010101\ntwo 010111", "datatype=standard"), "standard"),
    (nexus("one ACGTRC\ntwo AC-TAA", "transpose"), "transposed"),
    (nexus("one ACGTRC\ntwo AC-TAA") * 2, "2 DNA matrices"),
    (nexus("one ACG[TRC\ntwo AC-TAA"), r"'\[' has no partner"),
    ("#NEXUS\nbegin trees; tree a = (x,y); end;", "no sequences"),
    ("CLUSTAL\n\none ACG\ntwo AC\nsix ACG\n", "'two' has 2 sites"),
    ("CLUSTAL\n\none ACG\none ACG\n", "'one' occurs twice"),
    ("CLUSTAL\n", "no sequences"),
    ("# STOCKHOLM 1.0\none ACG\ntwo ACG\none ACG\n//\n", "'one' occurs twice"),
    ("# STOCKHOLM 1.0\none ACG\ntwo ACG\n//\n" * 2, "2 alignments"),
]


@pytest.mark.parametrize("kind", SAME)
def test_dialects(kind):
    assert rows_of(read_alignment(upload(SAME[kind]))) == ROWS


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refusals(text, message):
    with pytest.raises(InputError, match=f"^sample.*{message}"):
        read_alignment(upload(text))


@pytest.mark.parametrize("name", ["strict_wrapped.phy", "relaxed_wrapped.phy"])
@pytest.mark.parametrize("taxon", ["Avora", "Dunet", "Hulmo"])
@pytest.mark.parametrize("edit", ["", "AA"])
def test_wrapped_phylip_blames_the_right_sequence(name, taxon, edit):
    text = (INPUTS / name).read_text()
    place = text.index(" ", text.index(taxon) + 25) + 2
    with pytest.raises(InputError, match=f"sequence '{taxon}"):
        read_alignment(upload(text[:place] + edit + text[place + 1 :]))


def test_phylip_names():
    assert read_alignment(upload("2 2\nH. sapiens neanderthalensis  AC\nP. paniscus\nAG\n")).names == (
        "H. sapiens neanderthalensis",
        "P. paniscus",
    )
    assert read_alignment(upload("2 2\nH. sapiensAC\nP. pan    AG\n")).names == ("H. sapiens", "P. pan")
    assert read_alignment(upload("2 2\n17\nAC\n18\nAG\n")).names == ("17", "18")


def test_sequential_phylip_that_also_fits_as_interleaved():
    text = "2 14\nOrangutan_AC\nGGGGGGGGGGGG\nChimpanzeeAT\nCCCCCCCCCCCC\n"
    assert rows_of(read_alignment(upload(text))) == {
        "Orangutan_": "AC" + "G" * 12,
        "Chimpanzee": "AT" + "C" * 12,
    }


def test_only_the_dna_of_mixed_nexus_is_read():
    text = nexus(
        "one 0{01}ACG1TRC\ntwo 10AC-?TAA",
        "datatype=mixed(Standard:1-2, DNA:3-5,standard:6,dna:7-.)",
        "ntax=2 nchar=9",
    )
    alignment = read_alignment(upload(text))
    assert rows_of(alignment) == ROWS
    assert "3-5, 7-end" in alignment.notes[0]
    alignment = read_alignment(upload(nexus("one 010101\ntwo 010111", "datatype=standard") + SAME["nexus U"]))
    assert rows_of(alignment) == ROWS
    assert "other data types" in alignment.notes[0]


def test_nexus_names_are_kept_as_given():
    names = ("cat-a", "O'Neil", "a|b/c=1", "cat(a)", "Ström", "x y", "x_y", "it's; [&so]")
    words = [name if " " not in name else "'" + name.replace("'", "''") + "'" for name in names]
    block = "".join(f"{word} A-G\n" for word in words)
    alignment = read_alignment(upload(nexus(block * 2, "interleave", "ntax=8 nchar=6")))
    assert rows_of(alignment) == dict.fromkeys(names, "A-GA-G")


@pytest.mark.parametrize("width", [6, 2])
def test_nexus_of_many_taxa(width):
    random = np.random.default_rng(1)
    rows = {f"t{taxon}": "".join(random.choice(list("ACGT"), 6)) for taxon in range(250)}
    lines = (f"{name} {row[at : at + width]}" for at in range(0, 6, width) for name, row in rows.items())
    alignment = read_alignment(upload(nexus("\n".join(lines), size="ntax=250 nchar=6")))
    assert list(rows_of(alignment).items()) == list(rows.items())


def test_nexus_commands_are_never_run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    others = "execute other.nex; log start file=log.txt; write_nexus_data out.nex; _init__ other.nex; end;"
    (tmp_path / "other.nex").write_text(nexus("six AAAAAA\nten CCCCCC"))
    text = SAME["nexus U"].replace("end;", others) + "begin trees; tree t = (one,two); " + others
    assert rows_of(read_alignment(upload(text))) == ROWS
    assert read_tree(upload(text)).names == ("one", "two")
    assert [path.name for path in tmp_path.iterdir()] == ["other.nex"]
    assert capfd.readouterr() == ("", "")


def test_symbol_table_agrees_with_biopython():
    meanings = ambiguous_dna_values | {"U": "T"} | dict.fromkeys("-?.~*", "ACGT")
    letters = "".join(meanings)
    states = read_alignment({"upper": letters, "lower": letters.lower()}).states
    expected = [sum(1 << "ACGT".index(base) for base in bases) for bases in meanings.values()]
    assert states.tolist() == [expected, expected]


def test_one_note_counts_the_unusual_symbols():
    assert read_alignment({"a": "ACGT-", "b": "acgt-"}).notes == ()
    assert read_alignment({"a": "Uu*RA", "b": "?nYTA"}).notes == (
        "Read 2 letters (U) as T, 2 letters (R, Y) as ambiguous and 3 letters (N, '?', '*') as missing data.",
    )


def test_gap_dots_and_identical_rows_are_kept():
    rows = {"a": "ACGTAC", "b": "..GT.A", "c": "ACGTAC"}
    assert rows_of(read_alignment(rows)) == rows | {"b": "--GT-A"}


def test_objects_of_other_libraries():
    path = INPUTS / "spaces.fasta"
    expected = read_alignment(path)
    with path.open() as first, path.open() as second:
        records, multiple = list(SeqIO.parse(first, "fasta")), AlignIO.read(second, "fasta")
    sources = [
        records,
        iter(records),
        multiple,
        Align.read(path, "fasta"),
        dendropy.DnaCharacterMatrix.get(path=path, schema="fasta"),
        {record.description: record for record in records},
        {record.description: Seq(record.seq) for record in records},
        {record.description: bytes(record.seq) for record in records},
        {record.description: list(record.seq) for record in records},
    ]
    for source in sources:
        alignment = read_alignment(source)
        assert alignment.names == expected.names
        assert np.array_equal(alignment.states, expected.states)
    assert read_alignment(expected) is expected


@pytest.mark.parametrize("source", [None, 3, b">a\nAC", ["ACGT", "ACGT"], io.StringIO(">a\nAC")])
def test_other_objects_are_refused(source):
    with pytest.raises(InputError, match="Give a path"):
        read_alignment(source)


@pytest.mark.parametrize("name", ["interleave.nex", "matchchar.nex", "quoted.nex", "braces.nex"])
def test_nexus_agrees_with_dendropy(name):
    matrix = dendropy.DnaCharacterMatrix.get(path=INPUTS / name, schema="nexus")
    assert rows_of(read_alignment(INPUTS / name)) == rows_of(read_alignment(matrix))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    names=st.lists(
        st.text("ACGTxyz_19", min_size=1, max_size=10), min_size=2, max_size=5, unique_by=str.lower
    ),
    sites=st.sampled_from([1, 10, 50, 51, 130, 1100]),
    seed=st.integers(0, 99),
)
def test_reads_what_biopython_writes(names, sites, seed):
    random = np.random.default_rng(seed)
    rows = {name: "".join(random.choice(list("ACGTRY-"), sites)) for name in names}
    records = (
        SeqIO.SeqRecord(Seq(row), name, "", "", annotations={"molecule_type": "DNA"})
        for name, row in rows.items()
    )
    alignment = Align.MultipleSeqAlignment(records)
    for name in "fasta", "phylip", "phylip-relaxed", "phylip-sequential", "nexus", "clustal", "stockholm":
        assert rows_of(read_alignment(upload(format(alignment, name), name))) == rows
