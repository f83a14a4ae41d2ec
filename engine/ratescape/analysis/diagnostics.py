"""What a page or a report works out after a fit: a model to compare it with, intervals and the ceiling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratescape.analysis.result import Fit, Result, as_fit
from ratescape.analysis.uncertainty import Uncertainty
from ratescape.fitting.npmle import Ceiling
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape.site_models import ContinuousGamma, FreeRate, SiteModel
from ratescape.site_models.survey import Survey


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Each part is None until it has been worked out. `refusal` says why there are no intervals.

    `sentence` is `fit.sentence()`, once the band that it quotes has been found.
    """

    fit: Fit
    distinguishable_classes: int | None = None
    alternative: Fit | None = None
    uncertainty: Uncertainty | None = None
    ceiling: Ceiling | None = None
    refusal: str = ""
    sentence: str = ""

    @property
    def complete(self) -> bool:
        return self.ceiling is not None  # which comes last


def diagnostics_steps(result: Result | Diagnostics) -> Iterator[Step[Diagnostics]]:
    """Work out what is still missing. The band comes first. A step's result is new only if it holds more."""
    found = result if isinstance(result, Diagnostics) else Diagnostics(as_fit(result))
    fit = found.fit
    if found.complete:
        yield Step.holding(found, "Done", 1.0)
        return
    try:
        so_far = found.uncertainty
        for step in () if so_far and so_far.finished else fit.uncertainty_steps(so_far=so_far):
            if step.result and step.answer() is not found.uncertainty:
                found = replace(found, uncertainty=step.answer(), sentence=fit.sentence())
                if found.alternative is None:  # the band is on show by now
                    yield Step.holding(found, "Comparing with a gamma distribution")
                    found = _compared(found)
            yield Step.holding(found, step.stage, step.fraction)
    except InputError as refusal:
        found = replace(_compared(found), refusal=str(refusal))
    for climb in fit.ceiling_steps():
        yield Step.holding(found, climb.stage)
    yield Step.holding(replace(found, ceiling=climb.answer()), "Done", 1.0)


def _compared(found: Diagnostics) -> Diagnostics:
    fit = found.fit
    return replace(found, distinguishable_classes=fit.distinguishable_classes, alternative=alternative(fit))


def alternative(fit: Fit) -> Fit:
    """The best continuous gamma on the fit's tree and Q. For a continuous model, the best free classes."""
    survey = Survey(fit.curves)
    if fit.spec.rates.is_continuous:
        estimate = survey.maxima(max(fit.distinguishable_classes, 2))[0]
        model: SiteModel = FreeRate(classes=estimate.distribution.classes)
    else:
        model = ContinuousGamma()
        estimate = model.start(survey, fit_lengths=False)
    estimate = replace(estimate.scored(), reason="only the rates were fitted")
    return replace(fit, spec=fit.spec.with_rates(model), estimate=estimate, scan=None)
