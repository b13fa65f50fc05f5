"""What checking a study found in its cases' headers, kept for its workers and its next run."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from refold_tasks.runtime.version import computation_version, library_versions, outside_versions
from refold_tasks.store.base import Store
from refold_tasks.store.files import json_bytes
from refold_tasks.study.inputs import digest_of
from refold_tasks.study.settings import Study


class Findings:
    """A store has one file for each study's name. Whatever goes wrong with it only costs time."""

    def __init__(self, store: Store, study: Study) -> None:
        self._store, self._study = store, study
        self._key = f"headers/{digest_of(study.name)[:16]}.json"
        self._answers: dict[str, Any] = {}
        self._to_keep: set[str] = set()

    def answer(self, question: Any, find: Callable[[], Any], *, lasts: Callable[[], bool]) -> Any:
        """`question` is JSON for all that decides the answer, besides the code.

        A new answer is kept in the store only if it `lasts`, which is asked once it is found.
        """
        key = digest_of([self._code, question])
        if key not in self._answers:
            is_known = key in self._earlier
            self._answers[key] = self._earlier[key] if is_known else find()
            if is_known or lasts():
                self._to_keep.add(key)
        return self._answers[key]

    def keep(self) -> None:
        if self._to_keep and self._to_keep - self._earlier.keys():
            answers = {key: self._answers[key] for key in sorted(self._to_keep)}
            whole = {"sha256": digest_of(answers), "answers": answers}
            with suppress(OSError):
                self._store.put(self._key, json_bytes(whole))

    @cached_property
    def _code(self) -> str:
        return digest_of([computation_version(), library_versions(), outside_versions(self._study)])

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            whole = json.loads(self._store.get(self._key) or b"")
            if whole["sha256"] == digest_of(whole["answers"]):
                return dict(whole["answers"])
        return {}
