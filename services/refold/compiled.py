"""The Numba decorators that every kernel uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_REORDERED_SUMS = {"reassoc", "contract", "nsz"}


def _decorator(**options: Any) -> Callable[[Function], Function]:
    return cast("Callable[[Function], Function]", njit(error_model="numpy", **options))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _decorator(cache=True, nogil=True, fastmath=_REORDERED_SUMS)(function)


def exact_kernel(function: Function) -> Function:
    """Like `kernel`, but with arithmetic in the order written."""
    return _decorator(cache=True, nogil=True)(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _decorator(fastmath=_REORDERED_SUMS, **options)(function)
