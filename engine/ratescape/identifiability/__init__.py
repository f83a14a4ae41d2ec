"""What sequences can and cannot tell about a rate distribution, in principle and in practice."""

from ratescape.identifiability.comparisons import Comparison, compare
from ratescape.identifiability.information import Information, fisher_information
from ratescape.identifiability.look_alikes import Profile, look_alike, profile
from ratescape.identifiability.maxima import PairMaximum, pair_maximum
from ratescape.identifiability.moments import moment_curve
from ratescape.identifiability.ridges import Ridge, ridge
from ratescape.identifiability.trees import TreeVerdict, check_tree, supported_classes
from ratescape.identifiability.twins import TwinFamily, f81_twins, find_twin, scale_twin
from ratescape.identifiability.verdicts import PairVerdict, check_pair

__all__ = [
    "Comparison",
    "Information",
    "PairMaximum",
    "PairVerdict",
    "Profile",
    "Ridge",
    "TreeVerdict",
    "TwinFamily",
    "check_pair",
    "check_tree",
    "compare",
    "f81_twins",
    "find_twin",
    "fisher_information",
    "look_alike",
    "moment_curve",
    "pair_maximum",
    "profile",
    "ridge",
    "scale_twin",
    "supported_classes",
]
