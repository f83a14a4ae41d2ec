from .comparisons import Comparison as Comparison, compare as compare
from .information import Information as Information, fisher_information as fisher_information
from .look_alikes import Profile as Profile, look_alike as look_alike, profile as profile
from .maxima import PairMaximum as PairMaximum, pair_maximum as pair_maximum
from .moments import moment_curve as moment_curve
from .ridges import Ridge as Ridge, ridge as ridge
from .trees import (
    TreeVerdict as TreeVerdict,
    check_tree as check_tree,
    supported_classes as supported_classes,
)
from .twins import (
    TwinFamily as TwinFamily,
    f81_twins as f81_twins,
    find_twin as find_twin,
    scale_twin as scale_twin,
)
from .verdicts import PairVerdict as PairVerdict, check_pair as check_pair
