"""A pair's surface in sentences and tables."""

import math

from ratescape.identifiability.maxima import LEVEL
from ratescape.identifiability.moments import pair_design
from ratescape.models.rates import RateDistribution
from ratescape_explorer.pages.surface.survey import PairSurface
from ratescape_explorer.words.markup import base_table

# A shorter step does not show on the plot.
_CRAWL = 0.005


def lead(pair: PairSurface, weight: float | None) -> tuple[str, str]:
    """The headline and its detail. `weight` is the one that a slice holds."""
    held = (
        "Profile, with f maximised out at each point."
        if weight is None
        else f"Slice, with f held at {weight:.2f}."
    )
    points, score = pair.maximum.points, _against_truth(pair.peak, pair)
    if not points:
        found = f"A whole region ties for the maximum, {score}: these data give fewer equations than unknowns"
    elif len(points) > 1:
        found = (
            f"Two points tie for the maximum, {score}: {' and '.join(_place(each, pair) for each in points)}"
        )
    elif weight is None and points[0].distinct().classes == 1:
        rate = _rate(points[0].mean, pair) + _beyond(points[0], pair)
        found = f"The maximum is a single rate, γ&nbsp;=&nbsp;{rate}, which scores {score}"
    else:
        found = f"The maximum is at {_place(points[0], pair)}, which scores {score}"
    return held, f"{found}."


def em_report(pair: PairSurface, weight: float | None) -> str:
    last = pair.path[-1]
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
    where = f"{'' if last.converged else 'EM is '}at {_place(last.distribution, pair, digits=4)}"
    remarks = _last_step(pair)
    if weight is not None:
        beats = " and here it beats the slice’s maximum" if last.log_likelihood > pair.peak + LEVEL else ""
        remarks += f" EM frees f, which the slice holds{',' * bool(beats)}{beats}."
    return (
        f"<p><b>{verb} {rounds}</b> {where}, scoring {_against_truth(last.log_likelihood, pair)}.</p>"
        f'<p class="caption">{remarks}</p>'
    )


def _last_step(pair: PairSurface) -> str:
    before, last = pair.path[-2:]
    if last.converged:
        return "Its steps fell below ε, so it takes no more: lower ε, or Reset."
    moved = math.dist(before.distribution.rates, last.distribution.rates)
    crawl = ": along a ridge EM crawls" if moved < _CRAWL else ""
    return f"That step moved the rates by {moved:.2g}{crawl}."


def tables(pair: PairSurface) -> str:
    return (
        f"<h2>Rate matrix Q</h2>{base_table(pair.curves.model.q.round(3), '.5g')}"
        '<p class="caption">From the row’s base to the column’s, at one substitution per unit time.</p><br>'
        f"<h2>Site patterns</h2>{base_table(pair.curves.tables[0].round(1), '.8g')}"
        '<p class="caption">Sites with the row’s base in one sequence and the column’s in the other. '
        "These 16 numbers are all the data.</p>"
    )


def _place(point: RateDistribution, pair: PairSurface, digits: int = 2) -> str:
    rates, weight = ",&nbsp;".join(_rate(rate, pair, digits) for rate in point.rates), point.weights[0]
    # A class too light for two decimals must not read as empty.
    share = f"{weight:.{digits if 0 < round(weight, digits) < 1 else 4}f}"
    return f"γ&nbsp;=&nbsp;({rates}), f&nbsp;=&nbsp;{share}{_beyond(point, pair)}"


def _rate(rate: float, pair: PairSurface, digits: int = 2) -> str:
    endless = pair_design(pair.curves.model, pair.curves.lengths).seemingly_infinite_rate
    return "∞" if rate >= max(endless, pair.top) else f"{rate:.{digits}f}"


def _beyond(point: RateDistribution, pair: PairSurface) -> str:
    return "" if pair.in_view(point) else " (beyond the plot)"


def _against_truth(value: float, pair: PairSurface) -> str:
    gap = value - pair.truth_log_likelihood
    if abs(gap) < LEVEL:
        return "level with the truth"
    size = f"{abs(gap):,.0f}" if abs(gap) >= 10 else f"{abs(gap):.2g}" if abs(gap) >= 1e-4 else "under 0.0001"
    return f"{size} log units {'above' if gap > 0 else 'below'} the truth"
