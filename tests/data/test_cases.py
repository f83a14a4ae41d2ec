import re
from collections import Counter

import pytest

from input_cases import CASES, INPUTS, case_id, distances, rows_of
from ratescape.data.alignment_files import Upload, read_alignment
from ratescape.data.matching import match
from ratescape.data.tree_files import read_tree
from ratescape.runtime.errors import InputError

# These two trees read well; only a fit with fixed lengths has to refuse them.
REFUSED_BY_FIT = {"r13.nwk", "r17.nwk"}
TAXA = ["avora", "belmix", "corvandela", "dunet", "elvik", "faroon", "gestra", "hulmo"]


def as_upload(path):
    return Upload(path.name, path.read_bytes())


def read(case, wrap):
    return match(read_alignment(wrap(INPUTS / case["alignment"])), read_tree(wrap(INPUTS / case["tree"])))


def taxon(name):
    [found] = [taxon for taxon in TAXA if taxon in name.lower()]
    return found


def columns(rows):
    counts = Counter(zip(*(rows[name] for name in sorted(rows, key=taxon)), strict=True))
    del counts[("-",) * len(rows)]
    return counts


@pytest.mark.parametrize("wrap", [str, as_upload])
@pytest.mark.parametrize("case", [case for case in CASES if case["expected"] == "same"], ids=case_id)
def test_same_columns_and_distances(case, wrap):
    alignment, tree = read(case, wrap)
    records = (record.split() for record in (INPUTS / "clean.fasta").read_text().split(">")[1:])
    clean = {name: "".join(lines).replace("N", "-") for name, *lines in records}
    assert alignment.names == tree.names
    assert columns(rows_of(alignment)) == columns(clean)
    assert alignment.n_sites == (125 if case["alignment"] == "gap_columns.fasta" else 120)
    found, expected = (
        {(taxon(a), taxon(b)): length for (a, b), length in distances(each).items()}
        for each in (tree, read_tree(INPUTS / "clean.nwk"))
    )
    assert found == pytest.approx(expected, abs=1e-12)
    assert found["avora", "hulmo"] == pytest.approx(0.11 + 0.07 + 0.06 + 0.25)


@pytest.mark.parametrize("wrap", [str, as_upload])
@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case["expected"] == "refuse" and case["tree"] not in REFUSED_BY_FIT],
    ids=case_id,
)
def test_refusal_names_the_file_and_the_cause(case, wrap):
    with pytest.raises(InputError) as refusal:
        read(case, wrap)
    message = str(refusal.value).replace(str(INPUTS), "")
    assert re.search(case["message_regex"], message)
    assert (case["tree"] if case["alignment"] == "clean.fasta" else case["alignment"]) in message


@pytest.mark.parametrize("name", sorted({case["alignment"] for case in CASES if case["expected"] == "same"}))
def test_damaged_alignments_are_read_or_refused(name):
    read_damaged(read_alignment, name)


@pytest.mark.parametrize("name", ["clean.nwk", "punctuation.nwk", "nhx.nwk", "beast.tree", "gzip.nwk.gz"])
def test_damaged_trees_are_read_or_refused(name):
    read_damaged(read_tree, name)


def read_damaged(reader, name):
    content = (INPUTS / name).read_bytes()
    refusals = []
    for step, place in enumerate(range(0, len(content), len(content) // 20)):
        stray = b"(),:;'[]{ \n>.9"[step % 14 :][:1]
        for damaged in content[:place], content[:place] + stray + content[place + 1 :]:
            try:
                reader(Upload(name, damaged))
            except InputError as error:
                refusals.append(str(error))
    assert len(refusals) > 10
    assert all(message.startswith(name) for message in refusals)
