"""One process of `refold run`. It reads a task from each line of input and answers with a line."""

import json
import logging
import os
import sys

from refold_tasks.runtime.execute import execute
from refold_tasks.store.faults import SetupFault
from refold_tasks.store.jobs import JobFolder, Task
from refold_tasks.store.opening import open_store
from refold_workers.machine import trim_overheads


def serve() -> None:
    trim_overheads()
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    logging.basicConfig(format="%(message)s")
    for line in sys.stdin:
        store, job, *task = json.loads(line)
        fault = None
        try:
            execute(JobFolder(open_store(store, check=False), job), Task(*task))
        except SetupFault as error:
            fault = str(error)
        try:
            print(json.dumps(fault), file=answers)
        except BrokenPipeError:
            break
    os._exit(0)


if __name__ == "__main__":
    serve()
