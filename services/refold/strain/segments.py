"""The three apical views, their segments, and the names that files give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from refold.errors import InputError
from refold.io.text import folded

COLOURS = ("yellow", "cyan", "green", "magenta", "blue", "red")


@dataclass(frozen=True)
class ApicalView:
    """`segments` run from base to apex to base, as EchoPAC's colours do from yellow to red."""

    key: str
    name: str
    segments: tuple[str, ...]
    walls: tuple[str, str]

    def wall(self, wall: str) -> list[int]:
        return [index for index, segment in enumerate(self.segments) if segment[1:] == wall]


VIEWS = (
    ApicalView("a4ch", "4ch", ("BS", "MS", "AS", "AL", "ML", "BL"), ("S", "L")),
    ApicalView("a2ch", "2ch", ("BI", "MI", "AI", "AA", "MA", "BA"), ("I", "A")),
    ApicalView("a3ch", "3ch", ("BP", "MP", "AP", "AAs", "MAs", "BAs"), ("As", "P")),
)

_LEVELS = {"B": "b bas basal base", "M": "m mid middle", "A": "a ap api apic apical apex"}
_WALLS = {
    "S": "s sept septal septum infsept inferoseptal inferoseptum",
    "L": "l lat lateral antlat anterolateral",
    "I": "i inf inferior",
    "A": "a ant anterior",
    "P": "p post posterior inflat inferolateral",
    "As": "as antsept anteroseptal anteroseptum",
}
_CODES = {
    level_name + wall_name: level + wall
    for level, level_names in _LEVELS.items()
    for wall, wall_names in _WALLS.items()
    for level_name in level_names.split()
    for wall_name in wall_names.split()
}
# With 16 or 17 segments, the long-axis view shares its apical segments with the other views.
_SHARED_APEX = {"AP": ("AL", "AI"), "AAs": ("AA", "AS")}


@lru_cache
def letters(name: str) -> str:
    """A column's name without its unit, case, spaces or punctuation."""
    return re.sub(r"[(\[].*|[^a-z]", "", folded(name))


def segment_code(name: str) -> str | None:
    return _CODES.get(letters(name))


def colour_order(view: ApicalView, order: Sequence[str] | None) -> tuple[str, ...]:
    """The segments from yellow to red."""
    codes = view.segments if order is None else tuple(segment_code(name) or "" for name in order)
    if sorted(codes) != sorted(view.segments):
        raise InputError(
            f"The order of {view.key} must list each of {', '.join(view.segments)} once, from "
            "yellow to red."
        )
    return codes


def segment_columns(
    view: ApicalView, names: Sequence[str], order: Sequence[str] | None, source: str
) -> list[int | None]:
    """For each of the view's segments, its position among the columns, if it is there."""
    colours = dict(zip(COLOURS, colour_order(view, order), strict=True))
    codes = [colours.get(letters(name)) or segment_code(name) for name in names]
    if {code[1:] for code in codes if code and code[0] != "A"} <= {"P", "As"}:
        for own, shared in _SHARED_APEX.items():
            codes = [own if code in shared and own not in codes else code for code in codes]
    if not any(code in view.segments and code[0] != "A" for code in codes if code):
        found = ", ".join(code for code in codes if code) or "none"
        raise InputError(
            f"{source} does not hold the {view.name} view, whose segments are "
            f"{', '.join(view.segments)}. Its segments are: {found}. Check that it is the right "
            "file, and name its columns like 'Basal Septal' or 'BS'."
        )
    for segment in view.segments:
        if codes.count(segment) > 1:
            raise InputError(f"{source} has several columns for {segment}. Keep one.")
    return [codes.index(segment) if segment in codes else None for segment in view.segments]
