"""The likelihood near one node, fast enough to rank many thousands of moves.

Patterns of similar rate go in groups of eight, and a group has one *tile* for each class that is likely
for any of them. A *partial* is (tiles, 4 bases, 8 patterns) in single precision. Each is scaled to mean 1
under the base frequencies, and the scales are forgotten: a move is scored by how much it multiplies the
likelihood of each class, weighted by the present probability of that class.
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
SHORTEST = 1e-9
_LIKELY = 0.02
_SLOWEST_RATE = 1e-4
_TINY = 1e-30


class Tiles(NamedTuple):
    """`patterns`, their `counts` and the class's `shares` of their likelihood are (tiles, 8).

    The last tile of a group `closes` it. The rows of `modes` are the frequencies, then Q's left eigenvectors.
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
    """For the patterns with a count. Where `max_tiles` binds, the least likely classes are left out."""
    rates, weights = estimate.distribution.arrays()
    posteriors = mix(estimate.curves.log_curves(rates), weights)[1] + _TINY
    order = np.flatnonzero(counts)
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
    row = 4 * tile
    return load(partial, row), load(partial, row + 1), load(partial, row + 2), load(partial, row + 3)


@inline_kernel
def _put(partial: Singles, tile: int, bases: Bases, factor: Single8) -> None:
    for base in range(4):
        store(partial, 4 * tile + base, bases[base] * factor)


@inline_kernel
def _apply(matrices: Singles, index: int, x: Bases) -> Bases:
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
    """The partial of a node at these distances from two others. It is divided by `scales` (tiles, 8)."""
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
    """Send `subtree` along its branch, times the `weights` (tiles, 8) that make it gain nothing at `home`."""
    matrices = _transitions(tiles, length)
    for tile, j in enumerate(tiles.classes):
        message = _apply(matrices, j, _bases(subtree, tile))
        at_home = dot(tiles.modes, 0, _product(message, _bases(home, tile))) + splat8(_TINY)
        store(weights, tile, load(tiles.shares, tile) / at_home)
        _put(probe, tile, message, load(weights, tile))


@kernel
def probe_gain(tiles: Tiles, probe: Singles, place: Singles) -> float:
    """The change in log-likelihood if the probe's subtree hung from `place` instead of its home."""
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
    """A better length between two partials, and the gain there. Overwrites `near`.

    The product of `factors` (3, tiles, 8) turns the likelihood of a class into its share of the gain.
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
    for attempt in range(6):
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
        # The peak of k log(t) - b t with this slope and information, which is the shape for a short branch.
        step = total(slope) / (total(information) * length + _TINY)
        better = max(length * (1 / (1 - step) if step < 0.5 else min(1 + 2 * step, 10.0)), SHORTEST)
        if attempt == 5 or not total(slope) * (better - length) > 0.05:
            break
        length = better
    return length, total(gain)
