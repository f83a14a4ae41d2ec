"""Names for the array types in signatures. Shapes are given in docstrings."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer]
Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]
