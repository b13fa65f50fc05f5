"""The Numba decorators that every kernel uses."""

import fcntl
import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite.binding import Linkage
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_REORDERED_SUMS = {"reassoc", "contract", "nsz"}


class _SelfContainedCode(JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls its own copies of other compiled functions.

    Numba leaves those copies as weak symbols, which yield to any that the process already holds.
    Each copy orders its sums in its own way, so a process that compiled a kernel would differ in
    the last bits from one that loaded it.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        code = _SelfContainedCode(self.state.targetctx.codegen(), function.__qualname__)
        code.enable_object_caching()
        self.state.library = code
        return super().compile_extra(function)


def _decorator(**options: Any) -> Callable[[Function], Function]:
    decorator = njit(error_model="numpy", pipeline_class=_Compiler, **options)
    return cast("Callable[[Function], Function]", decorator)


@cache
def _source_digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = _decorator(cache=True, nogil=True, **options)(function)
    # Numba watches only the kernel's own file, and would keep stale copies of what it calls.
    if hasattr(compiled, "_cache"):
        stamp = _source_digest(Path(inspect.getfile(function)).parent)
        compiled._cache._cache_file._source_stamp = stamp
        compiled.compile = _one_process_at_a_time(compiled)
    return cast("Function", compiled)


def _one_process_at_a_time(compiled: Any) -> Callable[[Any], Any]:
    """Workers that start together wait for the first one's machine code, and then load it."""
    compile_or_load = compiled.compile
    lock = Path(compiled._cache.cache_path) / f"{compiled.__module__}.{compiled.__name__}.lock"

    def locked(signature: Any) -> Any:
        lock.parent.mkdir(parents=True, exist_ok=True)
        with global_compiler_lock, lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            return compile_or_load(signature)

    return locked


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _cached(function, fastmath=_REORDERED_SUMS)


def exact_kernel(function: Function) -> Function:
    """Like `kernel`, but with arithmetic in the order written."""
    return _cached(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _decorator(fastmath=_REORDERED_SUMS, **options)(function)


def inner_loop(function: Function) -> Function:
    """A `subroutine` that allocates nothing, so that it need not count references to arrays."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return _decorator(fastmath={"contract"}, forceinline=True, **options)(function)
