"""What stops a set of columns: signs of a leak, unclear blanks and codes for gaps."""

import json

import numpy as np

from refold.errors import InputError
from refold.io.tables.missing_codes import suspected_codes
from refold_tasks.kinds.columns.coding import (
    is_mark_or_blank,
)
from refold_tasks.kinds.columns.values import ColumnValues
from refold_tasks.study.identifiers import numbers_of
from refold_tasks.study.suspects import Suspicion, suspicions

_MOST_SHOWN = 20


def suspicions_of(step: ColumnValues, names: list[str]) -> dict[str, Suspicion]:
    try:
        numbers = step.numbers() if names else {}
    except InputError:  # An id or a date is the likelier cause, and has the better remedy.
        numbers = {}
    numbers |= numbers_of(step.cases.table, set(names) - set(numbers))
    return suspicions(step.cases, names, numbers)


def refuse_suspects(step: ColumnValues) -> None:
    table, found = step.cases.table, suspicions_of(step, step.columns)
    categorical = step.listed_under("categorical", found)
    # Named or not, each date or id in a text column would become a category of its own.
    unusable = [
        name
        for name, kind in found.items()
        if kind in (Suspicion.DATE, Suspicion.LABEL, Suspicion.SEVERAL_NUMBERS)
        and name in step.texts - categorical
    ]
    if not (names := [name for name in found if name in unusable or not step.is_named(name)]):
        return
    first, others = names[0], names[1:_MOST_SHOWN]
    remedy = "If it was known before the outcome and is meant as a feature, name it in `include`."
    if first in unusable:
        remedy = (
            f"To use values such as '{max(table.text(first))[:40]}', list the column under "
            "`categorical`, or write them as numbers or as dates like 2018-04-02 and name it "
            "in `include`. An id can be `id` or `group` in [cohort]."
        )
    raise step.refuse(
        f"column '{first}' of {table.path} {found[first].value}, so it may give the outcome "
        f"away. {remedy} "
        + "".join(f"'{name}' {found[name].value}. " for name in others)
        + f"{len(names) - _MOST_SHOWN:,} more are suspect too. " * (len(names) > _MOST_SHOWN)
        + f"To go on without {'these' if others else 'it'}, add "
        f"{json.dumps([first, *others], ensure_ascii=False)} to `exclude`."
    )


def refuse_unclear_blanks(step: ColumnValues) -> None:
    table, known = step.cases.table, step.own_values
    if not np.isnan(known.values).any():
        return
    declared = step.listed_under("blank_is_no", step.columns)
    categorical = step.listed_under("categorical", step.columns)
    names = [
        name
        for name in step.columns
        if name not in declared
        and is_mark_or_blank(table, name, is_categorical=name in categorical)
    ]
    if not names:
        return
    holds, otherwise = (
        "only one value and blanks",
        "the column tells nothing: add it to `exclude`",
    )
    if not is_mark_or_blank(table, names[0], is_categorical=True):
        holds, otherwise = 'blanks, and no value that says "no"', "list it under `categorical`"
    raise step.refuse(
        f"column '{names[0]}' of {table.path} holds {holds}. Is a blank "
        '"no", or missing? If it is "no", fill it in, or for empty cells set blank_is_no = '
        f"{json.dumps(names, ensure_ascii=False)}. If it is missing, {otherwise}."
    )


def refuse_missing_codes(step: ColumnValues) -> None:
    if (step.settings if step.own else step.job.study.cohort).missing == []:
        return
    try:
        for name, values in step.numbers().items():
            if suspected_codes(values):
                step.cases.table.check_missing_codes(name)
    except InputError as error:
        if step.own is None:
            raise
        raise step.refuse(f"{error} This table's `missing` is a key of this set.") from None
