"""On the lesson pages, Show Python gives the result on show and prints its headline's numbers."""

import html
import re
from urllib.parse import parse_qsl

import param
import pytest

from ratescape_explorer.pages.identifiability import IdentifiabilityView
from ratescape_explorer.pages.mixtures import MixturesView
from ratescape_explorer.pages.recovery import RecoveryView
from ratescape_explorer.pages.surface import SurfaceView

NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.(\d+))?(?:e([-+]\d+))?)(%?)")
# Numbers that are part of the wording.
WORDING = re.compile(
    r"90% of|1/gap|up to \d+ percentage|only \d equations?|\d+(\|\d+)+|Ours are from.*?sites"
)


def headline(view):
    panes = [view.current.lead]
    panes += [view.current._report] if isinstance(view, SurfaceView) else []
    markup = re.sub(r'<p class="caption">.*?</p>', "", " ".join(pane.object for pane in panes))
    return WORDING.sub("", html.unescape(re.sub("<[^>]*>", "", markup)))


def numbers(text):
    """Each number, with the most by which rounding can have moved it."""
    for whole, decimals, exponent, percent in NUMBER.findall(text):
        unit = 0.01 if percent else 1
        yield (
            float(whole.replace(",", "")) * unit,
            0.5001 * unit * 10.0 ** (int(exponent or 0) - len(decimals)),
        )


@pytest.mark.parametrize(
    ("page", "query", "change"),
    [
        (SurfaceView, "iterations=30&seed=2", {"seed": 3}),
        (SurfaceView, "mode=profile&seed=4&iterations=100000", {"mode": "true"}),
        (SurfaceView, "model=K80&data=infinite&iterations=2", {"kappa": 3}),
        (
            IdentifiabilityView,
            "distance2=2&data=sampled&pin_zero=true",
            {"pin_zero": False, "tree": "3 taxa"},
        ),
        (RecoveryView, "replicates=5", {"seed": 3}),
        (RecoveryView, "experiment=thesis", {"seed": 3}),
        (RecoveryView, "experiment=sweep&sweep_replicates=1", {"seed": 3}),
        (MixturesView, "alpha=0.03", {"x": 0.01}),
        (MixturesView, "part=twins", {"a": 0.1}),
        (MixturesView, "part=tests&source=primates", {"source": "simulated", "test": "JC"}),
        (MixturesView, "part=finite&model=CFN&replicates=10", {"seed": 3}),
        (MixturesView, "part=five&steps=500", {"chain_sites": 100}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_script_prints_the_headline_and_ignores_settings_not_yet_drawn(page, query, change, capsys):
    view = page(link=dict(parse_qsl(query)))
    script = view.python()
    with param.discard_events(view):
        view.param.update(change)
    assert view.python() == script

    exec(script, {})
    printed = [value for value, _ in numbers(capsys.readouterr().out)]
    shown = list(numbers(headline(view)))
    assert shown
    for value, rounding in shown:
        assert any(abs(value - each) <= rounding for each in printed), (value, headline(view))
