from .distributions import Mixture as Mixture, mirror_mixture as mirror_mixture
from .duality_theorem import duality as duality
from .finite_data import tree_recovery as tree_recovery, tree_recovery_steps as tree_recovery_steps
from .five_taxa import five_taxon_landscape as five_taxon_landscape
from .geometry import project as project
from .linear_tests import linear_test as linear_test, pattern_scores as pattern_scores
from .small_x import small_x_limit as small_x_limit
from .topology_fits import fit_topologies as fit_topologies
from .transition import (
    critical_alpha as critical_alpha,
    inconsistent_region as inconsistent_region,
    phase_transition as phase_transition,
)
from .twins import cfn_twin as cfn_twin, k3_twin as k3_twin
