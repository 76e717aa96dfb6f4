"""The public functions: from the user's table to a result."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_alpha, check_whole
from foreshock.io import parse_time, read_series
from foreshock.io.labels import as_list
from foreshock.io.series import Columns
from foreshock.methods.dynamics.windows import kendall_trend
from foreshock.methods.enrichment import fdr
from foreshock.parallel import Jobs, run_blocks
from foreshock.provenance import Provenance
from foreshock.series.analysis import Analysis
from foreshock.series.indicators import Gauge
from foreshock.series.record import lay_out
from foreshock.series.result import SeriesCollection, SeriesResult, series_name
from foreshock.series.settings import Settings
from foreshock.series.timeline import in_order, runs_backwards, show
from foreshock.series.verdict import Season

_SUMMARY = ("p_value", "kind", "variance_rising", "variance_p_value", "n_points", "jump_time")


def scan_series(
    table: Any,
    *,
    time: Hashable = None,
    value: Columns = None,
    by: Columns = None,
    until: Any = None,
    backwards: bool | None = None,
    season: Season = None,
    log: bool | None = None,
    keep_jump: bool = False,
    alpha: float = 0.05,
    indicators: str | Sequence[str] | None = None,
    window: float = 0.25,
    expanding: bool = False,
    detrend: str = "gaussian",
    bandwidth: float = 0.2,
    moments: int = 2,
    moment_window: int = 10,
    surrogates: int = 99,
    seed: int = 0,
    jobs: Jobs = None,
) -> Any:
    """Test whether a series recovers from disturbance ever more slowly, as it does before a tipping point.

    Returns a `SeriesResult`, or with `by` a `SeriesCollection`.

    Args:
        table: A path, DataFrame, Series or array, with a row for each time and a column for each variable.
        time: The column of times. By default the index, or a column of dates or with a name like "time".
        value: The columns to analyse together. By default every other numeric column.
        by: The columns that tell separate series apart in a long table.
        until: Use only what comes before this time, or before each series' own time in the column of this name.
        backwards: Whether larger times are earlier, as ages are. By default the time's name decides.
        season: The length of a season in the unit of time. By default cycles are sought; 0 leaves them in.
        log: Whether to take logarithms. By default, of the variables that are skewed like abundances.
        keep_jump: Analyse the whole record even if it holds a jump.
        alpha: The false-alarm rate, and with `by` the false discovery rate.
        indicators: Names such as "variance", "ac1", "ac3" or "dfa", or "all" or "none". From here on, the options
            shape the indicators and leave the verdict as it is.
        window: Up to 1 a share of the series, above that a number of points.
        expanding: Start every window at the first point.
        detrend: "gaussian", "lowess", "linear", "difference" or "none".
        bandwidth: Of Gaussian or Lowess detrending, as a share or in points.
        moments: The order of the moment expansion; 0 skips it.
        moment_window: The points over which each moment is taken.
        surrogates: How many steady series each indicator's trend is compared with.
        seed: The same seed gives the same result.
        jobs: A number of threads, or a Dask client. By default every core.
    """
    settings = Settings(
        indicators, window, expanding, str(detrend).lower(), bandwidth, moments, moment_window, surrogates
    )
    check_alpha(alpha)
    check_whole("seed", seed, 0, 2**63)
    notes: list[str] = []
    keys = as_list(by)
    ends = [until] if isinstance(until, str) and not re.search(r"^\W*\d|\d{4}", until) else []
    frame = read_series(table, time=time, values=value, by=keys + ends, notes=notes)
    backwards = runs_backwards(frame.index, notes) if backwards is None else backwards
    if until is not None:
        frame = _before(frame, until, frame.columns[len(keys)] if ends else None, backwards, notes)
    parameters = {"time": frame.index.name, "value": value, "by": by, "until": until, "backwards": backwards}
    parameters |= {"season": season, "log": log, "keep_jump": keep_jump, "alpha": alpha, **asdict(settings)}
    analysis = Analysis(
        settings, alpha, season, log, keep_jump, seed, Provenance.of(parameters, {"table": table}, seed)
    )
    if keys:
        return _scan_each(frame, list(frame.columns[: len(keys)]), analysis, backwards, notes, jobs)
    return analysis.run(in_order(frame, backwards, notes), notes, jobs)


def rolling_indicators(
    table: Any,
    indicators: str | Sequence[str] | None = None,
    *,
    window: float = 0.25,
    expanding: bool = False,
    detrend: str = "gaussian",
    bandwidth: float = 0.2,
    backwards: bool | None = None,
) -> pd.DataFrame:
    """The indicators alone, by time: no test, no cleaning and no search for a jump. Options are `scan_series`'s."""
    settings = Settings(indicators, window, expanding, str(detrend).lower(), bandwidth)
    frame = read_series(table)
    backwards = runs_backwards(frame.index, []) if backwards is None else backwards
    record = lay_out(in_order(frame, backwards, []), [])
    return Gauge.of(record, record.values, settings).table(record, record.values)


