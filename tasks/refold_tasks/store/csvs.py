"""Result tables, in which users' text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refold_tasks.store.files import reading, writing

if TYPE_CHECKING:
    from pandas import DataFrame

_FORMULA = r"(?='*[=+\-@\t\r])(?![+-]?[\d.]+$)"
_TO_ESCAPE, _ESCAPED = re.compile(_FORMULA), re.compile("^'" + _FORMULA)
_TEXT_COLUMNS = (
    "id", "feature", "group", "level", "model", "versus", "reference", "family", "same_as", "other",
    "centre", "model_a", "model_b", "class", "source",
)  # fmt: skip


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _TO_ESCAPE.match(value) else value
    try:
        return "" if value != value else value
    except TypeError:  # pandas.NA, without the cost of importing pandas
        return ""


def write_rows(file: Any, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def write_numbers(file: Any, rows: Iterable[tuple[str, list[float]]]) -> None:
    """Long rows, each a name and finite numbers or gaps. Pydantic spells numbers the fastest."""
    from pydantic import TypeAdapter

    spell = TypeAdapter(list[float]).dump_json
    for name, values in rows:
        write_rows(start := io.StringIO(), [[name]])
        numbers = spell(values)[1:-1].replace(b"null", b"").decode()
        file.write(f"{start.getvalue()[:-1]}{',' * bool(values)}{numbers}\n")


def rows_of(columns: "Mapping[str, Any] | DataFrame") -> Iterator[Sequence[Any]]:
    """The header, and then each row."""
    named = list(columns.items())
    yield [name for name, _ in named]
    lists = [values.tolist() if hasattr(values, "tolist") else values for _, values in named]
    yield from zip(*lists, strict=True)


@contextmanager
def writing_csv(path: Path) -> Iterator[io.TextIOWrapper]:
    """An open file for `write_rows`, for tables too long to hold at once."""
    with writing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
        try:
            yield text
        finally:
            text.detach()


def write_csv(path: Path, columns: "Mapping[str, Any] | DataFrame") -> None:
    with writing_csv(path) as file:
        write_rows(file, rows_of(columns))


def read_csv(path: Path) -> "DataFrame":
    """A table that `write_csv` wrote, with its numbers exact and its text as it was given."""
    import pandas as pd

    with reading(path) as file:
        frame = pd.read_csv(
            file,
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    for name in frame.select_dtypes("str"):
        frame[name] = frame[name].map(lambda text: _ESCAPED.sub("", text), na_action="ignore")
    return frame.rename(columns=lambda name: _ESCAPED.sub("", name))
