"""What a page or a report works out after a fit: a model to compare it with, intervals and the ceiling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from ratescape.analysis.comparison import Scan, as_fit
from ratescape.analysis.result import Fit
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.npmle import Ceiling
from ratescape.fitting.starts import Starts
from ratescape.likelihood.curves import log_likelihood
from ratescape.models.strings import RateSpec
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step

_CONTINUOUS_GAMMA = RateSpec("GC", 4)


@dataclass(frozen=True, eq=False)
class Findings:
    """Each part is None until it has been worked out. `refusal` says why there are no intervals."""

    fit: Fit
    distinguishable_classes: int | None = None
    rival: Fit | None = None
    uncertainty: Uncertainty | None = None
    ceiling: Ceiling | None = None
    refusal: str = ""

    @property
    def complete(self) -> bool:
        return self.ceiling is not None  # which comes last


def findings_steps(result: Fit | Scan | Findings) -> Iterator[Step[Findings]]:
    """Work out what is still missing. Steps carry a result only as a part is completed."""
    found = result if isinstance(result, Findings) else Findings(as_fit(result))
    fit = found.fit
    if found.complete:
        yield Step("Done", 1.0, result=partial(_same, found))
        return
    if found.rival is None:
        yield Step("Comparing with a gamma distribution")
        found = Findings(fit, fit.distinguishable_classes, rival(fit))
        try:
            for step in fit.uncertainty_steps():
                yield Step(step.stage, step.fraction)
            assert step.result is not None
            found = replace(found, uncertainty=step.result())
        except InputError as refusal:
            found = replace(found, refusal=str(refusal))
    for climb in fit.ceiling_steps():
        yield Step(climb.stage, result=partial(_same, found))
    assert climb.result is not None
    yield Step("Done", 1.0, result=partial(_same, replace(found, ceiling=climb.result())))


def _same(found: Findings) -> Findings:
    return found


def rival(fit: Fit) -> Fit:
    """The best continuous gamma on the fit's tree and Q. For a continuous gamma, the best free classes."""
    starts = Starts(fit.curves)
    if fit.spec.rates.kind == "GC":
        start = starts.free(max(fit.distinguishable_classes, 2), pinned=False)[0]
        return _on_same_tree(fit, RateSpec.free(start.distribution.classes), start)
    return _on_same_tree(fit, _CONTINUOUS_GAMMA, starts.gamma(_CONTINUOUS_GAMMA, free_scale=True))


def _on_same_tree(fit: Fit, rates: RateSpec, estimate: Estimate) -> Fit:
    exact = log_likelihood(fit.curves, estimate.distribution)
    estimate = replace(estimate, log_likelihood=exact, reason="only the rates were fitted")
    return replace(fit, spec=replace(fit.spec, rates=rates), estimate=estimate, scan=None)
