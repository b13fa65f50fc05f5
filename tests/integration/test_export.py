import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from glob import glob

import pandas as pd
import pytest
import sqlalchemy as sql

import refold_client
from cluster import Processes, free_port
from studies import refold, small_cohort, write_study

HOSTILE = 'x"); DROP TABLE refold_summary; --'


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/results.db"


@pytest.fixture
def postgresql():
    path = os.pathsep.join([os.environ["PATH"], *glob("/usr/lib/postgresql/*/bin")])  # noqa: PTH207
    if not (initdb := shutil.which("initdb", path=path)):
        pytest.skip("PostgreSQL is not installed")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, Processes(folder) as processes:
        if user:
            shutil.chown(folder, **user)
        options = ["-D", f"{folder}/data", "-U", "refold", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *options], check=True, capture_output=True, cwd=folder, **user)
        port = free_port()
        command = [shutil.which("postgres", path=path), "-D", "data", "-p", port, "-k", folder]
        server = processes.start(command, **user)
        processes.await_line(server, "ready to accept connections")
        yield f"postgresql://refold@127.0.0.1:{port}/postgres"
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def odd_job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    study = write_study(folder, small_cohort().rename(columns={"x0": HOSTILE, "x1": "=1+1 µ"}))
    return refold_client.run(study, store=folder / "store", workers=1, quiet=True)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_tables_arrive_whole_and_once_with_names_as_values(database, request, small_job, odd_job):
    url = request.getfixturevalue(database)
    small_job.export(url)
    odd_job.export(url)
    assert "refold_model_selection" in refold("export", odd_job.path, "--to", url).stdout

    engine = sql.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool
    )
    with closing(engine.connect()) as connection:
        names = "model_selection", "model_predictions", "values", "summary"
        selection, predictions, values, summary = (
            pd.read_sql_table(f"refold_{name}", connection) for name in names
        )
    for job in (small_job, odd_job):
        for stored, name in ((selection, "selection"), (predictions, "predictions")):
            expected = job.table(name)
            own = stored[stored.refold_job == job.id].reset_index(drop=True)
            pd.testing.assert_frame_equal(own[expected.columns], expected, check_dtype=False)
        auc = summary[(summary.refold_job == job.id) & (summary.name == "auc")]
        assert auc.value.tolist() == [job.summary["analyses"]["lasso"]["auc"]]
    assert values[values.column_name == HOSTILE].value.tolist() == small_cohort().x0.tolist()
    assert "clinical.=1+1 µ" in set(selection.feature)


def test_a_database_that_cannot_be_used_is_named_without_its_password(small_job):
    closed = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"
    for url, cause in ((closed, "refused the export"), ("mysql://me:hunter2@h/db", "--to takes")):
        message = refold("export", small_job.path, "--to", url, status=2).stderr
        assert cause in message
        assert "hunter2" not in message
