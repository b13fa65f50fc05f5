"""The client's dealings with the broker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from refold.errors import InputError
from refold_tasks.queue.broker import Broker
from refold_tasks.queue.identity import give_identity, identity_of
from refold_tasks.queue.ledger import Ledger
from refold_tasks.runtime.memory import needs_of, require_on_workers
from refold_tasks.runtime.progress import Progress
from refold_tasks.store.base import Store
from refold_tasks.store.jobs import JobFolder

if TYPE_CHECKING:
    from refold_tasks.runtime.job import Job

_NOTICE_SECONDS = 3  # within which a waiting worker sees that its store has an identity


@dataclass(frozen=True)
class Workers:
    """Those that serve one store."""

    broker: Broker
    store: Store

    def _ledger(self) -> Ledger:
        if not (identity := identity_of(self.store)):
            self.store.create()
            identity = give_identity(self.store)
            waiting, deadline = Ledger(self.broker.redis, ""), time.monotonic() + _NOTICE_SECONDS
            while waiting.workers() and time.monotonic() < deadline:
                time.sleep(0.05)
        return Ledger(self.broker.redis, identity)

    def admit(self, job: "Job") -> None:
        """Refuse a job that the running workers cannot do."""
        ledger = self._ledger()
        _require_same_versions(ledger)
        if capacities := ledger.capacities():
            require_on_workers(needs_of(job.work_by_stage()), capacities)

    def start(self, folder: JobFolder) -> None:
        from refold_tasks.queue.app import make_app
        from refold_tasks.queue.dispatch import Dispatcher

        ledger = self._ledger()
        _require_same_versions(ledger)
        with make_app(self.broker) as app:
            Dispatcher(app, ledger).start(folder)


def _require_same_versions(ledger: Ledger) -> None:
    from refold_tasks.runtime.version import computation_version, differences

    workers = ledger.workers()
    if others := {worker.version for worker in workers} - {computation_version()}:
        raise InputError(
            f"This is Refold {computation_version()}, but workers are running version "
            f"{', '.join(sorted(others))}. Install the same version everywhere."
        )
    for worker in workers:
        if found := differences(workers[0].libraries, worker.libraries):
            raise InputError(
                f"The workers have different libraries ({found}), which may give different "
                "numbers. Install the same versions on every worker."
            )


@contextmanager
def dispatching(url: str | None, store: Store) -> Iterator[Workers]:
    broker = Broker.find(url, store)
    broker.require()
    from refold_tasks.queue.dispatch import BROKER_ERRORS

    try:
        yield Workers(broker, store)
    except BROKER_ERRORS as error:
        raise InputError(f"The broker at {broker} failed ({error}). Try again.") from None
    finally:
        broker.redis.close()


def post_end(folder: JobFolder, broker: Broker | None) -> None:
    """Tell Flower that a queued job has ended, since there may be no worker to do so."""
    if broker and folder.is_queued:
        from redis import RedisError

        with suppress(RedisError):
            Ledger(broker.redis, identity_of(folder.store)).post_end(folder)


def with_broker_news(progress: Progress, folder: JobFolder, broker: Broker) -> Progress:
    """Add what the store cannot say: that it is full or out of sight, or that nobody is working."""
    from redis import RedisError

    ledger = Ledger(broker.redis, identity_of(folder.store))
    try:
        if cause := ledger.fault(folder.id):
            summary = {"job": folder.id, "state": "failed", "cause": cause}
            return replace(progress, state="failed", seconds_left=None, summary=summary)
        if ledger.store and ledger.workers():
            return progress
        hindrance = "no worker is running; start one with `refold worker`"
        if ledger.all_workers():
            hindrance = (
                "the running workers have another store; start one with this store, "
                "by --store or REFOLD_STORE"
            )
    except RedisError:
        hindrance = f"the broker at {broker} cannot be reached"
    return replace(progress, seconds_left=None, hindrance=hindrance)
