from . import identifiability as identifiability, mixtures as mixtures, simulation as simulation
from .analysis.batches import batch as batch, batch_steps as batch_steps
from .analysis.comparison import Scan as Scan
from .analysis.result import Fit as Fit
from .analysis.running import fit as fit, fit_steps as fit_steps, scan as scan, scan_steps as scan_steps
from .analysis.saving import load as load, save as save
from .data.examples import example as example
from .models.rates import RateDistribution as RateDistribution
from .runtime.errors import InputError as InputError
from .runtime.threads import set_threads as set_threads
from .version import __version__ as __version__
