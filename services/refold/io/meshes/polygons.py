"""The points and triangles in the content of OBJ, PLY and legacy VTK files.

Points keep the order in which they are written, because correspondence rests on it. Each parser
raises ValueError for content that is damaged.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refold.arrays import Floats, Ints
from refold.io.numbers import UsualMark, parse_numbers

_VTK_NUMBERS = {
    "double": ">f8",
    "float": ">f4",
    "int": ">i4",
    "vtktypeint32": ">i4",
    "vtktypeint64": ">i8",
}
_VTK_LINES, _VTK_POLYGONS, _VTK_STRIP = (1, 2, 3, 4), (5, 7, 9), 6


def triangles(polygons: Iterable[Sequence[int]], strips: Iterable[Sequence[int]] = ()) -> Ints:
    faces = [(p[0], p[k - 1], p[k]) for p in polygons for k in range(2, len(p))]
    faces += [(s[k - 2], s[k - 1], s[k]) for s in strips for k in range(2, len(s))]
    return np.array(faces, np.int64).reshape(-1, 3)


def parse_obj(content: bytes) -> tuple[Floats, Ints]:
    """An OBJ file's points and faces in the file's order, which mesh libraries do not keep."""
    coordinates, polygons = list[str](), []
    for line in re.sub(rb"#.*|/[-/\d]*|\\\n", b" ", content).decode().split("\n"):
        keyword, *words = line.split() or [""]
        if keyword in ("v", "f") and len(words) < 3:
            raise ValueError(f"'{line.strip()}' has fewer than three numbers")
        if keyword == "v":
            coordinates += words[:3]
        elif keyword == "f":
            count = len(coordinates) // 3
            polygons.append([n - 1 if n >= 0 else n + count for n in map(int, words)])

    def only_mark() -> UsualMark:
        """No program writes thousands marks in a mesh, so 1,500 is one and a half."""
        return UsualMark("," if "," in "".join(coordinates) else ".")

    points = parse_numbers(coordinates, usual=only_mark, bare=True)
    return points.reshape(-1, 3), triangles(polygons)


def parse_ply(content: bytes) -> tuple[Floats, Ints]:
    from trimesh.exchange.ply import load_ply

    try:
        loaded = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True)
        for part in loaded["metadata"]["_ply_raw"].values():
            if isinstance(part.get("data"), dict):
                _require_whole(part["length"], part["data"].values())
        return np.array(loaded["vertices"], float), triangles(loaded.get("faces", []))
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError("it is damaged, or is binary and mixes kinds of polygon") from error


def _require_whole(rows: int, columns: Iterable[Any]) -> None:
    """Refuse a truncated file, which trimesh would read as a smaller mesh."""
    for column in columns:
        if len(column) < rows or np.size(column[-1]) < min(3, np.size(column[0])):
            raise ValueError("it is cut short")


def parse_vtk(content: bytes) -> tuple[Floats, Ints]:
    """Polygonal data or an unstructured grid, as text or binary, in any version of the format."""
    file = _LegacyVtk(content)
    count, kind = file.seek("POINTS", 2)
    points = file.numbers(3 * int(count), kind).astype(float).reshape(-1, 3)
    if not file.has("CELLS|POLYGONS|TRIANGLE_STRIPS|VERTICES"):
        raise ValueError("it has no cells")
    if not file.has("CELLS"):
        return points, triangles(file.cells("POLYGONS"), file.cells("TRIANGLE_STRIPS"))
    cells = file.cells("CELLS")
    types = file.numbers(int(file.seek("CELL_TYPES", 1)[0]), "int").tolist()
    if set(types) - {*_VTK_LINES, *_VTK_POLYGONS, _VTK_STRIP}:
        raise ValueError("it has solid or curved cells, not the flat faces of a surface")
    typed = list(zip(cells, types, strict=True))
    polygons = (cell for cell, each in typed if each in _VTK_POLYGONS)
    return points, triangles(polygons, (cell for cell, each in typed if each == _VTK_STRIP))


class _LegacyVtk:
    """A reader of legacy VTK polygonal data. The only library for it, VTK, takes 600 MB."""

    def __init__(self, content: bytes) -> None:
        header = re.search(rb"(?im)^\s*(ASCII|BINARY)\s+DATASET\s", content[:1000])
        if header is None:
            raise ValueError("it lacks the header of a legacy VTK file")
        self.content, self.binary = content, header[1].upper() == b"BINARY"
        self.start = self.position = header.end()

    def _line(self, keyword: str, start: int) -> re.Match[bytes] | None:
        pattern = re.compile(rf"(?i)\n[ \t]*(?:{keyword})[ \t]+(.*)\n".encode())
        return pattern.search(self.content, start - 1)

    def has(self, keyword: str) -> bool:
        return self._line(keyword, self.start) is not None

    def seek(self, keyword: str, count: int, onwards: bool = False) -> list[str]:
        """Move past the line that starts with a keyword, and return its next `count` words."""
        line = self._line(keyword, self.position if onwards else self.start)
        if line is None or len(words := line[1].decode().lower().split()) < count:
            raise ValueError(f"it has no {keyword}")
        self.position = line.end()
        return words[:count]

    def numbers(self, count: int, kind: str) -> NDArray[Any]:
        if kind not in _VTK_NUMBERS:
            raise ValueError(f"its numbers are of the type '{kind}'")
        dtype, rest = np.dtype(_VTK_NUMBERS[kind]), self.content[self.position :]
        if self.binary:
            values = np.frombuffer(rest, dtype, min(count, len(rest) // dtype.itemsize))
        else:
            words = rest.split(maxsplit=min(count, len(rest)))[:count]
            values = np.array(words, float if dtype.kind == "f" else np.int64)
        if len(values) != count:
            raise ValueError("it is cut short")
        return values

    def cells(self, keyword: str) -> list[list[int]]:
        """Each cell's points. Version 5 stores offsets; earlier ones store each length."""
        if not self.has(keyword):
            return []
        count, size = map(int, self.seek(keyword, 2))
        if not self.content[self.position :].lstrip().upper().startswith(b"OFFSETS"):
            return list(_counted(self.numbers(size, "int").tolist()))
        offsets = self.numbers(count, *self.seek("OFFSETS", 1, onwards=True)).tolist()
        corners = self.numbers(size, *self.seek("CONNECTIVITY", 1, onwards=True)).tolist()
        return [corners[start:stop] for start, stop in pairwise(offsets)]


def _counted(numbers: list[int]) -> Iterator[list[int]]:
    start = 0
    while start < len(numbers):
        stop = start + 1 + numbers[start]
        if not start < stop <= len(numbers):
            raise ValueError("its cells do not have the lengths that they state")
        yield numbers[start + 1 : stop]
        start = stop
