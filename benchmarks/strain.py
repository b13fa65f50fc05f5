"""CPU time for one patient's 156 strain features, with reading. The target is 20 ms."""

import statistics
import tempfile
import timeit
from pathlib import Path
from time import process_time

import pandas as pd

from common import DATA
from refold.strain import strain_features
from refold.synthetic.strain import write_strain_cohort


def report(form: str, **files: object) -> None:
    times = timeit.repeat(lambda: strain_features(**files), timer=process_time, number=1, repeat=50)
    print(f"{form:24}{1000 * statistics.median(times):6.1f} ms")


def main(workbook: Path, folder: Path) -> None:
    row = pd.read_csv(write_strain_cohort(folder, patients=4)).iloc[0]
    texts = {view: folder / row[f"{view}_path"] for view in ("a4ch", "a2ch", "a3ch")}
    report("three trace texts", **texts)
    tables = {view: path.with_suffix(".csv") for view, path in texts.items()}
    for view, path in tables.items():
        pd.read_csv(texts[view], sep="\t", skiprows=3).to_csv(path, index=False)
    report("three CSV files", **tables, onset=0.1, avc=0.4, cycle=0.8)
    report("the public workbook", workbook=workbook)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(DATA / "strain" / "echopac_three_views.xml", Path(scratch))
