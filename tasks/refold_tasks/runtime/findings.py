"""What checking a study found in its cases' headers, kept for its workers and its next run."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from refold_tasks.runtime.version import computation_version, library_versions
from refold_tasks.store.base import Store
from refold_tasks.store.files import json_bytes
from refold_tasks.study.inputs import digest_of


class Findings:
    """A store has one file for each study's name. Whatever goes wrong with it only costs time."""

    def __init__(self, store: Store | None = None, study: str = "") -> None:
        self._store, self._key = store, f"headers/{digest_of(study)[:16]}.json"
        self._answers: dict[str, Any] = {}
        self._passing: dict[str, Any] = {}

    def answer(self, question: Any, find: Callable[[], Any], *, lasts: bool) -> Any:
        """`question` is JSON for all that decides the answer, besides the code.

        An answer is kept in the store only if it `lasts`.
        """
        key = digest_of([computation_version(), library_versions(), question])
        answers = self._answers if lasts else self._passing
        if key not in answers:
            answers[key] = (lasts and self._earlier.get(key)) or find()
        return answers[key]

    def keep(self) -> None:
        if self._store and self._answers and self._answers.keys() - self._earlier.keys():
            whole = {"sha256": digest_of(self._answers), "answers": self._answers}
            with suppress(OSError):
                self._store.put(self._key, json_bytes(whole))

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError, KeyError):
            whole = json.loads((self._store and self._store.get(self._key)) or b"")
            if whole["sha256"] == digest_of(whole["answers"]):
                return dict(whole["answers"])
        return {}
