import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import ratescape
from input_cases import INPUTS
from ratescape import InputError
from ratescape.analysis.exports import exports
from ratescape.analysis.saving import saved_text
from ratescape.data.sources import Upload

SAVED = Path(__file__).with_name("saved")
quick = settings(derandomize=True, deadline=None, max_examples=250)


@pytest.mark.parametrize(
    ("tree", "model", "lengths"),
    [
        ("punctuation.nwk", "GTR+FO+I+R2", "fit"),
        ("punctuation.nwk", "K80+GC", "fixed"),
        (None, "F84+G4", "fit"),
        ("punctuation.nwk", None, "fit"),
    ],
)
def test_a_fit_comes_back_whole(tree, model, lengths, tmp_path):
    fit = ratescape.fit(
        INPUTS / "punctuation.fasta", tree and INPUTS / tree, model, lengths, seed=3, min_bases=8
    )
    ratescape.save(fit, tmp_path / "fit.json")
    loaded = ratescape.load(tmp_path / "fit.json")
    assert loaded.to_dict() == fit.to_dict() and loaded.inputs.options == fit.inputs.options
    assert loaded.sites().equals(fit.sites())
    assert (loaded.scan and loaded.scan.to_dict()) == (fit.scan and fit.scan.to_dict())
    assert str(INPUTS) not in (tmp_path / "fit.json").read_text()


def test_version_1_files_open():
    """Written once and never regenerated: what users saved must open in every later release."""
    scan = ratescape.load(SAVED / "scan-version-1.json")
    record = json.loads((SAVED / "scan-version-1.json").read_text())
    assert [fit.log_likelihood for fit in scan.fits] == [fit["log_likelihood"] for fit in record["fits"]]
    assert scan.npmle.gap == record["scan"]["npmle"]["gap"] and len(scan.best.sites()) == 120


def test_a_migrated_file_is_the_same_scan_as_one_of_version_2():
    old, new = (ratescape.load(SAVED / f"scan-version-{version}.json") for version in (1, 2))
    record = json.loads((SAVED / "scan-version-1.json").read_text())
    for fit, written in zip(old.fits, record["fits"], strict=True):
        assert {key: getattr(fit, key) for key in written} == written
    assert old.to_dict() == new.to_dict() and old.best.inputs.checksums == record["checksums"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"alphabet": "DNA"', '"alphabet": "protein"', "the alphabet 'protein'"),
        ('"columns": null', '"columns": "1-60"', "partitions"),
        ('"min_bases"', '"codons": true, "min_bases"', "the option 'codons'"),
    ],
)
def test_what_a_later_release_adds_is_refused_and_not_misread(old, new, message):
    text = (SAVED / "scan-version-2.json").read_text().replace(old, new)
    with pytest.raises(InputError, match=f"has {message}.*Upgrade"):
        ratescape.load(Upload("fit.json", text.encode()))


def test_earlier_results_are_safe_from_overwriting_and_from_a_full_disk(tmp_path, monkeypatch):
    scan, path = ratescape.load(SAVED / "scan-version-1.json"), tmp_path / "fit.json"
    path.write_text("earlier")
    with pytest.raises(InputError, match="already exists"):
        ratescape.save(scan, path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"fit\.json: cannot write.*No space left"):
        ratescape.save(scan, path, overwrite=True)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged or cut short"),
        (lambda text: "[]", "not a fit saved by ratescape"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "Upgrade"),
        (lambda text: text.replace('"Avora",', '"Avaro",'), "checksums"),
        (lambda text: text.replace('"kappa": ', '"kappa": 1', 1), "give the log-likelihood"),
    ],
)
def test_damage_is_named(change, message):
    with pytest.raises(InputError, match=f"^fit.json: .*{message}"):
        ratescape.load(Upload("fit.json", change((SAVED / "scan-version-1.json").read_text()).encode()))


JUNK = st.sampled_from(
    [None, -1, 0, 1e308, 10**400, "", "x", "(a,b);", [], [[]], {}, True, [1.0], "JC+R9", "delete"]
)


@quick
@given(st.data(), JUNK, st.sampled_from([1, 2]))
def test_any_edit_gives_a_usable_result_or_a_refusal(data, junk, version):
    document = place = json.loads((SAVED / f"scan-version-{version}.json").read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(place) if isinstance(place, dict) else range(min(len(place), 3)))
        )
        if not isinstance(place[key], dict | list) or not place[key] or data.draw(st.integers(0, 5)) == 5:
            break
        place = place[key]
    if junk == "delete":
        del place[key]
    else:
        place[key] = junk
    try:
        result = ratescape.load(Upload("fit.json", json.dumps(document).encode()))
    except InputError as error:
        assert str(error).startswith("fit.json: ")
    else:
        assert result._repr_html_() and exports(result)["models.csv"]()
        assert json.loads(saved_text(result))["format_version"] == 2


def saved_and_loaded(result):
    return ratescape.load(Upload("fit.json", saved_text(result).encode()))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    tree=st.sampled_from([None, "clean.nwk", "rooted.nwk", "polytomy.nwk", "unary.nwk", "support.nwk"]),
    matrix=st.sampled_from(["JC", "F84+FO", "GTR+F", "HKY{3}+F{0.4,0.3,0.2,0.1}"]),
    rates=st.sampled_from(
        ["scan", "chosen", "", "+I", "+G4", "+I+GM3", "+GC", "+R3", "+I+R2", "+R2{?,0.1,?,?}", "+G4{0.5}"]
    ),
    lengths=st.sampled_from(["fit", "fixed"]),
    stop=st.sampled_from([1, 1, 0.95, 0.5, 0]),
)
def test_saving_again_changes_nothing(tree, matrix, rates, lengths, stop):
    data, options = (
        (INPUTS / "clean.fasta", tree and INPUTS / tree),
        {"branch_lengths": lengths} if tree else {},
    )
    if rates in ("scan", "chosen"):
        steps = ratescape.scan_steps(*data, matrix, 2, **options)
    else:
        steps = ratescape.fit_steps(*data, matrix + rates, **options)
    steps = [step for step in steps if step.result]
    result = steps[int(stop * (len(steps) - 1))].result()
    result = result.best if rates == "chosen" else result
    once = saved_and_loaded(result)
    twice = saved_and_loaded(once)
    assert result.finished == (stop == 1)
    assert saved_text(result) == saved_text(once) == saved_text(twice)
    assert twice.to_dict() == result.to_dict()


def test_a_file_that_the_first_release_saved_twice_opens():
    once, twice = (ratescape.load(SAVED / f"{name}.json") for name in ("fit", "saved-twice"))
    assert twice.log_likelihood == pytest.approx(-590.27030, abs=1e-5)
    assert saved_and_loaded(twice).to_dict() == once.to_dict()
    with pytest.raises(InputError, match="checksums"):
        text = (SAVED / "fit.json").read_text().replace("Avora:0.11", "Avora:0.12")
        ratescape.load(Upload("fit.json", text.encode()))


def test_a_scan_that_the_first_release_saved_unfinished_says_so():
    scan = ratescape.load(SAVED / "stopped-scan-version-1.json")
    assert not scan.finished and scan.max_classes == 4 and "stopped with 3 of its 10 models" in scan.reason
    assert scan.best.sentence().startswith("Unfinished")
    assert ratescape.load(SAVED / "scan-version-1.json").finished
