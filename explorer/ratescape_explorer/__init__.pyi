from .pages.fit import FitView as FitView
from .pages.identifiability import IdentifiabilityView as IdentifiabilityView
from .pages.mixtures import MixturesView as MixturesView
from .pages.recovery import RecoveryView as RecoveryView
from .pages.surface import SurfaceView as SurfaceView
