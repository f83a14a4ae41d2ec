"""Substitution models, rate distributions and the strings that name them."""
