"""A fit or a scan in sentences and tables."""

import math
from collections.abc import Iterable
from html import escape
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ratescape.analysis.comparison import Scan
from ratescape.analysis.diagnostics import Diagnostics
from ratescape.analysis.fit_curves import class_rates, reported_rates
from ratescape.analysis.result import Fit
from ratescape.data.examples import EXAMPLES, Example, example
from ratescape.runtime.tables import from_rows, html_table
from ratescape_explorer.plots.fit.rates import class_bounds, class_name, classes_of, is_open
from ratescape_explorer.words.markup import caption, paragraph

GRADIENT_CAPTION = (
    "D(r) is the slope of the log-likelihood towards a new class at rate r. Where it rises above 0, such a "
    "class would help. At the ceiling it does so nowhere. Values above 10⁹ are cut off."
)
LADDER_CAPTION = (
    "The free classes at each k. A circle’s area is its weight; classes that coincide are one circle. "
    "Saturated classes stand at ∞."
)
HISTOGRAM_CAPTION = (
    "Each site is fitted on its own. A constant site has its maximum at 0, as under +ASC has one that "
    "changed once. One that looks saturated has none (∞)."
)


def _number(value: float) -> str:
    return "∞" if value == math.inf else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def _rate(fit: Fit, rate: float) -> str:
    return "saturated" if math.isinf(reported_rates(fit, rate)) else _number(rate)


def _length(fit: Fit) -> str:
    return "undetermined" if fit.length_is_open else _number(fit.tree_length)


def _signed(value: float, digits: int = 2) -> str:
    return f"{value:,.{digits}f}".replace("-", "−") if math.isfinite(value) else ""


def headline(found: Diagnostics) -> str:
    """The result in a sentence, which leads with the band once that is known, then each warning about it."""
    fit = found.fit
    scan, doubts, notes = fit.scan, fit.flags, fit.notes
    if scan and not scan.finished:
        doubts.insert(0, scan.reason)
    elif not fit.finished:
        doubts.insert(
            0, "The fit was stopped early. Everything below describes the values that it had reached."
        )
    elif scan and len(scan.fits) > 1:
        this = "this one" if fit.name == scan.chosen else scan.chosen
        notes.insert(0, f"Of {len(scan.fits)} models, BIC chooses {this}.")
    warnings = f'<div class="notice warning">{escape(chr(10).join(doubts))}</div>' if doubts else ""
    sentence = found.sentence or fit.model_sentence()
    return f'<p class="lead">{escape(sentence)}</p>{warnings}{caption(" ".join(notes))}'


def credit(fit: Fit) -> str:
    """Whose data these are, if they are a bundled example."""
    alignment = fit.inputs.alignment
    for name, about in EXAMPLES.items():
        if about.file == file_name(alignment.source) and set(alignment.names) == set(example(name)[0].names):
            return example_credit(about)
    return ""


def example_credit(about: Example) -> str:
    return caption(f"{about.description}. {about.credit}.")


def verdict(found: Diagnostics) -> str:
    """How many classes the data support, and how the alternative and the ceiling compare."""
    fit, alternative, sentences = found.fit, found.alternative, []
    if (count := found.distinguishable_classes) is not None:
        if count == 1 and fit.distribution.distinct().classes > 1:
            sentences.append("One rate for all sites fits about as well.")
        elif count > 1 and not fit.n_free_classes:
            sentences.append(f"It takes {count} free classes to fit about as well.")
        elif count > 1:
            sentences.append(f"The data can tell {count} classes apart.")
    if alternative:
        name = (
            f"continuous gamma (shape {_number(alternative.alpha)})"
            if alternative.alpha
            else f"fit of {len(alternative.rates)} class{'es' * (len(alternative.rates) > 1)}"
        )
        sentences.append(
            f"On the same tree and Q, the best {name} scores {_against(alternative.log_likelihood, fit)}."
        )
    if found.ceiling:
        room = found.ceiling.log_likelihood + found.ceiling.gap - fit.log_likelihood
        most = f"{math.ceil(10 * room) / 10:,.1f}"
        sentences.append(
            f"No distribution of rates could gain more than {most} log units with these branch lengths and Q."
        )
    return paragraph(*sentences)


def ceiling(found: Diagnostics) -> str:
    """Whose ceiling it is and, beside a scan's table, why other models can score above it."""
    fit, scan = found.fit, found.fit.scan
    heading = f"<h2>The ceiling for {escape(fit.name)}</h2>"
    if found.ceiling is None:
        return heading + caption("It has not been worked out yet.")
    sentences, bound = [found.ceiling.sentence()], found.ceiling.log_likelihood + found.ceiling.gap
    if scan and any(other.log_likelihood > bound for other in scan.fits):
        own = "branch lengths and Q" if fit.inputs.fit_lengths else "Q"
        top = max(scan.fits, key=lambda other: other.log_likelihood)
        sentences.append(
            f"This bound is for the {own} of {fit.name} alone. Each model in the table has its own {own}, "
            f"which is how {top.name} scores higher."
        )
        if scan.npmle:
            highest = scan.npmle.log_likelihood + scan.npmle.gap
            sentences.append(
                f"The ceiling for {top.name} is {highest:.2f}, and no model listed exceeds that."
            )
    return heading + paragraph(*sentences)


