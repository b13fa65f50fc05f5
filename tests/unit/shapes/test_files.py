import numpy as np
import pandas as pd
import pytest
from vtkmodules import vtkFiltersCore, vtkIOGeometry, vtkIOLegacy, vtkIOPLY, vtkIOXML

from refold.errors import InputError
from refold.shapes import read_mesh
from refold.shapes.correspondence import face_signature
from refold.shapes.matrices import read_faces, read_matrix
from refold.synthetic.ventricle import Cup, cup_faces

POINTS, FACES = Cup(bend=2 + 1j).points(), cup_faces()
VALUES = np.random.default_rng(0).normal(0, 20, (4, 6)).round(3)
IDS = ["007", "8", "9", "10"]


def rows_of(matrix, ids):
    return matrix.values[matrix.rows_for(ids, np.arange(len(ids)), len(ids))]


def write_obj(path, corner="{}"):
    lines = [f"v {x} {y} {z}" for x, y, z in POINTS] + ["vn 0 0 1", "vt 0 1"] * ("/" in corner)
    lines += ["f " + " ".join(corner.format(point + 1) for point in face) for face in FACES]
    path.write_text("\n".join(lines))
    return path


def write_with_vtk(path, binary, grid=False, strips=False):
    reader = vtkIOGeometry.vtkOBJReader(file_name=str(write_obj(path.with_name("source.obj"))))
    data = reader.update().output
    data = vtkFiltersCore.vtkAppendFilter()(data) if grid else data
    writer = {
        ".vtk": vtkIOLegacy.vtkDataSetWriter,
        ".ply": vtkIOPLY.vtkPLYWriter,
        ".vtp": vtkIOXML.vtkXMLPolyDataWriter,
        ".vtu": vtkIOXML.vtkXMLUnstructuredGridWriter,
    }[path.suffix](file_name=str(path))
    if hasattr(writer, "SetFileType"):
        writer.SetFileType(1 + binary)
    writer.SetInputData(vtkFiltersCore.vtkStripper()(data) if strips else data)
    writer.Write()
    return path


def assert_is_the_cup(mesh):
    np.testing.assert_allclose(mesh.points, POINTS, atol=1e-4)
    assert face_signature(mesh.faces) == face_signature(FACES)


@pytest.mark.parametrize("corner", ["{}", "{}//1", "{}/1/1"])
def test_obj_points_keep_their_order(tmp_path, corner):
    assert_is_the_cup(read_mesh(write_obj(tmp_path / "héart.OBJ", corner)))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("vtk", {}),
        ("vtk", {"grid": True}),
        ("vtk", {"strips": True}),
        ("ply", {}),
        ("vtp", {}),
        ("vtu", {"grid": True}),
    ],
)
def test_each_format_is_read_and_refused_when_cut_short(tmp_path, capfd, suffix, options, binary):
    path = write_with_vtk(tmp_path / f"a.{suffix}", binary, **options)
    assert_is_the_cup(read_mesh(path))
    content = path.read_bytes()
    for share in (0, 0.01, 0.2, 0.9):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match=path.name):
            read_mesh(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "text",
    [
        "v 0 0 0\nv 1 0 nan\nv 0 1 0\nf 1 2 3",
        "v 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3",
        "v 0 0 0\nf 1 2 3",
        "a",
    ],
)
def test_damaged_obj_files_are_refused(tmp_path, text):
    (tmp_path / "a.obj").write_text(text)
    with pytest.raises(InputError, match=r"a\.obj"):
        read_mesh(tmp_path / "a.obj")


@pytest.mark.parametrize(
    "options",
    [
        {"header": False, "index": False},
        {"index": False},
        {},
        {"sep": ";", "decimal": ",", "header": False, "index": False},
        {"sep": "\t", "encoding": "utf-16", "lineterminator": "\r\n"},
        {"sep": " ", "header": False, "index": False, "lineterminator": "\r"},
        {"header": list("abcdef"), "quoting": 1, "encoding": "utf-8-sig"},
    ],
)
def test_matrices_as_people_save_them(tmp_path, options):
    pd.DataFrame(VALUES).to_csv(tmp_path / "m.csv", **options)
    np.testing.assert_array_equal(rows_of(read_matrix(tmp_path / "m.csv"), IDS), VALUES)


def test_named_rows_are_matched_by_id(tmp_path):
    pd.DataFrame(VALUES, pd.Index(IDS, name="MRN"), list("abcdef"))[::-1].to_csv(tmp_path / "m.csv")
    matrix = read_matrix(tmp_path / "m.csv", "mrn")
    np.testing.assert_array_equal(rows_of(matrix, IDS), VALUES)
    with pytest.raises(InputError, match="0 for the case '7'"):
        rows_of(matrix, ["7", *IDS[1:]])
    np.save(tmp_path / "m.npy", np.column_stack([[7, 8, 9, 10], VALUES]))
    with pytest.raises(InputError, match="4 rows of shapes, but the cohort has 3"):
        rows_of(read_matrix(tmp_path / "m.npy"), IDS[1:])
    with pytest.raises(InputError, match="looks like ids"):
        rows_of(read_matrix(tmp_path / "m.npy"), IDS)


def test_gaps_are_kept_and_other_faults_are_placed(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("1.5,,3\n4,NA,6\n7,8,\n")
    assert np.isnan(read_matrix(path).values).sum() == 3
    path.write_text("1.5,2,3\n4,five,6\n")
    with pytest.raises(InputError, match="row 2, column 2: 'five'"):
        read_matrix(path)
    path.write_text("1.5,2,3\n4,5\n")
    with pytest.raises(InputError, match="row 2 has 2 fields"):
        read_matrix(path)
    np.save(tmp_path / "m.npy", np.array([{}]))
    with pytest.raises(InputError, match="NumPy"):
        read_matrix(tmp_path / "m.npy")


@pytest.mark.parametrize("first", [0, 1])
def test_faces_count_from_zero_or_one(tmp_path, first):
    faces = np.vstack([[0, 1, 2], FACES])
    np.savetxt(tmp_path / "f.csv", faces + first, fmt="%d", delimiter=",")
    np.testing.assert_array_equal(read_faces(tmp_path / "f.csv"), faces)
