"""The files that a result can be written as, for the command line and the download buttons alike."""

from collections.abc import Callable

from ratescape.analysis.comparison import Scan, as_fit
from ratescape.analysis.result import Fit
from ratescape.analysis.saving import saved_text
from ratescape.runtime.csv_text import csv_text

FILE_NAMES = (
    "fit.json",
    "tree.nwk",
    "sites.csv",
    "sites.rate",
    "iqtree.nwk",
    "model-strings.txt",
    "models.csv",
)


def exports(result: Fit | Scan) -> dict[str, Callable[[], str]]:
    """File name -> the function that makes its text. The saved fit comes first: the rest follow from it."""
    fit = as_fit(result)
    scan = fit.scan or Scan([fit])
    makers: tuple[Callable[[], str], ...] = (
        lambda: saved_text(result),
        lambda: fit.tree + "\n",
        lambda: csv_text(fit.sites()),
        fit.iqtree_rates,
        lambda: fit.iqtree["tree"] + "\n",
        lambda: f"IQ-TREE\t{fit.iqtree['model']}\nRAxML-NG\t{fit.raxml_model}\n",
        lambda: csv_text(scan.table()),
    )
    return dict(zip(FILE_NAMES, makers, strict=True))
