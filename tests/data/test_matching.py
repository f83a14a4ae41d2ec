import itertools
import os
import shutil
import subprocess

import pytest

from input_cases import INPUTS, distances, rows_of, upload
from ratescape.data.alignment_files import read_alignment
from ratescape.data.examples import EXAMPLES, example, example_paths
from ratescape.data.matching import iqtree_names, match
from ratescape.data.newick import to_newick
from ratescape.data.tree_files import parse_newick, read_tree
from ratescape.runtime.errors import InputError


def fasta(*headers):
    return read_alignment(
        upload("".join(f">{name}\n{base}\n" for name, base in zip(headers, "ACGT", strict=False)))
    )


@pytest.mark.parametrize(
    ("headers", "newick", "expected"),
    [
        (["a b", "a_b"], "(a_b,'a b');", {"a_b": "C", "a b": "A"}),
        (["a b", "c_d"], "('c d',a_b);", {"c d": "C", "a_b": "A"}),
        (["x1 gene", "x2\tgene"], "(x2,x1);", {"x2": "C", "x1": "A"}),
        (["x1 gene", "x2 gene"], "('x2 gene','x1 gene');", {"x2 gene": "C", "x1 gene": "A"}),
        (["a_b gene", "c gene"], "(c,'a b');", {"c": "C", "a b": "A"}),
    ],
)
def test_rows_take_the_order_and_names_of_the_tips(headers, newick, expected):
    alignment, tree = match(fasta(*headers), parse_newick(newick))
    assert rows_of(alignment) == expected
    assert alignment.names == tree.names == tuple(expected)


@pytest.mark.parametrize(
    ("headers", "newick"),
    [(["a b_c", "a_b c"], "(a_b_c,d);"), (["a x", "a y", "b"], "(a,b);"), (["A", "b"], "(a,b);")],
)
def test_nothing_is_guessed(headers, newick):
    with pytest.raises(InputError, match="name different taxa"):
        match(fasta(*headers), parse_newick(newick))


def test_only_fasta_names_have_descriptions():
    with pytest.raises(InputError, match="name different taxa"):
        match(read_alignment({"Homo sapiens": "A", "Pan": "C"}), parse_newick("(Homo,Pan);"))


def test_mismatch_lists_both_sides_and_the_way_out():
    tree = parse_newick(f"(a,b,{','.join(f't{tip}' for tip in range(100))});")
    with pytest.raises(InputError) as refusal:
        match(fasta("a", "b", "c"), tree)
    for part in (
        "not in the alignment: 't0'",
        "and 92 more",
        "not in the tree: 'c'",
        "--shared-taxa",
        "shared_taxa=True",
    ):
        assert part in str(refusal.value)
    with pytest.raises(InputError, match="fewer than two"):
        match(fasta("a", "z"), tree, shared_taxa=True)


@pytest.mark.parametrize("name", ["unary.nwk", "polytomy.nwk", "support.nwk"])
def test_pruning_keeps_path_lengths(name):
    tree = read_tree(INPUTS / name)
    whole = distances(tree)
    for kept in itertools.chain(*(itertools.combinations(tree.names, size) for size in (2, 3, 7))):
        alignment, pruned = match(
            read_alignment(dict.fromkeys([*kept, "extra"], "A")), tree, shared_taxa=True
        )
        assert alignment.names == pruned.names == kept
        assert distances(pruned) == pytest.approx(
            {pair: whole[pair] for pair in itertools.product(kept, kept)}
        )
        assert all(len(children) > 1 for children in pruned.children()[len(kept) :])
        assert "'extra'" in alignment.notes[-1]


def test_pruning_keeps_inner_labels():
    _, tree = match(
        fasta("a", "b", "c"), parse_newick("(((a:1,b:1)90:1,(c:1,x:1)80:2)70:1,y:1);"), shared_taxa=True
    )
    assert to_newick(tree) == "((a:1.0,b:1.0)90:1.0,c:3.0)70;"


@pytest.mark.skipif(
    not shutil.which("iqtree2") and not os.environ.get("CI"), reason="IQ-TREE is not installed"
)
@pytest.mark.parametrize(
    "name", ["pipes.fasta", "punctuation.fasta", "descriptions.fasta", "quoted.nex", "spaces.fasta"]
)
def test_iqtree_names_are_those_of_iqtree(tmp_path, name):
    command = ["iqtree2", "-s", INPUTS / name, "--prefix", "run", "--out-aln", "out.phy"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    alignment = read_alignment(INPUTS / name)
    assert iqtree_names(alignment, alignment.names[::-1]) == read_alignment(tmp_path / "out.phy").names[::-1]


def test_iqtree_names_of_tips_and_of_clashes():
    assert iqtree_names(fasta("a(1) gene", "b_c gene"), ["b c", "a(1)"]) == ("b_c", "a_1_")
    assert iqtree_names(fasta("a(1)", "a[1]"), ["a(1)", "a[1]"]) == ("a_1__1", "a_1__2")
    headers = "Homo sapiens x", "Homo erectus y"
    assert iqtree_names(fasta(*headers), headers) == ("Homo_sapiens", "Homo_erectus")


@pytest.mark.parametrize(
    ("name", "shape"), [("primates", (12, 898)), ("16s-200", (200, 7682)), ("16s-1028", (1028, 7682))]
)
def test_examples(name, shape):
    alignment, tree = example(name)
    assert alignment.states.shape == shape
    assert alignment.names == tree.names
    assert alignment.source == example_paths(name)[0].name
    assert f"{shape[0]:,}" in EXAMPLES[name].description


def test_unknown_example():
    with pytest.raises(InputError, match="Choose from primates"):
        example("../primates")
