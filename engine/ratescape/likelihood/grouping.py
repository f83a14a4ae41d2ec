"""Group patterns whose site curves are alike, and average each group's curves."""

import math

import numpy as np

from ratescape.runtime.arrays import Floats, Ints, Singles
from ratescape.runtime.jit import kernel

_FEATURES = 32


def group_curves(values: Singles, anchor: Floats, counts: Floats, variable: Ints, size: int) -> Ints:
    """Each pattern's group, of at most `size`. `values` is (knots, patterns), and `anchor` is log L_i.

    What a group loses is the spread within it of L_i(rate) / L_i, so the roots of those ratios are the
    features. Peaks narrower than the knots are flattened first, so that the features see where they are,
    and then magnified to match.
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
    features += (np.minimum(peak - anchor, 20) + np.log(sharpness)).astype(np.float32)[:, None] / 2
    np.exp(np.maximum(features, -20, out=features), out=features)
    groups = variable.astype(np.int64)
    _split(features, counts, np.argsort(variable, kind="stable"), groups, size)
    return np.unique(groups, return_inverse=True)[1]


@kernel
def _split(features: Singles, counts: Floats, order: Ints, groups: Ints, size: int) -> None:
    """Halve the group with the largest sum of squares, along its widest feature, until there are enough."""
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
        if newest + 1 == size or squares[parent] < 1e-6:
            return
        middle = starts[parent]
        for place in range(starts[parent], stops[parent]):
            if features[order[place], widest[parent]] <= cuts[parent]:
                order[middle], order[place] = order[place], order[middle]
                middle += 1
        starts[newest + 1], stops[newest + 1], stops[parent] = middle, stops[parent], middle


@kernel
def merge_curves(rows: Singles, anchor: Floats, groups: Ints, shares: Floats, merged: Floats) -> None:
    """Each group's mean anchor, plus the log of its mean of exp(row - anchor)."""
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
