"""What is kept of each case for checking by eye: its volume, its scanner and a picture."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from refold.arrays import Bools, Floats
from refold.radiomics import Sweep
from refold.radiomics.sources import Quantity
from refold_tasks.runtime.case_features import Extracted
from refold_tasks.store.csvs import write_csv
from refold_tasks.store.files import Arrays, write_arrays

CASES, PICTURES = "cases.csv", "pictures.npz"
MOST_PICTURES = 200
OUTLYING_DEVIATIONS, OUTLYING_RATIO = 3.5, 1.5

_FEWEST_TO_FLAG = 5
_MAD_TO_SD = 1.4826


def review_arrays(sweep: Sweep) -> Arrays:
    """What a unit's result keeps of its case, besides the features."""
    facts = {"volume_ml": sweep.volume, **sweep.acquisition}
    if sweep.quantity:
        facts |= {key: value for key, value in sweep.quantity._asdict().items() if value}
    picture = {} if sweep.picture is None else {"picture": sweep.picture}
    return {"facts": json.dumps(facts), **picture}


def facts_in(result: Arrays) -> dict[str, Any]:
    return dict(json.loads(str(result.get("facts", "{}"))))


def outlying(volumes: Floats) -> Bools:
    """Which volumes are far from the median, on a log scale and by a robust deviation."""
    logs = np.log(volumes)
    if np.isfinite(logs).sum() < _FEWEST_TO_FLAG:
        return np.zeros(len(logs), bool)
    distances = np.abs(logs - np.nanmedian(logs))
    limit = OUTLYING_DEVIATIONS * _MAD_TO_SD * np.nanmedian(distances)
    return np.asarray(distances > max(limit, np.log(OUTLYING_RATIO)))


def write_review(
    extracted: Extracted, ids: list[str], folder: Path, work_folder: Path
) -> dict[str, Any]:
    """Write the table of cases and the pictures to show, and return what the summary gains."""
    cases = {
        ids[row]: part for row, parts in extracted.items() for part in parts if "facts" in part
    }
    names, facts = list(cases), list(map(facts_in, cases.values()))
    keys = dict.fromkeys(key for each in facts for key in each)
    columns = {key: [each.get(key, "") for each in facts] for key in keys}
    volumes = np.array(columns.pop("volume_ml", []), float)
    flags = outlying(volumes)
    write_csv(folder / CASES, {"id": names, "volume_ml": volumes, "outlying": flags, **columns})
    shown = np.argsort(~flags, kind="stable")[:MOST_PICTURES]
    if pictures := [cases[names[at]]["picture"] for at in shown if "picture" in cases[names[at]]]:
        write_arrays(work_folder / PICTURES, {"rows": shown, "pictures": np.array(pictures)})
    stated = {key: set(columns.get(key, ())) - {""} for key in Quantity._fields}
    return {
        "images": {key: values.pop() for key, values in stated.items() if len(values) == 1},
        "outlying_volumes": [name for name, flag in zip(names, flags, strict=True) if flag],
        "pictures": len(pictures),
    }
