"""Figures of `scan_series` and of a monitor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreshock.errors import check_choice
from foreshock.plot.style import BLUE, DIVERGING, FAINT, GREY, INK, PALETTE, VERMILION, axes, label, legend_above
from foreshock.series import MonitorResult, SeriesCollection, SeriesResult
from foreshock.series.result import p_text, series_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "indicator_curve",
    "indicator_sensitivity",
    "leading_variables",
    "monitor_looks",
    "recovery_rate",
    "series_ranking",
    "series_record",
]

_TITLES = {
    "sd": "Standard deviation",
    "cv": "Coefficient of variation",
    "dfa": "DFA exponent",
    "reddening": "Spectral reddening",
    "eigenvalue": "Leading eigenvalue",
    "eigenvalue_share": "Leading eigenvalue's share",
    "cross_correlation": "Mean |cross-correlation|",
    "maf_max": "Highest factor autocorrelation",
    "maf_min": "Lowest factor autocorrelation",
    "marker_index": "Network-marker index",
}
_MOST_LINES = 5
_MOST_BARS = 20
_MOST_DRAWN = 4000


def indicator_title(name: str) -> str:
    if name.startswith("ac"):
        return f"Lag-{name[2:]} autocorrelation"
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def series_record(
    result: SeriesResult | MonitorResult, variables: Sequence[Any] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """The values over time, with their baseline and any jump or alarm. Several variables are stacked."""
    ax, record = axes(ax), result.record
    scanned = result if isinstance(result, SeriesResult) else None
    if variables is None:
        variables = list((_closest(scanned).index if scanned else record.columns)[:_MOST_LINES])
    stacked = len(variables) > 1
    for place, name in enumerate(variables):
        check_choice("variable", name, record.columns)
        values = record[name]
        scale = 1.1 * (values.max() - values.min()) or 1 if stacked else 1
        offset = (values.max() + values.min()) / 2 / scale + place if stacked else 0
        dots = "." if len(values) < 200 or values.isna().mean() > 0.05 else ""
        ax.plot(_outline(values) / scale - offset, color=BLUE, lw=0.7, marker=dots, ms=2.5)
        if scanned and not scanned.wanders and name in scanned.baseline:
            baseline = _outline(scanned.baseline[name]) / scale - offset
            ax.plot(baseline, color=INK, lw=1.1, alpha=0.8, label=None if place else "Baseline")
    logged = scanned.variables.index[scanned.variables["logged"]] if scanned else []
    names = [f"log {label(name, 22)}" if name in logged else label(name, 24) for name in variables]
    if stacked:
        ax.set_yticks(-np.arange(len(names)), names)
    else:
        ax.set_ylabel(names[0])
    _mark_events(ax, result)
    _time_axis(ax, record.index)
    return legend_above(ax)


def recovery_rate(result: SeriesResult, *, ax: "Axes | None" = None) -> "Axes":
    """How fast disturbances die away in the window that ends at each time, with a 95% interval."""
    ax, rates = axes(ax), result.recovery.iloc[:: len(result.recovery) // _MOST_DRAWN + 1]
    colour = VERMILION if result.warning else BLUE
    ax.fill_between(rates.index, rates["low"], rates["high"], color=colour, alpha=0.18, lw=0, label="95% interval")
    ax.plot(rates["rate"], color=colour, lw=1.6, label="Recovery rate")
    ax.axhline(0, color=GREY, lw=0.8)
    if rates["rate"].max() > 0:
        ax.set_ylim(top=min(ax.get_ylim()[1], 2 * rates["rate"].max()))
    ax.set_ylabel(f"Recovery rate, per {result.time_unit}")
    _mark_events(ax, result)
    _time_axis(ax, result.record.index)
    return legend_above(ax)


def indicator_curve(result: SeriesResult, name: str, *, of: str = "values", ax: "Axes | None" = None) -> "Axes":
    """One indicator over time, of the "values" or of their "moments"."""
    ax, table = axes(ax), result.moment_indicators if of == "moments" else result.indicators
    check_choice("indicator", name, table.columns)
    ax.plot(_outline(table[name].dropna()), color=PALETTE[2] if of == "moments" else BLUE, lw=1.4)
    tau, p_value = result.trends.set_index(["indicator", "of"]).loc[(name, of), ["tau", "p_value"]]
    ax.set_title(f"τ = {tau:.2f}" + (f", {p_text(p_value)}" if np.isfinite(p_value) else ""), loc="right")
    ax.set_ylabel(indicator_title(name))
    times = result.record.index
    _time_axis(ax, pd.Index([result.start, result.end], times.dtype, name=times.name), ticks=5)
    return ax


def indicator_sensitivity(result: SeriesResult, name: str = "ac1", *, ax: "Axes | None" = None) -> "Axes":
    """Kendall's tau of "variance" or "ac1" for each window and detrending bandwidth."""
    ax = axes(ax, (4, 3.2))
    check_choice("indicator", name, result.sensitivity.columns[2:])
    taus = result.sensitivity.pivot(index="bandwidth", columns="window", values=name)
    ax.imshow(taus, cmap=DIVERGING, vmin=-1.15, vmax=1.15, origin="lower", aspect="auto")
    for (row, column), tau in np.ndenumerate(taus.to_numpy()):
        text = f"{tau:.2f}" if np.isfinite(tau) else ""
        ax.text(column, row, text, ha="center", va="center", size=8, color="white" if abs(tau) > 0.7 else INK)
    ax.set_xticks(range(taus.shape[1]), [f"{share:.0%}" for share in taus.columns])
    ax.set_yticks(range(taus.shape[0]), [f"{share:.0%}" for share in taus.index])
    ax.set(xlabel="Window, share of the series", ylabel="Detrending bandwidth")
    return ax