def kendall_tau(indicators: pd.DataFrame) -> pd.Series:
    """Each column's trend down the rows. It comes with no p-value, since windows overlap; `scan_series` gives one."""
    return pd.Series(kendall_trend(indicators.to_numpy(float).T), indicators.columns, name="tau")


def _before(frame: pd.DataFrame, until: Any, column: Hashable, backwards: bool, notes: list[str]) -> pd.DataFrame:
    """The rows earlier than `until`, or than their own entry in `column`, where they have one."""
    times = frame.index
    if column is None:
        ends = parse_time(until, times)
    else:
        entries = frame[column].astype(object)
        parsed = {entry: parse_time(entry, times) for entry in entries.dropna().unique()}
        ends = pd.Index(entries.map(parsed), times.dtype if times.dtype.kind == "M" else float)
        frame = frame.drop(columns=column)
    late = times <= ends if backwards else times >= ends
    if late.all():
        span = f"{show(times.min())} to {show(times.max())}"
        raise InputError(f"Nothing comes before '{until}': the times run from {span}. Choose a later --until.")
    notes.append(f"{late.sum():,} rows from '{until}' on were left out.")
    return frame[~late]


def _scan_each(
    frame: pd.DataFrame, keys: list[Any], analysis: Analysis, backwards: bool, notes: list[str], jobs: Jobs
) -> SeriesCollection:
    if unlabelled := frame[keys].isna().any(axis=1).sum():
        notes.append(f"{unlabelled:,} rows that name no series were left out.")
    grouped = frame.rename_axis(None).groupby(keys[0] if len(keys) == 1 else keys, sort=False, observed=True)
    parts = {key: part.drop(columns=keys).rename_axis(frame.index.name) for key, part in grouped}
    if not parts:
        raise InputError(f"No row names its series in '{keys[0]}'. Choose another column for --by.")
    answers = run_blocks(partial(_scan_part, analysis, backwards), list(parts.values()), jobs=jobs, label="Series")
    outcomes = dict(zip(parts, answers, strict=True))
    results = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, SeriesResult)}
    if not results:
        key, problem = next(iter(outcomes.items()))
        raise InputError(f"None of the {len(parts):,} series can be analysed. In '{series_name(key)}': {problem}")

    rows = [[getattr(outcome, name, None) for name in _SUMMARY] for outcome in outcomes.values()]
    table = pd.DataFrame(rows, pd.Index(list(parts)).set_names(keys), _SUMMARY)
    table = table.astype({"variance_rising": bool, "n_points": "Int64"})
    table.insert(0, "q_value", fdr(table["p_value"].to_numpy()))
    table.insert(0, "warning", table["q_value"] <= analysis.alpha)
    table["problem"] = [outcome if isinstance(outcome, str) else None for outcome in outcomes.values()]
    return SeriesCollection(
        warning=bool(table["warning"].any()),
        p_value=float(np.nanmin(table["q_value"])),
        alpha=analysis.alpha,
        table=table,
        results=results,
        notes=tuple(notes),
        provenance=analysis.provenance,
    )


def _scan_part(analysis: Analysis, backwards: bool, frame: pd.DataFrame) -> SeriesResult | str:
    """One series' result, or why it has none."""
    notes: list[str] = []
    try:
        return analysis.run(in_order(frame, backwards, notes), notes, jobs=1)
    except InputError as error:
        return str(error)
