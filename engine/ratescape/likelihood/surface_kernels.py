"""Kernels for the log-likelihood over a grid of two rates. Inner loops run along a row of the grid.

At each point, a pattern's likelihood is rest + scale x (share x first + (1 - share) x second), up to a
factor.

first   (patterns, columns)  its likelihood at the first rate of each column
second  (rows, patterns)     its likelihood at the second rate of each row
scale   (patterns,)          the two classes' joint weight, times what puts them on the scale of `rest`
rest    (patterns,)          what the classes that are held fixed contribute
counts  (patterns,)          its number of sites
"""

import math

import numpy as np

from ratescape.runtime.arrays import Floats
from ratescape.runtime.jit import kernel

FLOOR = 1e-300  # keeps a likelihood or a curvature above 0
_EDGE = 1e-12  # keeps a share inside (0, 1)
# Round numbers: a gain in log-likelihood far too small to see, and ample steps to come within it.
_SETTLED, _MAX_STEPS = 1e-5, 60


@kernel
def fill_rows(
    first: Floats,
    second: Floats,
    scale: Floats,
    rest: Floats,
    counts: Floats,
    profile: bool,
    shares: Floats,
    values: Floats,
) -> None:
    """Write the log-likelihood to `values` (rows, columns), at the first class's `shares` (rows, columns).

    With `profile`, `shares` is written to as well: each becomes the best for its point.
    """
    columns = first.shape[1]
    product = np.empty(columns)
    bits = product.view(np.int64)
    exponent = np.empty(columns, np.int64)
    for row in range(len(second)):
        share, total = shares[row], values[row]
        if profile:
            if row > 0:
                for i in range(columns):
                    share[i] = shares[row - 1, i]
            _maximise_shares(first, second[row], scale, rest, counts, share)
        for i in range(columns):
            total[i], product[i], exponent[i] = 0.0, 1.0, 0
        for p in range(len(counts)):
            along, across, factor, base, count = first[p], second[row, p], scale[p], rest[p], counts[p]
            if count == 1.0 or count == 2.0 or count == 3.0:
                # Multiplying is far cheaper than a logarithm. Moving the exponent out prevents underflow.
                for _ in range(int(count)):
                    for i in range(columns):
                        product[i] *= base + factor * (share[i] * along[i] + (1.0 - share[i]) * across)
                    for i in range(columns):
                        exponent[i] += (bits[i] >> 52) - 1023
                        bits[i] = (bits[i] & 0x000FFFFFFFFFFFFF) | 0x3FF0000000000000
            else:
                for i in range(columns):
                    site = base + factor * (share[i] * along[i] + (1.0 - share[i]) * across)
                    total[i] += count * math.log(site)
        for i in range(columns):
            total[i] += math.log(product[i]) + exponent[i] * math.log(2.0)


@kernel
def _maximise_shares(
    first: Floats, second: Floats, scale: Floats, rest: Floats, counts: Floats, share: Floats
) -> None:
    """Move each `share` (columns,) of one row to its best value, in place. Here `second` is (patterns,).

    The log-likelihood is concave in the share, so Newton's method within a bracket finds it.
    """
    columns = len(share)
    slope, curvature = np.empty(columns), np.empty(columns)
    low, high = np.empty(columns), np.empty(columns)
    for i in range(columns):
        share[i], low[i], high[i] = min(max(share[i], _EDGE), 1.0 - _EDGE), 0.0, 1.0
    for _ in range(_MAX_STEPS):
        for i in range(columns):
            slope[i], curvature[i] = 0.0, FLOOR
        for p in range(len(counts)):
            along, across, factor, base, count = first[p], second[p], scale[p], rest[p], counts[p]
            for i in range(columns):
                site = base + factor * (share[i] * along[i] + (1.0 - share[i]) * across)
                score = factor * (along[i] - across) / site
                slope[i] += count * score
                curvature[i] += count * score * score
        gain = 0.0
        for i in range(columns):
            now = share[i]
            if slope[i] > 0:
                low[i] = now
            elif slope[i] < 0:
                high[i] = now
            # Stop short of the bracket's ends, where the slope can be infinite.
            least, most = low[i] + (now - low[i]) / 32, high[i] - (high[i] - now) / 32
            share[i] = min(max(now + slope[i] / curvature[i], least, _EDGE), most, 1.0 - _EDGE)
            gain = max(gain, slope[i] * (share[i] - now))
        if gain < _SETTLED:
            return
