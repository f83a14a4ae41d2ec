"""Results as text for a terminal."""

import shutil
import textwrap

from ratescape.analysis.adequacy import ADEQUACY_FORMATS, Adequacy
from ratescape.analysis.comparison import SCAN_FORMATS, Scan
from ratescape.analysis.result import Fit
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.runtime.tables import text_table

_SCAN_TITLES = {
    "name": "model",
    "n_parameters": "parameters",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "cv_log_likelihood": "held-out",
    "tree_length": "tree length",
}
_BAND_ROWS = slice(8, None, 7)  # each power of ten times the mean rate, from a hundredth


def fit_summary(fit: Fit) -> str:
    parts = [_paragraph(fit.sentence())]
    if (classes := fit.columns())["class"]:
        rates = [rate if rate < fit.estimate.saturated_from else "saturated" for rate in classes["rate"]]
        parts.append(text_table(classes | {"rate": rates}, "#.5g"))
    lengths = "fitted, mean rate 1" if fit.inputs.fit_lengths else "fixed"
    if fit.inputs.fit_lengths and abs(fit.mean_rate - 1) > 1e-9:
        lengths = "fitted"
    if fit.length_is_open:
        lengths = "undetermined: see the note"
    facts = {
        "rates": "  ".join(f"{name} {value:.4g}" for name, value in fit.rate_parameters.items()),
        "Q": "  ".join(f"{name} {value:.4g}" for name, value in fit.parameters.items()),
        "frequencies": "  ".join(f"{base} {freq:.4f}" for base, freq in zip("ACGT", fit.freqs, strict=True)),
        "tree length": f"{fit.tree_length:.5g} ({lengths})",
        "parameters": f"{fit.n_parameters}  (AIC {fit.aic:.2f}, BIC {fit.bic:.2f})",
        "converged": f"{'yes' if fit.converged else 'no'}: {fit.reason}",
    }
    if fit.n_free_classes > 1 and fit.spec.rates.has_free_rates:
        facts["classes"] = f"the data can tell {fit.distinguishable_classes} of the {len(fit.rates)} apart"
    parts.append("\n".join(f"{title:<13}{text}" for title, text in facts.items() if text))
    if remarks := [*fit.flags, *fit.notes]:
        parts.append("\n".join(_paragraph(f"Note: {remark}") for remark in remarks))
    return "\n\n".join(parts)


def scan_summary(scan: Scan[Fit]) -> str:
    columns = scan.columns()
    formats = {title: SCAN_FORMATS[key] for key, title in _SCAN_TITLES.items() if key in SCAN_FORMATS}
    parts = [
        text_table({title: columns[key] for key, title in _SCAN_TITLES.items()}, formats),
        _paragraph(scan.reason),
    ]
    if scan.npmle:
        parts.append(_paragraph(scan.npmle.sentence()))
    for cause in dict.fromkeys(scan.skipped.values()):
        names = ", ".join(name for name, why in scan.skipped.items() if why == cause)
        parts.append(_paragraph(f"Skipped {names}: {cause}"))
    return "\n\n".join(parts)


def intervals_summary(uncertainty: Uncertainty) -> str:
    band = {"rate": uncertainty.band_rates, "low": uncertainty.band_low, "high": uncertainty.band_high}
    parts = [
        _paragraph(
            "The share of sites at or below each rate, over all distributions that the data cannot reject."
        ),
        text_table(
            {title: column[_BAND_ROWS] for title, column in band.items()}, {"low": ".3f", "high": ".3f"}
        ),
    ]
    if not uncertainty.intervals and uncertainty.finished:
        return "\n\n".join([*parts, "No rate or weight is free, so there are no intervals."])
    return "\n\n".join([*parts, _paragraph(uncertainty.sentence()), text_table(uncertainty.columns())])


def adequacy_summary(adequacy: Adequacy) -> str:
    return f"{_paragraph(adequacy.sentence())}\n\n{text_table(adequacy.columns(), ADEQUACY_FORMATS)}"


def _paragraph(text: str) -> str:
    """Control characters in a user's names must not reach the terminal."""
    printable = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return textwrap.fill(
        printable,
        min(100, shutil.get_terminal_size().columns - 1),
        break_on_hyphens=False,
        break_long_words=False,
    )
