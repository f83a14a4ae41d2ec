"""The files that a result can be written as, for the command line and the download buttons alike."""

from collections.abc import Callable, Iterable
from functools import partial

from ratescape.analysis.result import Fit, Result, as_fit, as_scan
from ratescape.analysis.saving import saved_text
from ratescape.analysis.sites import iqtree_rate_chunks, site_csv_chunks
from ratescape.runtime.csv_text import csv_text

SAVED_FIT = "fit.json"
# The text of each file that follows from a fit, in chunks, since the site tables can take gigabytes.
DERIVED_FILES: dict[str, Callable[[Fit], Iterable[str]]] = {
    "tree.nwk": lambda fit: [fit.tree, "\n"],
    "sites.csv": lambda fit: site_csv_chunks(
        fit.inputs.alignment, fit.estimate, fit.fine_table, with_classes=not fit.spec.rates.is_continuous
    ),
    "sites.rate": lambda fit: iqtree_rate_chunks(fit.estimate, invariant=fit.spec.rates.invariant),
    "iqtree.fasta": lambda fit: [fit.iqtree_alignment()],
    "iqtree.nwk": lambda fit: [fit.iqtree["tree"], "\n"],
    "raxml.nwk": lambda fit: [fit.raxml_tree, "\n"],
    "model-strings.txt": lambda fit: [f"IQ-TREE\t{fit.iqtree['model']}\nRAxML-NG\t{fit.raxml_model}\n"],
    "models.csv": lambda fit: [csv_text(as_scan(fit).table())],
}


def exports(result: Result) -> dict[str, Callable[[], str]]:
    """File name -> the function that makes its whole text."""

    def text(name: str) -> str:
        return "".join(DERIVED_FILES[name](as_fit(result)))

    return {SAVED_FIT: partial(saved_text, result)} | {name: partial(text, name) for name in DERIVED_FILES}
