"""On the fit page nothing passes from one result to the next, and no result passes for another."""

import re
from pathlib import Path
from urllib.parse import parse_qsl

import nbformat
import pytest

import ratescape
from browsing import ROOT
from fit_page import agrees_with_snippet, send
from input_cases import INPUTS
from ratescape.analysis.result import Fit
from ratescape_explorer.pages.fit import FitView
from ratescape_explorer.pages.fit.settings import opening
from ratescape_explorer.words import fit as words


def during(monkeypatch, owner, name, action, when=lambda step: True):
    """Call `action` once, in the middle of the steps that `owner.name` yields."""
    steps, pending = getattr(owner, name), [action]

    def interrupted(*arguments, **options):
        for step in steps(*arguments, **options):
            if pending and when(step):
                pending.pop()()
            yield step

    monkeypatch.setattr(owner, name, interrupted)


def own_view(*files, **settings):
    view = FitView(**{"data": "own", "model": "JC", "tab": "details", **settings})
    for name in files:
        send(view, "tree" if name.endswith(".nwk") else "alignment", name)
    return view


@pytest.fixture(scope="module")
def scan():
    return ratescape.scan(*ratescape.example("primates"), "HKY+F", 4)


def test_sliders_belong_to_one_model_and_the_site_to_one_result(scan):
    view = FitView(scan, tab="surface")
    view.chosen = "R4"
    tab = view.current
    tab._sliders["weights", 0].choose(tab._sliders["weights", 0].value + 0.1)
    view.param.update(site=7, first_class=3)
    assert "This costs" in tab._cost.object
    view.chosen = "G4"
    assert (view.trial, view.first_class, view.site) == ("", 1, 7)
    assert tab.result.log_likelihood == pytest.approx(scan["G4"].log_likelihood, abs=1e-6)

    tab._sliders["weights", 0].choose(tab._sliders["weights", 0].value + 0.1)
    view.param.update(model="HKY+F+R4", scan=False)
    assert {"trial", "site"}.isdisjoint(dict(parse_qsl(view.query())))
    view.run()
    assert (view.trial, view.site, view.chosen, view.stale.text) == ("", 0, "", "")


def test_a_link_opens_on_its_own_model_site_and_sliders_but_gives_them_to_no_other():
    trial = "JC+R2{0.5,0.4,0.5,2}"
    link = {"model": "JC", "scan": "true", "max_classes": "2", "chosen": "R2", "site": "7", "trial": trial}
    view = FitView(link=link)
    assert (view.fit.name, view.site, view.trial) == ("R2", 7, trial)
    refused = FitView(link=link | {"model": "JC+X"})
    assert (refused.diagnostics, refused.site, refused.trial) == (opening(), 0, "")


def test_under_a_continuous_gamma_a_move_costs_from_the_fit_on_show(scan):
    view = FitView(scan["GC"], tab="surface")
    tab = view.current
    head_start = abs(tab.result.log_likelihood - view.fit.log_likelihood)
    assert head_start > 0.1 and f"{head_start:.2f} already" in tab._cost.object
    slider = tab._sliders["rates", 0]
    slider.choose(slider.stops[slider.stops.index(slider.value) + 60])
    variables = {}
    exec(view.python().replace('ratescape.load("fit.json")', "given"), {"given": view.fit}, variables)
    cost = view.fit.log_likelihood - variables["tried"].log_likelihood
    assert f"costs <b>{cost:.2f}</b>" in tab._cost.object


def test_a_stopped_scan_is_unfinished_on_the_page_in_the_report_and_when_reopened(monkeypatch):
    view = FitView(tab="models")
    during(
        monkeypatch, ratescape, "scan_steps", view.progress.cancel, lambda step: (step.fraction or 0) > 0.3
    )
    view.param.update(model="HKY+F", scan=True, max_classes=4)
    view.run()
    reopened = own_view()
    send(reopened, "saved", "fit.json", view.downloads()["fit.json"]().encode())
    assert (reopened.scan, reopened.max_classes, reopened.stale.text) == (True, 4, "")
    for page in view, reopened:
        report = page.downloads()["report.html"]()
        assert "(unfinished)</h1>" in report
        for text in page.headline.object, report:
            assert "Unfinished" in text and "none is chosen" in text
            assert not re.search("BIC chooses|is chosen because|marks the model chosen", text)
        assert "Unfinished" in words.details(page.fit)


def test_a_refused_saved_fit_leaves_the_scan_running(monkeypatch):
    view = own_view("clean.fasta", scan=True, max_classes=2)
    during(
        monkeypatch, ratescape, "scan_steps", lambda: send(view, "saved", "sites.csv", b"site,rate\n1,2\n")
    )
    view.run()
    assert view.opener.notice.text.startswith("sites.csv")
    assert view.fit.scan.finished


def test_a_good_saved_fit_is_not_replaced_by_the_scan_that_was_running(monkeypatch):
    saved = FitView().downloads()["fit.json"]().encode()
    view = own_view("clean.fasta", scan=True, max_classes=2)
    during(monkeypatch, ratescape, "scan_steps", lambda: send(view, "saved", "fit.json", saved))
    view.run()
    assert (view.fit.model, view.model, view.scan, view.stale.text) == ("GTR+F+R3", "GTR+F+R3", False, "")
    assert "under way" in view.opener.notice.text


