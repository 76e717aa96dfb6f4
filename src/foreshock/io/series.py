"""Time series, one to a table or many in a long one."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.files import is_path, reading
from foreshock.io.labels import as_names, find_column, folded, keyword, named
from foreshock.io.numeric import finite, holds_numbers, numeric_columns, to_numbers
from foreshock.io.tables import as_frame, check_unique, to_labels
from foreshock.io.times import CLOCK, holds_dates, to_times

Columns = Hashable | Sequence[Hashable] | None

TIME_WORDS = ("date", "datetime", "timestamp", "time", "t", "year", "age", "month", "week", "day", "hour", "step")
_MISSING_CODES = (-9999, -999.9, -999, -99.99, -99.9)


def read_series(
    source: Any, *, time: Hashable = None, values: Columns = None, by: Columns = None, notes: list[str] | None = None
) -> pd.DataFrame:
    """A frame indexed by time, with the `by` columns first and then a float column for each variable.

    `source` is a path, a DataFrame, a Series or an array. Without `time`, the times are a frame's own
    index, or else a column of dates or one with a name like "time"; failing those, the row order.
    Without `values`, every other numeric column is a variable. Rows keep their order, repeated times
    and missing values; rows without a time are left out. The index holds numbers or dates.
    """
    notes = [] if notes is None else notes
    with reading(source, "The series"):
        frame = as_frame(source, notes)
        check_unique(frame.columns, "column")
        if not is_path(source) and frame.index.nlevels > 1:
            frame = frame.reset_index()
        frame = _without_total(frame, notes)
        if is_path(source) and by is None:
            frame = _with_times_in_rows(frame, notes)
        groups, variables = _find_all(frame, by), _find_all(frame, values)
        if time is None or keyword(time) == "year":
            frame, time = _with_calendar(frame, time, [*groups, *variables], notes)
        frame, time = _with_time_of_day(frame, time)
        clock = _clock(frame, time, [*groups, *variables], own_index=not is_path(source), notes=notes)
        times = to_times(clock)
        variables = variables or _variables(frame, [clock.name, *groups], notes)
        if clash := [name for name in variables if name in groups or (time is not None and name == clock.name)]:
            raise InputError(f"column '{clash[0]}' cannot be a variable and also the time or a --by column.")
        numbers = to_numbers(frame if variables == list(frame.columns) else frame[variables])
        series = pd.DataFrame(_without_codes(finite(numbers, notes), notes), times, variables)
        for place, name in enumerate(groups):
            series.insert(place, name, to_labels(frame[name], notes).array)
        if times.hasnans:
            if times.isna().all():
                raise InputError(f"column '{clock.name}' has no times. Name another column with --time.")
            notes.append(f"{times.isna().sum():,} rows without a time were left out.")
            series = series[times.notna()]
        return series


def _find_all(frame: pd.DataFrame, names: Columns) -> list[Any]:
    wanted: Any = [] if names is None else names if pd.api.types.is_list_like(names) else [names]
    return list(dict.fromkeys(find_column(frame, name) for name in wanted))


def _without_total(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    first = frame.iloc[-2:, 0].tolist() if frame.shape[1] else []
    if len(first) == 2 and folded(first[1]) in ("total", "totals", "sum") and first[0] != first[1]:
        notes.append(f"The last row, '{first[1]}', was left out.")
        return frame.iloc[:-1]
    return frame


def _with_times_in_rows(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Turn a table that has a row for each variable and a column for each time."""
    times, names = pd.Series(frame.columns[1:], dtype=object), frame.iloc[:, 0]
    has_times = len(times) > 2 and times.str.fullmatch(r"[-+.\d/: ]+").all()
    if not has_times or holds_numbers(names) or holds_dates(names) or keyword(names.name) in TIME_WORDS:
        return frame
    notes.append("The table has a row for each variable and a column for each time.")
    turned = pd.DataFrame(to_numbers(frame.iloc[:, 1:]).T, columns=as_names(names))
    turned.insert(0, "time", times, allow_duplicates=True)
    check_unique(turned.columns, "variable")
    return turned


