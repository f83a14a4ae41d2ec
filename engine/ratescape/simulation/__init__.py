"""Simulated sequences, and studies of how well a known truth is recovered from them."""

from ratescape.simulation.sequences import random_tree, simulate_alignment, simulate_pairs, simulate_sites

__all__ = ["random_tree", "simulate_alignment", "simulate_pairs", "simulate_sites"]
