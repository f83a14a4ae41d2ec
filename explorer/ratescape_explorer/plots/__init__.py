"""Plots, as ordinary HoloViews objects that compose."""