def _against(value: float, fit: Fit) -> str:
    gain = value - fit.log_likelihood
    return "the same" if abs(gain) < 0.05 else f"{abs(gain):,.1f} {'higher' if gain > 0 else 'lower'}"


def _interval(low: float, high: float) -> str:
    return (
        ""
        if math.isnan(low)
        else " to ".join(_number(end) + " (open)" * bool(is_open(end)) for end in (low, high))
    )


def estimates_table(found: Diagnostics) -> str:
    """The tree's length, the values of a parametric model, and the classes, each with its interval."""
    fit, uncertainty = found.fit, found.uncertainty
    intervals = (
        {row.quantity: _interval(row.low, row.high) for row in uncertainty.intervals} if uncertainty else {}
    )
    if fit.inputs.fit_lengths:
        rows = [("Tree length", _length(fit), intervals.get("tree_length", ""))]
    else:
        rows = [
            ("Tree length (held fixed)", _number(fit.tree_length), ""),
            ("Mean rate", _number(fit.mean_rate), ""),
        ]
    rows += [
        (fit.spec.rates.title_of(name), _number(value), intervals.get(name, ""))
        for name, value in fit.rate_parameters.items()
    ]
    tables = [_table(from_rows(["", "Estimate", "95% interval"], rows))]
    if len(class_rates(fit)):
        rates, weights = classes_of(fit).arrays()
        observed = fit.curves.observed(classes_of(fit)).weights
        rate_ends, weight_ends = (class_bounds(fit, uncertainty, name).T for name in ("rate", "weight"))
        classes = [
            (
                class_name(fit, rates[j]),
                _rate(fit, rates[j]),
                _interval(*rate_ends[j]),
                _number(weights[j]),
                _interval(*weight_ends[j]),
                f"{observed[j] * fit.n_sites:,.0f}",
            )
            for j in range(len(rates))
        ]
        sites = "Variable sites" if fit.spec.variable_only else "Sites"
        titles = ["Class", "Rate γ", "95% interval", "Weight f", "95% interval", sites]
        tables.append(_table(from_rows(titles, classes)))
    return "".join(tables)


def band_caption(found: Diagnostics) -> str:
    if found.uncertainty is None:
        return caption(found.refusal or "The band has not been worked out yet.")
    text = (
        "At each rate, the band spans every distribution that the data cannot reject on this tree and Q, "
        "whatever its shape or number of classes. Where it is wide, the curves are the models’ guesses."
    )
    if found.fit.spec.variable_only:
        text += " Band and curves are of the variable sites, among which fast ones are over-represented."
    if found.fit.saturated_share:
        text += f" The curve for {found.fit.name} ends below 1 by the share of saturated sites."
    return caption(text)


def uncertainty_caption(found: Diagnostics) -> str:
    fit, uncertainty = found.fit, found.uncertainty
    parts = ["Classes that coincide are shown as one."] * (classes_of(fit).classes < fit.n_free_classes)
    if fit.saturated_share:
        parts.append("A saturated class could as well be infinitely fast, and is left out of the mean rate.")
    if fit.spec.variable_only:
        parts.append("Weights are shares of all sites, with the constant ones that the fit infers.")
    if uncertainty:
        parts.append(f"Intervals come from the profile likelihood. {uncertainty.held_fixed}")
        if is_open([(row.low, row.high) for row in uncertainty.intervals]).any():
            parts.append("At an open end, the data set no limit short of the quantity’s own.")
        if not uncertainty.finished:
            parts.append("Not all of them have been worked out yet.")
    return caption(" ".join(parts))


def _table(columns: Iterable[tuple[str, Any]]) -> str:
    """Columns with nothing in them are left out."""
    filled = [(title, cells) for title, cells in columns if any(map(str, cells))]
    return html_table(filled, css_class="unwrapped")


def models_table(scan: Scan[Fit]) -> str:
    """Every model, with the criteria as distances from the best."""
    table = scan.table()
    behind = table[["aic", "aicc", "bic"]].assign(cv=-table["cv_log_likelihood"])
    behind -= behind.min()
    columns = {
        "Model": [f"{'▶ ' * (fit.name == scan.chosen)}{fit.name}" for fit in scan.fits],
        "Parameters": [fit.n_parameters for fit in scan.fits],
        "Tree length": [_length(fit) if fit.inputs.fit_lengths else "" for fit in scan.fits],
        "Log-likelihood": table["log_likelihood"].map(_signed),
        "AIC": table["aic"].apply(_signed, digits=1),
        "BIC": table["bic"].apply(_signed, digits=1),
        **{f"Δ{name}": behind[name.lower()].apply(_signed, digits=1) for name in ("AIC", "AICc", "BIC")},
        "Held-out loss": [
            f"{loss:,.1f} ± {error:,.1f}" if math.isfinite(loss) else ""
            for loss, error in zip(behind["cv"], table["cv_error"], strict=True)
        ],
        "": ["" if fit.converged else "not converged" for fit in scan.fits],
    }
    marked = "the model chosen" if scan.finished else "the lowest BIC when the scan was stopped"
    text = f"▶ marks {marked}, and Δ is the distance from the best."
    if scan.held_out:
        text += (
            " The held-out loss is that distance for the log-likelihood of sites left out of the fit, in "
            "five folds, with its standard error."
        )
    for cause in dict.fromkeys(scan.skipped.values()):
        names = [name for name, why in scan.skipped.items() if why == cause]
        text += f" No fit for {', '.join(names)}: {cause.rstrip('.')}."
    return _table(columns.items()) + caption(text)


