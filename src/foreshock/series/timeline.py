"""Times as they were recorded, and the evenly spaced cells that the methods need. No value is ever interpolated."""

import re
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError

_BEFORE_PRESENT = {"bp", "ybp", "b2k", "ago", "ka", "kya", "kyr", "kyrs", "ma", "mya", "myr", "depth", "present"}
_LIFETIME = {"hours", "hour", "h", "days", "day", "d", "weeks", "week", "months", "month"}
_OLDEST_ALIVE = 2000
_SECONDS = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_UNITS = (*_SECONDS, "month", "week", "beat", "generation")
_BLOCKS = 8
_MOST_CELLS_PER_POINT = 50


def runs_backwards(times: pd.Index, notes: list[str]) -> bool:
    """Whether larger times are earlier, as ages before the present and depths in a core are."""
    words = _words(times.name)
    if isinstance(times, pd.DatetimeIndex) or times.max() <= 0 or not words & {"age", *_BEFORE_PRESENT}:
        return False
    if not words & _BEFORE_PRESENT:
        if words & _LIFETIME:
            return False
        if times.max() < _OLDEST_ALIVE:
            raise InputError(
                f"'{times.name}' may count back from the present, as in a core, or up from birth. "
                "Say which with --backwards or --forwards."
            )
    notes.append(f"'{times.name}' was taken to count back from the present, so its largest value is the earliest.")
    return True


def in_order(frame: pd.DataFrame, backwards: bool, notes: list[str]) -> pd.DataFrame:
    """The rows that hold a value, earliest first, one for each time."""
    frame = frame[np.isfinite(frame.to_numpy()).any(axis=1)]
    times = frame.index
    if times.has_duplicates:
        frame = _one_row_each(frame, notes)
    if frame.index.is_monotonic_decreasing if backwards else frame.index.is_monotonic_increasing:
        return frame
    notes.append("The rows were put in order of time.")
    return frame.sort_index(ascending=not backwards)


def place(times: pd.Index, notes: list[str]) -> tuple[np.ndarray, np.ndarray, float, str]:
    """Put ordered times into evenly spaced cells: the rows kept, their cells, and the cells' width and its unit."""
    clock, unit = _clock(times)
    gaps = np.diff(clock)
    blocks = np.array_split(np.arange(len(gaps)), np.clip(len(gaps) // 15, 1, _BLOCKS))
    step, multiples = _lattice(gaps, blocks)
    if multiples is None:
        spacings = [np.quantile(gaps[block], 0.6) for block in blocks]
    else:
        spacings = [step * np.quantile(multiples[block], 0.25, method="lower") for block in blocks]
    if multiples is not None and max(spacings) == step:
        cells, rows = np.unique(np.r_[0, np.cumsum(multiples)], return_index=True)
    else:
        rows, cells, step = _thin(clock, blocks, np.asarray(spacings))
    if len(rows) < len(times):
        notes.append(
            f"The times are uneven, which by itself can look like slowing down. So the {len(times):,} points were "
            f"thinned to {len(rows):,}, about {step:.4g} {unit}s apart, without averaging or interpolation."
        )
    if cells[-1] > _MOST_CELLS_PER_POINT * len(cells):
        widest = np.argmax(np.diff(cells))
        raise InputError(
            f"The series is nearly all gap: nothing lies between {show(times[rows[widest]])} and "
            f"{show(times[rows[widest + 1]])}. Correct those times, or analyse each side by itself."
        )
    return rows, cells.astype(int), float(step), unit


def show(time: Any) -> str:
    """A time as people write it."""
    return str(time).removesuffix(" 00:00:00") if isinstance(time, pd.Timestamp) else f"{time:.10g}"


def _words(name: Any) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z]{2})", " ", str(name)).casefold()))


def _one_row_each(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Average equally many rows at every time: averaging more of them in one period would smooth that period."""
    times, by_time = frame.index, frame.groupby(level=0, sort=False)
    sizes = by_time.size()
    if len(sizes) == 1:
        raise InputError(
            f"All {len(times):,} rows have the same time, {show(times[0])}. Name another column with --time."
        )
    stretches = (times[1:] != times[:-1]).sum() + 1
    if (sizes > 1).mean() > 0.5 and stretches > 1.5 * len(sizes):
        raise InputError(
            f"The times start again part of the way down, and {show(sizes.idxmax())} occurs {sizes.max()} times, so "
            "the table seems to hold several series. Name the column that tells them apart with --by."
        )
    each = sizes.min()
    notes.append(
        f"{(sizes > 1).sum():,} times occur more than once. "
        + ("The first row of each was kept." if each == 1 else f"The first {each} rows of each were averaged.")
        + (" If they are separate series, tell them apart with --by." if each > 1 else "")
    )
    return by_time.head(each).groupby(level=0, sort=False).mean()


def _clock(times: pd.Index) -> tuple[np.ndarray, str]:
    """The time since the first point, and its unit."""
    if not isinstance(times, pd.DatetimeIndex):
        named = next((unit for unit in _UNITS if {unit, f"{unit}s"} & _words(times.name)), "time unit")
        decimal_years = "date" in _words(times.name) and 1000 < times.min() <= times.max() < 3000
        return np.abs((times - times[0]).to_numpy(float)), "year" if decimal_years else named
    seconds = (times - times[0]).total_seconds().to_numpy()
    usual = np.median(np.diff(seconds))
    if usual == _SECONDS["day"] and np.diff(seconds).min() > usual / 2 and (times.day_of_week < 5).all():
        days = times.to_numpy().astype("datetime64[D]")
        return np.busday_count(days[0], days).astype(float), "working day"
    unit = next(
        (unit for unit, length in _SECONDS.items() if usual > (0.07 if unit == "year" else 0.9) * length), "second"
    )
    return seconds / _SECONDS[unit], unit


def _lattice(gaps: np.ndarray, blocks: list[np.ndarray]) -> tuple[float, np.ndarray | None]:
    """The step of regular times, and each gap in steps. Calendar months and rounded decimal years are regular."""
    step = np.quantile(gaps, 0.25, method="lower")
    multiples = np.round(gaps / step)
    fits = (np.abs(gaps / step - multiples) < 0.2) & (multiples > 0)
    if fits.mean() < 0.9:
        return step, None
    local = [gaps[block].sum() / max(multiples[block].sum(), 1) for block in blocks]
    return float(gaps[fits].sum() / multiples[fits].sum()), multiples if np.ptp(local) < 0.04 * step else None


def _thin(clock: np.ndarray, blocks: list[np.ndarray], spacings: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Keep the point nearest the middle of each cell, with cells as wide as the spacing of the sparsest stretch.

    A stretch so sparse that matching it would cost most of the record is left out instead.
    """
    for sparsest in np.argsort(-spacings):
        step = spacings[sparsest]
        dense = np.repeat(spacings <= step, [len(block) for block in blocks])
        rows = np.flatnonzero(np.r_[dense, False] | np.r_[False, dense])
        exact = (clock[rows] - clock[blocks[sparsest][0]]) / step
        nearest_first = np.argsort(np.abs(exact - np.round(exact)), kind="stable")
        cells, kept = np.unique(np.round(exact[nearest_first]), return_index=True)
        if len(cells) >= min(max(0.1 * len(clock), 60), 0.5 * len(clock)):
            break
    return rows[nearest_first[kept]], cells - cells[0], float(step)
