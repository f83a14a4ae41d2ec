"""Each SIMD operation against NumPy. They rest on private parts of numba, which a release could change."""

import numba
import numpy as np
import pytest

from ratescape.runtime.simd import any_above, dot, lane, load, log, splat, splat8, store, total


def test_four_doubles():
    @numba.njit
    def compute(rows):
        vector = (load(rows, 0) + splat(0.5)) * load(rows, 1) / load(rows, 2)
        store(rows, 1, vector)
        return lane(vector, 2), any_above(load(rows, 0), 3.5), any_above(load(rows, 0), 4.0)

    rows = np.arange(1.0, 13).reshape(3, 4)
    wanted = np.array([rows[0], (rows[0] + 0.5) * rows[1] / rows[2], rows[2]])
    assert compute(rows) == (wanted[1, 2], True, False)
    np.testing.assert_array_equal(rows, wanted)


def test_eight_singles():
    @numba.njit
    def compute(rows, weights, out):
        store(out, 0, dot(weights, 1, (load(rows, 0), load(rows, 1), load(rows, 2), load(rows, 3))))
        store(out, 1, log(load(rows, 0)))
        return total(load(rows, 1)), total(log(splat8(0.0)))

    rows = np.geomspace(1e-20, 1e5, 32, dtype=np.float32).reshape(8, 4).T.copy()
    weights, out = np.arange(8, dtype=np.float32).reshape(2, 4), np.empty((2, 8), np.float32)
    added, at_zero = compute(rows, weights, out)
    np.testing.assert_allclose(out, [weights[1] @ rows, np.log(rows[0])], rtol=1e-6)
    assert added == pytest.approx(rows[1].sum(dtype=float)) and round(at_zero / 8) == -88
