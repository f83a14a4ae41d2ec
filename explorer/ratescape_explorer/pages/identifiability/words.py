"""The identifiability page's sentences and tables."""

import math
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from ratescape.identifiability import PairVerdict, TreeVerdict, f81_twins
from ratescape.identifiability.comparisons import sign_changes, spoken_count
from ratescape.identifiability.moments import pair_design
from ratescape.identifiability.verdicts import FEASIBLE_SITES
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats
from ratescape.runtime.tables import Cell, from_rows, html_table
from ratescape_explorer.pages.identifiability.settings import TOP_RATE
from ratescape_explorer.pages.identifiability.survey import MOST_TREE_CLASSES, Rivalry
from ratescape_explorer.plots.identifiability import LOOK_ALIKE, RIVAL
from ratescape_explorer.plots.style import SERIES, TRUTH, Role
from ratescape_explorer.words.markup import base_table, caption

STYLE = f"""
.impossible {{ background: #4a5666; color: white; }}
.hopeless {{ --tone: {LOOK_ALIKE.colour}; }}
.feasible {{ --tone: {SERIES[0]}; }}
.hopeless, .feasible {{ background: color-mix(in srgb, var(--tone) 24%, transparent); }}
b[class] {{ padding: 1px 6px; border-radius: 4px; }}
.patterns {{ display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 8px; }}
.patterns th, .patterns td {{ padding: 0 0 0 7px; font-size: 12px; line-height: 1.35; }}
.patterns h3 {{ flex-basis: 100%; margin: 4px 0 0; }}
.patterns + p {{ margin-top: 6px; }}
.patterns caption {{ font-size: 12px; text-align: left; white-space: nowrap; }}
.grid {{ width: 100%; border-collapse: separate; border-spacing: 2px; }}
.grid td, .grid thead th {{ text-align: center; padding: 3px 6px; border-radius: 3px; }}
.grid tr th:first-child {{ text-align: left; padding: 3px 6px 3px 0; white-space: nowrap; }}
"""
MARKS_CAPTION = (
    "Each distribution has its own curve M(s), but the data see the curves only at the marks. Twins cross at "
    "every mark. To add marks, choose HKY and move κ and π, or raise the second t."
)
_VERDICTS_CAPTION = (
    "Sites needed to learn the weights (or a lone rate) to ±0.05, at your distances, κ and π: at your truth "
    "for its own number of rates, otherwise at well-separated rates. Pink is over ten million. Impossible "
    "means exact twins."
)
SITES_CAPTION = (
    "The sites that give a test at the 5% level 95% power to tell the truth from each rival on the ridge. "
    "The cost peaks where the rival nears the truth."
)
TREES_LEAD = (
    "A third and a fourth sequence add equations quickly, above all when branches differ in length. "
    "But each new class is far harder to see than the last."
)


def lead(rivalry: Rivalry, *, pin_zero: bool) -> str:
    comparison, marks = rivalry.comparison, len(rivalry.marks)
    equations = "only 1 equation" if marks == 1 else f"only {marks} equations"
    freedom = "γ₂* and f*" if rivalry.weight is None else "γ₂*"
    if comparison.twins:
        badge = _badge("impossible", "Impossible to tell apart.")
        text = (
            "The truth and the rival are twins: different rates, but the same data however many sites you "
            f"read. The data impose {equations}, which the rival meets exactly by adjusting {freedom}."
        )
    elif comparison.sites == math.inf:
        badge, text = "<b>The rival is the truth itself.</b>", "Move its rate γ₁* to look for another."
        if round(min(comparison.rival.weights), 9) == 0:
            text = "It matches the data only by leaving one of its classes empty."
    else:
        hopeless = comparison.sites > FEASIBLE_SITES
        words = "Possible in principle, hopeless in practice." if hopeless else "Possible to tell apart."
        badge = _badge("hopeless" if hopeless else "feasible", words)
        text = f"It would take <b>{spoken_count(comparison.sites)} sites</b>. {_why_no_twin(rivalry)}"
    if pin_zero and min(comparison.rival.rates) > 0 and sign_changes(comparison.truth, comparison.rival):
        text += " But this rival has no class at rate 0, so the pin rules it out."
    return f'<p class="lead">{badge} {text}</p>'


def _why_no_twin(rivalry: Rivalry) -> str:
    marks = len(rivalry.marks)
    if marks == 2 and rivalry.weight is not None:
        return "Adjusting γ₂* alone cannot meet both equations, but a rival that also adjusts f* might."
    if marks > 1:
        freedom = "γ₂* and f*" if rivalry.weight is None else "γ₂* alone"
        equations = "both equations" if marks == 2 else f"all {marks} equations"
        return f"At this γ₁*, the rival cannot meet {equations} by adjusting {freedom}."
    curves, truth, rival = rivalry.landscape.curves, rivalry.comparison.truth, rivalry.comparison.rival
    family = f81_twins(curves.model, curves.lengths[0], truth, weight=rival.weights[0])
    if rival.rates[0] < family.one_rate:
        return f"Twins with this f* need γ₁* above {family.low:.3f}: below it, no γ₂* is fast enough."
    return "With this f*, γ₁* is too high for a twin: even γ₂* = 0 leaves too many changes."


