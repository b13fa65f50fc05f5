import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from refold.errors import InputError
from refold.shapes import Mesh, read_mesh, ventricle_features
from refold.shapes.surface import find_surfaces
from refold.synthetic.ventricle import AROUND, Cup, cup_faces, draw_heart


def half_ellipsoid(a, b, c, rings=60, around=120, whole=False):
    """Open at z = 0 unless whole, with repeated points along a seam and at the poles."""
    polar = np.linspace(-np.pi / 2 if whole else 0, np.pi / 2, rings + 1)[:, None]
    turn = np.linspace(0, 2 * np.pi, around + 1)
    axes = a * np.cos(polar) * np.cos(turn), b * np.cos(polar) * np.sin(turn), c * np.sin(polar)
    points = np.stack(np.broadcast_arrays(*axes), axis=-1).reshape(-1, 3)
    grid = np.arange(len(points)).reshape(rings + 1, -1)
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], -1).reshape(
        -1, 4
    )
    return Mesh(points, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]))


def volume(mesh):
    (surface,) = find_surfaces(mesh.points, mesh.faces)
    return surface.volume(mesh.points)


@pytest.mark.parametrize("whole", [False, True])
def test_ellipsoids_give_their_analytic_volumes(whole):
    mesh = half_ellipsoid(20, 25, 80, whole=whole)
    assert volume(mesh) == pytest.approx((1 + whole) * 2 / 3 * np.pi * 20 * 25 * 80, rel=1.5e-3)
    assert volume(mesh) == pytest.approx(ConvexHull(mesh.points).volume, rel=1e-9)


def test_indices_of_half_ellipsoids_have_their_closed_forms():
    ed = [half_ellipsoid(33, 33, 88), half_ellipsoid(25, 25, 80)]
    found = ventricle_features(ed, half_ellipsoid(18, 18, 68), bsa=2.0)
    edv, esv, outer = (2 / 3e3 * np.pi * r * r * c for r, c in ((25, 80), (18, 68), (33, 88)))
    inner_radius, outer_radius = 25 * np.sqrt(1 - 0.5**2), 33 * np.sqrt(1 - (40 / 88) ** 2)
    expected = {
        "EDV": edv,
        "ESV": esv,
        "SV": edv - esv,
        "Mass": 1.05 * (outer - edv),
        "EDVI": edv / 2,
        "Sphericity": 100 * 4 * (25 / 80) ** 2,
        "EF": 100 * (1 - esv / edv),
        "RWT": 100 * (outer_radius / inner_radius - 1),
        "Conicity": 100 * np.sqrt(5 / 8),
        "LS": 15.0,
    }
    assert found == pytest.approx(expected, rel=1e-3)


def test_a_closed_mesh_has_a_long_axis_too():
    ed, es = (half_ellipsoid(r, r, c, whole=True) for r, c in ((25, 45), (18, 36)))
    found = ventricle_features(ed, es)
    assert found["Sphericity"] == pytest.approx(100 * (25 / 45) ** 2, rel=5e-3)
    assert found["LS"] == pytest.approx(20, abs=0.05)
    assert np.isnan([found["Mass"], found["RWT"], found["EDVI"]]).all()


@pytest.mark.parametrize("taper", [-0.1, 0.0, 0.2])
def test_capping_the_base_changes_nothing(taper):
    points = Cup(taper=taper).points()
    rim = np.arange(AROUND)
    cap = np.column_stack([rim, np.roll(rim, 1), np.full(AROUND, len(points))])
    closed = Mesh(np.vstack([points, points[rim].mean(axis=0)]), np.vstack([cup_faces(), cap]))
    opened = Mesh(points, cup_faces())
    expected = ventricle_features(opened, opened)
    assert ventricle_features(closed, closed) == pytest.approx(expected, rel=1e-3, nan_ok=True)


def test_a_posterior_point_measures_the_wall_on_its_side():
    inner, outer = half_ellipsoid(25, 25, 80), half_ellipsoid(33, 33, 88)
    ed = [inner, Mesh(outer.points + np.array([2, 0, 0]), outer.faces)]
    radius, outer_radius = 25 * np.sqrt(0.75), 33 * np.sqrt(1 - (40 / 88) ** 2)
    for point, shift in ((1, 2), (61, -2)):
        found = ventricle_features(ed, inner, posterior_point=point)["RWT"]
        assert found == pytest.approx(100 * (outer_radius + shift - radius) / radius, rel=2e-3)
    with pytest.raises(InputError, match="posterior_point"):
        ventricle_features(ed, inner, posterior_point=len(inner.points))


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_measures_ignore_position_point_order_and_flipped_faces(seed):
    rng = np.random.default_rng(seed)
    heart = draw_heart(rng, bool(seed % 2), 1.9)
    plain = [Mesh(points, cup_faces()) for points in heart.points()]
    turn, order, messy = Rotation.random(rng=rng), rng.permutation(len(plain[0].points)), []
    for mesh in plain:
        faces = rng.permutation(np.argsort(order)[mesh.faces])
        faces = np.where(rng.random((len(faces), 1)) < 0.5, faces[:, ::-1], faces)
        messy.append(Mesh(turn.apply(mesh.points[order]) + 500, faces))
    expected = ventricle_features(plain[:2], plain[2:], 1.9)
    assert ventricle_features(messy[:2], messy[2:], 1.9) == pytest.approx(expected)
    assert {name: expected[name] for name in heart.truth} == pytest.approx(heart.truth, rel=0.015)


def test_loose_triangles_are_joined():
    mesh = Mesh(Cup().points(), cup_faces())
    loose = Mesh(mesh.points[mesh.faces.ravel()], np.arange(mesh.faces.size).reshape(-1, 3))
    assert volume(loose) == pytest.approx(volume(mesh))


def test_meshes_that_would_give_a_wrong_volume_are_refused():
    inner, outer, faces = Cup().points(), Cup(33, 97).points(), cup_faces()
    rim, count = np.arange(AROUND), len(inner)
    after = np.roll(rim, 1)
    lid = np.vstack([np.c_[rim, after, rim + count], np.c_[after, after + count, rim + count]])
    wall = Mesh(np.vstack([inner, outer]), np.vstack([faces, faces + count, lid]))
    with pytest.raises(InputError, match="encloses the wall"):
        ventricle_features(wall, wall)
    with pytest.raises(InputError, match="end-diastole first"):
        ventricle_features(Mesh(inner, faces), Mesh(outer, faces))
    with pytest.raises(InputError, match="branches"):
        volume(Mesh(inner, np.vstack([faces, [*faces[100, :2], 400]])))
    with pytest.raises(InputError, match="no faces"):
        volume(Mesh(inner, faces[:0]))
    with pytest.raises(InputError, match="does not surround"):
        ventricle_features(
            [Mesh(inner, faces), Mesh(outer + np.array([60, 0, 0]), faces)], Mesh(inner, faces)
        )


def test_a_real_heart_agrees_with_vtk_and_gets_no_mass_from_both_ventricles(public_data):
    """The volumes are those of vtkMassProperties after vtkFillHolesFilter, in VTK 9.7."""
    folder = public_data / "shapes/bivme"
    for suffix in ("obj", "vtk"):
        names = "LV_ENDOCARDIAL_000", "EPICARDIAL_000", "LV_ENDOCARDIAL_009"
        inner, outer, es = (read_mesh(folder / f"patient1_{name}.{suffix}") for name in names)
        found = ventricle_features([inner, outer], es)
        assert [found["EDV"], found["ESV"]] == pytest.approx([174.527, 72.058], rel=1e-3)
        assert np.isnan(found["Mass"])
