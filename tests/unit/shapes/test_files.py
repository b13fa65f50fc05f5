from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from refold.errors import InputError
from refold.io.meshes.matrices import read_faces, read_matrix
from refold.shapes import read_mesh
from refold.shapes.correspondence import face_signature
from refold.shapes.surface import find_surfaces
from refold.synthetic.ventricle import Cup, cup_faces

POINTS, FACES = Cup(bend=2 + 1j).points(), cup_faces()
VALUES = np.random.default_rng(0).normal(0, 20, (4, 6)).round(3)
SAMPLES = Path(__file__).parent / "samples"  # house.obj, and what VTK 9.7 writes of it
IDS = ["007", "8", "9", "10"]


def rows_of(matrix, ids):
    return matrix.values[matrix.rows_for(ids, np.arange(len(ids)), len(ids))]


def write_obj(path, corner="{}"):
    lines = [f"v {x} {y} {z}" for x, y, z in POINTS] + ["vn 0 0 1", "vt 0 1"] * ("/" in corner)
    lines += ["f " + " ".join(corner.format(point + 1) for point in face) for face in FACES]
    path.write_text("\n".join(lines))
    return path


def assert_is_the_cup(mesh):
    np.testing.assert_allclose(mesh.points, POINTS, atol=1e-4)
    assert face_signature(mesh.faces) == face_signature(FACES)


@pytest.mark.parametrize("corner", ["{}", "{}//1", "{}/1/1"])
def test_obj_points_keep_their_order(tmp_path, corner):
    assert_is_the_cup(read_mesh(write_obj(tmp_path / "héart.OBJ", corner)))


@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_in_an_obj_are_not_thousands(tmp_path, mark):
    (tmp_path / "a.obj").write_text("v 1.500 -12.250 100.125\n".replace(".", mark))
    assert read_mesh(tmp_path / "a.obj").points.tolist() == [[1.5, -12.25, 100.125]]


def assert_is_the_house(mesh):
    np.testing.assert_array_equal(mesh.points[[2, 8]], [[20.5, -30.25, 0], [10.25, -15.125, 16]])
    (surface,) = find_surfaces(mesh.points, mesh.faces)
    assert not surface.openings
    assert surface.volume(mesh.points) == pytest.approx(20.5 * 30.25 * (10 + 6 / 3))


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_each_format_is_read(name):
    assert_is_the_house(read_mesh(SAMPLES / name))


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.glob("*.[vp]*")))
def test_a_file_that_is_cut_short_is_refused_unless_its_surface_is_whole(tmp_path, name):
    content, path, refused = (SAMPLES / name).read_bytes(), tmp_path / name, 0
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        try:
            assert_is_the_house(read_mesh(path))
        except InputError as error:
            refused += name in str(error)
    assert refused > 40


@pytest.mark.parametrize("name", ["house.obj", "text.ply", "polygons_51_text.vtk"])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_text_meshes_as_editors_save_them(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text((SAMPLES / name).read_text().strip(), encoding, newline=newline)
    assert_is_the_house(read_mesh(tmp_path / name))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".", ","),
        ("f 5 9 6", "g roof\nf -5 -1 \\\n -4 # v 1 2 3"),
        ("v 0 0 10", "  v\t0 0 1e1 0.5 0.5 0.5"),
    ],
)
def test_obj_as_other_programs_write_it(tmp_path, old, new):
    (tmp_path / "a.obj").write_text((SAMPLES / "house.obj").read_text().replace(old, new))
    assert_is_the_house(read_mesh(tmp_path / "a.obj"))


def test_solid_cells_and_other_formats_are_refused(tmp_path):
    solid = (SAMPLES / "grid_text.vtk").read_text().replace("\n9\n", "\n10\n")
    for name, message in (("a.vtk", "solid"), ("a.vtp", "legacy .vtk")):
        (tmp_path / name).write_text(solid)
        with pytest.raises(InputError, match=message):
            read_mesh(tmp_path / name)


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


@pytest.mark.parametrize(
    "columns",
    [
        "x1 y1 z1 x2 y2 z2 id",
        "x1 x2 y1 y2 id z1 z2",
        "z2 y2 x2 z1 y1 x1 site id",
    ],
)
@pytest.mark.parametrize("spelling", ["{axis}{point}", "ED_P{point}_{axis}"])
def test_headings_say_which_column_is_which(tmp_path, columns, spelling):
    names = {f"{a}{p}": spelling.format(axis=a, point=8 + p) for p in (1, 2) for a in "xyz"}
    table = pd.DataFrame(VALUES, columns=list(names)).assign(id=IDS, site="north")
    table[columns.split()].rename(columns=names)[::-1].to_csv(tmp_path / "m.csv", index=False)
    np.testing.assert_array_equal(rows_of(read_matrix(tmp_path / "m.csv"), IDS), VALUES)


def test_a_list_of_points_is_read_by_its_headings(tmp_path):
    table = pd.DataFrame(POINTS, columns=list("XYZ")).assign(thickness=9.5, wall="inner")
    table.iloc[:, ::-1].to_csv(tmp_path / "points.csv", index=False)
    np.testing.assert_array_equal(read_mesh(tmp_path / "points.csv").points, POINTS)


def test_faces_may_have_row_numbers_or_counts_of_corners(tmp_path):
    pd.DataFrame(FACES + 1).to_csv(tmp_path / "numbered.csv")
    np.savetxt(tmp_path / "counted.txt", np.insert(FACES, 0, 3, axis=1), fmt="%d")
    for name in ("numbered.csv", "counted.txt"):
        np.testing.assert_array_equal(read_faces(tmp_path / name), FACES)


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


@pytest.mark.parametrize("first", ["0,1,2", "1,2,3"])
def test_a_first_point_that_counts_is_no_header(tmp_path, first):
    path = tmp_path / "points.csv"
    path.write_text(f"{first}\n3.5,4,5\n6,7,8.25\n9,1,1\n")
    assert read_mesh(path).points.shape == (4, 3)
    pd.DataFrame(POINTS.round()).to_csv(path, index=False)
    np.testing.assert_array_equal(read_mesh(path).points, POINTS.round())
