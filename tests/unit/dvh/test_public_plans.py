import csv
import re

import numpy as np
from pydicom import dcmread
from pytest import approx

from refold.dvh import dvh_features


def test_nelms_shapes_are_within_three_percent(public_data):
    folder, metrics = public_data / "dvh" / "nelms", ["Dmean", "D99", "D95", "D5", "D1"]
    errors = []
    for row in csv.DictReader((folder / "analytic.csv").read_text().splitlines()):
        files = folder / row["dose_file"], folder / row["structure_file"]
        truth = [float(row[column]) for column in ("volume_cc", *(f"{m}_Gy" for m in metrics))]
        errors.append(dvh_features(*files, metrics=["volume", *metrics]).values / truth - 1)
    assert np.size(errors) == 216
    assert np.abs(errors).max() <= 0.03


def test_the_breast_plan_agrees_with_its_planning_system(public_data):
    folder = public_data / "dvh" / "breast"
    curves = dvh_features(folder=folder, structures={"5": "Heart", "6": "Lt Lung"}).curves
    embedded = {
        str(dvh.DVHReferencedROISequence[0].ReferencedROINumber): dvh
        for dvh in dcmread(folder / "rtdose.dcm").DVHSequence
    }
    for number, curve in curves.items():
        assert curve.volume == approx(float(embedded[number].DVHData[1]), rel=0.02)
        # The embedded statistics are percentages of the 14 Gy prescribed.
        assert curve.mean == approx(0.14 * embedded[number].DVHMeanDose, rel=0.02)


def test_the_eclipse_export_gives_its_own_figures(public_data):
    path = public_data / "dvh" / "eclipse_text" / "relative_dose.dvh"
    curves, text = list(dvh_features(export=path).curves.values()), path.read_text("latin-1")

    def stated(label):
        return np.array(re.findall(rf"^{label} \[.*\]: (.*)", text, re.MULTILINE), dtype=float)

    assert len(curves) == 10
    assert [c.volume for c in curves] == approx(stated("Volume"), abs=0.05)
    assert [c.minimum for c in curves] == approx(0.55 * stated("Min Dose"))
    assert [c.maximum for c in curves] == approx(0.55 * stated("Max Dose"))
    assert [c.mean for c in curves] == approx(0.55 * stated("Mean Dose"))
    assert [c.dose_to(0.5) for c in curves] == approx(0.55 * stated("Median Dose"), abs=0.06)
    integrals = [np.trapezoid(c.shares, c.doses) for c in curves]
    assert integrals == approx(0.55 * stated("Mean Dose"), abs=0.06)
