"""Copying a job's tables into SQLite or PostgreSQL."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd
import sqlalchemy as sql

from refold.errors import InputError

if TYPE_CHECKING:
    from refold_client.jobs import Job

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")
# These have a column for each feature, which may be more than a database allows.
_KEYS_OF_WIDE = {"values": ["id"], "sweep": ["id", "setting", "grow"], "components": []}
_TYPES = {"i": sql.BigInteger, "f": sql.Double, "b": sql.Boolean}
_ROWS_AT_ONCE = 20_000


def _engine(url: str) -> sql.Engine:
    try:
        address = sql.make_url(url if "://" in url else f"sqlite:///{url}")
        driver = {
            "sqlite": "sqlite",
            "postgres": "postgresql+psycopg",
            "postgresql": "postgresql+psycopg",
        }
        address = address.set(drivername=driver[address.get_backend_name()])
        if address.database or address.drivername != "sqlite":
            return sql.create_engine(address, hide_parameters=True, poolclass=sql.NullPool)
    except (sql.exc.ArgumentError, KeyError, ValueError):
        pass
    raise InputError("--to takes sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE.")


def _long(frame: pd.DataFrame, file: str) -> pd.DataFrame:
    """Names that users chose become values, never identifiers."""
    if file not in _KEYS_OF_WIDE and all(map(_PLAIN_NAME.fullmatch, frame.columns)):
        return frame
    text = [name for name in frame.select_dtypes("str") if _PLAIN_NAME.fullmatch(name)]
    keys = _KEYS_OF_WIDE.get(file, text)
    measured = frame.drop(columns=keys)
    rows = frame[keys].loc[frame.index.repeat(measured.shape[1])]
    return rows.assign(
        row_number=rows.index + 1,
        column_name=list(measured.columns) * len(frame),
        value=measured.to_numpy().ravel(),
    )


def _frames(job: "Job") -> Iterator[tuple[str, pd.DataFrame]]:
    summary = job.summary
    figures = [
        (f"{family}/{step}", key, float(value))
        for family in ("features", "analyses")
        for step, values in summary[family].items()
        for key, value in values.items()
        if isinstance(value, int | float)
    ]
    yield "summary", pd.DataFrame(figures, columns=["refold_step", "name", "value"])
    for name in job.table_names:
        stage, _, file = name.rpartition("/")
        family, _, step = stage.partition("/")
        kind = f"{summary[family][step]['kind']}_" if step and file != "values" else ""
        yield (
            re.sub(r"\W", "_", kind + file),
            _long(job.table(name), file).assign(refold_step=stage),
        )


def _prepared(connection: sql.Connection, name: str, frame: pd.DataFrame) -> sql.Table:
    """The database's table, made or widened to take the frame."""
    columns: list[sql.Column[Any]] = [
        sql.Column(key, _TYPES.get(frame[key].dtype.kind, sql.Text)) for key in frame
    ]
    table = sql.Table(name, sql.MetaData(), *columns)
    table.create(connection, checkfirst=True)
    there = {column["name"] for column in sql.inspect(connection).get_columns(name)}
    for column in (column for column in columns if column.name not in there):
        definition = sql.schema.CreateColumn(column).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {name} ADD COLUMN {definition}")
    return table


def export(job: "Job", url: str) -> list[str]:
    """Replace this job's rows, all or none, and return the tables' names."""
    job.folder.require_done()
    written: list[str] = []
    try:
        with _engine(url).begin() as connection:
            for name, frame in _frames(job):
                known = frame.dropna(axis=1, how="all") if len(frame) else frame[[]]
                table = _prepared(connection, f"refold_{name}", known.assign(refold_job=job.id))
                if table.name not in written:
                    connection.execute(table.delete().where(table.c.refold_job == job.id))
                    written.append(table.name)
                for start in range(0, len(known), _ROWS_AT_ONCE):
                    rows = known.iloc[start : start + _ROWS_AT_ONCE].astype(object)
                    records = rows.where(rows.notna(), None).to_dict("records")
                    connection.execute(table.insert().values(refold_job=job.id), records)
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise InputError(f"The database refused the export ({cause}). Check --to.") from None
    return written
