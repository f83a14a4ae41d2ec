"""Cluster site patterns whose likelihood depends on the rate in much the same way.

Fitting rates costs time in proportion to the patterns, but thousands of them have nearly the same curve
L_i(rate), up to a constant factor. A few hundred averaged curves can stand for them all during a search.

Curves are compared and averaged as ratios L_i(rate) / L_i, where L_i is the pattern's likelihood under a
reference fit. The `anchor` (patterns,) is log L_i. The gradient of a mixture's log-likelihood is linear in
those ratios, so averaging them keeps its value and its slope at the reference.
"""

import math

import numpy as np

from ratescape.runtime.arrays import Floats, Ints, Singles
from ratescape.runtime.jit import kernel

# Tuning values. No derivation is recorded for them: take them as found by trial.
_FEATURES = 32  # at most this many rates describe a curve
_LOG_RANGE = 20  # logarithms are cut off here, to keep squares within single precision
_ALIKE = 1e-6  # a group with a smaller sum of squares is not split


def group_curves(values: Singles, anchor: Floats, counts: Floats, variable: Ints, size: int) -> Ints:
    """(patterns,): each pattern's group, of at most `size` groups.

    `values` (rates, patterns) holds log L_i(rate) on a grid. `counts` and `variable` are (patterns,): the
    sites, and whether the pattern is impossible at rate 0. Such patterns never share a group with the others.

    A curve is described by the square root of its ratio at some rates of the grid. With many taxa a peak can
    be so narrow that it falls between those rates. Such a curve is widened, by dividing its logarithm by its
    `sharpness`, and then made taller, so that two sharp peaks at different rates still count as far apart.
    """
    columns, top = np.arange(len(counts)), values.argmax(axis=0)
    peak, stride = values[top, columns], -(-len(values) // _FEATURES)
    sides = (
        values[np.maximum(top - stride, 0), columns]
        + values[np.minimum(top + stride, len(values) - 1), columns]
    )
    features = np.subtract(values[::-stride].T, peak[:, None], order="C")
    sharpness = np.maximum(peak - sides / 2, 1)
    features /= 2 * sharpness[:, None]
    features += (np.minimum(peak - anchor, _LOG_RANGE) + np.log(sharpness)).astype(np.float32)[:, None] / 2
    np.exp(np.maximum(features, -_LOG_RANGE, out=features), out=features)
    groups = variable.astype(np.int64)
    _split(features, counts, np.argsort(variable, kind="stable"), groups, size)
    return np.unique(groups, return_inverse=True)[1]


@kernel
def _split(features: Singles, counts: Floats, order: Ints, groups: Ints, size: int) -> None:
    """Split the group with the largest sum of squares at its widest feature's mean, until `size` exist.

    `features` is (patterns, features), and `counts` (patterns,) weights them. `groups` (patterns,) comes in
    as 0 or 1, and `order` (patterns,) lists the patterns group by group. Both are written to.
    """
    n_features = features.shape[1]
    starts, stops, widest = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    squares, cuts = np.zeros(size), np.zeros(size)
    for pattern in range(len(groups)):
        stops[0] += 1 - groups[pattern]
    starts[1], stops[1] = stops[0], len(groups)
    parent = 0
    for newest in range(1, size):
        for group in parent, newest:
            first, second, total = np.zeros(n_features), np.zeros(n_features), 1e-300
            for place in range(starts[group], stops[group]):
                pattern = order[place]
                groups[pattern] = group
                total += counts[pattern]
                for feature in range(n_features):
                    first[feature] += counts[pattern] * features[pattern, feature]
                    second[feature] += counts[pattern] * features[pattern, feature] ** 2
            squares[group] = largest = 0.0
            for feature in range(n_features):
                spread = second[feature] - first[feature] ** 2 / total
                squares[group] += spread
                if spread > largest:
                    largest, widest[group], cuts[group] = spread, feature, first[feature] / total
        for group in range(newest + 1):
            parent = group if squares[group] > squares[parent] else parent
        if newest + 1 == size or squares[parent] < _ALIKE:
            return
        middle = starts[parent]
        for place in range(starts[parent], stops[parent]):
            if features[order[place], widest[parent]] <= cuts[parent]:
                order[middle], order[place] = order[place], order[middle]
                middle += 1
        starts[newest + 1], stops[newest + 1], stops[parent] = middle, stops[parent], middle


@kernel
def merge_curves(rows: Singles, anchor: Floats, groups: Ints, shares: Floats, merged: Floats) -> None:
    """Write each group's log curve to `merged` (rates, groups): mean anchor plus log of mean ratio.

    `rows` (rates, patterns) holds log L_i(rate). `groups` and `shares` are (patterns,): each pattern's group,
    and its share of that group's sites.
    """
    size = merged.shape[1]
    offsets = np.zeros(size)
    for pattern in range(len(groups)):
        offsets[groups[pattern]] += shares[pattern] * anchor[pattern]
    for row in range(len(rows)):
        peaks, sums = np.zeros(size), np.zeros(size)
        for group in range(size):
            peaks[group] = -math.inf
        for pattern in range(len(groups)):
            peaks[groups[pattern]] = max(peaks[groups[pattern]], rows[row, pattern] - anchor[pattern])
        for pattern in range(len(groups)):
            group = groups[pattern]
            sums[group] += shares[pattern] * math.exp(rows[row, pattern] - anchor[pattern] - peaks[group])
        for group in range(size):
            merged[row, group] = offsets[group] + peaks[group] + math.log(sums[group])