def leading_variables(result: SeriesResult, *, ax: "Axes | None" = None) -> "Axes":
    """How closely each variable moves with the mode that the verdict rests on."""
    ax, closest = axes(ax), _closest(result).iloc[:_MOST_BARS]
    colours = [VERMILION if name in result.dominant_group else GREY for name in closest.index]
    _bars(ax, closest.to_numpy(), list(closest.index), colours)
    ax.set_xlabel("Correlation with the leading mode")
    return ax


def series_ranking(result: SeriesCollection, *, ax: "Axes | None" = None) -> "Axes":
    """The series with the strongest evidence of slowing down."""
    ax, top = axes(ax), result.table.dropna(subset="q_value").sort_values(["q_value", "p_value"]).iloc[:_MOST_BARS]
    colours = [VERMILION if warning else GREY for warning in top["warning"]]
    _bars(ax, -np.log10(top["q_value"].to_numpy()), list(map(series_name, top.index)), colours)
    ax.axvline(-np.log10(result.alpha), color=INK, ls="--", lw=1, label=f"q = {result.alpha:g}")
    ax.set_xlabel("Evidence of slowing, −log10 q")
    return legend_above(ax)


def monitor_looks(result: MonitorResult, *, ax: "Axes | None" = None) -> "Axes":
    """The p-value at each look, and the threshold that it had to reach."""
    ax, looks = axes(ax), result.looks
    ax.plot(looks["p_value"], color=BLUE, marker="o", ms=3.5, lw=1, label="p-value")
    ax.plot(looks["threshold"], color=INK, ls="--", lw=1, label="Threshold")
    ax.set(yscale="log", ylabel="p-value of slowing down")
    ax.set_ylim(1.5, np.nanmin(np.r_[looks["p_value"], looks["threshold"], 1e-3]) / 3)
    _mark_events(ax, result)
    _time_axis(ax, result.record.index)
    return legend_above(ax)


def _closest(result: SeriesResult) -> pd.Series:
    return result.variables["correlation_with_leader"].sort_values(key=abs, ascending=False, kind="stable")


def _outline(values: pd.Series) -> pd.Series:
    """Of a long series, the lowest and highest point of each short stretch, which draw the same line."""
    if len(values) <= _MOST_DRAWN:
        return values
    values = values.dropna()
    stretches = values.reset_index(drop=True).groupby(np.arange(len(values)) * (_MOST_DRAWN // 2) // len(values))
    return values.iloc[np.union1d(stretches.idxmin(), stretches.idxmax())]


def _bars(ax: "Axes", lengths: np.ndarray, names: list[Any], colours: list[str]) -> None:
    ax.barh(range(len(names)), lengths, color=colours, height=0.7)
    ax.set_yticks(range(len(names)), [label(name, 34) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)


def _mark_events(ax: "Axes", result: SeriesResult | MonitorResult) -> None:
    if isinstance(result, MonitorResult):
        jumps = result.jump_times
        if result.warning:
            ax.axvline(result.alarm_time, color=VERMILION, lw=1.5, label="First alarm")
    else:
        jumps, times = () if result.jump_time is None else (result.jump_time,), result.record.index
        spans = [span for span in ((times[0], result.start), (result.end, times[-1])) if span[0] != span[1]]
        for place, span in enumerate(spans):
            ax.axvspan(*span, color=FAINT, alpha=0.6, lw=0, zorder=0, label=None if place else "Not analysed")
    for place, time in enumerate(jumps):
        ax.axvline(time, color=INK, ls=":", lw=1.2, label=None if place else "Jump")


def _time_axis(ax: "Axes", times: pd.Index, ticks: int = 9) -> None:
    """Time runs from left to right, also when its numbers fall."""
    if len(times) > 1:
        ax.set_xlim(times[0], times[-1])
    ax.set_xlabel(label(times.name or "time", 40))
    if isinstance(times, pd.DatetimeIndex):
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=ticks + 2))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.locator_params(axis="x", nbins=ticks)
        ax.ticklabel_format(axis="x", useOffset=False, scilimits=(-4, 6))
