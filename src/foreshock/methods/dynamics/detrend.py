"""The classic ways to take out a trend. Arrays are (..., points)."""

import numpy as np
from numba import njit
from scipy.fft import irfft, next_fast_len, rfft

METHODS = ("gaussian", "lowess", "linear", "difference", "none")
_EXACT_LOWESS = 1000  # longer series are fitted at evenly spaced anchors, which keeps the time linear
_ANCHORS = 200
_ROBUST_PASSES = 3


def detrended(values: np.ndarray, method: str, bandwidth: float) -> np.ndarray:
    """What is left of `values` without their trend. `bandwidth` is in points."""
    if method == "none":
        return values
    if method == "difference":
        return np.diff(values, prepend=np.nan)
    if method == "lowess":
        flat = values.reshape(-1, values.shape[-1])
        return values - np.reshape([_lowess_trend(series, bandwidth) for series in flat], values.shape)
    return values - (_linear_trend(values) if method == "linear" else _gaussian_trend(values, bandwidth))


def _gaussian_trend(values: np.ndarray, bandwidth: float) -> np.ndarray:
    """A kernel with its quartiles at a quarter of the bandwidth either side, and the ends reflected."""
    sigma = bandwidth * 0.25 / 0.675
    reach, n_points = int(4 * sigma + 0.5), values.shape[-1]
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    length = next_fast_len(n_points + 2 * reach, real=True)
    gain = rfft(kernel / kernel.sum(), length)

    def smooth(series: np.ndarray) -> np.ndarray:
        waves = rfft(np.pad(series, [(0, 0)] * (series.ndim - 1) + [(reach, reach)], "symmetric"), length)
        waves *= gain
        return irfft(waves, length, overwrite_x=True)[..., 2 * reach : 2 * reach + n_points]

    seen = np.isfinite(values)
    if seen.all():
        return smooth(values)
    gaps = seen[:1] if (seen == seen[:1]).all() else seen
    return smooth(np.where(seen, values, 0)) / np.where(gaps, smooth(gaps.astype(float)), 1)


def _linear_trend(values: np.ndarray) -> np.ndarray:
    seen = np.isfinite(values)
    line = np.column_stack([np.ones(values.shape[-1]), np.linspace(-1, 1, values.shape[-1])])
    products = np.tensordot(seen, line[:, :, None] * line[:, None, :], axes=1)
    return (np.linalg.pinv(products) @ (np.where(seen, values, 0) @ line)[..., None])[..., 0] @ line.T


def _lowess_trend(series: np.ndarray, bandwidth: float) -> np.ndarray:
    """Cleveland's robust local lines, each through the nearest observations."""
    time = np.flatnonzero(np.isfinite(series)).astype(float)
    observed = series[np.isfinite(series)]
    if len(time) < 3:
        return series
    neighbours = int(np.clip(bandwidth * len(time) / len(series) + 1e-10, 3, len(time)))
    count = len(time) if len(time) <= _EXACT_LOWESS else min(len(time), max(_ANCHORS, 20 * len(time) // neighbours))
    anchors = time[np.linspace(0, len(time) - 1, count).round().astype(int)]
    trust = np.ones(len(time))
    for _ in range(_ROBUST_PASSES + 1):
        trend = np.interp(np.arange(len(series)), anchors, _local_lines(time, observed, trust, anchors, neighbours))
        misses = np.abs(observed - trend[np.isfinite(series)])
        limit = 6 * np.median(misses) + 1e-300
        trust = (1 - (np.minimum(misses, limit) / limit) ** 2) ** 2 + 1e-14
    return trend


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _local_lines(
    time: np.ndarray, values: np.ndarray, trust: np.ndarray, anchors: np.ndarray, neighbours: int
) -> np.ndarray:
    fits = np.empty(len(anchors))
    left = 0
    for place in range(len(anchors)):
        anchor = anchors[place]
        while left + neighbours < len(time) and anchor > (time[left] + time[left + neighbours]) / 2:
            left += 1
        reach = max(anchor - time[left], time[left + neighbours - 1] - anchor)
        near, heights, trusted = time[left:], values[left:], trust[left:]
        total = x = xx = y = xy = 0.0
        for point in range(neighbours):
            offset = (near[point] - anchor) / reach
            weight = trusted[point] * (1 - abs(offset) ** 3) ** 3
            total += weight
            x += weight * offset
            xx += weight * offset * offset
            y += weight * heights[point]
            xy += weight * offset * heights[point]
        slope = (xy - x * y / total) / max(xx - x * x / total, 1e-12 * total)
        fits[place] = (y - slope * x) / total
    return fits