def patterns(rivalry: Rivalry) -> str:
    comparison = rivalry.comparison
    design = pair_design(comparison.rival_model, comparison.rival_distances)
    saturated = max(design.seemingly_infinite_rate, TOP_RATE)
    tables = ""
    for pair, distance in enumerate(comparison.rival_distances):
        if len(comparison.rival_distances) > 1:
            tables += f"<h3>{('First', 'Second')[pair]} pair, at distance {distance:g}</h3>"
        tables += _pattern_table(TRUTH, "★", comparison.truth, comparison.truth_tables[pair], saturated)
        tables += _pattern_table(RIVAL, "▲", comparison.rival, comparison.rival_tables[pair], saturated)
    difference = comparison.largest_difference
    note = " (rounding)" if comparison.sites == math.inf and difference else ""
    pairs = " in either pair" if len(comparison.truth_tables) > 1 else ""
    # Adding 0 turns a rounded -0 into 0.
    lead = round(rivalry.lead, 4) + 0.0
    return (
        f'<div class="patterns">{tables}</div>'
        f"<p>The chances of the 16 site patterns differ by at most <b>{difference:.2g}</b>{pairs}{note}. "
        f"Truth’s lead in log-likelihood: <b>{lead:,.{4 if abs(lead) < 10 else 0}f}</b>.</p>"
    )


def _pattern_table(
    role: Role, symbol: str, distribution: RateDistribution, table: Floats, saturated: float
) -> str:
    rates = ", ".join(
        "∞" if rate > saturated else f"{rate:.{2 * (rate < 10)}f}" for rate in distribution.rates
    )
    title = (
        f'<span style="color: {role.colour}">{symbol}</span> <b>{role.label}</b> '
        f"γ = ({rates}), f = {distribution.weights[0]:.2f}"
    )
    return base_table(table, ".5f", Markup(title))


def surface_caption(rivalry: Rivalry) -> str:
    kind = (
        "Profile: f* is maximised out"
        if rivalry.weight is None
        else f"Slice: f* is held at {rivalry.weight:g}"
    )
    return caption(f"{kind}. Click to move the rival.")


def verdict(model: str, two_classes: PairVerdict) -> str:
    headline, rest = str(two_classes).split(". ", 1)
    seen = zip(two_classes.marks, two_classes.moments, strict=True)
    equations = "; ".join(f"M(−{-mark:.4g}) = {moment:.5g}" for mark, moment in seen)
    return (
        f'<p class="lead">Two classes under {model}: {_badge(two_classes.status, headline + ".")} {rest}</p>'
        f'<p class="caption">All that the data say: {equations}.</p>'
    )


def verdict_table(verdicts: Mapping[str, Mapping[int, PairVerdict]]) -> str:
    def cell(each: PairVerdict) -> Cell:
        text = spoken_count(each.sites).removeprefix("about ") if each.identifiable else "impossible"
        return Cell(text, each.status)

    rows = [(model, row[2].n_equations, *map(cell, row.values())) for model, row in verdicts.items()]
    return _grid(["Model", "Equations", *(f"k = {k}" for k in verdicts["JC"])], rows, _VERDICTS_CAPTION)


def limits_table(limits: Mapping[str, Mapping[str, int]]) -> str:
    rows = [
        (tree, *(f"{most}{' or more' * (most == MOST_TREE_CLASSES)}" for most in row.values()))
        for tree, row in limits.items()
    ]
    note = (
        "The most classes that each tree can determine, with κ = 5 and π = (0.4, 0.3, 0.2, 0.1). These are "
        "exact ranks: they rule out nearby twins, and say nothing about the sites needed."
    )
    return _grid(["Most classes", *next(iter(limits.values()))], rows, note)


def ranks_table(model: str, lengths: Sequence[float], verdicts: Mapping[int, TreeVerdict]) -> str:
    def row(classes: int, each: TreeVerdict) -> tuple[object, ...]:
        smallest = "under 1e-28" if each.smallest_eigenvalue is None else f"{each.smallest_eigenvalue:.2g}"
        rank = Cell(f"{each.rank} of {each.n_parameters}", "" if each.identifiable else "impossible")
        wrong = " (wrong)" if each.double_precision_rank != each.rank else ""
        return f"k = {classes}", rank, f"{each.double_precision_rank}{wrong}", smallest

    header = ["Classes", "Exact rank", "In double precision", "Least eigenvalue"]
    note = (
        f"Fisher information under {model} at well-separated rates, on branches "
        f"{', '.join(map(str, lengths))}. "
        "Dark ranks fall short, so twins exist. The sites needed grow as 1 / the least eigenvalue."
    )
    return _grid(header, map(row, verdicts, verdicts.values()), note)


def _badge(status: str, text: str) -> str:
    return f'<b class="{status}">{text}</b>'


def _grid(titles: Iterable[str], rows: Iterable[Iterable[object]], note: str) -> str:
    return html_table(from_rows(titles, rows), css_class="grid", row_titles=True) + caption(note)
