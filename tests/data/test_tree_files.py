import io
import sys
from concurrent.futures import ThreadPoolExecutor

import dendropy
import numpy as np
import pytest
from Bio import Phylo
from hypothesis import example, given, settings, strategies as st

from input_cases import INPUTS, distances, upload
from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.data.tree_files import parse_newick, read_tree
from ratescape.runtime.errors import InputError

NEWICK = "(c:3.0,(b:1.0,a:0.5)95:0.25);"


def test_arrays_keep_the_root_the_labels_and_the_order_of_tips():
    tree = parse_newick("(c:3,(b,a:0)87/99:0.25)root:7;")
    assert tree.names == ("c", "b", "a")
    assert tree.parents.tolist() == [4, 3, 3, 4, -1]
    np.testing.assert_array_equal(tree.lengths, [3, np.nan, 0, 0.25, 0])
    assert tree.labels == ("87/99", "root")
    assert to_newick(tree) == "(c:3.0,(b,a:0.0)87/99:0.25)root;"


@pytest.mark.parametrize(
    "text",
    [
        "(c:3E0,(b:[&x={1,2}]1,a:+.5)95:2.5e-1[it's]);;\n",
        "My tree\n[lnL=-3.2]" + NEWICK,
        " 3 1\n(c #1:3,(b:1 $2,a:0.5)95 #1:0.25);\n// notes 'on (this) tree",
        "(\"c\":3,(b:1,'a':0.5)95:0.25)",
        "#nexus\nbegin trees; utree * 'x=(1)' [&lnP=-2] = [&U] " + NEWICK + " end;",
        "#NEXUS\nbegin taxa; taxlabels a b 'c'; end; begin trees; tree t = (3:3,(2:1,a:0.5)95:0.25); end;",
        "#NEXUS\nbegin trees; translate 95 a,2 'b' , 1 c; tree t=(1:3,(2:1,95:0.5)95:0.25);",
    ],
)
def test_dialects(text):
    assert to_newick(read_tree(upload(text))) == NEWICK


def test_unquoted_names_are_kept_as_given():
    names = ("Homo sapiens", "homo_sapiens", "Homo_sapiens", "O'Neil", "k=2{x}", "a\\b", "1", "a#1")
    assert parse_newick(f"({','.join(names)});").names == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a:1,b:nan);", "above 'b' has the length nan"),
        ("(a:1,b:1e999);", "above 'b' has the length inf"),
        ("(a:1,(b:1,c:1):-1e-9);", "clade of 'b' and 'c' has a negative length"),
        ("(a,b,a);", "'a' occurs more than once"),
        ("(a,b,);", r"near '\(a,b,\)'.*has no name"),
        ("(a,,b);", "tip 2, after 'a', has no name"),
        ("(a:1:90,b:1);", "two lengths"),
        ("(a',[x]b);", "quote has no partner"),
        ("(a',b);(a',c);", "quote has no partner"),
        ("(a,b[x);", "has no partner"),
        ("#NEXUS begin trees; translate 1 a, 2 b; tree t = (1,2,1);", "'a' occurs more than once"),
        ("#NEXUS begin trees; translate 1 a, 2 a; tree t = (1,2);", "'a' occurs more than once"),
        ("#NEXUS begin trees; translate 1 a b, 2 c; tree t = (1,2);", "TRANSLATE"),
        ("#NEXUS begin taxa; taxlabels a a b; end; begin trees; tree t = (1,2,3);", "'a' occurs more"),
        ("(a,(),b);", "tip 2.*no name"),
        ("(a);", "only one tip"),
        ("(a,\nb:x);", "b:x.*Invalid edge length: 'x'"),
        ("(a:1 b:2,c:1);", "Invalid edge length: '1 b'"),
        ("(a:0,11,b:0,2);", "decimal comma"),
        ("(a,b)),c);", "unbalanced"),
        ("a:1,(b,c);", "unbalanced"),
        ("(a(1),b);", "needs 'quotes'"),
        ("(a,b)\n(a,b)", "semicolon is missing"),
        ("(a,\n'b);", "'b.*quote.*never closed"),
        (" \n", "empty"),
        ("a b c", "no Newick or NEXUS tree"),
        ("<?xml?><name>a (b)</name>", "no Newick or NEXUS tree"),
        (">a (x)\nACGT\n", r"alignment \(FASTA\)"),
        ("2 4\na ACGT\nb ACGT\n", r"alignment \(PHYLIP\)"),
        ("#NEXUS\nbegin data; end;", "no tree"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=f"^sample.*{message}"):
        read_tree(upload(text))


@pytest.mark.parametrize("text", ["(a,b);\n(c,d);\n", "#NEXUS begin trees; tree x=(a,b); tree y=(c,d); end;"])
def test_index_counts_from_one(text):
    assert [read_tree(upload(text), index=index).names for index in (1, 2)] == [("a", "b"), ("c", "d")]
    for index in None, 0, -1, 3:
        with pytest.raises(InputError, match=r"--tree-index.*tree_index="):
            read_tree(upload(text), index=index)


def test_objects_of_other_libraries():
    for source in dendropy.Tree.get(data=NEWICK, schema="newick"), Phylo.read(io.StringIO(NEWICK), "newick"):
        assert to_newick(read_tree(source)) == NEWICK
    tree = parse_newick(NEWICK)
    assert read_tree(tree) is tree
    with pytest.raises(InputError, match="negative"):
        read_tree(dendropy.Tree.get(data="(a:1,b:-1);", schema="newick"))
    with pytest.raises(InputError, match="Cannot read a tree from list"):
        read_tree([tree])


def test_dendropy_reads_what_is_written():
    tree = read_tree(INPUTS / "punctuation.nwk")
    other = dendropy.Tree.get(data=to_newick(tree), schema="newick")
    assert distances(read_tree(other)) == distances(tree)


def test_caterpillar_in_a_worker_thread():
    tips = 20_000
    text = "(" * (tips - 1) + "t0:0.5" + "".join(f",t{tip}:0.5):0.25" for tip in range(1, tips))
    text = text.removesuffix(":0.25") + ";"
    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(1) as pool:
        tree = pool.submit(read_tree, upload(text)).result()
    assert to_newick(tree) == text
    assert sys.getrecursionlimit() == limit


AWKWARD = st.text("(),:;[]'\" _\t\n#$1=\\<>{}", min_size=1, max_size=4) | st.text(min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    names=st.lists(AWKWARD, min_size=3, max_size=3, unique=True),
    labels=st.tuples(AWKWARD | st.just(""), AWKWARD),
    lengths=st.lists(st.floats(0, allow_infinity=False) | st.just(np.nan), min_size=4, max_size=4),
)
@example(
    names=["\ufdd0", "\ufdd1\ufdd2\ufdd3", "\ufdd0$\0'\ufdd0!*"],
    labels=("\ufdd0'a", "[&\a"),
    lengths=[1.0] * 4,
)
def test_newick_round_trip(names, labels, lengths):
    tree = Tree(tuple(names), np.array([3, 3, 4, 4, -1]), np.array([*lengths, 0]), labels)
    back = parse_newick(to_newick(tree))
    assert (back.names, back.labels, back.parents.tolist()) == (tree.names, labels, [3, 3, 4, 4, -1])
    np.testing.assert_array_equal(back.lengths, tree.lengths)
