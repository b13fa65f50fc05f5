import shutil

import pytest

import refold_client
from refold.synthetic.carotid import write_carotid_cohort
from studies import refold, refold_json, result_files

STUDY = """
[cohort]
table = "cohort.csv"
id = "case"
[features.t2]
kind = "radiomics"
image = "t2_path"
mask = "wall_path"
[features.t2.robustness]
bin_widths = [25]
bin_counts = [8]
"""


def test_client_and_workers_may_see_the_store_and_the_data_at_different_paths(cluster, tmp_path):
    """The folders are moved after `submit`, so that the client's paths lead nowhere."""
    client, node = tmp_path / "client", tmp_path / "node"
    (client / "data").mkdir(parents=True)
    study = write_carotid_cohort(client / "data", patients=6).with_name("study.toml")
    study.write_text(STUDY)
    expected = result_files(refold_client.run(study, store=tmp_path / "local", quiet=True).path)

    def seen_at(root):
        return {**cluster.variables, "REFOLD_STORE": root / "store", "REFOLD_DATA": root / "data"}

    name = refold("submit", study, **seen_at(client)).stdout.strip()
    shutil.move(client, node)
    job = refold_client.open_job(name, store=node / "store", broker=cluster.url)

    blind = cluster.worker(REFOLD_STORE=node / "store")
    with pytest.raises(refold_client.JobFailed, match="cannot see the files of features/t2"):
        job.wait(240, quiet=True)
    assert not job.progress().stages
    blind.terminate()
    blind.wait()

    cluster.worker(**seen_at(node))
    assert refold_json("resume", name, "--wait", **seen_at(node))["cases"] == 12
    assert result_files(job.path) == expected
