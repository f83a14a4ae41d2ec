"""The one place that sets numba's options, and decides where compiled code is kept."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from ratescape.runtime import numba_cache
from ratescape.runtime.errors import InputError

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
    return folder is not None and not any((folder / _processor()).glob("*/*/*.nbi"))


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        raise InputError(
            "NUMBA_DISABLE_JIT is set, but ratescape's kernels use vector instructions, which run only when "
            "compiled. Unset it."
        )
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if folder := _cache_folder():
        numba_cache.keep_code(dispatcher, folder / _processor() / _fingerprint(function.__module__))
    return cast(Function, dispatcher)


@cache
def _processor() -> str:
    """A name for the kind of processor that code is compiled for. The nodes of a cluster share one cache."""
    return hashlib.sha256(repr(numba_cache.target_processor()).encode()).hexdigest()[:8]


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
    """A hash of a module, of the numbers that it imports, and of the modules whose kernels it imports.

    All are compiled into its kernels, but numba alone notices only a change to the module itself.
    """
    module = sys.modules[module_name]
    callees = {value.__module__ for value in vars(module).values() if numba_cache.is_compiled(value)}
    numbers = {name: value for name, value in vars(module).items() if isinstance(value, int | float)}
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes() + repr((numbers, _OPTIONS)).encode())
    for name in sorted(callees - {module_name}):
        digest.update(_fingerprint(name).encode())
    return digest.hexdigest()[:12]