def ladder_table(scan: Scan[Fit]) -> str:
    """The rates and weights of each free fit."""
    rows = []
    for fit in scan.ladder:
        classes = fit.distribution.distinct()
        rates = ", ".join(_rate(fit, rate) for rate in classes.rates)
        rows.append((fit.name, rates, ", ".join(map(_number, classes.weights))))
    return _table(from_rows(["Model", "Rates γ", "Weights f"], rows))


def site_sentence(row: pd.Series, fit: Fit) -> str:
    """One row of `fit.sites()` in words."""
    ends = f"{_number(row['ml_rate_low'])} to {_number(row['ml_rate_high'])}"
    own = {
        "estimated": f"On its own, its best rate is {_number(row['ml_rate'])} (95% interval {ends}).",
        "zero": f"On its own, its best rate is 0 (95% interval {ends}).",
        "unbounded": f"On its own, it looks saturated: its rate has no upper bound (95% interval {ends}).",
        "no information": "On its own, it says nothing about its rate.",
    }
    taxa, fitted = fit.inputs.alignment.n_taxa, f"its mean rate is {_number(row['posterior_mean_rate'])}"
    if fit.saturated_share:
        chance = row.filter(like="p_class_").to_numpy(float) @ np.isinf(reported_rates(fit, fit.rates))
        fitted += f" or more, and the chance that it is saturated is {chance:.1%}"
    return paragraph(
        f"Column {row['site']:,} has a base in {row['observed_bases']:,} of {taxa:,} sequences.",
        own[row["ml_rate_status"]],
        f"Under the fitted distribution {fitted}.",
    )


def tree_caption(fit: Fit) -> str:
    topology = "built from the alignment" if fit.inputs.tree is None else "as given"
    lengths = "re-estimated, in substitutions per site" if fit.inputs.fit_lengths else "held fixed"
    lengths += " that is not saturated" * bool(fit.inputs.fit_lengths and fit.saturated_share)
    return caption(
        f"The topology is {topology}. Branch lengths are {lengths}, and sum to "
        f"{_number(fit.tree_length)}{', one of many totals that fit' * fit.length_is_open}. "
        "The root has no effect on the likelihood."
        + " Scroll to zoom in on the names."
        * (fit.fitted_tree.n_tips > 28)
    )


def details(fit: Fit) -> str:
    """The settings, the rest of the estimates, and the model for other programs."""
    inputs, alignment = fit.inputs, fit.inputs.alignment
    added = inputs.options.constant_sites
    facts = {
        "Alignment": f"{file_name(alignment.source)}: {alignment.n_taxa:,} sequences, {alignment.n_sites:,} "
        f"columns ({fit.n_sites:,} used{' with the constant sites' * bool(added)}, in "
        f"{len(fit.curves.counts):,} patterns)",
        **({"Constant sites": ", ".join(map("{} {:,}".format, "ACGT", added))} if added else {}),
        "Tree": "built from the alignment" if inputs.tree is None else file_name(inputs.tree.source),
        "Model": f"{fit.model}, with branch lengths {'re-estimated' if inputs.fit_lengths else 'held fixed'}",
        "Values in Q": ", ".join(f"{name} = {value:.4g}" for name, value in fit.parameters.items()) or "none",
        "Frequencies π": ", ".join(
            f"{base} = {freq:.4f}" for base, freq in zip("ACGT", fit.freqs, strict=True)
        ),
        "Scores": f"log-likelihood {_signed(fit.log_likelihood, 3)}, {fit.n_parameters:,} parameters, "
        f"AIC {fit.aic:,.1f}, BIC {fit.bic:,.1f}",
        "Converged" if fit.converged else "Not converged": fit.reason,
        "Seed": str(inputs.options.seed),
    }
    if not fit.finished:
        facts["Unfinished"] = f"the {'scan' if fit.scan else 'fit'} was stopped early"
    strings = {"IQ-TREE": fit.iqtree["model"], "RAxML-NG": fit.raxml_model}
    facts |= {name: Markup("<code>{}</code>").format(text) for name, text in strings.items()}
    advice = "Both programs rescale rates to a mean of 1, so use these strings with the tree in iqtree.nwk."
    return html_table(from_rows(["", ""], facts.items()), css_class="facts", row_titles=True) + caption(
        advice
    )


def file_name(source: str) -> str:
    """Reports get shared, so they leave out the user's folders."""
    return PurePath(source).name
