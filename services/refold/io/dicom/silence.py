"""Keeping pydicom's warnings and log lines, which may quote patient data, from being shown.

`warnings.catch_warnings` changes the filters of the whole process, and threads that take turns at
it leave them changed. Here one filter stays in place, and applies only to a thread that asks.
"""

import logging
import threading
import warnings
from contextvars import ContextVar, Token

_is_silenced = ContextVar("is_silenced", default=False)
_adding_filter = threading.Lock()


class _AnyWhileSilenced(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_silenced.get()


class _Silenced(Warning, metaclass=_AnyWhileSilenced):
    """Every warning of a silenced thread counts as one of these, and no other does."""


def silence() -> Token[bool]:
    """Silence this thread, until `restore` is given the result."""
    if not _is_first_filter():
        with _adding_filter:
            if not _is_first_filter():
                warnings.simplefilter("ignore", _Silenced)
    return _is_silenced.set(True)


def restore(token: Token[bool]) -> None:
    _is_silenced.reset(token)


def _is_first_filter() -> bool:
    return any(category is _Silenced for _, _, category, _, _ in warnings.filters[:1])


logging.getLogger("pydicom").addFilter(lambda record: not _is_silenced.get())
