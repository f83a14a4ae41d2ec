"""The rate models of a scan, and which of them are special cases of which."""

from dataclasses import replace

from ratescape.models.strings import RateSpec

_GAMMA = RateSpec("G", 4)


def rate_models(max_classes: int, *, fit_lengths: bool) -> list[RateSpec]:
    """Every model comes after those nested in it. With fitted lengths, one rate and R1 are the same model."""
    baselines = [RateSpec.free(1), RateSpec(invariant=True), _GAMMA, replace(_GAMMA, invariant=True)]
    models = [*([] if fit_lengths else [RateSpec()]), *baselines]
    for classes in range(2, max_classes + 1):
        models += [RateSpec.free(classes - 1, invariant=True)] * (classes > 2) + [RateSpec.free(classes)]
    return [*models, RateSpec("GC", 4)]


def is_nested(small: RateSpec, large: RateSpec) -> bool:
    """Whether every distribution of `small` is also one of `large`."""
    if small == large or small.kind == "GC":
        return False
    if large.kind == "R":
        return small.classes + (small.invariant and not large.invariant) <= large.classes
    if small.classes == 1:
        return large.invariant >= small.invariant and (large.invariant or large.kind != "")
    return large.invariant and small == replace(large, invariant=False)
