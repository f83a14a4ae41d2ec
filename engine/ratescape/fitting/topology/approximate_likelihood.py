"""An approximate likelihood, fast enough to rank many thousands of SPR moves.

A move changes the tree near one node, so it can be scored from the partial likelihoods that meet there.
Three economies make that cheap. None reaches a result, since the exact likelihood confirms every move.

- Single precision, so that one SIMD instruction serves eight site patterns.
- Unlikely rate classes are left out. Patterns are sorted by their likely rate into groups of eight, and a
  group keeps only the classes that are likely for one of its patterns. One class of one group is a *tile*.
- Only ratios are computed. For each pattern, (likelihood after the move) / (likelihood now) is the mean over
  classes of the same ratio within the class, weighted by the class's present posterior probability. Scale
  factors cancel in those ratios, so partials are rescaled freely and the factors are not kept.

A *partial* is always (tiles, 4 bases, 8 patterns): the likelihood of the data on one side of a branch, given
the base at its end, scaled to mean 1 under the base frequencies. `tiles` is always a `Tiles`.
"""

import math
from typing import NamedTuple

import numpy as np

from ratescape.likelihood.curves import mix
from ratescape.models.substitution import fill_transition
from ratescape.runtime.arrays import Bools, Floats, Ints, Singles
from ratescape.runtime.jit import inline_kernel, kernel
from ratescape.runtime.simd import WIDTH, Single8, dot, load, log, splat8, store, total
from ratescape.site_models.estimate import Estimate

Bases = tuple[Single8, Single8, Single8, Single8]
"""One tile of a partial: a vector of eight patterns for each of A, C, G and T."""

# Floors on a length, a rate and a divisor, which keep single precision clear of 0.
SHORTEST = 1e-9
_SLOWEST_RATE = 1e-4
_TINY = 1e-30
# Tuning values. No derivation is recorded for them: take them as found by trial.
_LIKELY = 0.02  # a class is left out where no pattern of the group gives it this posterior probability
_BRANCH_STEPS = 6  # the most lengths that one fit of a branch tries
_WORTH_A_STEP = 0.05  # in log-likelihood: a fit stops when its next step promises less
_MOST_GROWTH = 10.0  # a step multiplies a length by at most this


class Tiles(NamedTuple):
    """Which patterns and classes are computed, and the model. A group's tiles are consecutive.

    classes      (tiles,)     each tile's rate class
    closes       (tiles,)     whether it is the last of its group, so that the sum over classes is complete
    patterns     (tiles, 8)   the group's patterns
    counts       (tiles, 8)   their numbers of sites, or 0 where the last group is padded
    shares       (tiles, 8)   the class's posterior probability for each, among the classes kept
    rates        (classes,)
    eigenvalues  (3,)         of Q's `Spectrum`, as are `projectors` (3, 4, 4)
    modes        (4, 4)       rows: the base frequencies, and then Q's other left eigenvectors
    """

    classes: Ints
    closes: Bools
    patterns: Ints
    counts: Singles
    shares: Singles
    rates: Floats
    eigenvalues: Floats
    projectors: Floats
    modes: Singles


def lay_tiles(estimate: Estimate, counts: Floats, max_tiles: int) -> Tiles:
    """Group the patterns whose `counts` (patterns,) are not 0, and choose each group's classes.

    A group always keeps its likeliest class. Beyond `max_tiles`, the least likely of the others are dropped.
    """
    rates, weights = estimate.distribution.arrays()
    posteriors = mix(estimate.curves.log_curves(rates), weights)[1] + _TINY
    order = np.flatnonzero(counts)
    # Sort by the posterior mean rank of the rate, so that a group agrees on its likely classes.
    order = order[np.argsort(rates.argsort().argsort() @ posteriors[:, order], kind="stable")]
    padding = 0, -len(order) % WIDTH
    groups = np.pad(order, padding, mode="edge").reshape(-1, WIDTH)
    shares = posteriors[:, groups]
    need = shares.max(axis=2)
    need[need.argmax(axis=0), np.arange(len(groups))] = np.inf
    used = need >= _LIKELY
    used.flat[need.argsort(axis=None, kind="stable")[:-max_tiles]] = False
    shares *= used[:, :, None]
    group, classes = np.nonzero(used.T)
    model = estimate.curves.model
    squares = model.pi[:, None] * model.spectrum.projectors  # each is an eigenvector times itself
    mode, row = np.arange(3), squares.diagonal(axis1=1, axis2=2).argmax(axis=1)
    vectors = squares[mode, row] / np.sqrt(squares[mode, row, row, None])
    return Tiles(
        classes.copy(),
        np.append(np.diff(group) > 0, True),
        groups[group],
        np.pad(counts[order], padding).reshape(-1, WIDTH)[group].astype(np.float32),
        (shares / shares.sum(axis=0))[classes, group].astype(np.float32),
        np.maximum(rates, _SLOWEST_RATE),
        *model.spectrum.modes,
        np.vstack([model.pi, vectors]).astype(np.float32),
    )


@inline_kernel
def _bases(partial: Singles, tile: int) -> Bases:
    """Read one tile of a partial."""
    row = 4 * tile
    return load(partial, row), load(partial, row + 1), load(partial, row + 2), load(partial, row + 3)


@inline_kernel
def _put(partial: Singles, tile: int, bases: Bases, factor: Single8) -> None:
    """Write `bases` times `factor` to one tile of `partial`."""
    for base in range(4):
        store(partial, 4 * tile + base, bases[base] * factor)


