"""Copying a job's tables into SQLite, PostgreSQL or a workbook."""

import re
from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import sqlalchemy as sql

from refold.errors import InputError
from refold_client import workbook


class Exportable(Protocol):
    """What an export reads of a job."""

    @property
    def id(self) -> str: ...
    @property
    def folder(self) -> Any: ...
    @property
    def summary(self) -> dict[str, Any]: ...
    @property
    def table_names(self) -> list[str]: ...
    def table(self, name: str) -> pd.DataFrame: ...


_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")
# These have a column for each feature or class. Users name those, and may have too many.
_KEYS_OF_WIDE = {
    "values": ["id"],
    "sweep": ["id", "setting", "grow"],
    "components": [],
    "median_shapes": [],
}
_TYPES = {"i": sql.BigInteger, "f": sql.Double, "b": sql.Boolean}
_ROWS_AT_ONCE = 20_000
_SQLITE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3")
_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
}
# A password runs to the last @ that is not among the options.
_PASSWORD = re.compile(r"(postgres[^:/]*://[^:/]*:)(.*?)(@[^@?]*(?:\?\w+=.*)?)", re.DOTALL)
_POSTGRESQL_LOCK = int.from_bytes(b"refold")
_SQLITE_WAIT_MILLISECONDS = 600_000


def _address(url: str) -> sql.URL:
    if "://" not in url and url.lower().endswith(_SQLITE_ENDINGS):
        return sql.URL.create("sqlite", database=url)
    if parts := _PASSWORD.fullmatch(url):
        url = parts[1] + parts[2].replace("@", "%40") + parts[3]
    return sql.make_url(url)


def _engine(url: str) -> sql.Engine:
    try:
        address = _address(url)
        address = address.set(drivername=_DRIVERS[address.get_backend_name()])
        if address.database or address.drivername != "sqlite":
            return sql.create_engine(address, hide_parameters=True, poolclass=sql.NullPool)
    except (sql.exc.ArgumentError, KeyError, ValueError):
        pass
    raise InputError(
        "--to takes FILE.xlsx, FILE.db, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE."
    )


def _wait_for_other_exports(connection: sql.Connection) -> None:
    """One that ran alongside would neither see this one's rows to replace them, nor its tables."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SQLITE_WAIT_MILLISECONDS}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")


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


def _figures(summary: dict[str, Any]) -> pd.DataFrame:
    figures = [
        (f"{family}/{step}", key, float(value))
        for family in ("features", "analyses")
        for step, values in summary[family].items()
        for key, value in values.items()
        if isinstance(value, int | float)
    ]
    return pd.DataFrame(figures, columns=["refold_step", "name", "value"])


def _sheets(job: Exportable) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "summary", _figures(job.summary)
    yield from ((name, job.table(name)) for name in job.table_names)


def _frames(job: Exportable) -> Iterator[tuple[str, pd.DataFrame]]:
    summary = job.summary
    yield "summary", _figures(summary)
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


def _insert(connection: sql.Connection, table: sql.Table, frame: pd.DataFrame) -> None:
    """SQLite takes rows as they are in a third of the time that SQLAlchemy needs to name them."""
    statement, names = table.insert().compile(connection), list(frame.columns)
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE].to_numpy(object, na_value=None).tolist()
        if statement.positional:
            connection.exec_driver_sql(str(statement), list(map(tuple, rows)))
        else:
            connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def export(job: Exportable, target: str | PathLike[str]) -> list[str]:
    """Replace this job's rows, all or none, and return the names of the tables or sheets."""
    url = fspath(target)
    job.folder.require_done()
    if "://" not in url and url.lower().endswith(".xlsx"):
        return workbook.write(Path(url), job.id, _sheets(job))
    written: list[str] = []
    try:
        with _engine(url).begin() as connection:
            _wait_for_other_exports(connection)
            for name, frame in _frames(job):
                known = frame.dropna(axis=1, how="all") if len(frame) else frame[[]]
                known = known.assign(refold_job=job.id)
                table = _prepared(connection, f"refold_{name}", known)
                if table.name not in written:
                    connection.execute(table.delete().where(table.c.refold_job == job.id))
                    written.append(table.name)
                _insert(connection, table, known)
    except sql.exc.DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise InputError(f"The database refused the export ({cause}). Check --to.") from None
    return written
