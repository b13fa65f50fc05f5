"""Finding a class by the name that a study gives it: among Refold's own, or in a package.

A study never names code to import, since studies are passed around and workers are shared. Only
what an installed package registers as an entry point can be named.
"""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from refold.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def is_built_in(instance: object) -> bool:
    """Whether its class is Refold's own. A subclass in another package is not."""
    return type(instance).__module__.partition(".")[0] in ("refold", "refold_tasks")


@dataclass(frozen=True)
class Registry:
    """Names and what they stand for. Nothing is imported until it is asked for."""

    group: str  # of entry points, such as "refold.learners"
    built_in: Mapping[str, str]  # "module:Class" by name; a package cannot replace these

    @cached_property
    def _installed(self) -> "dict[str, EntryPoint]":
        from importlib.metadata import entry_points

        points = entry_points(group=self.group)
        return {point.name: point for point in points if point.name not in self.built_in}

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self._installed])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (name in self.built_in or name in self._installed)

    def __getitem__(self, name: str) -> Any:
        if name in self.built_in:
            return resolve_name(self.built_in[name])
        if name not in self._installed:
            raise InputError(f"No installed package provides '{name}'. Install the one that does.")
        try:
            return self._installed[name].load()
        except Exception as error:
            raise InputError(
                f"'{name}' is registered by an installed package, but cannot be imported "
                f"({type(error).__name__}: {error}). Install that package again."
            ) from error

    def code_versions(self, name: str) -> dict[str, str]:
        """For a name from a package: that package's version, and a hash of its source."""
        if name in self.built_in:
            return {}
        self[name]
        point, digest = self._installed[name], hashlib.sha256()
        package = sys.modules[point.module.partition(".")[0]]
        folders = map(Path, getattr(package, "__path__", ()))
        sources = sorted(file for folder in folders for file in folder.rglob("*.py"))
        for source in sources or [Path(package.__file__ or "")]:
            digest.update(source.read_bytes())
        release = point.dist.version if point.dist else ""
        return {f"{self.group}:{name}": f"{release}+{digest.hexdigest()[:8]}"}
