"""Whether a job's units fit in the memory of the machines that are to run them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from refold.errors import InputError

if TYPE_CHECKING:
    from refold_tasks.runtime.steps import Work

PROCESS_BYTES = 350e6  # the interpreter and the libraries
# Once for a machine, since one process compiles each kernel and the others load it.
COMPILING_BYTES = 500e6

_SMALLER = "make the step smaller (fewer rows or features, or another model)"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


COMPILING = f"A first run needs up to {gigabytes(COMPILING_BYTES)} more in all, to compile its code"


class Need(NamedTuple):
    stage: str
    units: int
    memory: float  # of one unit, as `Work` gives it

    @property
    def each(self) -> float:
        return PROCESS_BYTES + self.memory

    def processes_in(self, memory: float) -> int:
        return max(int((memory - COMPILING_BYTES) // self.each), 0)

    def fits(self, processes: int, memory: float) -> bool:
        return min(processes, max(self.units, 1)) <= self.processes_in(memory)

    def __str__(self) -> str:
        return f"[{self.stage.replace('/', '.')}] needs about {gigabytes(self.each)} of memory"


class Capacity(NamedTuple):
    processes: int
    memory: float


def needs_of(plan: dict[str, "Work"]) -> list[Need]:
    return [Need(stage, len(work.units), work.memory) for stage, work in plan.items()]


def _require(needs: Iterable[Need], capacity: Capacity, machine: str, option: str) -> None:
    for need in sorted(needs, key=lambda need: -need.memory):
        if need.fits(*capacity):
            continue
        has = f"{machine} may use {gigabytes(capacity.memory)}"
        shortage = f"{need} in each process. {COMPILING}, and {has}"
        if room := need.processes_in(capacity.memory):
            raise InputError(
                f"{shortage} for {capacity.processes} processes. "
                f"Use {option} {room}, or {_SMALLER}."
            )
        raise InputError(f"{shortage}. Use a machine with more, or {_SMALLER}.")


def processes_here(needs: list[Need], asked: int | None = None) -> int:
    """How many processes this machine can give a job. Refuses what does not fit."""
    from refold.cores import usable_cores
    from refold.memory import usable_memory

    memory = usable_memory()
    _require(needs, Capacity(asked or 1, memory), "this machine", "--workers")
    if asked:
        return asked
    counts = range(1, usable_cores() + 1)
    return max(n for n in counts if all(need.fits(n, memory) for need in needs))


def require_on_workers(needs: list[Need], workers: Iterable[Capacity]) -> None:
    """Any worker may be sent any unit, so each must have room."""
    for capacity in sorted(set(workers)):
        _require(needs, capacity, "a worker", "`refold worker` with --concurrency")
