"""The Numba decorators that every kernel uses."""

import fcntl
import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite.binding import Linkage
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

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


def _folders_reached(function: Callable[..., Any]) -> frozenset[Path]:
    """Its own, and those of the compiled functions that its module imports, and so on."""
    files, waiting = set[str](), [function]
    while waiting:
        if (file := inspect.getfile(each := waiting.pop())) not in files:
            files.add(file)
            known: list[Any] = list(each.__globals__.values())
            waiting += [other.py_func for other in known if isinstance(other, Dispatcher)]
    return frozenset(Path(file).parent for file in files)


@cache
def _source_digest(folders: frozenset[Path]) -> str:
    shared = [Path(__file__), Path(__file__).with_name("instructions.py")]
    sources = [*shared, *sorted(file for each in folders for file in each.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Cache files in which whatever is unreadable, damaged or stale counts as absent."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # a damaged pickle can raise anything
            return {}

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp.encode() + content).digest()

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        super().save(key, (self._checksum(content), content))

    def load(self, key: Any) -> Any:
        """Damaged machine code would crash or give wrong numbers, so it is checked first."""
        with suppress(Exception):
            checksum, content = super().load(key)
            if checksum == self._checksum(content):
                # Without a lock, two processes may give one file's name to different signatures.
                saved_for, data = pickle.loads(content)
                return data if saved_for == key else None
        return None


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, and would keep stale copies of what it calls.
        stamp = _source_digest(_folders_reached(function))
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = _decorator(nogil=True, **options)(function)
    if hasattr(compiled, "_cache"):
        with suppress(RuntimeError):  # Numba found no folder that it can write to
            compiled._cache = _OptionalCache(function)
            compiled.compile = _one_process_at_a_time(compiled)
    return cast("Function", compiled)


def _one_process_at_a_time(compiled: Any) -> Callable[[Any], Any]:
    """Workers that start together wait for the first one's machine code, and then load it."""
    compile_or_load = compiled.compile
    lock = Path(compiled._cache.cache_path) / f"{compiled.__module__}.{compiled.__name__}.lock"

    def locked(signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as held:
            with suppress(OSError):  # without the lock, each process compiles for itself
                lock.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(held.enter_context(lock.open("a")), fcntl.LOCK_EX)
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
