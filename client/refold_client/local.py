"""Running a job on this machine's cores, with no server.

Fresh interpreters do the work, so that it is safe to start from a script or a notebook that has
threads running, and so that a crash costs one unit and no more.
"""

import json
import os
import select
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from refold_tasks.runtime.memory import Need, needs_of, processes_here
from refold_tasks.runtime.plan import ready_tasks, stages_of
from refold_tasks.runtime.progress import progress_of
from refold_tasks.runtime.recovery import reopen
from refold_tasks.runtime.version import library_versions
from refold_tasks.store.faults import SetupFault
from refold_tasks.store.jobs import LAST_TASK, JobFolder, Task, tries_name
from refold_tasks.store.scratch import remove_abandoned_scratch
from refold_workers.machine import ONE_THREAD

if TYPE_CHECKING:
    from refold_tasks.runtime.job import Job

_TICK_SECONDS = 0.25
_TINY_SECONDS = 2.0


class _Process:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "refold_workers.local_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, **ONE_THREAD},
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        assert self.process.stdin and self.process.stdout
        self._tasks, self._answers = self.process.stdin, self.process.stdout

    def fileno(self) -> int:
        return self._answers.fileno()

    def send(self, folder: JobFolder, task: Task) -> None:
        with suppress(BrokenPipeError):
            self._tasks.write(json.dumps([str(folder.store), folder.id, *task]).encode() + b"\n")

    def survived(self) -> bool:
        """Take the answer to the last task."""
        answer = self._answers.readline()
        if answer and (fault := json.loads(answer)):
            raise SetupFault(fault)
        return bool(answer)

    def close(self) -> None:
        with self.process:
            self.process.kill()


class Pool:
    """Its first process starts at once, and loads its libraries while the study is checked."""

    def __init__(self, workers: int | None) -> None:
        self._idle = [_Process()]
        self._busy: dict[_Process, Task] = {}
        self._workers, self._needs = workers, list[Need]()
        self._started = time.monotonic()

    def admit(self, job: "Job") -> None:
        """Refuse a job for which there is too little memory."""
        self._needs = needs_of(job.work_by_stage())
        processes_here(self._needs, self._workers or 1)

    @cached_property
    def _cores(self) -> int:
        """As many as the memory allows. Counting them loads a library, which a tiny job spares."""
        return processes_here(self._needs)

    def _size(self, folder: JobFolder) -> int:
        """A tiny job is done before a second process has loaded its libraries."""
        if self._workers:
            return self._workers
        if time.monotonic() > self._started + 2 * _TINY_SECONDS:
            return self._cores
        planned = sum(stage.seconds for stage in stages_of(folder.active))
        return 1 if planned < _TINY_SECONDS else self._cores

    def close(self) -> None:
        for process in (*self._idle, *self._busy):
            process.close()
        remove_abandoned_scratch()

    def finish(self, folder: JobFolder, tick: Callable[[], None]) -> None:
        reopen(folder, library_versions())
        if folder.has_ended:
            return
        with folder.running():
            folder.start_clock(progress_of(folder).share)
            try:
                self._work_through(folder, tick)
            except SetupFault as fault:
                with suppress(OSError):
                    folder.end("failed", str(fault))
                raise

    def _work_through(self, folder: JobFolder, tick: Callable[[], None]) -> None:
        waiting: deque[Task] = deque()
        changed, deaths, next_look = True, 0, 0.0
        while True:
            if changed and not waiting:
                waiting.extend(t for t in ready_tasks(folder) if t not in self._busy.values())
            size = self._size(folder)
            while waiting and len(self._busy) < size:
                process = self._idle.pop() if self._idle else _Process()
                self._busy[process] = waiting.popleft()
                process.send(folder, self._busy[process])
            # The store is asked only now, so that no process waits for its answer.
            if not self._busy or time.monotonic() > next_look:
                if LAST_TASK not in self._busy.values() and folder.has_ended:
                    return
                next_look = time.monotonic() + folder.store.poll_seconds
            tick()
            answered = select.select(list(self._busy), [], [], _TICK_SECONDS)[0]
            changed = bool(answered) or not self._busy
            for process in answered:
                alive = process.survived()
                task = self._busy.pop(process)
                if alive:
                    self._idle.append(process)
                    continue
                process.close()
                deaths += not folder.active.find(tries_name(task))
                if deaths > 10:
                    raise SetupFault("Refold's processes die as they start. Install it again.")
