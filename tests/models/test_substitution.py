import numpy as np
import pytest
from scipy.linalg import expm

from ratescape.models.dna import DNA_MODELS
from ratescape.models.substitution import SubstitutionModel


@pytest.mark.parametrize("name", DNA_MODELS)
@pytest.mark.parametrize("freqs", [(0.4, 0.3, 0.2, 0.1), (0.5, 0.2, 0.3, 0.0)])
def test_transitions_are_the_exponential_of_a_normalised_reversible_q(name, freqs):
    model = SubstitutionModel(name, (0.7, 4.0, 0.0, 1.3, 6.0)[: len(DNA_MODELS[name].parameters)], freqs)
    flow = model.pi[:, None] * model.q
    assert -np.trace(flow) == pytest.approx(1) and np.allclose(flow, flow.T, atol=1e-15)
    for time in 0.0, 1e-9, 0.3, 50.0:
        assert np.allclose(model.transitions(time), expm(model.q * time), rtol=1e-9, atol=1e-10)


def test_tiny_times_keep_their_digits():
    model = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
    assert model.transitions(1e-14)[0, 1] == pytest.approx(1e-14 * model.q[0, 1], rel=1e-12, abs=0)
