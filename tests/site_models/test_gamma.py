import numpy as np
import pytest
from scipy import integrate, stats

from ratescape.site_models import Gamma, MedianGamma
from ratescape.site_models.gamma_quadrature import GammaQuadrature


@pytest.mark.parametrize("alpha", [0.2, 1.0, 30.0])
def test_discrete_gamma_classes_are_slice_means_or_medians(alpha):
    law = stats.gamma(alpha, scale=1 / alpha)
    means = [4 * integrate.quad(law.ppf, j / 4, (j + 1) / 4)[0] for j in range(4)]
    medians = law.ppf([1 / 8, 3 / 8, 5 / 8, 7 / 8])
    assert Gamma(classes=4).mean_one_classes(np.array([alpha]))[0][0] == pytest.approx(means, rel=1e-6)
    assert MedianGamma(classes=4).mean_one_classes(np.array([alpha]))[0][0] == pytest.approx(
        medians / medians.mean()
    )


@pytest.mark.parametrize("alpha", [0.02, 0.4, 3.0, 200.0, 1e6])
@pytest.mark.parametrize(("length", "taxa"), [(0.05, 4), (3.0, 12), (60.0, 1000)])
@pytest.mark.parametrize("drift", [0.7, 1.0, 1.4])
def test_quadrature_integrates_poisson_curves(alpha, length, taxa, drift):
    """A Poisson count with a gamma mean is negative binomial."""
    rule, shape = GammaQuadrature(alpha, length, taxa), alpha * drift
    changes = np.array([0, 1, 2, taxa // 4])
    found = stats.poisson.pmf(changes[:, None], rule.rates * length) @ rule.weights(shape)
    expected = stats.nbinom.pmf(changes, shape, shape / (shape + length))
    assert found == pytest.approx(expected, rel=1e-4, abs=0)
    assert len(rule.rates) < 250
