import numpy as np
import pytest
from scipy.optimize import nnls

from ratescape.optimisers.linear import solve_non_negative


@pytest.mark.parametrize("size", [1, 3, 12, 60])
def test_non_negative_solutions_are_scipys(size):
    for seed in range(20):
        generator = np.random.default_rng(seed)
        design, target = generator.normal(size=(2 * size, size)), generator.normal(size=2 * size)
        ours = solve_non_negative(design.T @ design, design.T @ target)
        assert ours == pytest.approx(nnls(design, target)[0], abs=1e-9)
