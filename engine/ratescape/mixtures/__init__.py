"""Mixtures of branch lengths: when likelihood picks the wrong tree, and when no method can do better.

After Štefankovič and Vigoda (2006), "Pitfalls of Heterogeneous Processes for Phylogenetic Reconstruction".
"""

from ratescape.mixtures.distributions import Mixture, mirror_mixture
from ratescape.mixtures.duality_theorem import duality
from ratescape.mixtures.finite_data import tree_recovery, tree_recovery_steps
from ratescape.mixtures.five_taxa import five_taxon_landscape
from ratescape.mixtures.geometry import project
from ratescape.mixtures.linear_tests import linear_test, pattern_scores
from ratescape.mixtures.small_x import small_x_limit
from ratescape.mixtures.topology_fits import fit_topologies
from ratescape.mixtures.transition import critical_alpha, inconsistent_region, phase_transition
from ratescape.mixtures.twins import cfn_twin, k3_twin

__all__ = [
    "Mixture",
    "cfn_twin",
    "critical_alpha",
    "duality",
    "fit_topologies",
    "five_taxon_landscape",
    "inconsistent_region",
    "k3_twin",
    "linear_test",
    "mirror_mixture",
    "pattern_scores",
    "phase_transition",
    "project",
    "small_x_limit",
    "tree_recovery",
    "tree_recovery_steps",
]
