"""The one way to compile a hot loop."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.registry import CPUDispatcher

import corebound.clock  # noqa: F401 (it listens for compilations)

F = TypeVar("F", bound=Callable[..., Any])

ROUNDOFF = 2.0**-53  # The largest relative error of one float64 operation, short of underflow.
TINY = 2.0**-1074  # Bounds the absolute error of one operation that underflows.

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir()) / "corebound"


def kernel(function: F) -> F:
    """Compile with strict IEEE arithmetic. The kernel releases the GIL and is cached on disk."""
    return _compile(function, fastmath=False)


def summing_kernel(function: F) -> F:
    """Compile with reassociation and fused multiply-add, so that sums vectorise.

    In a bound, use it only for sums whose allowance holds in any order. The compiler may regroup every expression in
    the function, differences of coordinates included, so form those in a `kernel`.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inner(function: F) -> F:
    """A strict kernel that only other kernels may call, and that allocates nothing. It skips reference counting."""
    return _compile(function, fastmath=False, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _compile(function: F, **options: Any) -> F:
    # numba picks the cache folder while it decorates. The user's cache also serves a read-only install.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE / _digest(function.__module__))
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = previous
    compiled.__class__ = _Interruptible
    return cast(F, compiled)


class _Interruptible(CPUDispatcher):  # type: ignore[misc]
    """numba meets a pending Ctrl-C while it wraps a kernel's results, and would bury it under SystemErrors."""

    def __call__(self, *args: Any) -> Any:
        try:
            return super().__call__(*args)
        except SystemError as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            raise cause from None


@cache
def _digest(name: str) -> str:
    """A hash of a module and of those whose kernels it imports by name, since numba misses changes to the latter."""
    module = sys.modules[name]
    callees = {value.py_func.__module__ for value in vars(module).values() if isinstance(value, CPUDispatcher)}
    sources = Path(__file__).read_bytes() + Path(str(module.__file__)).read_bytes()
    return hashlib.sha256(sources + "".join(map(_digest, sorted(callees - {name}))).encode()).hexdigest()[:16]
