"""Find what tells the time in a table of series, and what tells its series apart."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.labels import as_names, find_column, folded, keyword, named
from foreshock.io.numeric import holds_numbers, to_numbers
from foreshock.io.times import CLOCK, holds_coded_dates, holds_dates

TIME_WORDS = (
    *("date", "datetime", "timestamp", "time", "t", "year", "age", "month", "week", "day", "hour", "step"),
    *("generation", "iteration"),
)
_PARTS_OF_YEAR = {"D": ("doy", "dayofyear", "yday", "julianday", "day"), "W": ("week",), "Q": ("quarter", "qtr")}
CALENDAR_WORDS = {"year", "month", "hour", "minute", "dayofweek", "dow", "weekday", "weekend", "isoweek", "weekofyear"}
CALENDAR_WORDS |= {word for words in _PARTS_OF_YEAR.values() for word in words}
_YEARS = (1000, 2200)


def with_calendar(frame: pd.DataFrame, time: Hashable, taken: list[Any], notes: list[str]) -> tuple[pd.DataFrame, Any]:
    """Join a column of years and those of their months, days, weeks or quarters, and name that as the time."""
    free = [name for name in frame.columns if name not in taken]
    year, month = named(free, ["year"]), named(free, ["month"])
    if month is not None:
        mark, parts = "/", [month, named(free, ["day"])]
    else:
        found = ((mark, [named(free, words)]) for mark, words in _PARTS_OF_YEAR.items())
        mark, parts = next((pair for pair in found if pair[1] != [None]), ("", []))
    if year is None or not parts:
        return frame, time
    columns = [name for name in (year, *parts) if name is not None]
    rest = frame.drop(columns=columns)
    if time is None and (named(free, ["date"]) is not None or any(holds_dates(column) for _, column in rest.items())):
        return frame, time
    years, *others = (pd.Series("1" if name is None else as_names(frame[name]), frame.index) for name in (year, *parts))
    text = years.str.cat([other.str.removeprefix(mark) for other in others], sep=mark)
    notes.append(f"Columns {listing(columns)} were taken together as the time.")
    return rest.assign(**{str(year): text.mask(years == "")}), year


def with_time_of_day(frame: pd.DataFrame, time: Hashable) -> tuple[pd.DataFrame, Any]:
    """Join a column of dates and one of times on a clock; `time` may name either."""
    date, clock = named(frame.columns, ["date"]), named(frame.columns, ["time"])
    if date is None or clock is None or not re.fullmatch(CLOCK, str(frame[clock].iloc[0])):
        return frame, time
    joined = [" ".join(parts).strip() for parts in zip(as_names(frame[date]), as_names(frame[clock]), strict=True)]
    return frame.drop(columns=clock).assign(**{date: joined}), date if keyword(time) == "time" else time


def with_hours(times: pd.Index, others: pd.DataFrame, notes: list[str]) -> tuple[pd.Index, list[Any]]:
    """Add to days that repeat the hour and minute in `others`. Also return the columns used."""
    dates, used = isinstance(times, pd.DatetimeIndex), []
    for unit, in_a_day in (("hour", 24), ("minute", 1440)):
        name = named(others.columns, [unit])
        if name is None or times.is_unique or not (dates or keyword(times.name) == "day"):
            break
        days = to_numbers(others[[name]])[:, 0] / in_a_day
        times = (times + (pd.to_timedelta(days, "D").round("s") if dates else days)).rename(times.name)
        notes.append(f"Column '{name}' was taken as part of the time.")
        used.append(name)
    return times, used


def find_clock(
    frame: pd.DataFrame, time: Hashable, taken: list[Any], *, own_index: bool, notes: list[str]
) -> pd.Series:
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
        if name is not None and _is_measured(free, name):
            name = free.columns[0]
    if name is None and free.shape[1] > 1:
        name = _by_its_values(free, own_index)
    if name is not None:
        notes.append(f"Column '{name}' was taken as the time.")
        return frame[name]
    if own_index:
        return index
    notes.append("No column tells the time, so the rows were taken as evenly spaced.")
    return pd.Series(np.arange(len(frame)), frame.index, name="time")


def _is_measured(frame: pd.DataFrame, name: Any) -> bool:
    """Whether a column named like a time is a measurement, as a reaction time is beside a count of trials."""
    first = frame.columns[0]
    if first in ("", name) or not holds_numbers(frame[first]) or not holds_numbers(frame[name]):
        return False
    counter, times = to_numbers(frame[[first, name]]).T
    if _even_step(counter) <= 0 or not 0.25 < np.mean(np.diff(times) > 0) < 0.75 or _even_step(np.unique(times)):
        return False
    if frame.shape[1] > 2:
        raise InputError(
            f"the time may be '{first}', which counts up, or '{name}', which does not. Say which with --time."
        )
    return True


def _by_its_values(frame: pd.DataFrame, own_index: bool) -> Any:
    """Among the first columns: one of dates such as 20080915, or of years, or else a first one that counts up."""
    counter = None
    for place, (name, column) in enumerate(frame.iloc[:, :3].items()):
        if not holds_numbers(column):
            years = pd.Series(as_names(column)).str.extract(r"\b((?:1[89]|20)\d\d)\b")[0]
            if column.is_unique and years.notna().all() and years.nunique() > 1:
                raise InputError(
                    f"column '{name}' seems to hold the times, such as {str(column.iloc[0])!r}, in a form that is not "
                    "known. Write them like 2008-09-15; or, if the oldest row is first, delete the column."
                )
            continue
        numbers = pd.Index(to_numbers(column.to_frame())[:, 0])
        step = _even_step(numbers)
        if holds_coded_dates(numbers) or (
            0 < abs(step) <= 10 and _YEARS[0] < numbers.min() < numbers.max() < _YEARS[1]
        ):
            return name
        if step < 0 and place == 0 and not own_index:
            raise InputError(
                f"its first column, '{name}', falls evenly. If that is the time and the newest row is first, give "
                f"--time '{name}'; if the oldest row is first, add --backwards."
            )
        counter = name if step > 0 and place == 0 and not own_index else counter
    return counter


def _even_step(numbers: Any) -> float:
    """The step by which nearly all numbers rise or fall, or 0."""
    steps = np.diff(numbers)
    usual = float(np.median(steps)) if len(steps) > 1 else 0.0
    return usual if usual and np.isclose(steps, usual, rtol=0.02).mean() > 0.9 else 0.0


def series_keys(labels: pd.DataFrame, times: pd.Index, known: list[Any]) -> list[Any]:
    """The columns of `labels`, beyond the `known` ones, that tell apart several series in a long table."""
    if times.is_unique and (times.is_monotonic_increasing or times.is_monotonic_decreasing):
        return []
    candidates = [
        name
        for name, column in labels.items()
        if name not in known
        and not keyword(name).startswith("rep")
        and column.dtype.kind != "f"
        and 1 < column.nunique() <= len(column) / 10
    ]
    codes = pd.DataFrame({name: pd.factorize(labels[name])[0] for name in (*known, *candidates)}, range(len(times)))
    clock = pd.Series(pd.factorize(times, sort=True)[0])

    def grouped(keys: list[Any]) -> Any:
        return clock.groupby([codes[key] for key in (*known, *keys)] or np.zeros(len(clock)))

    def repeats(keys: list[Any]) -> int:
        return int(len(clock) - grouped(keys).nunique().sum())

    keys: list[Any] = []
    for name in sorted(candidates, key=lambda name: holds_numbers(labels[name])):
        if repeats([*keys, name]) < 0.99 * repeats(keys):
            keys.append(name)
    side_by_side = grouped(keys).ngroups <= 2 * clock.value_counts().max()  # a variable of few values makes more
    if repeats([]) > len(clock) / 4 and repeats(keys) < repeats([]) / 10 and side_by_side:
        return keys
    # Series that share few times still show: each lies in rows of its own, and the times start again.
    for name in [] if known else candidates:
        spans = grouped([name]).agg(["min", "max"]).sort_values("min")
        overlap = (spans["max"].cummax().shift() - spans["min"]).max() > len(clock) / len(spans) / 2
        if overlap and codes[name].is_monotonic_increasing and not holds_numbers(labels[name]):
            return [name]
    return []