def test_own_files_never_stand_above_the_example():
    view = FitView(link={"data": "own", "model": "JC"})
    view.run()
    assert view.progress.notice.text == "Choose an alignment file first."
    assert (view.diagnostics, view.results.visible, view.downloads()) == (None, False, {})


def test_a_new_alignment_loses_the_tree_that_was_fitted_and_its_options():
    view = own_view("clean.fasta", "r16.nwk", tree_index=2, shared_taxa=True)
    view.run()
    assert "tree_index" not in view.query()
    send(view, "alignment", "lower.fasta")
    assert (view.own.tree, view.tree_index, view.shared_taxa) == (None, 0, False)
    assert "has been removed" in view.opener.notice.text and view.stale.text
    view.run()
    assert view.fit.inputs.tree is None


def test_a_tree_that_comes_first_waits_for_its_alignment():
    view = own_view("r16.nwk", "r01.fasta", tree_index=2)
    view.run()
    assert view.diagnostics is None
    send(view, "alignment", "clean.fasta")
    view.run()
    assert view.fit.inputs.tree.source.startswith("r16.nwk")
    send(view, "tree", "clean.nwk")
    send(view, "alignment", "lower.fasta")
    view.run()
    assert (view.fit.inputs.tree.source, view.progress.notice.text) == ("clean.nwk", "")


@pytest.mark.parametrize(
    ("tree", "settings", "control"),
    [
        ((INPUTS / "r10.nwk").read_bytes(), {}, "Keep only the shared taxa"),
        ((INPUTS / "r16.nwk").read_bytes(), {}, "Which tree"),
        ((INPUTS / "r16.nwk").read_bytes(), {"tree_index": 9}, "Which tree"),
        (
            re.sub(rb":[\d.e-]+", b"", (INPUTS / "clean.nwk").read_bytes()),
            {"branch_lengths": "fixed"},
            "Fit branch lengths",
        ),
    ],
    ids=["other taxa", "several trees", "no such tree", "no lengths"],
)
def test_a_refusal_names_the_control(tree, settings, control):
    view = own_view("clean.fasta", **settings)
    send(view, "tree", "tree.nwk", tree)
    view.run()
    assert f"“{control}”" in view.progress.notice.text
    assert not re.search("--|Python", view.progress.notice.text)


def test_a_result_is_stale_only_while_fit_would_ask_for_another():
    view = FitView(tab="details")
    send(view, "alignment", "clean.fasta")
    assert view.stale.text
    view.param.update(data="primates", max_classes=3)
    assert not view.stale.text


def test_compare_scans_the_data_on_show_whatever_the_controls_say():
    view = own_view("clean.fasta", max_classes=2, min_bases=2)
    view.run()
    view.param.update(data="primates", min_bases=5)
    view.compare()
    assert (view.fit.inputs.alignment.n_taxa, view.fit.inputs.options.min_bases) == (8, 2)
    assert view.fit.scan and not view.stale.text


@pytest.mark.parametrize("part", ["uncertainty_steps", "ceiling_steps"])
def test_cancelled_intervals_can_be_resumed(monkeypatch, part):
    view = FitView()
    during(monkeypatch, Fit, part, view.follow_up.cancel)
    view.model = "HKY+F+R2"
    view.run()
    kept = view.diagnostics.uncertainty
    assert view._resume.visible and view.diagnostics.ceiling is None
    view._resume._handle_msg("click")
    assert not view._resume.visible and view.follow_up.notice.text == ""
    assert view.diagnostics.ceiling and view.diagnostics.uncertainty is (kept or view.diagnostics.uncertainty)
    agrees_with_snippet(view)


def test_the_ceiling_beside_a_scan_says_why_listed_models_exceed_it(scan):
    view = FitView(scan)
    view.chosen = "R2"
    top = max(fit.log_likelihood for fit in scan)
    text = words.ceiling(view.diagnostics)
    of_r2, of_all = map(float, re.findall(r"-\d{4}\.\d\d", text))
    assert of_r2 < top <= of_all
    assert "for the branch lengths and Q of R2 alone" in text
    assert text in view.downloads()["report.html"]()


def test_the_notebook_keeps_each_run_in_a_folder_that_it_names(scan, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    cells = nbformat.read(ROOT / "notebooks/6-your-data.ipynb", as_version=4).cells
    (keep,) = (cell.source for cell in cells if "ratescape.save(" in cell.source)
    for name in "R1", "R2":
        exec(keep, {"ratescape": ratescape, "fit": scan[name], "sites": scan[name].sites()})
    folders = [Path(path) for path in re.findall("Saved in (.*)", capsys.readouterr().out)]
    assert [folder.parent for folder in folders] == [tmp_path / "ratescape-results"] * 2
    assert [ratescape.load(folder / "fit.json").name for folder in folders] == ["R1", "R2"]
