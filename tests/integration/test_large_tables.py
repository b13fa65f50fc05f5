"""A large table is held about once. Small limits stand in for its size."""

import gc
import weakref
from copy import copy

import numpy as np
import pandas as pd
import pytest

from allocations import with_peak
from refold import arrays
from refold.io import text
from refold.io.tables import cells, sources
from refold.mapping import release
from refold_tasks.kinds.model.step import ModelAnalysis
from refold_tasks.runtime.creation import create, load
from refold_tasks.runtime.execute import execute
from refold_tasks.runtime.plan import ready_tasks
from refold_tasks.store import matrices
from studies import result_files, small_cohort, write_study

FEW_FITS = "repeats = 1\nbootstraps = 0\nfolds = 2\ninner_folds = 2"
SECOND_SET = '[features.more]\nkind = "columns"\ninclude = ["x1", "site"]'


def treat_all_as_large(monkeypatch, cells_at_once):
    monkeypatch.setattr(matrices, "MOST_BYTES_UNMAPPED", 0)
    monkeypatch.setattr(cells, "MOST_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(text, "_PIECE_BYTES", 2**14)
    monkeypatch.setattr(sources, "_CHARACTERS_AT_ONCE", 2**14)
    for module in (arrays, cells):
        monkeypatch.setattr(module, "CELLS_AT_ONCE", cells_at_once)


def untidy(rows, columns):
    frame = small_cohort(rows, columns)
    frame.loc[::7, ["x0", "x2"]] = np.nan
    return frame.assign(x4=frame["x3"], x5=1.0)


def analysed(study, store):
    folder = create(study, store)
    while (task := next(ready_tasks(folder))).stage != "report":
        assert execute(folder, task)
    return folder


@pytest.mark.parametrize("keys", ["", 'transform = "rank"\nscreen = { collinear = 0.3, p = 0.9 }'])
def test_blocks_and_mapped_files_change_no_result(tmp_path, monkeypatch, keys):
    study = write_study(tmp_path, untidy(60, 30), features=SECOND_SET, model=f"{FEW_FITS}\n{keys}")
    whole = analysed(study, tmp_path / "whole")
    treat_all_as_large(monkeypatch, 200)
    parts = analysed(study, tmp_path / "parts")
    assert (parts.path / "work/features/clinical/values.npy").exists()
    tables = [name for name in result_files(whole.path) if name.endswith(".csv")]
    assert "analyses/lasso/selection.csv" in tables
    for name in tables:
        ours, theirs = (pd.read_csv(each.path / name) for each in (parts, whole))
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def test_a_study_holds_few_copies_of_its_table(tmp_path, monkeypatch):
    rows, columns = 600, 1000
    analysed(write_study(tmp_path / "first", untidy(60, 8), model=FEW_FITS), tmp_path / "imports")
    frame = untidy(rows, columns)
    study = write_study(tmp_path, frame, features=SECOND_SET, model=FEW_FITS)
    treat_all_as_large(monkeypatch, 20_000)
    one_copy = 8 * rows * columns
    assert with_peak(lambda: create(study, tmp_path / "store"))[1] < 2 * one_copy
    assert with_peak(lambda: analysed(study, tmp_path / "store"))[1] < 3.5 * one_copy


def test_the_client_lets_go_of_the_table_without_a_collection(tmp_path):
    held = []

    def admit(job):
        held.extend(map(weakref.ref, (job.cohort.table, job.feature_sets["more"].known().values)))

    gc.disable()
    try:
        create(write_study(tmp_path, features=SECOND_SET), tmp_path / "store", admit)
        assert [each() is None for each in held] == [True, True]
    finally:
        gc.enable()


def test_analyses_of_the_same_features_share_their_matrix(tmp_path):
    second = f'{FEW_FITS}\n[analyses.other]\nkind = "model"\nmodel = "ridge"\n{FEW_FITS}'
    folder = create(write_study(tmp_path, features=SECOND_SET, model=second), tmp_path / "store")
    while (task := next(ready_tasks(folder))).stage.split("/")[0] != "analyses":
        assert execute(folder, task)
    steps = load(folder).steps
    assert steps["analyses/lasso"].design.cases.x is steps["analyses/other"].design.cases.x


def test_an_analysis_from_another_package_has_its_own_matrix(tmp_path):
    class Outside(ModelAnalysis):
        pass

    own = load(analysed(write_study(tmp_path, model=FEW_FITS), tmp_path / "store")).steps
    own, other = own["analyses/lasso"], copy(own["analyses/lasso"])
    other.__class__ = Outside
    other.design.cases.x[:] = 0
    assert own.design.cases.x.any()


def test_a_full_temporary_folder_is_not_taken_for_a_full_store(
    tmp_path, monkeypatch, full_temporary_folder
):
    folder = create(write_study(tmp_path, features=SECOND_SET, model=FEW_FITS), tmp_path / "store")
    monkeypatch.setattr(matrices, "MOST_BYTES_UNMAPPED", 0)
    while (task := next(ready_tasks(folder), None)) and execute(folder, task):
        assert task.stage != "report"
    assert "set TMPDIR" in (folder.path / "summary.json").read_text()


def test_products_are_written_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(matrices, "_ROWS_AT_ONCE", 32)
    shapes, path = np.random.default_rng(0).normal(size=(500, 20)), tmp_path / "gram.npy"
    assert with_peak(lambda: matrices.write_products(path, shapes))[1] < 8 * 500**2 / 4
    release(products := matrices.map_matrix(path))
    np.testing.assert_allclose(products, shapes @ shapes.T, atol=1e-12)


def test_a_users_own_mapping_keeps_its_changes(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((100, 100)))
    x = np.load(tmp_path / "x.npy", mmap_mode="c")
    x += 1
    release(x)
    assert x.all()
