from .running import recover as recover, recovery_steps as recovery_steps
from .sequences import (
    random_tree as random_tree,
    simulate_alignment as simulate_alignment,
    simulate_pairs as simulate_pairs,
    simulate_sites as simulate_sites,
)
from .study import Study as Study
from .summaries import summarise_estimates as summarise_estimates, summarise_runs as summarise_runs
from .thesis import (
    THESIS as THESIS,
    ThesisComparison as ThesisComparison,
    compare_with_thesis as compare_with_thesis,
)
