"""Models of rates across sites. A family listed here can be typed, fitted, saved and chosen on /fit."""

from ratescape.site_models.base import SiteModel
from ratescape.site_models.free_rate import FreeRate
from ratescape.site_models.gamma import ContinuousGamma, Gamma, MedianGamma
from ratescape.site_models.one_rate import OneRate

FAMILIES: tuple[type[SiteModel], ...] = (FreeRate, Gamma, MedianGamma, ContinuousGamma, OneRate)


def scanned_models(max_classes: int, *, fit_lengths: bool, invariant: bool = True) -> list[SiteModel]:
    """The models of a scan, each after its special cases. With fitted lengths, R1 is the same as one rate."""
    models: list[SiteModel] = [] if fit_lengths else [OneRate()]
    models += FreeRate(classes=1), OneRate(invariant=True), Gamma(classes=4), Gamma(classes=4, invariant=True)
    for classes in range(2, max_classes + 1):
        models += [FreeRate(classes=classes - 1, invariant=True)] * (classes > 2) + [
            FreeRate(classes=classes)
        ]
    return [model for model in (*models, ContinuousGamma()) if invariant or not model.invariant]
