"""Kernels that run the pruning passes for several rates on one block of patterns, and mix the classes.

`messages`, `scales` and `outside` are working arrays, described in `pruning.py`, and are written to.

eigenvalues  (3,)                  of Q's `Spectrum`
projectors   (3, 4, 4)             of the same; `transposed_projectors` has each one transposed
pi           (4,)                  the base frequencies at the root
times        (rates, nodes)        rate x length on the branch above each node
offset                             the block's first pattern among all the alignment's
values       (rates, patterns)     a pattern's likelihood at a rate is values x SMALL ** lifts
lifts        (rates, patterns)
seeds        (rates, patterns)     the derivative of the log-likelihood by each of `values`
slopes       (rates, nodes, 4, 4)  its derivative by each transition probability
"""

import math

import numpy as np

from ratescape.likelihood.pruning import SMALL, pass_down, pass_up
from ratescape.likelihood.repeats import Block
from ratescape.models.substitution import fill_transitions
from ratescape.runtime.arrays import Floats, Ints
from ratescape.runtime.jit import kernel
from ratescape.runtime.simd import load, splat, store

LOG_SMALL = math.log(SMALL)
# A class with five more lifts than another adds nothing to it.
_POWERS_OF_SMALL = np.array([SMALL**power for power in range(5)] + [0.0])


@kernel
def root_values(
    block: Block,
    eigenvalues: Floats,
    transposed_projectors: Floats,
    pi: Floats,
    times: Floats,
    messages: Floats,
    scales: Ints,
    offset: int,
    values: Floats,
    lifts: Ints,
) -> None:
    """Write the block's columns of `values` and `lifts`."""
    root, matrices = block.stacked[-1], np.empty((times.shape[1], 4, 4))
    for rate in range(len(times)):
        fill_transitions(eigenvalues, transposed_projectors, times[rate], matrices)
        pass_up(block, matrices, block.stacked, messages, scales)
        for pattern in range(block.sizes[-1]):
            total = 0.0
            for base in range(4):
                total += pi[base] * messages[root + pattern, base]
            values[rate, offset + pattern] = total
            lifts[rate, offset + pattern] = scales[root + pattern]


@kernel
def mix_classes(values: Floats, lifts: Ints, weights: Floats, counts: Floats, seeds: Floats) -> float:
    """The log-likelihood, given `weights` (rates,) and `counts` (patterns,) of sites. Writes `seeds`."""
    total = carry = 0.0
    for pattern in range(len(counts)):
        fewest = 1 << 30
        for j in range(len(weights)):
            if weights[j] * values[j, pattern] > 0.0:
                fewest = min(fewest, lifts[j, pattern])
        mixed = 0.0
        for j in range(len(weights)):
            excess = min(max(lifts[j, pattern] - fewest, 0), 5)
            seeds[j, pattern] = weights[j] * _POWERS_OF_SMALL[excess] if values[j, pattern] > 0.0 else 0.0
            mixed += seeds[j, pattern] * values[j, pattern]
        if counts[pattern] > 0.0 and not mixed > 0.0:
            return -math.inf
        share = counts[pattern] / mixed if counts[pattern] > 0.0 else 0.0
        for j in range(len(weights)):
            seeds[j, pattern] *= share
        if share > 0.0:  # Kahan's sum, because line searches compare sums that differ in the 13th digit
            term = counts[pattern] * (math.log(mixed) + fewest * LOG_SMALL) - carry
            carry = (total + term - total) - term
            total += term
    return total


@kernel
def matrix_slopes(
    block: Block,
    eigenvalues: Floats,
    transposed_projectors: Floats,
    pi: Floats,
    times: Floats,
    seeds: Floats,
    offset: int,
    messages: Floats,
    scales: Ints,
    outside: Floats,
    matrices: Floats,
    slopes: Floats,
) -> None:
    """Write this block's `slopes`, and the transposed transition `matrices`, which have the same shape.

    The pass up is done again, which keeps one class of one block in memory instead of them all.
    """
    root = block.stacked[-1]
    for rate in range(len(matrices)):
        fill_transitions(eigenvalues, transposed_projectors, times[rate], matrices[rate])
        pass_up(block, matrices[rate], block.kept, messages, scales)
        for pattern in range(block.sizes[-1]):
            for base in range(4):
                outside[root + pattern, base] = pi[base] * seeds[rate, offset + pattern]
        pass_down(block, matrices[rate], messages, scales, block.stacked, outside, slopes[rate])


@kernel
def chain_to_times_and_q(
    eigenvalues: Floats, projectors: Floats, times: Floats, slopes: Floats, by_time: Floats, by_modes: Floats
) -> None:
    """The chain rule, from `slopes` by P = exp(tQ) to derivatives by the times and by Q.

    Writes to `by_time` (rates, nodes), and adds to `by_modes` (rates, 4, 4, 4, 4), which must start at 0. The
    derivative by Q is the sum of E[m].T @ by_modes[rate, m, n] @ E[n].T over Q's four projectors E.
    """
    values, decays = np.zeros(4), np.ones(4)
    for m in range(3):
        values[m] = eigenvalues[m]
    for rate in range(len(times)):
        for node in range(times.shape[1]):
            time, slope = times[rate, node], slopes[rate, node]
            total = 0.0
            for m in range(3):
                decays[m] = math.exp(values[m] * time)
                overlap = 0.0
                for i in range(4):
                    for j in range(4):
                        overlap += slope[i, j] * projectors[m, i, j]
                total += values[m] * decays[m] * overlap
            by_time[rate, node] = total
            for m in range(4):
                for n in range(m + 1):
                    gap = values[m] - values[n]
                    close = abs(gap * time) < 1e-5
                    weight = 0.5 * time * (decays[m] + decays[n]) if close else (decays[m] - decays[n]) / gap
                    for i in range(4):
                        row = ((4 * rate + m) * 4 + n) * 4 + i
                        store(by_modes, row, splat(weight) * load(slope, i) + load(by_modes, row))
        for m in range(4):
            for n in range(m):
                for i in range(4):
                    for j in range(4):
                        by_modes[rate, n, m, i, j] = by_modes[rate, m, n, i, j]


@kernel
def difference(samples: Floats, step: float) -> None:
    """Central differences, in place. `samples` (3, rates, patterns) holds values at x, x + step and x - step.

    The last two are overwritten by the first and second derivatives at x, or by 0 where a value is infinite.
    """
    for rate in range(samples.shape[1]):
        for pattern in range(samples.shape[2]):
            rise = samples[1, rate, pattern] - samples[0, rate, pattern]
            fall = samples[0, rate, pattern] - samples[2, rate, pattern]
            finite = math.isfinite(rise + fall)
            samples[1, rate, pattern] = (rise + fall) / (2 * step) if finite else 0.0
            samples[2, rate, pattern] = (rise - fall) / step**2 if finite else 0.0
