"""curves.parquet: every case's curves, as one long table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from refold_tasks.files import writing

if TYPE_CHECKING:
    from pandas import DataFrame

CURVES = "curves.parquet"


def write_curve_table(folder: Path, curves: Iterable[Mapping[str, Any]]) -> None:
    """Each curve has the same keys: text that labels it, and arrays of one length."""
    import pyarrow as pa
    from pyarrow import parquet

    curves = list(curves)
    lengths = [next(len(v) for v in curve.values() if not isinstance(v, str)) for curve in curves]
    owners, columns = np.repeat(np.arange(len(curves)), lengths), {}
    for name, first in curves[0].items():
        values = [curve[name] for curve in curves]
        columns[name] = (
            pa.array(values).take(owners) if isinstance(first, str) else np.concatenate(values)
        )
    with writing(folder / CURVES) as file:
        parquet.write_table(pa.table(columns), file, compression="zstd")


def read_curve_table(folder: Path) -> "DataFrame":
    import pandas as pd

    return pd.read_parquet(folder / CURVES, use_threads=False)
