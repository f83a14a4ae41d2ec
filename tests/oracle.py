"""Slow, obvious likelihoods that share no code with the product."""

from itertools import product

import numpy as np
from scipy.linalg import expm
from scipy.special import logsumexp

from ratescape.data.alignment_files import read_alignment
from ratescape.data.tree_files import parse_newick


def brute_force(alignment, tree, model, rates, weights):
    """Each column's log-likelihood, summed over every assignment of bases to the inner nodes."""
    tips = alignment.states[[alignment.names.index(name) for name in tree.names]]
    allowed = (tips[:, :, None] >> np.arange(4)) & 1
    total = np.zeros(alignment.n_sites)
    for rate, weight in zip(rates, weights, strict=True):
        matrices = [expm(model.q * rate * length) for length in tree.lengths]
        for inner in product(range(4), repeat=tree.n_nodes - tree.n_tips):
            term = np.full(alignment.n_sites, weight * model.freqs[inner[-1]])
            for node, parent in enumerate(tree.parents[:-1]):
                row = matrices[node][inner[parent - tree.n_tips]]
                term *= allowed[node] @ row if node < tree.n_tips else row[inner[node - tree.n_tips]]
            total += term
    with np.errstate(divide="ignore"):
        return np.log(total)


def log_space_pruning(alignment, tree, model, rates, weights):
    """The same for trees of any size, in logarithms, where nothing can underflow."""
    tips = alignment.states[[alignment.names.index(name) for name in tree.names]]
    values, vectors = np.linalg.eig(model.q)
    values[np.abs(values).argmin()] = 0
    inverse = np.linalg.inv(vectors)
    with np.errstate(divide="ignore"):
        below = np.zeros((tree.n_nodes, len(rates), alignment.n_sites, 4))
        below[: tree.n_tips] = np.log((tips[:, None, :, None] >> np.arange(4)) & 1, dtype=float)
        for node, parent in enumerate(tree.parents[:-1]):
            changes = np.expm1(np.outer(rates, values) * tree.lengths[node])
            matrices = np.maximum(np.eye(4) + ((vectors * changes[:, None]) @ inverse).real, 0)
            below[parent] += np.logaddexp.reduce(np.log(matrices)[:, None] + below[node][:, :, None], axis=3)
        return logsumexp(below[-1] + np.log(model.freqs) + np.log(weights)[:, None, None], axis=(0, 2))


def check_fit(fit):
    """The reported log-likelihood is finite, and is that of the reported tree, Q, rates and weights."""
    tree = parse_newick(fit.tree)
    expected = log_space_pruning(fit.inputs.alignment, tree, fit.substitution_model, fit.rates, fit.weights)
    assert np.isfinite(fit.log_likelihood)
    assert abs(expected.sum() - fit.log_likelihood) < 1e-6 + 1e-9 * abs(fit.log_likelihood)
    assert fit.rates == sorted(fit.rates) and abs(sum(fit.weights) - 1) < 1e-12


def data(newick, **rows):
    return read_alignment(rows), parse_newick(newick)
