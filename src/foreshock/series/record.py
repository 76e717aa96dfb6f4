"""A table made fit for analysis: cleaned, evenly spaced, and cut before any jump."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.methods.dynamics.baseline import drift_columns
from foreshock.methods.dynamics.jumps import Jump, find_jump
from foreshock.methods.dynamics.steady import MIN_PAIRS, usable_rows
from foreshock.series.timeline import place, show

MIN_POINTS = 30
MOST_VARIABLES = 100
_FLAT_RUN = 5
_SMALL_COUNT = 50
_LARGEST = 1e50
_MOSTLY = 0.9


@dataclass(frozen=True)
class Record:
    names: list[Any]
    values: np.ndarray  # variables x evenly spaced cells, NaN where nothing was observed
    cells: np.ndarray  # those with an observation
    times: pd.Index  # of those cells
    step: float
    unit: str
    logged: tuple[Any, ...] = ()
    blurred: tuple[Any, ...] = ()  # early on, by counting error or a limit of the scale; its fading looks like slowing

    def rows(self, chosen: slice) -> "Record":
        """The record of a run of its observations."""
        cells = self.cells[chosen]
        values = self.values[:, cells[0] : cells[-1] + 1]
        return replace(self, values=values, cells=cells - cells[0], times=self.times[chosen])

    def variables(self, chosen: np.ndarray) -> "Record":
        return replace(self, names=[self.names[i] for i in chosen], values=self.values[chosen])

    def row_of(self, cell: int) -> int:
        return min(int(np.searchsorted(self.cells, cell)), len(self.cells) - 1)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """An array like `values` as a table by time."""
        return pd.DataFrame(values[:, self.cells].T, self.times, self.names)


def lay_out(frame: pd.DataFrame, notes: list[str]) -> Record:
    """Space an ordered table evenly, with its values as they are."""
    if len(frame) < MIN_POINTS:
        raise InputError(
            f"The series has {len(frame)} points, and at least {MIN_POINTS} are needed. "
            "A few hundred give a fair chance to see slowing down."
        )
    sizes = np.nan_to_num(np.abs(frame.to_numpy())).max(axis=0)
    if (extreme := (sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))).any():
        raise InputError(
            f"The values of '{frame.columns[extreme][0]}' reach {sizes[extreme][0]:.0e}, and sizes from "
            f"{1 / _LARGEST:.0e} to {_LARGEST:.0e} are supported. Change their unit, or take logarithms."
        )
    rows, cells, step, unit = place(frame.index, notes)
    values = np.full((frame.shape[1], cells[-1] + 1), np.nan)
    values[:, cells] = frame.to_numpy()[rows].T
    if len(cells) <= cells[-1]:
        notes.append(f"{cells[-1] + 1 - len(cells):,} of {cells[-1] + 1:,} evenly spaced times are gaps, and stay so.")
    return Record(list(frame.columns), values, cells, frame.index[rows], step, unit)


def clean(record: Record, log: bool | None, notes: list[str]) -> Record:
    """Blank the values that cannot show recovery, drop the variables left with too few, and take logarithms."""
    values = record.values.copy()
    filled, flat = np.array([_filled_in(series) for series in values]), np.array([_flat(series) for series in values])
    if filled.any():
        notes.append(
            f"{filled.sum():,} values repeat their neighbour or lie on a line between their neighbours, as filled-in "
            "values do, and were left out. If the series was interpolated, give the original points instead."
        )
    if (flat & ~filled).any():
        notes.append(f"{(flat & ~filled).sum():,} values in runs of zeros, or of another constant, were left out.")
    values[filled | flat] = np.nan
    recorded = dict(zip(record.names, record.values, strict=True))
    record = _usable(replace(record, values=values), notes)
    cleaned = zip(record.names, record.values, strict=True)
    blurred = tuple(name for name, series in cleaned if _rising_counts(series) or _leaves_limit(recorded[name]))
    record = replace(record, blurred=blurred)
    return _most_persistent(_logged(record, log, notes), notes)


def leading_jump(record: Record) -> Jump | None:
    """The clearest jump of the variable, or of the first principal component of many, by row."""
    values = record.values[:, record.cells]
    series = values[0]
    if len(values) > 1:
        shares = np.isfinite(values).mean(axis=1)
        whole = pd.DataFrame(values[shares >= _MOSTLY * shares.max()].T)
        noise = np.array([column.dropna().diff().std() for _, column in whole.items()])
        scaled = np.nan_to_num((whole.ffill().bfill() - whole.mean()) / np.where(noise > 0, noise, np.inf)).T
        series = np.linalg.eigh(scaled @ scaled.T)[1][:, -1] @ scaled
    return find_jump(series)


def before_jump(record: Record, notes: list[str]) -> tuple[Record, Any]:
    """The part of the record that precedes its first jump, and the time of that jump, if it has one."""
    whole, jump_time = record, None
    while jump := leading_jump(record):
        time = record.times[jump.middle]
        if jump.onset >= MIN_POINTS:
            record, jump_time = record.rows(slice(jump.onset)), time
        elif jump_time is not None:
            break
        else:
            if len(record.cells) - jump.end < MIN_POINTS:
                raise InputError(
                    f"The series jumps at {show(time)}, and before that it has {jump.onset} points, where at least "
                    f"{MIN_POINTS} are needed. If that is no transition, analyse it whole with --keep-jump."
                )
            notes.append(f"The series jumps at {show(time)}, too early to test what came before. It starts after that.")
            record = record.rows(slice(jump.end, None))
    if jump_time is not None:
        notes.append(
            f"The series jumps at {show(jump_time)}. Only the {len(record.cells):,} points up to "
            f"{show(record.times[-1])} were analysed; --keep-jump analyses all {len(whole.cells):,}."
        )
    return (record if record is whole else _usable(record, notes)), jump_time


def _usable(record: Record, notes: list[str]) -> Record:
    """The variables with enough pairs of successive values that change."""
    steps = np.diff(record.values)
    pairs = np.array([len(usable_rows(series, 1)) for series in record.values])
    steady = np.nan_to_num(np.abs(np.diff(steps))).max(axis=1) <= 1e-12 * np.nan_to_num(np.abs(record.values)).max(
        axis=1
    )
    pairs[steady & (np.isfinite(np.diff(steps)).any(axis=1))] = 0
    usable = pairs >= max(MIN_PAIRS, 0.25 * pairs.max())
    if not usable.any():
        raise InputError(
            f"The series has {pairs.max()} pairs of successive values that fluctuate, and at least {MIN_PAIRS} are "
            "needed. Gaps, constant runs and interpolated values do not count."
        )
    if not usable.all():
        dropped = [name for name, kept in zip(record.names, usable, strict=True) if not kept]
        notes.append(f"Variables that are mostly constant, zero or missing were left out: {listing(dropped)}.")
    return record.variables(np.flatnonzero(usable))


def _flat(series: np.ndarray) -> np.ndarray:
    """Mark runs of zeros, and runs of any other value that are too long to come from rounding."""
    runs = np.cumsum(np.r_[False, series[1:] != series[:-1]])
    lengths = np.bincount(runs)
    repeat_chance = np.clip(np.mean(lengths > 1), 1e-9, 0.9)
    by_rounding = 1.5 * np.log(0.01 / len(series)) / np.log(repeat_chance)
    return lengths[runs] >= np.where((series == 0) & ~(series < 0).any(), _FLAT_RUN, max(_FLAT_RUN, by_rounding))


def _filled_in(series: np.ndarray) -> np.ndarray:
    """Mark interpolated and carried-forward values, where the data are too finely resolved for that to be chance."""
    marked = np.zeros(len(series), bool)
    steps = np.diff(series)
    moves = np.abs(steps[np.abs(steps) > 0])
    if len(moves) == 0:
        return marked
    resolution = np.diff(np.unique(series[np.isfinite(series)])).min()
    if resolution > 0.01 * np.median(moves):
        return marked
    straight = (np.abs(np.diff(steps)) <= np.maximum(2.5 * resolution, 1e-6 * np.abs(steps[1:]))) & (steps[1:] != 0)
    repeated = (steps == 0) & ~np.isin(series[1:], [np.nanmin(series), np.nanmax(series)])  # limits of the scale
    if straight.sum() + repeated.sum() > max(0.05 * len(moves), 5):
        marked = np.convolve(straight, [1, 1, 1]) > 0
        marked[1:] |= repeated
    return marked


def _rising_counts(series: np.ndarray) -> bool:
    observed = series[np.isfinite(series)]
    if (observed % 1).any() or observed.min() < 0:
        return False
    early, _, late = (part.mean() for part in np.array_split(observed, 3))
    return bool(early < _SMALL_COUNT and late > 1.5 * early)


def _leaves_limit(series: np.ndarray) -> bool:
    """Whether early values pile up at the lowest or the highest, as at a limit of detection, and late ones do not."""
    observed = series[np.isfinite(series)]
    piles = (np.array_split(observed == limit, 3) for limit in (observed.min(), observed.max()))
    return any(early.sum() >= 5 and early.mean() > max(0.1, 2 * late.mean()) for early, _, late in piles)


def _logged(record: Record, log: bool | None, notes: list[str]) -> Record:
    """Take logarithms if asked, or by default of the variables that are skewed like abundances."""
    values = record.values.copy()
    negative = np.nanmin(values, axis=1) < 0
    if log and negative.any():
        raise InputError(
            f"'{record.names[negative.argmax()]}' has negative values, so it has no logarithm. Drop --log."
        )
    chosen = ~negative & (log is not False)
    for row in np.flatnonzero(chosen):
        series = values[row]
        low, middle, high = np.nanquantile(series, [0.05, 0.5, 0.95])
        chosen[row] = log or (high - middle > 2.5 * (middle - low) and high > 4 * low)
        if chosen[row]:
            values[row] = np.log(series + (np.quantile(series[series > 0], 0.05) if (series == 0).any() else 0))
    logged = tuple(record.names[row] for row in np.flatnonzero(chosen))
    if logged and not log:
        notes.append(f"Skewed like abundances, and so analysed as logarithms (--no-log stops this): {listing(logged)}.")
    return replace(record, values=values, logged=logged)


def _most_persistent(record: Record, notes: list[str]) -> Record:
    """Of very many variables, those that remember their past best. Early and late points count alike."""
    if len(record.names) <= MOST_VARIABLES:
        return record
    centred = np.nan_to_num(record.values - np.nanmean(record.values, axis=1, keepdims=True))
    drift = np.linalg.qr(drift_columns(centred.shape[1], 4))[0]
    signs = np.sign(centred - centred @ drift @ drift.T) * np.isfinite(record.values)
    memory = sum((signs[:, lag:] * signs[:, :-lag]).sum(axis=1) ** 2 for lag in (1, 2))
    notes.append(f"Of {len(record.names):,} variables, the {MOST_VARIABLES} most autocorrelated were analysed.")
    return record.variables(np.sort(np.argsort(-memory, kind="stable")[:MOST_VARIABLES]))
