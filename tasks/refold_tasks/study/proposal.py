"""What `init` proposes for an outcome: its type, and its positive class."""

from collections import Counter

from refold.errors import InputError
from refold.io.numbers import has_fraction, is_missing
from refold.io.tables import InputTable
from refold.phrases import listed
from refold_tasks.study.outcomes import TRUTHS, label
from refold_tasks.study.settings import CohortSettings
from refold_tasks.study.suspects import is_named_as_follow_up

_MOST_GRADES = 7
_LEAST_CASES = 3  # a rarer value beside two classes is taken for a slip
_EVENTS = {"dead", "deceased", "died", "death", "event", "recurrence", "relapse", "progression"}


def propose_outcome(
    table: InputTable, settings: CohortSettings
) -> tuple[CohortSettings, list[str]]:
    """The settings with what they left open filled in, and a note on each guess."""
    column = settings.outcome or ""
    counts = Counter(label(cell) for cell in table.text(column) if not is_missing(cell))
    if settings.positive is not None or set(counts) <= set(TRUTHS):
        return settings, []
    if settings.outcome_type == "survival":
        event = _event(table, column, counts)
        note = f"The event is taken to be '{event}'."
        return settings.model_copy(update={"positive": event}), [note]
    kind = settings.type or _likely_type(table, column, counts)
    if kind == "binary":
        rarer = counts.most_common()[-1][0]
        note = f"The positive class is taken to be the rarer one, '{rarer}'."
        return settings.model_copy(update={"positive": rarer}), [note]
    if settings.type:
        return settings, []
    if kind == "multiclass":
        note = (
            f"'{column}' is taken as {len(counts)} classes without an order. To join some against "
            "the rest, give --positive for each; for a score, give --type continuous."
        )
    else:
        note = f"'{column}' is taken as a continuous outcome."
        if is_named_as_follow_up(column):
            note += (
                " It is named like a follow-up time. Unless every case had the event, give it as "
                "--time, and the event's column as --outcome."
            )
    return settings.model_copy(update={"type": kind}), [note]


def _likely_type(table: InputTable, column: str, counts: Counter[str]) -> str:
    measured = len(counts) > _MOST_GRADES or any(map(has_fraction, counts))
    if len(counts) > 2 and measured and table.holds_numbers(column):
        return "continuous"
    common = {TRUTHS.get(name, name) for name, count in counts.items() if count >= _LEAST_CASES}
    return "multiclass" if len(common) > 2 else "binary"


def _event(table: InputTable, column: str, counts: Counter[str]) -> str:
    """Only its name can tell: the event may be the rarer code or the commoner one."""
    events = _EVENTS & set(counts)
    if len(counts) <= 2 and len(events) == 1:
        return events.pop()
    codes = listed([f"'{name}' ({count})" for name, count in counts.most_common()], 6)
    competing = " A third code is a competing risk, and is censored unless it is named too."
    raise InputError(
        f"{table.path}, column '{column}': the event's codes are {codes}. Give --positive with "
        f"the one that means that the event happened.{competing * (len(counts) > 2)}"
    )
