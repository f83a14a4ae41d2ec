"""Values computed independently of ratescape, and slow, obvious versions of the quartet routines."""

import json
from itertools import product
from pathlib import Path

import numpy as np

EXPECTED = json.loads((Path(__file__).parent / "mixtures" / "expected.json").read_text())


def summed_probabilities(mixture):
    """Sum over the states of the inner nodes, one pattern at a time."""
    groups = [[int(leaf) - 1 for leaf in group] for group in mixture.topology.split("|")]
    taxa, states = sum(map(len, groups)), mixture.freqs.shape[1]
    joint = np.zeros((states,) * taxa)
    for weight, matrices, freqs in zip(mixture.weights, mixture.matrices, mixture.freqs, strict=True):
        for inner in product(range(states), repeat=len(groups)):
            chance = weight * freqs[inner[0]]
            for step in range(len(groups) - 1):
                chance *= matrices[taxa + step, inner[step], inner[step + 1]]
            rows = {
                leaf: matrices[leaf, state]
                for group, state in zip(groups, inner, strict=True)
                for leaf in group
            }
            term = np.array(chance)
            for leaf in range(taxa):
                term = np.multiply.outer(term, rows[leaf])
            joint += term
    return joint


def random_models(name, generator, count, freqs=(0.4, 0.3, 0.2, 0.1), least_kappa=0.2):
    """Model strings that share their frequencies, each with its own kappas."""
    kappas = {"JC": 0, "F81": 0, "K80": 1, "HKY": 1, "TN93": 2}[name]
    suffix = "" if name in ("JC", "K80") else "+F{" + ",".join(map(str, freqs)) + "}"
    values = (",".join(map(str, generator.uniform(least_kappa, 8, kappas))) for _ in range(count))
    return [f"{name}{{{text}}}{suffix}" for text in values]
