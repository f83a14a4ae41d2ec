import re
from urllib.parse import urlencode

import holoviews as hv
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from playwright.sync_api import expect

from browsing import bokeh_data, copied_link, data_change, download, move_slider, visit
from ratescape.data.sources import Upload
from ratescape.mixtures import cfn_twin, mirror_mixture
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages.mixtures import MixturesView
from ratescape_explorer.pages.mixtures.settings import MixtureSettings
from ratescape_explorer.plots.mixtures import mixture_plot
from ratescape_explorer.shell.part import NO_SCRIPT
from ratescape_explorer.shell.share import file_bytes

MARKUP = "<img/src=x/onerror=window.ran=1>"
ROWS = {MARKUP: "AC" * 20, "b": "AC" * 20, "c": "CA" * 20, "d": "CA" * 20, "gaps": "-" * 40}
FASTA = "".join(f">{name}\n{row}\n" for name, row in ROWS.items())
MOVES = st.one_of(
    st.tuples(st.just("model"), st.sampled_from(["CFN", "JC"])),
    *(
        st.tuples(st.just(name), st.floats(*MixtureSettings.param[name].bounds))
        for name in ("c", "x", "alpha", "a", "b", "weight")
    ),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(MOVES, max_size=8))
def test_no_sequence_of_settings_leaves_the_valid_range(moves):
    state = MixtureSettings()
    state.param.update(dict(moves))
    state.keep_valid()
    assert mirror_mixture(state.model, c=state.c, x=state.x, alpha=state.alpha).probabilities.min() > 0
    assert cfn_twin(state.a, state.b, weight=state.weight).largest_difference < 1e-14


def test_a_link_is_brought_into_range_and_python_is_refused():
    view = MixturesView(link={"c": "0.2", "x": "0.2", "alpha": "-1", "model": "WAG"})
    assert (view.model, view.c, view.x, view.alpha, view.notice.text) == ("JC", 0.2, 0.049, 0.04, "")
    assert "x=0.049" in view.link_notice.text and "alpha=-1" in view.link_notice.text
    with pytest.raises(InputError, match="x"):
        MixturesView(c=0.2, x=0.2)


def test_hidden_parts_wait_and_then_catch_up():
    view = MixturesView()
    transition = view.current
    view.param.update(part="twins", x=0.02)
    assert transition.result.x == 0.05
    view.part = "transition"
    assert transition.result.x == 0.02


@pytest.mark.parametrize(
    "link",
    [
        {"model": "CFN", "x": "0", "alpha": "0"},
        {"part": "twins", "family": "K3", "spread": "1.6"},
        {"part": "tests", "evolved": "HKY", "test": "HKY", "infinite": "true"},
        {"part": "tests", "source": "primates", "quartet": "5,5,99,-1"},
        {"part": "duality", "left": "F81", "right": "HKY", "shared_freqs": "false"},
        {"part": "duality", "left": "TN93"},
        {"part": "finite", "model": "CFN", "x": "0", "replicates": "10"},
        {"part": "five", "model": "CFN", "x": "0", "alpha": "0", "steps": "100"},
    ],
    ids=urlencode,
)
def test_snippets_and_downloads_of_each_part(link):
    view, variables = MixturesView(link=link), {}
    assert view.notice.text == view.link_notice.text == ""
    exec(view.python(), variables)
    assert view.shown() and view.downloads()
    for expression, shown in view.shown().items():
        np.testing.assert_array_equal(eval(expression, variables), shown)
    assert all(file_bytes(content()).count(b"\n") > 3 for content in view.downloads().values())


def test_it_embeds_on_an_alignment_and_survives_a_useless_quartet():
    view = MixturesView(Upload("mine.fasta", FASTA.encode()))
    assert view.current.result.test.supported == ("12|34",)
    view.quartet = (0, 1, 2, 4)
    assert isinstance(view.result.test, InputError)
    assert "under 2 sites" in view.current.lead.object and MARKUP not in view.current.lead.object


def test_a_refused_file_replaces_the_last_result_and_is_forgotten_with_its_source():
    view = MixturesView(Upload("mine.fasta", FASTA.encode()))
    part = view.current
    assert "mine.fasta" in part.lead.object
    part._uploaded(Upload("bad.fasta", b"not an alignment"))
    assert "bad.fasta" in part.lead.object
    assert (view.downloads(), view.python(), part._results.visible) == ({}, NO_SCRIPT, False)
    view.source = "primates"
    assert part.result and view.quartet == (0, 1, 7, 8)
    assert "bad.fasta" not in part.lead.object + part._reading.notice.text
    view.source = "yours"
    assert "Choose an alignment" in part.lead.object
    part._uploaded(Upload("three.fasta", b">a\nACGT\n>b\nACGT\n>c\nACGA\n"))
    assert "three.fasta: a linear test needs four sequences, but it has 3" in part.lead.object


@pytest.mark.parametrize("test", ["JC", "K80", "TN93"])
def test_infinite_data_give_plain_numbers(test):
    view = MixturesView(part="tests", infinite=True, evolved="JC", test=test)
    assert not re.search(r">(inf|-0)<", view.current._table.object)
    exact = view.current.result.test.scoring_shares
    view.param.update(infinite=False, sites=10**6)
    assert view.current.result.test.scoring_sites / 10**6 == pytest.approx(exact, abs=0.002)


