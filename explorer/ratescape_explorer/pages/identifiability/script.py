"""The identifiability page in Python."""

from ratescape_explorer.pages.identifiability.scene import RIDGE_POINTS, PairVerdicts, Scene, TreeVerdicts
from ratescape_explorer.pages.identifiability.settings import TOP_RATE, TREES


def script(scene: Scene, verdicts: PairVerdicts, trees: TreeVerdicts) -> str:
    settings = scene.settings
    knowledge = ", ".join(f"{name}={value}" for name, value in verdicts.settings.knowledge().items())
    lengths, branch_lengths = list(TREES[trees.settings.tree]), trees.settings.branch_lengths
    return f"""\
import numpy as np

from ratescape.identifiability import check_pair, check_tree, compare, ridge
from ratescape.likelihood.curves import log_likelihood
from ratescape_explorer.plots.identifiability import gap_plot, moments_plot, sites_plot
{settings.experiment_python()}

freedom = dict(weight={settings.rival_weight!r}, hold_weight={scene.weight is not None})
rival = ridge(model, distances, truth, [{settings.rival_rate!r}], **freedom).rival(0)
comparison = compare(model, distances, truth, rival)
lead = log_likelihood(curves, truth) - log_likelihood(curves, rival)
print(comparison, "Rival:", rival)
print("Largest difference between pattern probabilities:", comparison.largest_difference)
print("The truth's lead in log-likelihood:", lead)

verdict = check_pair(model, distances, 2, truth=truth, {knowledge})
on_tree = check_tree(model, {lengths}, 4, branch_lengths={branch_lengths!r})
print(verdict, f"Four classes on the tree. {{on_tree}}", sep="\\n")

rivals = ridge(model, distances, truth, np.linspace(0, {TOP_RATE}, {RIDGE_POINTS}), **freedom)
marks, sites = verdict.marks, {settings.sites}
(moments_plot(comparison, marks) + gap_plot(comparison, marks, sites) + sites_plot(rivals, sites)).cols(1)
"""
