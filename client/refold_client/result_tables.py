"""A finished job's tables, by name."""

import re
from typing import TYPE_CHECKING

from refold.errors import InputError, did_you_mean
from refold_tasks.store.csvs import read_csv
from refold_tasks.store.files import reading
from refold_tasks.store.jobs import JobFolder

if TYPE_CHECKING:
    from pandas import DataFrame

_TABLE_FILE = re.compile(r"((features|analyses)/[^/]+/)?[^/]+\.csv|features/[^/]+/[^/]+\.parquet")


def _files(folder: JobFolder) -> dict[str, str]:
    names = folder.store.names(folder.key()).union(*map(folder.listing, ("features/", "analyses/")))
    files = sorted(filter(_TABLE_FILE.fullmatch, names), key=lambda name: name.split("/"))
    return {file.rpartition(".")[0]: file for file in files}


def table_names(folder: JobFolder) -> list[str]:
    folder.require_done(lambda file: file.endswith((".csv", ".parquet")))
    return list(_files(folder))


def read_table(folder: JobFolder, name: str) -> "DataFrame":
    import pandas as pd

    name = name.removesuffix(".csv").removesuffix(".parquet")
    endings = (f"/{name}.csv", f"/{name}.parquet")
    folder.require_done(lambda file: f"/{file}".endswith(endings))
    files = _files(folder)
    found = [name] if name in files else [key for key in files if key.endswith(f"/{name}")]
    if len(found) != 1:
        hint = f" Choose from {', '.join(found or files)}."
        raise InputError(
            f"'{name}' names no single table.{'' if found else did_you_mean(name, files)}{hint}"
        )
    stored = folder.key(files[found[0]])
    folder.store.fetch(folder.store.find([stored]))
    file = folder.path / files[found[0]]
    if file.suffix == ".csv":
        return read_csv(file)
    with reading(file) as content:
        return pd.read_parquet(content)