def test_a_seed_stays_with_its_part():
    view = MixturesView(part="tests", seed=9)
    view.part = "five"
    assert "seed=1)" in view.python()
    view.part = "tests"
    assert "seed=9)" in view.python()


def test_finite_data_offer_nothing_while_the_next_study_waits(monkeypatch):
    view = MixturesView(part="finite", model="CFN", replicates=10)
    monkeypatch.setattr(view.current.progress, "start", lambda work: None)
    view.seed = 2
    view.current.run()
    assert (view.downloads(), view.python()) == ({}, NO_SCRIPT)


def test_trees_are_drawn_to_scale():
    lines = mixture_plot(mirror_mixture("CFN", c=0.25, x=0.1, alpha=0.07)).traverse(
        specs=[hv.Curve], fn=lambda c: c
    )[0]
    x, y = lines.array().T
    level = np.abs(np.diff(x))[np.diff(y) == 0]
    assert level == pytest.approx([0.07, 0.35, 0.15, 0.15, 0.35, 0.07, 0.15, 0.35, 0.35, 0.15])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).select_option(label=option)


@pytest.mark.browser
def test_phase_transition_and_twins(page):
    visit(page, "/mixtures?alpha=0.068")
    expect(page.get_by_text("Likelihood picks the wrong tree.")).to_be_visible()
    move_slider(page, "Internal α")
    expect(page.get_by_text("Likelihood picks the true tree.")).to_be_visible()
    with data_change(page, "curves 1"):
        move_slider(page, "Spread x", -1)
    assert bokeh_data(page, "curves 1", "y")[0] > 0 > bokeh_data(page, "curves 1", "y")[-1]
    page.get_by_role("slider", name="Pendant C").press("End")
    expect(page.get_by_role("slider", name="Spread x")).to_have_attribute("max", "0.009")
    expect(page.get_by_role("slider", name="Spread x")).to_have_attribute("aria-valuetext", "0.009")
    assert "c=0.24&x=0.009" in copied_link(page)

    press(page, "Twins")
    expect(page.get_by_text("over all 16 pattern probabilities")).to_be_visible()
    with data_change(page, "patterns 1"):
        page.get_by_role("slider", name="Weight p").press("Home")
    assert bokeh_data(page, "patterns 0", "y") == pytest.approx(
        bokeh_data(page, "patterns 1", "y"), abs=1e-14
    )
    press(page, "K3")
    expect(page.get_by_text("over all 256 pattern probabilities")).to_be_visible()
    assert download(page, "twin-patterns.csv").count(b"\n") == 257

    press(page, "Phase transition")
    expect(page.get_by_text("Likelihood picks")).to_be_visible()
    with data_change(page, "curves 1"):
        press(page, "CFN")
    expect(page.get_by_role("slider", name="Spread x")).to_have_attribute("max", "0.239")


@pytest.mark.browser
def test_linear_tests_and_duality(page):
    visit(page, "/mixtures")
    press(page, "Linear tests")
    expect(page.get_by_text("The TN93 test supports 1, 2 | 3, 4.")).to_be_visible()
    choose(page, "Data", "Your alignment")
    expect(page.get_by_text("Choose an alignment.", exact=True)).to_be_visible()
    for content, outcome in (
        (b"not an alignment", "bad.fasta"),
        (FASTA.encode(), f"supports {MARKUP}, b | c, d."),
    ):
        page.locator("input[type=file]").set_input_files(
            {"name": "bad.fasta", "mimeType": "text/plain", "buffer": content}
        )
        expect(page.get_by_text(outcome).first).to_be_visible()
    choose(page, "Taxon 3", MARKUP)
    expect(page.get_by_text(f"supports c, d | b, {MARKUP}.")).to_be_visible()
    assert page.evaluate("window.ran") is None and page.locator("img[src=x]").count() == 0

    press(page, "Duality")
    expect(page.get_by_text("CFN has twins")).to_be_visible()
    expect(page.get_by_text("JC has a linear test")).to_be_visible()
    choose(page, "Model on the right", "HKY")
    page.get_by_text("Components share base frequencies").click()
    expect(page.get_by_text("HKY with differing frequencies has twins")).to_be_visible()


@pytest.mark.browser
def test_finite_data_and_five_taxa(page):
    visit(page, "/mixtures?part=finite&replicates=1000")
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    expect(page.get_by_text("the true tree was found by")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled. This is the best result so far.")).to_be_visible()
    assert page.evaluate("[...Bokeh.documents[0].all_models].every(each => each.output_backend != 'webgl')")
    assert bokeh_data(page, "100000 sites 1", "y")[::5] == [0, 1]
    move_slider(page, "Spread x")
    expect(page.get_by_text("Stale:")).to_be_visible()

    press(page, "Five taxa")
    expect(page.get_by_text("12|5|34 and 14|5|23 are peaks")).to_be_visible()
    page.get_by_role("slider", name="Sites n").press("End")
    press(page, "Run chain")
    expect(page.get_by_text("has spent 0% of")).to_be_visible()
    press(page, "Pause")
    assert set(bokeh_data(page, "trace 0", "y")) == {4}
