"""A scene in sentences and tables."""

import math

import pandas as pd

from ratescape.models.rates import RateDistribution
from ratescape_explorer.pages.surface.scene import Scene
from ratescape_explorer.shell.text import table_html


def lead(scene: Scene) -> str:
    held = (
        "Profile, with f maximised out at each point."
        if scene.held_weight is None
        else f"Slice, with f held at {scene.held_weight:.2f}."
    )
    found = f"{_place(scene.maximum)}, which scores {_against_truth(scene.peak, scene)}"
    return f'<p class="lead"><b>{held}</b> The maximum is at {found}.</p>'


def em_report(scene: Scene) -> str:
    last = scene.path[-1]
    if not math.isfinite(last.log_likelihood):
        return (
            "<p>With both rates at 0 no site can change, so these data are impossible. Start elsewhere.</p>"
        )
    if last.iteration == 0:
        return (
            "<p><b>Click the surface</b> to climb from there by expectation-maximisation (EM), "
            "or step from the start set below.</p>"
        )
    verb = "EM stopped after" if last.converged else "After"
    rounds = f"{last.iteration:,} iteration{'s' * (last.iteration > 1)}"
    where = f"{'' if last.converged else 'EM is '}at {_place(last.distribution)}"
    return f"<p><b>{verb} {rounds}</b> {where}, scoring {_against_truth(last.log_likelihood, scene)}.</p>"


def tables(scene: Scene) -> str:
    def by_base(values: object, digits: int) -> str:
        return table_html(
            pd.DataFrame(values, index=list("ACGT"), columns=list("ACGT")), index=True, digits=digits
        )

    return (
        f"<h2>Rate matrix Q</h2>{by_base(scene.curves.model.q.round(3), 5)}"
        '<p class="caption">From the row’s base to the column’s, at one substitution per unit time.</p><br>'
        f"<h2>Site patterns</h2>{by_base(scene.curves.tables[0].round(1), 8)}"
        '<p class="caption">Sites with the row’s base in one sequence and the column’s in the other. '
        "These 16 numbers are all the data.</p>"
    )


def _place(distribution: RateDistribution) -> str:
    (rate1, rate2), weight = distribution.rates, distribution.weights[0]
    return f"γ&nbsp;=&nbsp;({rate1:.2f},&nbsp;{rate2:.2f}), f&nbsp;=&nbsp;{weight:.2f}"


def _against_truth(value: float, scene: Scene) -> str:
    gap = value - scene.truth_log_likelihood
    if abs(gap) < 1e-6:
        return "level with the truth"
    size = f"{abs(gap):,.0f}" if abs(gap) >= 10 else f"{abs(gap):.2g}" if abs(gap) >= 1e-4 else "under 0.0001"
    return f"{size} log units {'above' if gap > 0 else 'below'} the truth"
