"""The feature sets that `refold init` proposes for a table of patients' DICOM folders."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from refold.contours.aliases import choose_one
from refold.dvh.folder import find_plan
from refold.errors import InputError
from refold.io.dicom.contents import Contents, Outlines, read_contents
from refold.io.dicom.values import SUV
from refold.io.tables import InputTable
from refold.io.tables.table import is_missing
from refold.io.text import fitting, folded
from refold.phrases import listed
from refold.radiomics.pairing import choose_pair
from refold.radiomics.settings import DEFAULT_BINS, RadiomicsSettings
from refold_tasks.study.inputs import resolve

_TARGETS = ("GTV*", "*tumo*", "*lesion*", "CTV*", "PTV*")
_NO_ORGANS = ("body", "external", "outer contour", "skin", "*couch*", "*table*")
_BINS = {"CT": {"bin_width": DEFAULT_BINS.value}, "PT": RadiomicsSettings().bins_to_suit(SUV)}
_BINS_WITHOUT_UNIT = {"bin_count": 32}
_HINTS = {"structure": "  # or a list of its names, as `refold scan` shows them; * is any text"}
_MOST_TRIED, _MOST_ORGANS = 20, 12


@dataclass(frozen=True)
class ProposedSet:
    """`cases` is how many of the folders it can be extracted from, by their headers."""

    name: str
    keys: dict[str, Any]
    cases: int


def find_folders(table: InputTable, base: Path) -> tuple[str, list[Contents]] | None:
    """The first column that names folders with DICOM contours, and what each holds."""
    for column in table.names:
        with suppress(InputError, OSError, RuntimeError, ValueError):
            cells = (cell for cell in table.text(column) if not is_missing(cell))
            first = list(islice(cells, 20))
            # A column such as the id may name the folders too, by chance.
            if folded(column) == "folder" or any("/" in c or "\\" in c for c in first):
                found = list(_contents([resolve(cell, base) for cell in (*first, *cells)]))
                if any(contents.outlines for contents in found):
                    return column, found
    return None


def _contents(paths: list[Path]) -> Iterator[Contents]:
    for path in filter(Path.is_dir, paths):
        with suppress(InputError):
            yield read_contents(path)


def propose_sets(column: str, folders: list[Contents]) -> list[ProposedSet]:
    """A radiomics set for each modality that has contours, and a dvh set if there are doses."""
    modalities = {series.modality for contents in folders for series in contents.series}
    sets = [_radiomics(column, folders, modality) for modality in sorted(modalities - {"RTDOSE"})]
    return [each for each in (*sets, _doses(column, folders)) if each]


def _radiomics(column: str, folders: list[Contents], modality: str) -> ProposedSet | None:
    drawn = [
        (series, file)
        for contents in folders
        for file in contents.outlines
        for series in contents.drawn_on(file.references)
        if series.modality == modality
    ]
    names = _by_interest([file for _, file in drawn])
    wildcards = [target for target in _TARGETS if len(fitting(target, names)) > 1]
    structures = sorted([*names[:_MOST_TRIED], *wildcards], key=_interest)
    descriptions = Counter(series.shown for series, _ in drawn if series.shown).most_common(3)
    tried = [
        {"modality": modality, **({"series": series} if series else {}), "structure": structure}
        for series in ("", *dict(descriptions))
        for structure in structures
    ]
    counts = [sum(_is_found(contents, keys) for contents in folders) for keys in tried]
    if not any(counts):
        return None
    # A target that most cases have beats an organ that all have.
    enough = [at for at, count in enumerate(counts) if 2 * count > max(counts)]
    best = min(enough, key=lambda at: (_interest(tried[at]["structure"]), -counts[at]))
    keys = {"kind": "radiomics", "folder": column, **tried[best]}
    name = "pet" if modality == "PT" else _key(modality)
    return ProposedSet(name, keys | _BINS.get(modality, _BINS_WITHOUT_UNIT), counts[best])


def _is_found(contents: Contents, keys: dict[str, Any]) -> bool:
    try:
        file = choose_pair(contents, RadiomicsSettings(**keys)).outlines
    except InputError:
        return False
    return _has_one(file, keys["structure"])


def _has_one(file: Outlines, structure: str) -> bool:
    with suppress(InputError):
        return bool(choose_one(structure, file.names, file.filled, file.path))
    return False


def _doses(column: str, folders: list[Contents]) -> ProposedSet | None:
    files: list[Outlines] = []
    for contents in folders:
        if any(series.modality == "RTDOSE" for series in contents.series):
            with suppress(InputError):
                path = find_plan(contents.root, None, list(contents.plan_files)).structure_set.path
                files += [file for file in contents.outlines if file.path == path]
    counts = {name: sum(_has_one(file, name) for file in files) for name in _by_interest(files)}
    if not any(counts.values()):
        return None
    # A case fails if it lacks any structure, so only those of the same cases go together.
    first = max(counts, key=counts.__getitem__)
    files = [file for file in files if _has_one(file, first)]
    shared = [name for name in counts if all(_has_one(file, name) for file in files)]
    structures = {_key(name): name for name in shared[:_MOST_ORGANS]}
    return ProposedSet(
        "dvh", {"kind": "dvh", "folder": column, "structures": structures}, len(files)
    )


def _by_interest(files: list[Outlines]) -> list[str]:
    """One spelling of each name: targets first, and then the commonest."""
    spellings = {folded(name): name for file in reversed(files) for name in file.shown}
    counts = Counter(folded(name) for file in files for name in file.shown)
    return sorted((spellings[name] for name, _ in counts.most_common()), key=_interest)


def _interest(name: str) -> int:
    ranks = (at for at, target in enumerate(_TARGETS) if fitting(target, [name]))
    return next(ranks, len(_TARGETS) + any(fitting(other, [name]) for other in _NO_ORGANS))


def _key(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_") or "unnamed"


def set_tables(sets: list[ProposedSet], toml: Callable[[object], str]) -> str:
    """The sets as tables of a study file, each followed by an empty line."""
    text = ""
    for each in sets:
        lines = [f"[features.{each.name}]"]
        for key, value in each.keys.items():
            if key == "structures":
                lines.append(f"[features.{each.name}.structures]  # each may list other names")
                lines += [f"{toml(name)} = {toml([alias])}" for name, alias in value.items()]
            else:
                lines.append(f"{key} = {toml(value)}{_HINTS.get(key, '')}")
        if each.keys["kind"] == "radiomics":
            lines.append(
                "pictures = true  # the report's outlines on images, which are patient data"
            )
        text += "".join(f"{'# ' * _is_spare(each, sets)}{line}\n" for line in lines) + "\n"
    return text


def set_notes(sets: list[ProposedSet], rows: int) -> Iterator[str]:
    for each in sets:
        structures = each.keys.get("structures", {}).values() or [each.keys["structure"]]
        yield (
            f"The set '{each.name}' measures {listed(list(structures))}, in {each.cases:,} of "
            f"{rows:,} cases." + " It is commented out." * _is_spare(each, sets)
        )


def _is_spare(proposed: ProposedSet, sets: list[ProposedSet]) -> bool:
    """Whether a set would lose cases that another has, and so is left for the user to turn on."""
    return any(s.cases > proposed.cases for s in sets if s.keys["kind"] == proposed.keys["kind"])
