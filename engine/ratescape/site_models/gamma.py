"""Gamma-distributed rates: Yang's (1994) equally likely classes, and the continuous distribution."""

from dataclasses import dataclass

import numpy as np

from ratescape.models.spelling import raxml_braces
from ratescape.runtime.arrays import Floats
from ratescape.site_models.estimate import Estimate
from ratescape.site_models.gamma_quadrature import GammaQuadrature
from ratescape.site_models.parametric import Classes, Parametric

# Outside these shapes, IQ-TREE and RAxML-NG round the rates of the classes in their own ways.
_PORTABLE_SHAPES = 0.05, 100


@dataclass(frozen=True, kw_only=True)
class _GammaFamily(Parametric):
    NOUN, SHAPE, SYMBOL = "gamma", "alpha", "α"
    SHAPE_RANGE = 0.01, 1e6

    def spread(self, shape: float) -> float:
        return 1 / shape

    def shape_at(self, spread: Floats) -> Floats:
        return 1 / spread


@dataclass(frozen=True, kw_only=True)
class Gamma(_GammaFamily):
    """Each class has the mean rate of its slice."""

    WORD, TITLE, FEWEST_CLASSES = "G", "Gamma", 2

    def mean_one_classes(self, shapes: Floats) -> tuple[Floats, Floats]:
        from scipy.special import gammainc, gammaincinv

        cuts = gammaincinv(shapes[:, None], np.arange(self.classes + 1) / self.classes)
        rates = self.classes * np.diff(gammainc(shapes[:, None] + 1, cuts), axis=1)
        return rates, np.full_like(rates, 1 / self.classes)

    def exported(self, estimate: Estimate) -> tuple[str, str]:
        alpha, share = estimate.shape or 0.0, estimate.distribution.weights[0] if self.invariant else 0.0
        if estimate.distribution.mean == 0 or not _PORTABLE_SHAPES[0] <= alpha <= _PORTABLE_SHAPES[1]:
            return super().exported(estimate)
        given = Gamma(classes=self.classes, shape=alpha, invariant=share > 0, invariant_weight=share or None)
        return str(given), f"+IU{raxml_braces([share])}" * (
            share > 0
        ) + f"+G{self.classes}m{raxml_braces([alpha])}"


@dataclass(frozen=True, kw_only=True)
class MedianGamma(_GammaFamily):
    """Each class has the median rate of its slice, rescaled so that the mean is 1."""

    WORD, TITLE, FEWEST_CLASSES = "GM", "Gamma, medians", 2

    def mean_one_classes(self, shapes: Floats) -> tuple[Floats, Floats]:
        from scipy.special import gammaincinv

        rates = gammaincinv(shapes[:, None], (np.arange(self.classes) + 0.5) / self.classes)
        return rates / rates.mean(axis=1, keepdims=True), np.full_like(rates, 1 / self.classes)


@dataclass(frozen=True, kw_only=True)
class ContinuousGamma(_GammaFamily):
    WORD, TITLE = "GC", "Continuous gamma"
    is_continuous = True

    def classes_near(
        self, shape: float, tree_length: float, taxa: int
    ) -> tuple[Classes, tuple[float, float]]:
        quadrature = GammaQuadrature(shape, tree_length, taxa)
        served = max(self.SHAPE_RANGE[0], shape / 2), min(self.SHAPE_RANGE[1], shape * 2)
        return lambda shapes: (quadrature.rates[None], quadrature.weights(shapes)), served

    def most_classes(self, taxa: int) -> int:
        return round(60 + 4 * taxa**0.5)

    def cumulative(self, estimate: Estimate, rates: Floats) -> Floats:
        from scipy.special import gammainc

        share, mean = estimate.distribution.weights[0] if self.invariant else 0.0, estimate.distribution.mean
        if not (mean and estimate.shape):
            return super().cumulative(estimate, rates)
        return share + (1 - share) * gammainc(estimate.shape, estimate.shape * rates * (1 - share) / mean)
