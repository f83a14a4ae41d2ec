"""Links, shared settings and following a drag, without a browser."""

from concurrent.futures import Future

import param
import pytest
from hypothesis import given, settings, strategies as st

from ratescape_explorer.shell.controls import Count, control
from ratescape_explorer.shell.follow import Follower
from ratescape_explorer.shell.links import apply_query, to_query
from ratescape_explorer.shell.notice import Notice, StaleMarker
from ratescape_explorer.shell.settings import ModelSettings, keep_apart, rebalanced, snapshot


class Settings(ModelSettings):
    count = param.Integer(default=1, bounds=(1, 100))
    path = param.String()


LINKED = (*Settings.MODEL, "count")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("kappa", text) for text in ("nan", "inf", "-1", "1e9", "", "<b>")),
        *(("freqs", text) for text in ("1,0,0,0", ".5,.5", ".3,.3,.3,.3", "a,b,c,d")),
        ("count", "1.5"),
        ("count", "9" * 5000),
        ("path", "data.fasta"),
        ("name", "x"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_value_is_reported_and_the_others_are_kept(name, text):
    view = Settings()
    (complaint,) = apply_query(view, LINKED, {name: text, "model": " k80"})
    assert name in complaint and len(complaint) < 200
    assert (to_query(view, LINKED), view.path) == ("model=K80", "")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 97)), max_size=12))
def test_frequencies_keep_summing_to_one(moves):
    view = Settings()
    for index, percent in moves:
        view.freqs = rebalanced(view.freqs, index, percent / 100)
        assert view.freqs[index] == percent / 100
        assert sum(view.freqs) == pytest.approx(1, abs=2e-6) and min(view.freqs) >= 0.01


def test_a_result_is_stale_only_while_its_settings_differ():
    view = Settings()
    marker = StaleMarker(view, lambda settings: settings.kappa)
    launched = snapshot(view, Settings)
    view.kappa = 2
    assert not marker.text
    marker.fresh(launched)
    assert "Stale" in marker.text
    view.kappa = 5
    assert not marker.text


def test_values_set_along_with_a_choice_stand_and_the_others_are_kept_apart():
    view = Settings(kappa=2)
    keep_apart(view, "model", ["kappa"])
    view.model = "K80"
    assert view.kappa == 5
    view.param.update(model="HKY", kappa=5)
    assert view.kappa == 5
    view.param.update(model="K80", kappa=3)
    view.model = "HKY"
    assert view.kappa == 5
    view.model = "K80"
    assert view.kappa == 3


def test_a_count_may_lie_between_its_stops_but_must_be_whole():
    class Sized(param.Parameterized):
        sites = Count(default=100, stops=[100, 1000], label="Sites")

    view = Sized(sites=898)
    slider = control(view.param.sites)
    assert (slider.stops, slider.value, slider.step) == ([100, 1000], 898, 1)
    view.sites = 200
    assert slider.value == 200
    slider.choose(1000)
    assert view.sites == 1000
    with pytest.raises(ValueError, match="integer"):
        view.sites = 200.5


class SlowSession:
    """A served session in which nothing happens until the test says so."""

    served = True

    def __init__(self):
        self.waiting = []

    def offload(self, work, then):
        future = Future()
        future.set_result(work())
        self.waiting.append(lambda: then(future))

    def soon(self, callback, delay):
        self.waiting.append(callback)


def test_a_drag_skips_stale_values_and_ends_on_a_fine_picture(monkeypatch):
    monkeypatch.setattr("ratescape_explorer.shell.follow._DRAG_SECONDS", 1e6)
    view, session, drawn = Settings(), SlowSession(), []
    follower = Follower(session, Notice(), lambda coarse: (view.count, coarse), drawn.append, lambda: None)
    follower.refresh(wait=True)
    for view.count in range(2, 50):
        follower.refresh()
    while session.waiting:
        session.waiting.pop(0)()
    assert drawn == [(1, False), (2, False), (49, True), (49, False)]
