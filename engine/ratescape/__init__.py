"""Rate variation across DNA sites.

`fit` and `scan` take an alignment to a result. `identifiability`, `simulation` and `mixtures` hold the
lessons. Each name is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ratescape.version import __version__

if TYPE_CHECKING:
    from ratescape import identifiability, mixtures, simulation
    from ratescape.analysis.batches import batch, batch_steps
    from ratescape.analysis.comparison import Scan
    from ratescape.analysis.result import Fit
    from ratescape.analysis.running import fit, fit_steps, scan, scan_steps
    from ratescape.analysis.saving import load, save
    from ratescape.data.examples import example
    from ratescape.models.rates import RateDistribution
    from ratescape.runtime.errors import InputError
    from ratescape.runtime.threads import set_threads

_HOMES = {
    "Fit": "analysis.result",
    "InputError": "runtime.errors",
    "RateDistribution": "models.rates",
    "Scan": "analysis.comparison",
    "batch": "analysis.batches",
    "batch_steps": "analysis.batches",
    "example": "data.examples",
    "fit": "analysis.running",
    "fit_steps": "analysis.running",
    "load": "analysis.saving",
    "save": "analysis.saving",
    "scan": "analysis.running",
    "scan_steps": "analysis.running",
    "set_threads": "runtime.threads",
}
__all__ = [
    "Fit",
    "InputError",
    "RateDistribution",
    "Scan",
    "__version__",
    "batch",
    "batch_steps",
    "example",
    "fit",
    "fit_steps",
    "identifiability",
    "load",
    "mixtures",
    "save",
    "scan",
    "scan_steps",
    "set_threads",
    "simulation",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ratescape.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"ratescape.{name}")
    raise AttributeError(f"module 'ratescape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
