"""The one place that sets numba's options, and decides where compiled code is kept."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Only fused multiply-add: the rest of fastmath assumes away the infinities that mark impossible sites.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


class _FirstCompilation(event.Listener):
    """Tells the user once why the first run is slow. Loading kept code raises no event."""

    told = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.told and compilation.data["dispatcher"].py_func.__module__.startswith("ratescape."):
            self.told = True
            kept = (
                "Later runs reuse them."
                if _cache_folder()
                else "Set NUMBA_CACHE_DIR to a writable folder to keep them."
            )
            logging.getLogger("ratescape").warning(
                "Compiling ratescape's kernels, for some seconds. %s", kept
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code for later runs."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """A kernel that is always merged into its callers, for small routines in hot loops."""
    return _compile(function, forceinline=True)


def is_first_use() -> bool:
    """Whether compiled code can be kept, and none has been yet."""
    folder = _cache_folder()
    return folder is not None and not any(folder.glob("*/*/*.nbi"))


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import its whole compiler, and SciPy with it: a third of a short command's
        time.
        """
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs time at the next start, not this result
            super().save_overload(signature, compiled)


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if folder := _cache_folder():
        users_setting = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder / _fingerprint(function.__module__))
        try:
            dispatcher._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = users_setting
    return cast(Function, dispatcher)


@cache
def _cache_folder() -> Path | None:
    """The first folder that can be written, or None: numba raises if asked to cache and it cannot."""
    beside_the_code = Path(__file__).parents[1] / "__pycache__"
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or beside_the_code)
    if _writable(folder):
        return folder
    from platformdirs import user_cache_path

    folder = user_cache_path("ratescape")
    return folder if _writable(folder) else None


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@cache
def _fingerprint(module_name: str) -> str:
    """A hash of a module and of those whose kernels it imports. numba alone misses a changed callee."""
    module = sys.modules[module_name]
    callees = {
        value.__module__ for value in vars(module).values() if isinstance(value, Dispatcher | _Intrinsic)
    }
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    for name in sorted(callees - {module_name}):
        digest.update(_fingerprint(name).encode())
    return digest.hexdigest()[:12]
