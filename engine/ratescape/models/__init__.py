"""Substitution models and rate distributions, with their spelling and their coordinates."""
