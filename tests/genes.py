"""Simulated alignments as files."""

from input_cases import rows_of
from ratescape import RateDistribution
from ratescape.data.newick import to_newick
from ratescape.simulation import random_tree, simulate_alignment


def write_fasta(alignment, path):
    path.write_text("".join(f">{name}\n{row}\n" for name, row in rows_of(alignment).items()))
    return path


def write_genes(folder, count, *, taxa=8, sites=150):
    """geneN.fasta and geneN.nwk. Returns the alignments' paths."""
    paths = [folder / f"gene{seed}.fasta" for seed in range(count)]
    for seed, path in enumerate(paths):
        tree = random_tree(taxa, seed=seed)
        alignment = simulate_alignment("K80{3}", tree, RateDistribution([0.2, 1.8]), sites, seed=seed)
        write_fasta(alignment, path)
        path.with_suffix(".nwk").write_text(to_newick(tree))
    return paths