@inline_kernel
def _apply(matrices: Singles, index: int, x: Bases) -> Bases:
    """`matrices[index]` times `x`, for each of the eight patterns. `matrices` is (any, 4, 4)."""
    row = 4 * index
    return (
        dot(matrices, row, x),
        dot(matrices, row + 1, x),
        dot(matrices, row + 2, x),
        dot(matrices, row + 3, x),
    )


@inline_kernel
def _product(x: Bases, y: Bases) -> Bases:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2], x[3] * y[3]


@kernel
def _transitions(tiles: Tiles, length: float) -> Singles:
    """(classes, 4, 4): the transition matrix of each class along a branch of this length."""
    matrices = np.empty((len(tiles.rates), 4, 4), np.float32)
    for j in range(len(matrices)):
        fill_transition(
            tiles.eigenvalues, tiles.projectors, tiles.rates[j] * max(length, SHORTEST), matrices[j]
        )
    return matrices


@kernel
def join(
    tiles: Tiles,
    left: Singles,
    to_left: float,
    right: Singles,
    to_right: float,
    out: Singles,
    scales: Singles,
) -> None:
    """One step of Felsenstein pruning, from the partials `left` and `right` on branches of these lengths.

    Writes their parent's partial to `out`, and what it was divided by to `scales` (tiles, 8).
    """
    lefts, rights = _transitions(tiles, to_left), _transitions(tiles, to_right)
    for tile, j in enumerate(tiles.classes):
        both = _product(_apply(lefts, j, _bases(left, tile)), _apply(rights, j, _bases(right, tile)))
        scale = dot(tiles.modes, 0, both) + splat8(_TINY)
        store(scales, tile, scale)
        _put(out, tile, both, splat8(1.0) / scale)


@kernel
def make_probe(
    tiles: Tiles, home: Singles, subtree: Singles, length: float, probe: Singles, weights: Singles
) -> None:
    """Prepare a pruned subtree to be tried in many places.

    `subtree` and `home` are the partials at the two ends of its present branch, which has this `length`.
    Writes to `weights` (tiles, 8) each class's posterior probability over its present likelihood. Writes to
    the partial `probe` the subtree's likelihood as seen from the top of its branch, times those weights.
    """
    matrices = _transitions(tiles, length)
    for tile, j in enumerate(tiles.classes):
        message = _apply(matrices, j, _bases(subtree, tile))
        at_home = dot(tiles.modes, 0, _product(message, _bases(home, tile))) + splat8(_TINY)
        store(weights, tile, load(tiles.shares, tile) / at_home)
        _put(probe, tile, message, load(weights, tile))


@kernel
def probe_gain(tiles: Tiles, probe: Singles, place: Singles) -> float:
    """The change in log-likelihood if the subtree of `probe` hung from the node whose partial is `place`."""
    gain = ratio = splat8(0.0)
    for tile, closes in enumerate(tiles.closes):
        ratio = ratio + dot(tiles.modes, 0, _product(_bases(probe, tile), _bases(place, tile)))
        if closes:
            gain, ratio = gain + load(tiles.counts, tile) * log(ratio), splat8(0.0)
    return total(gain)


@kernel
def fit_branch(
    tiles: Tiles, near: Singles, far: Singles, factors: Singles, length: float
) -> tuple[float, float]:
    """Improve the `length` of the branch between the partials `near` and `far`. Returns it, and the gain.

    The three `factors` (3, tiles, 8) multiply to the weight that turns a class's scaled likelihood into its
    term of the likelihood ratio. `near` is written to: it ends as the coefficients of that term, which is
    its value at length 0 plus a multiple of expm1(eigenvalue x rate x length) for each eigenvalue.
    """
    size = len(near)
    for tile in range(size):
        x, y = _bases(near, tile), _bases(far, tile)
        terms = _product(_apply(tiles.modes, 0, x), _apply(tiles.modes, 0, y))
        # Taking the value at length 0 directly keeps short branches clear of cancellation.
        terms = dot(tiles.modes, 0, _product(x, y)), terms[1], terms[2], terms[3]
        _put(
            near,
            tile,
            terms,
            load(factors, tile) * load(factors, size + tile) * load(factors, 2 * size + tile),
        )
    decays = np.empty((len(tiles.rates), 2, 4), np.float32)
    for attempt in range(_BRANCH_STEPS):
        for j, rate in enumerate(tiles.rates):
            decays[j, 0, 0], decays[j, 1, 0] = 1.0, 0.0
            for m in range(3):
                change = math.expm1(tiles.eigenvalues[m] * rate * length)
                decays[j, 0, m + 1], decays[j, 1, m + 1] = change, tiles.eigenvalues[m] * rate * (1 + change)
        gain = slope = information = ratio = rise = splat8(0.0)
        for tile, j in enumerate(tiles.classes):
            terms = _bases(near, tile)
            ratio, rise = ratio + dot(decays, 2 * j, terms), rise + dot(decays, 2 * j + 1, terms)
            if tiles.closes[tile]:
                count, score = load(tiles.counts, tile), rise / (ratio + splat8(_TINY))
                gain, slope = gain + count * log(ratio), slope + count * score
                information, ratio, rise = information + count * score * score, splat8(0.0), splat8(0.0)
        # On a short branch with k changes the log-likelihood is about k log(t) - b t. Step to the peak of
        # the curve of that form which has this slope and information.
        step = total(slope) / (total(information) * length + _TINY)
        better = max(length * (1 / (1 - step) if step < 0.5 else min(1 + 2 * step, _MOST_GROWTH)), SHORTEST)
        if attempt == _BRANCH_STEPS - 1 or not total(slope) * (better - length) > _WORTH_A_STEP:
            break
        length = better
    return length, total(gain)