def _with_time_of_day(frame: pd.DataFrame, time: Hashable) -> tuple[pd.DataFrame, Any]:
    """Join a column of dates and one of times on a clock; `time` may name either."""
    date, clock = named(frame.columns, ["date"]), named(frame.columns, ["time"])
    if date is None or clock is None or not re.fullmatch(CLOCK, str(frame[clock].iloc[0])):
        return frame, time
    joined = [" ".join(parts).strip() for parts in zip(as_names(frame[date]), as_names(frame[clock]), strict=True)]
    return frame.drop(columns=clock).assign(**{date: joined}), date if keyword(time) == "time" else time


def _without_codes(values: np.ndarray, notes: list[str]) -> np.ndarray:
    """Make missing, in place, a code such as -999 that lies far below all else in its column."""
    for code in _MISSING_CODES if (values <= max(_MISSING_CODES)).any() else []:
        coded = values == code
        coded &= ~((values < code / 2) & ~coded).any(axis=0)
        if coded.any():
            values[coded] = np.nan
            notes.append(f"{coded.sum():,} values of {code:g} were taken as a code for missing.")
    return values


def _with_calendar(frame: pd.DataFrame, time: Hashable, taken: list[Any], notes: list[str]) -> tuple[pd.DataFrame, Any]:
    """Join columns for the year, the month and perhaps the day into one of dates, and name it as the time."""
    free = [name for name in frame.columns if name not in taken]
    parts = {unit: name for unit in ("year", "month", "day") if (name := named(free, [unit])) is not None}
    if not {"year", "month"} <= parts.keys():
        return frame, time
    rest = frame.drop(columns=list(parts.values()))
    if time is None and named(free, ["date"]) is not None:
        notes.append(f"Columns {listing(parts.values())} repeat the date and were left out.")
        return rest, time
    first, *others = (pd.Series(as_names(frame[name]), frame.index) for name in parts.values())
    text = first.str.cat(others if "day" in parts else [*others, pd.Series("1", frame.index)], sep="/")
    notes.append(f"Columns {listing(parts.values())} were taken together as the time.")
    return rest.assign(**{str(parts["year"]): text.mask(first == "")}), parts["year"]


def _clock(frame: pd.DataFrame, time: Hashable, taken: list[Any], *, own_index: bool, notes: list[str]) -> pd.Series:
    """The column, or the index, that tells the time."""
    index = pd.Series(frame.index, frame.index, name=frame.index.name or "time")
    if time is not None:
        is_index = own_index and time not in frame.columns and folded(time) == folded(frame.index.name)
        return index if is_index else frame[find_column(frame, time)]
    if own_index and (frame.index.name or frame.index.dtype.kind != "i"):
        return index
    free = frame.drop(columns=taken)
    name = next((name for name, column in free.items() if holds_dates(column)), None)
    if name is None and frame.shape[1] > 1:
        # "Time (s)" and "age_kyr" are known by their first word.
        words = {re.split(r"[\W_]", folded(name))[0]: name for name in free.columns[::-1]}
        name = named(free.columns, TIME_WORDS) or next((words[word] for word in TIME_WORDS if word in words), None)
    if name is None and not own_index and free.shape[1] > 1 and _counts_up(free.iloc[:, 0]):
        name = free.columns[0]
    if name is not None:
        notes.append(f"Column '{name}' was taken as the time.")
        return frame[name]
    if own_index:
        return index
    notes.append("No column tells the time, so the rows were taken as evenly spaced.")
    return pd.Series(np.arange(len(frame)), frame.index, name="time")


def _counts_up(column: pd.Series) -> bool:
    """Whether a column rises in even steps, as a counter does."""
    if len(column) < 3 or not holds_numbers(column):
        return False
    steps = np.diff(to_numbers(column.to_frame())[:, 0])
    return bool(np.median(steps) > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.9)


def _variables(frame: pd.DataFrame, taken: list[Any], notes: list[str]) -> list[Any]:
    rest = [name for name in frame.columns if name not in taken and name != ""]
    variables = [name for name in frame.columns[numeric_columns(frame)] if name not in taken and name != ""]
    if not variables:
        found = f"only text in {listing(rest)}" if rest else "no column besides the time"
        raise InputError(f"there is nothing to analyse: it has {found}. Give a column of numbers for each variable.")
    if len(variables) < len(rest):
        notes.append(f"Columns of text were left out: {listing(name for name in rest if name not in variables)}.")
    return variables
