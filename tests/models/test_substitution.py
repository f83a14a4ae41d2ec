import numpy as np
import pytest
from scipy import integrate, stats
from scipy.linalg import expm

from ratescape.models.gamma import GammaQuadrature, discrete_gamma
from ratescape.models.substitution import PARAMETER_NAMES, SubstitutionModel


@pytest.mark.parametrize("name", PARAMETER_NAMES)
@pytest.mark.parametrize("freqs", [(0.4, 0.3, 0.2, 0.1), (0.5, 0.2, 0.3, 0.0)])
def test_transitions_are_the_exponential_of_a_normalised_reversible_q(name, freqs):
    model = SubstitutionModel(name, (0.7, 4.0, 0.0, 1.3, 6.0)[: len(PARAMETER_NAMES[name])], freqs)
    flow = model.pi[:, None] * model.q
    assert -np.trace(flow) == pytest.approx(1) and np.allclose(flow, flow.T, atol=1e-15)
    for time in 0.0, 1e-9, 0.3, 50.0:
        assert np.allclose(model.transitions(time), expm(model.q * time), rtol=1e-9, atol=1e-10)


def test_tiny_times_keep_their_digits():
    model = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
    assert model.transitions(1e-14)[0, 1] == pytest.approx(1e-14 * model.q[0, 1], rel=1e-12, abs=0)


@pytest.mark.parametrize("alpha", [0.2, 1.0, 30.0])
def test_discrete_gamma_classes_are_slice_means_or_medians(alpha):
    law = stats.gamma(alpha, scale=1 / alpha)
    means = [4 * integrate.quad(law.ppf, j / 4, (j + 1) / 4)[0] for j in range(4)]
    medians = law.ppf([1 / 8, 3 / 8, 5 / 8, 7 / 8])
    assert discrete_gamma(alpha, 4) == pytest.approx(means, rel=1e-6)
    assert discrete_gamma(alpha, 4, median=True) == pytest.approx(medians / medians.mean())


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
