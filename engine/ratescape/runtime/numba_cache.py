"""All use of the private parts of numba's cache.

With the public `cache=True`, a damaged file crashes the process, a change to a kernel in another module goes
unnoticed, and loading kept code imports the whole compiler. No public hook mends these. Run
tests/runtime/test_jit.py before raising numba's upper bound in pyproject.toml.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import get_host_cpu_features
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys


def keep_code(dispatcher: Dispatcher, folder: Path) -> None:
    """Have a compiled function keep its machine code in `folder`."""
    users_setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    finally:
        numba.config.CACHE_DIR = users_setting


def target_processor() -> tuple[str, str]:
    """The name and the features of the processor that numba compiles for."""
    name, features = numba.config.CPU_NAME or get_host_cpu_name(), numba.config.CPU_FEATURES
    return name, get_host_cpu_features() if features is None else features


def is_compiled(value: object) -> bool:
    """Whether it is a kernel or a SIMD operation."""
    return isinstance(value, Dispatcher | _Intrinsic)


class _CheckedFiles(IndexDataCacheFile):
    """numba's cache files, where whatever is damaged or misfiled counts as absent, and is compiled again.

    Damaged machine code would crash the process, so an entry holds a checksum. Two processes that save at
    once can give different entries one file name, so it holds its key too.
    """

    def save(self, key: Any, compiled: Any) -> None:
        entry = self._dump((key, compiled))
        super().save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            checksum, entry = super().load(key)
            if checksum == zlib.crc32(entry):
                saved_key, compiled = pickle.loads(entry)
                return compiled if saved_key == key else None
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import its whole compiler and SciPy: a third of a short command's time."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs time at the next start, not this result
            super().save_overload(signature, compiled)
