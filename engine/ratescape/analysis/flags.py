"""Plain warnings about a fit: values that the data do not pin down."""

from ratescape.fitting.model_strings import ModelSpec
from ratescape.site_models.estimate import Estimate

# In substitutions per site. Under JC, the two ends of such a branch are independent to six decimals.
_SATURATED_LENGTH = 10.0


def flags(estimate: Estimate, spec: ModelSpec, *, fit_lengths: bool) -> tuple[str, ...]:
    found = [] if estimate.converged else [f"Not converged: {estimate.reason}."]
    if estimate.curves.patterns.is_constant().all():
        return tuple(found)  # nothing is pinned down, and a note on the data says so
    found += spec.rates.flags(estimate, fit_lengths=fit_lengths) + spec.substitution.flags(
        estimate.curves.model
    )
    if fit_lengths and (long := int((estimate.curves.lengths > _SATURATED_LENGTH).sum())):
        found.append(
            f"Branches longer than {_SATURATED_LENGTH:g} are saturated, so their lengths mean little "
            f"({long} here)."
        )
    return tuple(found)
