"""Time series, one to a table or many in a long one."""

import shlex
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.clock import (
    CALENDAR_WORDS,
    TIME_WORDS,
    find_clock,
    series_keys,
    with_calendar,
    with_hours,
    with_time_of_day,
)
from foreshock.io.files import is_path, reading
from foreshock.io.labels import as_list, as_names, find_column, folded, keyword
from foreshock.io.numeric import holds_numbers, measured, numeric_columns, to_numbers
from foreshock.io.tables import as_frame, check_unique, to_labels
from foreshock.io.times import holds_dates, to_times

Columns = Hashable | Sequence[Hashable] | None


def read_series(
    source: Any, *, time: Hashable = None, values: Columns = None, by: Columns = None, notes: list[str] | None = None
) -> pd.DataFrame:
    """A frame indexed by time, with the `by` columns first and then a float column for each variable.

    `source` is a path, a DataFrame, a Series or an array. Without `time`, the times are a frame's own
    index, or else a column of dates or one with a name like "time"; failing those, the row order.
    Without `values`, every other numeric column is a variable. Rows keep their order, repeated times
    and missing values; rows without a time are left out. The index holds numbers or dates. A table
    that holds several series is refused unless `by` tells them apart.
    """
    series, keys = series_and_keys(source, time, values, by, [] if notes is None else notes)
    if keys:
        with reading(source, "The series"):
            flags = shlex.join(word for key in keys for word in ("--by", str(key)))
            raise InputError(
                f"it holds several series, told apart by {listing(keys)}. Keep the rows of one, or give foreshock "
                f"series {flags}. If they are replicates to average, call that column 'replicate'; if it is part "
                "of the time, write the two as one date."
            )
    return series


def series_and_keys(
    source: Any, time: Hashable, values: Columns, by: Columns, notes: list[str]
) -> tuple[pd.DataFrame, list[Any]]:
    """What `read_series` gives, and the further columns that `by` needs to tell the series apart."""
    with reading(source, "The series"):
        frame = as_frame(source, notes)
        check_unique(frame.columns, "column")
        if not is_path(source) and frame.index.nlevels > 1:
            frame = frame.reset_index()
        frame = _without_total(frame, notes)
        if is_path(source) and not as_list(by):
            frame = _with_times_in_rows(frame, notes)
        groups, variables = _find_all(frame, by), _find_all(frame, values)
        if time is None or keyword(time) == "year":
            frame, time = with_calendar(frame, time, [*groups, *variables], notes)
        frame, time = with_time_of_day(frame, time)
        clock = find_clock(frame, time, [*groups, *variables], own_index=not is_path(source), notes=notes)
        labels = frame.drop(columns=[clock.name, *variables], errors="ignore")
        times, hours = with_hours(to_times(clock), labels.drop(columns=groups, errors="ignore"), notes)
        frame, labels = frame.drop(columns=hours), labels.drop(columns=hours)
        keys = series_keys(labels, times, [name for name in groups if name in labels])
        variables = variables or _variables(frame, [clock.name, *groups], notes)
        if clash := [name for name in variables if name in groups or (time is not None and name == clock.name)]:
            raise InputError(f"column '{clash[0]}' cannot be a variable and also the time or a --by column.")
        numbers = to_numbers(frame if variables == list(frame.columns) else frame[variables])
        series = pd.DataFrame(measured(numbers, notes), times, variables)
        for place, name in enumerate(groups):
            series.insert(place, name, to_labels(frame[name], notes).array)
        if times.hasnans:
            if times.isna().all():
                raise InputError(f"column '{clock.name}' has no times. Name another column with --time.")
            notes.append(f"{times.isna().sum():,} rows without a time were left out.")
            series = series[times.notna()]
        return series, keys


def _find_all(frame: pd.DataFrame, names: Columns) -> list[Any]:
    return list(dict.fromkeys(find_column(frame, name) for name in as_list(names)))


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


def _variables(frame: pd.DataFrame, taken: list[Any], notes: list[str]) -> list[Any]:
    rest = [name for name in frame.columns if name not in taken and name != ""]
    variables = [name for name in frame.columns[numeric_columns(frame)] if name not in taken and name != ""]
    if not variables:
        found = f"only text in {listing(rest)}" if rest else "no column besides the time"
        raise InputError(f"there is nothing to analyse: it has {found}. Give a column of numbers for each variable.")
    if len(variables) < len(rest):
        notes.append(f"Columns of text were left out: {listing(name for name in rest if name not in variables)}.")
    calendar = [name for name in variables if keyword(name) in CALENDAR_WORDS]
    if 0 < len(calendar) < len(variables):
        notes.append(f"Columns that only repeat the time were left out: {listing(calendar)}.")
        return [name for name in variables if name not in calendar]
    return variables
