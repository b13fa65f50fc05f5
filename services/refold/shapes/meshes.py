"""Mesh files, with their points in the order written."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from refold.arrays import Floats, Ints
from refold.errors import InputError
from refold.shapes.matrices import MATRIX_SUFFIXES, read_matrix
from refold.text import read_bytes, read_text

NO_FACES = np.empty((0, 3), np.int64)

_READERS = {
    ".obj": ("vtkIOGeometry", "vtkOBJReader"),
    ".vtk": ("vtkIOLegacy", "vtkDataSetReader"),
    ".vtp": ("vtkIOXML", "vtkXMLPolyDataReader"),
    ".vtu": ("vtkIOXML", "vtkXMLUnstructuredGridReader"),
}


@dataclass(frozen=True)
class Mesh:
    points: Floats
    faces: Ints  # triangles, counted from 0; none for a plain list of points


def read_mesh(path: str | PathLike[str]) -> Mesh:
    """An OBJ, PLY or VTK surface, or the coordinates of one case as CSV or .npy."""
    path = Path(path)
    if path.suffix.lower() in MATRIX_SUFFIXES:
        mesh = _point_list(path)
    elif path.suffix.lower() == ".ply":
        mesh = _read_ply(path)
    elif path.suffix.lower() in _READERS:
        mesh = _read_with_vtk(path)
    else:
        raise InputError(f"{path} is not a mesh that Refold reads. Save it as OBJ, VTK or PLY.")
    for point in np.flatnonzero(~np.isfinite(mesh.points).all(axis=1)):
        raise InputError(f"{path} lacks a coordinate of point {point + 1}. Export the mesh again.")
    if ((mesh.faces < 0) | (mesh.faces >= len(mesh.points))).any():
        raise InputError(f"{path} has faces that name points it lacks. Export it again.")
    return mesh


def _read_ply(path: Path) -> Mesh:
    """With trimesh, because VTK's reader ends the process on a file that is cut short."""
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    content = io.BytesIO(read_bytes(path))
    try:
        loaded = load_ply(content, fix_texture=False, skip_materials=True)
        promised, faces = loaded["metadata"]["_ply_raw"], loaded.get("faces", [])
        mesh = Mesh(np.array(loaded["vertices"], float), triangulate_quads(faces).reshape(-1, 3))
    except (ValueError, LookupError, TypeError) as error:
        raise _damaged(path, str(error)) from error
    for part, found in (("vertex", mesh.points), ("face", mesh.faces)):
        if part in promised and len(found) < promised[part]["length"]:
            raise _damaged(path, "it is cut short")
    return mesh


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged or is not a mesh ({cause[:100]}). Export it again.")


def _point_list(path: Path) -> Mesh:
    values = read_matrix(path).values
    if values.size % 3 or (values.shape[1] != 3 and min(values.shape) > 1):
        raise InputError(f"{path} is not one case's points. Give x, y and z on each row.")
    return Mesh(values.reshape(-1, 3).astype(float), NO_FACES)


def _vtk(module: str, name: str) -> Any:
    return getattr(import_module(f"vtkmodules.{module}"), name)


def _read_with_vtk(path: Path) -> Mesh:
    content = _positions_only(path) if path.suffix.lower() == ".obj" else read_bytes(path)
    # Without a last line end, VTK overlooks that a file stops in the middle of a number.
    content += b"\n"
    stream = _vtk("vtkIOCore", "vtkMemoryResourceStream")()
    stream.SetBuffer(content, len(content), True)
    reader = _vtk(*_READERS[path.suffix.lower()])()
    reader.SetStream(stream)
    if hasattr(reader, "ReadFromInputStreamOn"):
        reader.ReadFromInputStreamOn()
    with _refusing_damage(path):
        reader.Update()
    data = reader.GetOutput()
    if data is None or not data.IsA("vtkPointSet") or not data.GetNumberOfPoints():
        raise InputError(f"{path} holds no points. Check that it is a surface mesh.")
    if not data.GetNumberOfCells() and path.suffix.lower() != ".obj":
        raise _damaged(path, "it has no cells")
    points = _vtk("util.numpy_support", "vtk_to_numpy")(data.GetPoints().GetData())
    return Mesh(np.array(points, np.float64), _triangles(path, data))


def _positions_only(path: Path) -> bytes:
    """VTK would repeat and reorder the points of an OBJ whose faces name normals or textures."""
    statements = re.findall(r"^[ \t]*([vf][ \t][^#\n]*)", read_text(path), re.MULTILINE)
    return re.sub(r"/\S*", "", "\n".join([*statements, ""])).encode()


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    """VTK only prints what is wrong with a file, and carries on."""
    windows, logger = _vtk("vtkCommonCore", "vtkOutputWindow"), _vtk("vtkCommonCore", "vtkLogger")
    usual, log = windows.GetInstance(), _vtk("vtkCommonCore", "vtkStringOutputWindow")()
    logger.SetStderrVerbosity(logger.VERBOSITY_OFF)
    windows.SetInstance(log)
    try:
        yield
    finally:
        windows.SetInstance(usual)
    if complaint := log.GetOutput():
        text = complaint.decode(errors="replace") if isinstance(complaint, bytes) else complaint
        cause = re.sub(r"^vtk\w+ \(\w+\): ", "", text.strip().split("\n")[1]).strip()
        raise _damaged(path, cause)


def _triangles(path: Path, data: Any) -> Ints:
    as_array = _vtk("util.numpy_support", "vtk_to_numpy")
    polygons = data.IsA("vtkPolyData")
    kinds = [data.GetPolys(), data.GetStrips()] if polygons else [data.GetCells()]
    if not polygons and data.GetMaxSpatialDimension() > 2:
        raise InputError(f"{path} is a mesh of solid cells. Export its endocardial surface.")
    faces = [NO_FACES]
    for is_strip, cells in enumerate(kinds):
        offsets = as_array(cells.GetOffsetsArray()).astype(np.int64)
        corners = as_array(cells.GetConnectivityArray())
        cell_of = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        third = np.flatnonzero(np.arange(len(cell_of)) >= offsets[cell_of] + 2)
        first = third - 2 if is_strip else offsets[cell_of[third]]
        faces.append(corners[np.column_stack([first, third - 1, third])])
    return np.vstack(faces)
