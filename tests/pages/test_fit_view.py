"""The fit page without a browser."""

import io
import re
from dataclasses import replace
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

import ratescape
from fit_page import agrees_with_snippet, send
from input_cases import CASES, INPUTS, case_id
from ratescape.data.sources import Upload
from ratescape.runtime.progress import Step
from ratescape_explorer.pages.fit import FitView
from ratescape_explorer.pages.fit.files import OwnFiles
from ratescape_explorer.pages.fit.model_editor import ModelEditor
from ratescape_explorer.pages.fit.settings import opening
from ratescape_explorer.shell import picker

CLEAN = -638.6740659665  # from IQ-TREE


@pytest.fixture(scope="module")
def uploader():
    view = FitView(model="JC", branch_lengths="fixed", tab="details")
    view.follow_up.start = lambda work: None
    return view


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_every_case_through_the_upload(uploader, case, monkeypatch):
    monkeypatch.setattr(picker, "CHUNK_BYTES", 100)
    before = uploader.fit
    send(uploader, "alignment", case["alignment"])
    send(uploader, "tree", case["tree"])
    uploader.run()
    if case["expected"] == "same":
        assert uploader.progress.notice.text == uploader.notice.text == uploader.stale.text == ""
        assert uploader.fit is not before
        assert uploader.fit.log_likelihood == pytest.approx(CLEAN, abs=1e-8)
    else:
        assert re.search(case["message_regex"], uploader.progress.notice.text)
        assert uploader.fit is before
        assert uploader.stale.text.startswith("Stale")


@pytest.mark.parametrize(
    ("tree", "way_out", "taxa"), [("r10.nwk", {"shared_taxa": True}, 7), ("r16.nwk", {"tree_index": 2}, 8)]
)
def test_the_ways_out_of_a_refusal(tree, way_out, taxa, monkeypatch):
    view = FitView(data="own", model="JC", min_bases=3, tab="tree", **way_out)
    send(view, "alignment", "clean.fasta")
    send(view, "tree", tree)
    view.run()
    assert (view.fit.inputs.alignment.n_taxa, view.fit.inputs.options.min_bases) == (taxa, 3)
    monkeypatch.chdir(INPUTS)
    agrees_with_snippet(view)


def test_an_upload_over_the_limit_is_refused_before_any_of_it_is_sent(monkeypatch):
    monkeypatch.setenv("RATESCAPE_MAX_UPLOAD_BYTES", "100")
    view = FitView()
    send(view, "alignment", "clean.fasta")
    assert re.match(r"clean.fasta: .*over the limit of 100", view.progress.notice.text)
    assert view.own == OwnFiles()
    view.files.pickers["tree"]._handle_msg({"name": "grown.nwk", "size": 10})
    view.files.pickers["tree"]._handle_msg({"chunk": b"(" * 101})
    assert view.progress.notice.text.startswith("grown.nwk: ")
    assert view.own == OwnFiles()


def test_names_from_the_browser_are_never_paths():
    path = str(INPUTS / "clean.fasta")
    view = FitView(link={"data": path, "source": path})
    assert view.link_notice.text.count("left out") == 2
    send(view, "alignment", path, b"")
    view.run()
    assert re.search("empty|no sequences", view.progress.notice.text)
    assert view.fit is opening().fit


def test_cancel_keeps_the_best_fit_so_far(monkeypatch, tmp_path):
    view, fit_steps = FitView(tab="details"), ratescape.fit_steps

    def interrupted(*arguments, **options):
        for step in fit_steps(*arguments, **options):
            if step.log_likelihood is not None:
                view.progress.cancel()
            yield step

    monkeypatch.setattr(ratescape, "fit_steps", interrupted)
    view.run()
    assert view.progress.notice.text == "Cancelled. This is the best result so far."
    assert [view.fit.log_likelihood] == view.progress.job.trace
    assert view.fit.log_likelihood < opening().fit.log_likelihood
    assert "not converged" in view.headline.object
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.json").write_text(view.downloads()["fit.json"]())
    agrees_with_snippet(view)


def test_a_failed_job_leaves_the_earlier_result(monkeypatch):
    def failing(*_arguments, **_options):
        yield Step("Fitting", None, -1.0)
        raise MemoryError("no room")

    view = FitView()
    monkeypatch.setattr(ratescape, "fit_steps", failing)
    view.run()
    assert "no room" in view.progress.notice.text
    assert view.diagnostics is opening()


def test_a_link_whose_fit_is_refused_falls_back_to_the_example():
    view = FitView(link={"model": "GTR+F+R65", "seed": "3"})
    assert "over the limit" in view.progress.notice.text
    assert "GTR+F+R3" in view.headline.object
    assert view.stale.text.startswith("Stale")


