"""The classic indicators of a record, their trends, and how often steady surrogates trend as much."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.methods.dynamics.detrend import detrended
from foreshock.methods.dynamics.indicators import Fluctuations
from foreshock.methods.dynamics.joint import JointFluctuations
from foreshock.methods.dynamics.steady import SteadyModel
from foreshock.methods.dynamics.windows import Windows, kendall_trend
from foreshock.methods.markers import dominant_group
from foreshock.methods.moments import expand_moments, moment_names
from foreshock.parallel import Jobs, run_blocks
from foreshock.series.record import Record
from foreshock.series.settings import JOINT, Settings, in_points, lag_of

_COSTLY = ("dfa", "spectral_peak", "reddening", *JOINT)  # each window is computed afresh, so not all of them are
_COSTLY_WINDOWS = 250
_TESTED_WINDOWS = 25  # neighbouring windows are nearly alike, so a few carry all of the trend
_VALUES_AT_ONCE = 250_000
_UNLIKE_UNITS = 10
_MAP_WINDOWS = (0.1, 0.2, 0.3, 0.4, 0.5)
_MAP_BANDWIDTHS = (0.05, 0.1, 0.2, 0.4, 0.8)


@dataclass(frozen=True)
class Gauge:
    """One recipe from series to indicators. The data and their surrogates both go through it."""

    settings: Settings
    names: list[str]
    sources: np.ndarray  # the variables that it reads
    order: int  # of the moment expansion, or 0 for none
    windows: Windows
    rows: np.ndarray  # the record's observation at which each window ends
    scales: np.ndarray
    group: np.ndarray  # for the marker index

    @classmethod
    def of(
        cls,
        record: Record,
        values: np.ndarray,
        settings: Settings,
        *,
        expand: np.ndarray | None = None,
        group: np.ndarray | None = None,
    ) -> "Gauge":
        """Set up for `values`, which are shaped like the record's, or for the moments of the variables `expand`.

        Without a `group` of two or more, the marker index scores the dominant group of the whole record.
        """
        sources, order = (np.arange(len(values)), 0) if expand is None else (expand, settings.moments)
        residuals = _residuals(_signals(values[None, sources], order, settings), settings)[0]
        n_signals, n_points = residuals.shape
        width, lead_in = min(settings.width(values.shape[1]), n_points), values.shape[1] - n_points
        rows = np.flatnonzero(record.cells >= lead_in + width - 1)
        windows = Windows.over(n_points, width, expanding=settings.expanding)[record.cells[rows] - lead_in - width + 1]
        names = [name for name in settings.names(of_moments=order > 0) if n_signals > 1 or name not in JOINT]
        if too_long := [name for name in names if lag_of(name) > width - 4]:
            raise InputError(f"The lag of {too_long[0]} does not fit a window of {width} points. Widen the window.")
        residuals = np.nan_to_num(residuals)
        scales = residuals.std(axis=1, keepdims=True)
        scales[scales == 0] = 1
        if n_signals == 1 or (not order and scales.max() < _UNLIKE_UNITS * scales.min()):
            scales = np.ones_like(scales)
        if group is None or len(group) < 2:
            searched = "marker_index" in names and n_signals > 2
            group = dominant_group(residuals / scales) if searched else np.arange(n_signals)
        return cls(settings, names, sources, order, windows, rows, scales, group)

    def labels(self, record: Record) -> list[str]:
        """The names of the signals that the indicators are computed on."""
        names = [str(record.names[source]) for source in self.sources]
        return moment_names(names, self.order) if self.order else names

    def table(self, record: Record, values: np.ndarray) -> pd.DataFrame:
        """Each indicator at the end of each window."""
        table = np.full((len(record.cells), len(self.names)), np.nan)
        prepared = self._prepare(values[None])
        for costly, most in ((False, len(self.windows)), (True, _COSTLY_WINDOWS)):
            if columns := [place for place, name in enumerate(self.names) if (name in _COSTLY) == costly]:
                places = self.windows.spaced(most)
                curves = self._curves(prepared, [self.names[column] for column in columns], self.windows[places])
                table[np.ix_(self.rows[places], columns)] = curves[0].T
        return pd.DataFrame(table, record.times, self.names)

    def trends(self, stack: np.ndarray) -> np.ndarray:
        """(series, variables, points) to (series, indicators): Kendall's tau over the tested windows."""
        windows = self.windows[self.windows.spaced(_TESTED_WINDOWS)]
        return kendall_trend(self._curves(self._prepare(stack), self.names, windows))

    def _prepare(self, stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = _signals(stack[:, self.sources], self.order, self.settings) / self.scales
        return _residuals(levels, self.settings), levels

    def _curves(self, prepared: tuple[np.ndarray, np.ndarray], names: list[str], windows: Windows) -> np.ndarray:
        """(series, indicators, windows). An indicator of one variable is averaged over the variables."""
        seen = JointFluctuations(*prepared, windows)
        curves = np.empty((len(prepared[0]), len(names), len(windows)))
        with np.errstate(all="ignore"):
            for place, name in enumerate(names):
                if lag := lag_of(name):
                    curve = seen.autocorrelation(lag)
                else:
                    curve = seen.marker_index(self.group) if name == "marker_index" else getattr(seen, name)()
                curves[:, place] = curve if name in JOINT else _average(curve)
        return curves


def trend_p_values(
    gauges: list[Gauge], values: np.ndarray, models: list[SteadyModel], seed: int, jobs: Jobs
) -> np.ndarray:
    """Two-sided, for each indicator of each gauge: the share of steady surrogates whose trend is as extreme."""
    count = gauges[0].settings.surrogates
    widest = max(len(gauge.scales) for gauge in gauges)
    size = max(1, _VALUES_AT_ONCE // (widest * max(values.shape[1], _TESTED_WINDOWS * widest // 4)))
    blocks = [(first, min(size, count - first)) for first in range(0, count, size)]
    null = run_blocks(partial(_surrogate_trends, gauges, values, models, seed), blocks, jobs=jobs, label="Surrogates")
    trends = np.vstack([np.hstack([gauge.trends(values[None]) for gauge in gauges]), *null])
    distances = np.abs(np.nan_to_num(trends) - np.nan_to_num(trends).mean(axis=0))
    return np.where(np.isfinite(trends[0]) & (count > 0), (distances >= distances[0]).mean(axis=0), np.nan)


def sensitivity(values: np.ndarray, gauge: Gauge) -> pd.DataFrame:
    """The trends of variance and lag-1 autocorrelation for other windows and bandwidths, as shares of the series."""
    n_points, settings = values.shape[1], gauge.settings
    method = "lowess" if settings.detrend == "lowess" else "gaussian"
    layouts = [
        Windows.over(n_points, max(int(share * n_points), 5), expanding=settings.expanding) for share in _MAP_WINDOWS
    ]
    layouts = [windows[np.linspace(0, len(windows) - 1, 50).astype(int)] for windows in layouts]
    windows = Windows(np.hstack([part.starts for part in layouts]), np.hstack([part.stops for part in layouts]))
    taus = []
    for bandwidth in _MAP_BANDWIDTHS:
        seen = Fluctuations(detrended(values[None] / gauge.scales, method, bandwidth * n_points), values, windows)
        with np.errstate(all="ignore"):
            curves = np.vstack([_average(seen.variance()), _average(seen.autocorrelation(1))])
        taus.append(kendall_trend(curves.reshape(2, len(layouts), -1)).T)
    bandwidths, shares = np.meshgrid(_MAP_BANDWIDTHS, _MAP_WINDOWS, indexing="ij")
    table = np.column_stack([bandwidths.ravel(), shares.ravel(), np.vstack(taus)])
    return pd.DataFrame(table, columns=["bandwidth", "window", "variance", "ac1"])


def _surrogate_trends(
    gauges: list[Gauge], values: np.ndarray, models: list[SteadyModel], seed: int, block: tuple[int, int]
) -> np.ndarray:
    """Surrogates keep the data's baseline, gaps and correlations between variables, but nothing in them changes."""
    first, count = block
    draws = np.random.default_rng([seed, 1, first]).integers(values.shape[1], size=(count, values.shape[1]))
    stack = np.stack([model.simulate(model.shocks[draws]) + model.baseline - model.cycles for model in models], axis=1)
    stack[:, np.isnan(values)] = np.nan
    return np.hstack([gauge.trends(stack) for gauge in gauges])


def _signals(stack: np.ndarray, order: int, settings: Settings) -> np.ndarray:
    return expand_moments(stack.swapaxes(1, 2), settings.moment_window, order).swapaxes(1, 2) if order else stack


def _residuals(signals: np.ndarray, settings: Settings) -> np.ndarray:
    return detrended(signals, settings.detrend, in_points(settings.bandwidth, signals.shape[-1]))


def _average(curves: np.ndarray) -> np.ndarray:
    known = np.isfinite(curves)
    return np.where(known, curves, 0).sum(axis=1) / known.sum(axis=1)
