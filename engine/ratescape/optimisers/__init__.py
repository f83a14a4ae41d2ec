"""Maximising a likelihood, whatever the model: L-BFGS, Newton's method for mixtures, and profiles."""
