"""The duality theorem as a computation, and the geometry of Figure 5, for two models side by side."""

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from ratescape.data.alignment import BASES
from ratescape.mixtures import duality, project
from ratescape.mixtures.duality_theorem import DEFAULT_FREQS, WITH_FREQS, Duality
from ratescape.mixtures.geometry import Projection
from ratescape.runtime.arrays import Floats
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.pages.mixtures.twins import twin_downloads
from ratescape_explorer.plots.mixtures import hulls_plot
from ratescape_explorer.shell.controls import control, select
from ratescape_explorer.shell.layout import column, group, plot, row, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import html, maths

_SIDES = ("left", "right")
_STORY = (
    "<p>Each row of $D$ is the distribution of an extreme tree on 12|34, minus its copy with leaves 1 and "
    "3 exchanged. Exactly one of two linear programs has a solution:</p><br><p><b>A test:</b> scores $y$ "
    r"with $Dy \ge 0$ and $Dy \ne 0$.</p><p><b>A twin:</b> weights $\lambda \ge 1$ with $D^\top \lambda = "
    "0$.</p><br>"
    '<p class="caption">Each dot is one tree’s distribution, projected to a plane, and mixtures fill the '
    "hull. P(1=2) is the chance that leaves 1 and 2 agree. Trees with long branches come close to a test’s "
    "line, but never reach it. An overlap in a plane is only a hint: the twin is the proof.</p>"
)


class DualityPart(Part[Settings, list[Projection]]):
    key, title, lead_lines = "duality", "Duality", 1

    def build(self) -> pn.Row:
        view = self.view
        self._panes = [(html(styles={"min-height": "64px"}), plot(), html(margin=(4, 0))) for _ in _SIDES]
        self._shared = control(view.param.shared_freqs)
        self.say("A model has twins or a linear test, never both.", "Do the two topologies’ hulls overlap?")
        controls = [
            group("Models", select(view.param.left), select(view.param.right), self._shared),
            maths(_STORY, margin=(8, 0)),
        ]
        return workbench(controls, self.lead, row(*(column(*panes) for panes in self._panes)))

    def compute(self, settings: Settings, coarse: bool) -> list[Projection]:
        return [_solved(getattr(settings, side), settings.shared_freqs) for side in _SIDES]

    def draw(self, settings: Settings, pictures: list[Projection]) -> None:
        for (verdict, hulls, proof), picture in zip(self._panes, pictures, strict=True):
            markup = f"<h2>{picture.result.model}</h2><p>{picture.result.summary}</p>"
            if verdict.object != markup:
                verdict.object, hulls.object, proof.object = (
                    markup,
                    hulls_plot(picture),
                    _proof(picture.result),
                )
        self._shared.visible = any(picture.result.model in WITH_FREQS for picture in pictures)

    def python(self, settings: Settings, pictures: list[Projection]) -> str:
        left, right = (
            repr(picture.result.model) + ", shared_freqs=False" * (not picture.result.shared_freqs)
            for picture in pictures
        )
        return f"""\
from ratescape import mixtures
from ratescape_explorer.plots.mixtures import hulls_plot

left = mixtures.duality({left})
right = mixtures.duality({right})
print(left.summary, right.summary, sep="\\n")

hulls_plot(mixtures.project(left)) + hulls_plot(mixtures.project(right))
"""

    def shown(self, settings: Settings, pictures: list[Projection]) -> dict[str, Any]:
        return {f"{side}.summary": each.result.summary for side, each in zip(_SIDES, pictures, strict=True)}

    def downloads(self, settings: Settings, pictures: list[Projection]) -> Downloads:
        files: Downloads = {}
        for result in (picture.result for picture in pictures):
            if result.twin:
                files |= twin_downloads(result.twin, f"{result.model}-")
            elif result.test is not None:
                files[f"{result.model}-test.csv"] = partial(_score_table, result.test)
        return files


@cache
def _solved(model: str, shared_freqs: bool) -> Projection:
    return project(duality(model, shared_freqs=shared_freqs))


def _score_table(test: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {"pattern": map("".join, product(BASES, repeat=4)), "score": test.ravel().round(12) + 0}
    )


def _proof(result: Duality) -> str:
    size = f"D has {result.corners:,} rows and rank {result.rank}."
    if result.model in WITH_FREQS and result.shared_freqs:
        size += f" The frequencies are {DEFAULT_FREQS}."
    if result.twin:
        weights = result.twin.first.weights
        found = f"The twin’s largest weights are {', '.join(f'{each:.3f}' for each in weights[:3])}"
    elif result.test is not None:
        scores = (
            _score_table(result.test).query("score > 0").sort_values("score", ascending=False, kind="stable")
        )
        listed = ", ".join(f"{pattern} {score:+.2g}" for pattern, score in scores.head(3).to_numpy())
        found = f"The test scores {np.count_nonzero(result.test.round(12))} patterns, such as {listed}"
    return f'<p class="caption">{size} {found}. It was checked by recomputing it; Download has all of it.</p>'
