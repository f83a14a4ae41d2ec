"""The page's settings. Where one limits another, the other moves to stay valid, and its slider shortens."""

import math
from collections.abc import Callable
from typing import Any

import param

from ratescape.mixtures.distributions import TRUE_QUINTET, largest_x
from ratescape.mixtures.duality_theorem import MODELS
from ratescape.mixtures.edges import STATES
from ratescape.mixtures.five_taxa import DECOY_QUINTET
from ratescape.mixtures.linear_tests import ASSUMPTIONS
from ratescape.mixtures.twins import largest_twin_ratio
from ratescape_explorer.shell.controls import Control, Count, control

CHAIN_STEPS = 2000
EVOLVED_UNDER = {"JC": "JC", "K80": "K80{4}", "HKY": "HKY{4}+F{0.4,0.3,0.2,0.1}"}
_STEP = 0.001
_SOURCES = {
    "A simulated mixture": "simulated",
    "Primate mitochondrial DNA": "primates",
    "16S rRNA of 200 prokaryotes": "16s-200",
    "Your alignment": "yours",
}


class MixtureSettings(param.Parameterized):
    model = param.Selector(default="JC", objects=list(STATES))
    c = param.Number(default=0.125, bounds=(0.01, 0.49), step=_STEP, label="Pendant C")
    x = param.Number(default=0.05, bounds=(0, 0.249), step=_STEP, label="Spread x")
    alpha = param.Number(default=0.04, bounds=(0, 0.499), step=_STEP, label="Internal α")

    family = param.Selector(objects={"CFN: Theorem 5": "CFN", "K3": "K3"})
    a = param.Number(default=0.15, bounds=(_STEP, 0.489), step=_STEP, label="Smaller a")
    b = param.Number(default=0.35, bounds=(0.1, 0.49), step=0.01, label="Larger b")
    weight = param.Number(default=0.5, bounds=(0.05, 0.5), step=0.01, label="Weight p")
    spread = param.Number(default=1.0, bounds=(0.1, 1.6), step=0.1, label="Scale each x")

    test = param.Selector(default="TN93", objects=list(ASSUMPTIONS))
    source = param.Selector(objects=_SOURCES, label="Data")
    evolved = param.Selector(default="HKY", objects=list(EVOLVED_UNDER), label="Evolved under")
    internal = param.Number(default=0.1, bounds=(0, 0.5), step=0.01, label="Internal t")
    sites = Count(default=100_000, stops=[10**power for power in range(2, 8)], label="Sites")
    infinite = param.Boolean(default=False, label="Infinite data")
    seed = param.Integer(default=1, bounds=(0, 2**32), softbounds=(0, 100), label="Seed")
    quartet = param.NumericTuple(default=(0, 1, 7, 8), doc="Rows of the alignment, counted from 0.")
    upload = param.Parameter(precedence=-1, doc="The visitor's alignment, or why it was refused.")

    left = param.Selector(default="CFN", objects=list(MODELS), label="Model on the left")
    right = param.Selector(default="JC", objects=list(MODELS), label="Model on the right")
    shared_freqs = param.Boolean(default=True, label="Components share base frequencies")

    replicates = Count(default=20, stops=[10, 20, 50, 100, 200, 500, 1000], label="Samples")

    chain_sites = Count(default=3000, stops=[100, 300, 1000, 3000, 10_000, 30_000, 100_000], label="Sites n")
    start = param.Selector(objects={f"From {tree}": tree for tree in (DECOY_QUINTET, TRUE_QUINTET)})
    steps = param.Integer(default=0, bounds=(0, CHAIN_STEPS), step=10, label="Steps")

    def keep_valid(self, *_events: object) -> dict[str, float]:
        """Move whatever is out of range, and return the new values."""
        valid = {name: getattr(self, name) for name in ("c", "x", "alpha", "a")}
        if self.c > self._top_c():  # halving a CFN tree gives the JC tree with the same thetas
            valid |= {name: round(valid[name] / 2, 3) for name in ("c", "x", "alpha")}
        valid["c"] = min(valid["c"], self._top_c())
        tops = {"x": self._top_x(valid["c"]), "alpha": self._top_alpha(), "a": self._top_a()}
        valid |= {name: min(valid[name], top) for name, top in tops.items()}
        moved = {name: value for name, value in valid.items() if value != getattr(self, name)}
        self.param.update(moved)
        return moved

    def mirror_controls(self, *, alpha: bool = True) -> list[Any]:
        controls = [
            self.param.model,
            self._limited("c", self._top_c, ["model"]),
            self._limited("x", lambda: self._top_x(self.c), ["model", "c"]),
        ]
        return [*controls, self._limited("alpha", self._top_alpha, ["model"])] if alpha else controls

    def twin_controls(self) -> list[Any]:
        return [self._limited("a", self._top_a, ["b", "weight"]), self.param.b, self.param.weight]

    def _top_c(self) -> float:
        return round(1 / STATES[self.model] - 0.01, 3)

    def _top_x(self, c: float) -> float:
        return _step_below(largest_x(self.model, c))

    def _top_alpha(self) -> float:
        return _step_below(1 / STATES[self.model])

    def _top_a(self) -> float:
        return _step_below(self.b * largest_twin_ratio(self.weight))

    def _limited(self, name: str, top: Callable[[], float], limited_by: list[str]) -> Control:
        # Watching first lengthens the slider before it is given a value that needs the room.
        self.param.watch(lambda *_: widget.param.update(end=top()), limited_by)
        widget: Control = control(self.param[name], end=top())
        return widget


def _step_below(limit: float) -> float:
    return round((math.ceil(limit / _STEP - 1e-6) - 1) * _STEP, 3)