def test_a_scan_is_saved_and_opened_on_the_model_that_was_on_show(monkeypatch, tmp_path):
    view = FitView(model="HKY+F", scan=True, max_classes=2, tab="models")
    view.chosen = "R2"
    assert view.fit.name == "R2" != view.fit.scan.chosen
    agrees_with_snippet(view)
    saved = view.downloads()["fit.json"]()

    other = FitView(tab="details")
    send(other, "saved", "fit.json", saved.encode())
    assert (other.model, other.scan, other.chosen, other.stale.text) == ("HKY+F", True, "R2", "")
    assert other.fit.log_likelihood == pytest.approx(view.fit.log_likelihood, abs=1e-6)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fit.json").write_text(saved)
    agrees_with_snippet(other)

    send(other, "saved", "fit.json", saved[:5000].encode())
    assert "damaged" in other.opener.notice.text
    assert other.fit.name == "R2"


def test_menus_write_the_model_string_and_follow_it():
    view = FitView()
    editor = ModelEditor(view)
    for change, model in [
        ({"classes": 5}, "GTR+F+R5"),
        ({"matrix": "K80"}, "K80+R5"),
        ({"rates": "G", "invariant": True}, "K80+I+G5"),
        ({"classes": 1}, "K80+I+G2"),
        ({"rates": ""}, "K80+I"),
        ({"rates": "scan"}, "K80"),
    ]:
        editor.param.update(change)
        assert (view.model, view.scan) == (model, change == {"rates": "scan"})
    view.model = "hky85{2} + fo + i + r2"
    assert (editor.matrix, editor.rates, editor.classes, editor.invariant) == ("HKY", "R", 2, True)
    assert not view.scan
    editor.classes = 3
    assert view.model == "HKY{2}+FO+I+R3"
    view.model = "HKY+X"
    view.run()
    assert "'X'" in view.progress.notice.text


def test_every_slider_starts_at_the_fit_and_costs_what_a_fixed_model_scores():
    view = FitView(model="HKY+FO+R2", tab="surface")
    tab = view.current
    assert tab.result.log_likelihood == pytest.approx(view.fit.log_likelihood, abs=1e-8)
    assert [slider.label[:2] for slider in tab._sliders.values()] == ["Ra", "We"] * 2 + ["Ra"] + ["π("] * 4
    for slider in tab._sliders.values():
        slider.choose(
            slider.stops[slider.stops.index(slider.value) + 15] if slider.stops else slider.value + 0.05
        )
        assert tab.result.log_likelihood < view.fit.log_likelihood - 0.1, slider.label
        assert sum(tab.result.trial.model.freqs) == pytest.approx(1)
        moved, view.trial = view.trial, ""
        assert tab.result.trial == tab.result.fitted
    view.param.update(trial=moved, first_class=2, second_class=1, mode="profile")
    agrees_with_snippet(view)
    restored = FitView(link=dict(parse_qsl(view.query()))).current.result
    assert (restored.log_likelihood, restored.pair) == (tab.result.log_likelihood, (1, 0))
    view.trial = "JC+R2{0.5,1,0.5,2}"
    assert "left out" in tab._cost.object


def test_a_click_chooses_the_nearest_site():
    view = FitView(tab="sites")
    sites = pd.read_csv(io.StringIO(view.downloads()["sites.csv"]()))
    view.current.click(300.2, sites["posterior_mean_rate"][299])
    assert view.site == 300
    agrees_with_snippet(view)
    view.site = 899
    assert "columns 1 to 898" in view.current._sentence.object
    agrees_with_snippet(view)


def fasta(*rows):
    return Upload("rows.fasta", "".join(f">t{i}\n{row}\n" for i, row in enumerate(rows)).encode())


@pytest.mark.parametrize(
    ("alignment", "model"),
    [
        (INPUTS / "gap_columns.fasta", "HKY+I+GC"),
        (INPUTS / "clean.fasta", "JC+I+R2{0.5,0.4,0.5,2}"),
        (INPUTS / "clean.fasta", "K80+I+R5"),
        (fasta("AAAA", "AAAA", "AAAA"), "GTR+G4"),
        (fasta("ACGTACGTACG", "CATGCATGCAT"), "JC"),
    ],
    ids=["continuous", "given", "coincident", "constant", "saturated pair"],
)
def test_every_tab_draws_every_kind_of_fit(alignment, model):
    view = FitView(alignment, model=model)
    for view.tab in FitView.param.tab.objects:
        assert view.notice.text == view.follow_up.notice.text == "", view.tab
    assert view.__panel__().get_root()
    assert np.isfinite(view.diagnostics.ceiling.log_likelihood)


def test_a_view_of_a_fit_can_refit_its_data():
    alignment, tree = ratescape.example("primates")
    fit = ratescape.fit(replace(alignment, states=alignment.states[:, :200]), tree, "JC", "fixed")
    view = FitView(fit, tab="details")
    assert (view.fit, view.model, view.branch_lengths, view.stale.text) == (fit, "JC", "fixed", "")
    view.model = "JC+R2"
    view.run()
    assert view.fit.n_sites == 200
    assert view.fit.log_likelihood > fit.log_likelihood + 10
    with pytest.raises(ratescape.InputError, match="cannot open"):
        FitView("missing.fasta")
