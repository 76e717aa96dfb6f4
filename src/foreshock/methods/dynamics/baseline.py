"""What moves a series without being its response to noise: smooth drift, fixed cycles, level shifts and spikes."""

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import median_filter, percentile_filter

_POLYNOMIALS = 4
_SPIKE = 4.0  # in local standard deviations of a step from one point to the next
_KINK, _CALM = 3.7, 2.3  # in local standard deviations of a second difference
_EDGE, _BOTH_EDGES, _LONGEST_BURST = 2.2, 6.5, 15  # the first two as for a spike, the last in points
_LINE = 7.0  # a spectral line exceeds its surroundings by log(points) + this; the excess is exponential by chance
_FEWEST_CYCLES = 4
_POINTS_PER_CYCLE, _MOST_CYCLES = 20, 8
_OVERSAMPLING = 8


def drift_columns(n_points: int, count: int) -> np.ndarray:
    """Ever more flexible curves: a cubic, which follows slopes at the ends, and then cosines."""
    time = (np.arange(n_points) + 0.5) / n_points
    powers = np.polynomial.legendre.legvander(2 * time - 1, min(count, _POLYNOMIALS) - 1)
    return np.hstack([powers, np.cos(np.pi * np.outer(time, np.arange(_POLYNOMIALS, count)))])


def cycle_columns(n_points: int, periods: tuple[float, ...]) -> np.ndarray:
    """Waves of the given periods, whose amplitude and phase may change steadily."""
    angles = 2 * np.pi * np.arange(n_points)[:, None] / np.array(periods)
    waves = np.hstack([np.cos(angles + 0.5), np.sin(angles + 0.5)])
    return np.hstack([waves, waves * np.linspace(-1, 1, n_points)[:, None]])


def shift_columns(n_points: int, shifts: tuple[int, ...]) -> np.ndarray:
    """A step up at each of the given points."""
    return (np.arange(n_points)[:, None] >= np.array(shifts)).astype(float)


def least_squares(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How much of each column best fits the observed `values`."""
    seen = np.isfinite(values)
    return np.linalg.lstsq(columns[seen], values[seen], rcond=1e-9)[0]


def find_spikes(values: np.ndarray) -> np.ndarray:
    """Mark single points, pairs and short bursts that stand far from their neighbours on both sides."""
    seen = np.flatnonzero(np.isfinite(values))
    observed = values[seen]
    steps = np.diff(np.pad(observed, 1, "reflect"))
    into, out_of = steps[:-1], -steps[1:]
    large = np.abs(observed - median_filter(observed, 5, mode="mirror")) > _SPIKE * _local_spread(np.abs(into), 41)
    # A lone point shows most sharply against its two neighbours, if it leaves as it came and all around is calm.
    kinks = np.abs(into + out_of) / _local_spread(np.abs(into + out_of), 121)
    around = np.pad(kinks, 2, constant_values=np.inf)
    lone = (kinks > _KINK) & (np.abs(into - out_of) < 0.6 * np.abs(into + out_of))
    lone &= np.maximum(around[:-4], around[4:]) < _CALM
    spikes = np.zeros(len(values), bool)
    spikes[seen] = large | lone | _bursts(observed)
    return spikes


def _bursts(values: np.ndarray) -> np.ndarray:
    """Short stretches that begin and end abruptly, and stay away between. A slow excursion has no such edges."""
    steps, marked = np.diff(values), np.zeros(len(values), bool)
    sizes = np.abs(steps) / _local_spread(np.abs(steps), 121)
    edges = np.flatnonzero(sizes > _EDGE)
    for place, rise in enumerate(edges):
        for fall in edges[place + 1 : np.searchsorted(edges, rise + _LONGEST_BURST, "right")]:
            if fall - rise > 2 and steps[rise] * steps[fall] < 0 and sizes[rise] + sizes[fall] > _BOTH_EDGES:
                around = np.median(np.r_[values[max(rise - 4, 0) : rise + 1], values[fall + 1 : fall + 6]])
                heights = (values[rise + 1 : fall + 1] - around) * 2 / (steps[rise] - steps[fall])
                marked[rise + 1 : fall + 1] |= np.quantile(heights, 0.25) > 0.5
    return marked


def _local_spread(sizes: np.ndarray, width: int) -> np.ndarray:
    """A robust standard deviation from absolute values."""
    return np.maximum(percentile_filter(sizes, 75, size=width, mode="mirror") / 1.15, sizes.mean() / 4 + 1e-300)


def find_cycles(values: np.ndarray, known: tuple[float, ...] = ()) -> tuple[float, ...]:
    """Add to the `known` periods those of sharp lines in the spectrum, such as a season and its harmonics.

    A damped oscillation, which may be losing stability, has a broad peak and is left alone.
    """
    n_points, periods = len(values), known
    drift = drift_columns(n_points, _POLYNOMIALS + 2)
    while len(periods) < min(np.isfinite(np.diff(values)).sum() // _POINTS_PER_CYCLE, _MOST_CYCLES):
        columns = np.hstack([drift, cycle_columns(n_points, periods)])
        left = np.nan_to_num(values - columns @ least_squares(columns, values))
        if left @ left <= 1e-18 * n_points * np.nanvar(values):
            break
        whitened = left[1:] - max(left[1:] @ left[:-1] / (left @ left), 0) * left[:-1]
        length = next_fast_len(n_points)
        power = np.abs(rfft(whitened, _OVERSAMPLING * length)) ** 2
        around = median_filter(power[::_OVERSAMPLING], 41, mode="mirror") / np.log(2) + 1e-16 * power.max()
        excess = power / np.pad(np.repeat(around, _OVERSAMPLING), (0, _OVERSAMPLING), "edge")[: len(power)]
        excess[: _FEWEST_CYCLES * _OVERSAMPLING] = 0
        excess[int(0.9 * len(excess)) :] = 0  # alternation from point to point is period doubling
        lines = excess > 1.2 * (np.log(n_points) + _LINE)
        if not lines.any():
            break
        periods += (float(_OVERSAMPLING * length / np.argmax(power * lines)),)
    return periods
