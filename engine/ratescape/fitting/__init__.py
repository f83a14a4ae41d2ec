"""Optimisers for rates, weights, branch lengths, Q and the topology."""
