"""Simulated sequences, and studies of how well a known truth is recovered from them."""

from ratescape.simulation.running import recover, recovery_steps
from ratescape.simulation.sequences import random_tree, simulate_alignment, simulate_pairs, simulate_sites
from ratescape.simulation.study import Study
from ratescape.simulation.summaries import summarise_estimates, summarise_runs
from ratescape.simulation.thesis import THESIS, ThesisComparison, compare_with_thesis

__all__ = [
    "THESIS",
    "Study",
    "ThesisComparison",
    "compare_with_thesis",
    "random_tree",
    "recover",
    "recovery_steps",
    "simulate_alignment",
    "simulate_pairs",
    "simulate_sites",
    "summarise_estimates",
    "summarise_runs",
]
