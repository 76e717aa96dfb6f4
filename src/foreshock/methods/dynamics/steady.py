"""The steady model of one series: an autoregression around a moving baseline, with noise of changing size.

It is the null hypothesis of every test here. The data choose its order and the flexibility of its baseline.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d

from foreshock.methods.dynamics.baseline import (
    cycle_columns,
    drift_columns,
    find_cycles,
    find_spikes,
    least_squares,
    shift_columns,
)

MIN_PAIRS = 20  # of successive observed points
_ORDERS = np.array([1, 3, 5, 7])  # odd, so that one root is always real
_DRIFT_PENALTY = 3.0  # in units of -2 log likelihood, as are the next two
_SHIFT_PENALTY = 18.0
_SPARE_CURVES = 1
_MOST_CURVES = 40
_MOST_SHIFTS = 3
_NOISE_WIDTHS = (1, 2.2, 5)  # times the root of the number of points
_HUBER = 3.0
_COLUMNS_PER_CYCLE = 4
_ROUNDING = 1e-9
_BURN_IN = 100
_SLOWEST = 0.999


@dataclass(frozen=True)
class SteadyModel:
    values: np.ndarray  # the series, without its spikes
    rows: np.ndarray  # the points that follow enough observed points to be predicted
    root_weights: np.ndarray  # per row: small where the noise is large
    columns: np.ndarray  # points x curves: the makings of the baseline
    basis: np.ndarray  # the same at the rows, weighted and orthonormal
    coefficients: np.ndarray
    innovations: np.ndarray  # per row
    noise: np.ndarray  # per point: the local standard deviation of the innovations
    periods: tuple[float, ...]
    shifts: tuple[int, ...]

    @cached_property
    def baseline(self) -> np.ndarray:
        return self.columns @ self._amounts

    @property
    def cycles(self) -> np.ndarray:
        """The part of the baseline that repeats."""
        count = _COLUMNS_PER_CYCLE * len(self.periods)
        return self.columns[:, :count] @ self._amounts[:count]

    @property
    def n_curves(self) -> int:
        return self.columns.shape[1] - _COLUMNS_PER_CYCLE * len(self.periods) - len(self.shifts)

    @cached_property
    def _amounts(self) -> np.ndarray:
        """Of each column. A shift is measured on the innovations, where slow wandering cannot pass for it."""
        is_shift = np.zeros(self.columns.shape[1], bool)
        is_shift[_COLUMNS_PER_CYCLE * len(self.periods) :][: len(self.shifts)] = True
        amounts = np.zeros(len(is_shift))
        if self.shifts:
            order, whitening = len(self.coefficients), np.r_[1, -self.coefficients]
            rows = usable_rows(self.values, order)
            columns, values = (whitening @ _lags(part, rows, order) for part in (self.columns.T, self.values))
            amounts = least_squares(columns.T, values) * is_shift
        amounts[~is_shift] = least_squares(self.columns[:, ~is_shift], self.values - self.columns @ amounts)
        return amounts

    @cached_property
    def lags(self) -> np.ndarray:
        return self.lagged(self.values)

    def lagged(self, series: np.ndarray) -> np.ndarray:
        """(..., points) to (..., lags 0 to order, rows), weighted and with the baseline taken out."""
        return _without(self.basis, _lags(series, self.rows, len(self.coefficients)) * self.root_weights)

    def simulate(self, shocks: np.ndarray) -> np.ndarray:
        """Drive the autoregression with (series, points) of shocks, from a start that it has had time to forget."""
        lead_in = min(_BURN_IN, shocks.shape[1] // 2)
        before = shocks[:, lead_in:0:-1] * np.random.default_rng(0).choice([-1, 1], lead_in)
        return _recur(np.hstack([before, shocks]), self._stable_coefficients)[:, lead_in:]

    @cached_property
    def _stable_coefficients(self) -> np.ndarray:
        radius = np.abs(roots_of(self.coefficients)).max()
        return self.coefficients * (_SLOWEST / max(radius, _SLOWEST)) ** np.arange(1, len(self.coefficients) + 1)

    @cached_property
    def shocks(self) -> np.ndarray:
        """An innovation for every point: its own, or else one from nearby."""
        points = np.arange(len(self.values))
        after = np.searchsorted(self.rows, points)
        distance = np.append(self.rows, len(points))[after] - points
        return self.innovations[np.where(distance == 0, after, np.abs(after - distance) % len(self.rows))]


def roots_of(coefficients: np.ndarray) -> np.ndarray:
    """The factor by which each mode of an autoregression decays and turns in one step."""
    return np.linalg.eigvals(np.vstack([coefficients, np.eye(len(coefficients))[:-1]])).astype(complex)


def usable_rows(values: np.ndarray, order: int, shifts: tuple[int, ...] = ()) -> np.ndarray:
    """The observed points whose `order` predecessors are observed too, with no level shift among them."""
    seen = np.r_[0, np.cumsum(np.isfinite(values))]
    whole = seen[order + 1 :] - seen[: -order - 1] > order
    for shift in shifts:
        whole[max(shift - order, 0) : shift] = False
    return np.flatnonzero(whole) + order


def fit_steady(values: np.ndarray, periods: tuple[float, ...] | None = ()) -> SteadyModel:
    """Fit the model. Cycles are sought beyond the given `periods`; None leaves all cycles in."""
    despiked = np.where(find_spikes(values), np.nan, values)
    if len(usable_rows(despiked, 1)) >= 0.6 * len(usable_rows(values, 1)):  # or else the spikes are the series
        values = despiked
    periods = () if periods is None else find_cycles(values, periods)
    n_pairs = len(usable_rows(values, 1))
    longest = max(p for p in _ORDERS if p == 1 or len(usable_rows(values, p)) >= max(0.6 * n_pairs, 16 * p))
    drift = drift_columns(len(values), int(np.clip(n_pairs // 10, 3, _MOST_CURVES)))
    cycles = cycle_columns(len(values), periods)

    rows = usable_rows(values, 1)
    least = _ROUNDING * float(np.nanstd(values)) + 1e-150
    rough = np.hstack([cycles, drift[:, : max(3, drift.shape[1] // 2)]])
    noise = _noise_level(_regress(values, rows, 1, rough, np.ones(len(rows)))[2], least)
    noise = np.interp(np.arange(len(values)), rows, noise)
    shifts: tuple[int, ...] = ()
    while True:
        fixed = np.hstack([cycles, shift_columns(len(values), shifts)])
        order, n_curves, shift = _choose(values, usable_rows(values, longest, shifts), longest, fixed, drift, noise)
        if shift is None or len(shifts) == _MOST_SHIFTS:
            break
        shifts += (shift,)

    columns = np.hstack([fixed, drift[:, : n_curves + _SPARE_CURVES]])
    rows = usable_rows(values, order, shifts)
    innovations = _regress(values, rows, order, columns, 1 / noise[rows])[2]
    level = _noise_level(innovations, least)
    root_weights = np.sqrt(_HUBER / np.maximum(np.abs(innovations) / level, _HUBER)) / level
    basis, coefficients, innovations = _regress(values, rows, order, columns, root_weights)
    noise = np.interp(np.arange(len(values)), rows, level)
    return SteadyModel(values, rows, root_weights, columns, basis, coefficients, innovations, noise, periods, shifts)


def _lags(series: np.ndarray, rows: np.ndarray, order: int) -> np.ndarray:
    return np.take(series, rows - np.arange(order + 1)[:, None], axis=-1)


def _without(basis: np.ndarray, lags: np.ndarray) -> np.ndarray:
    flat = lags.reshape(-1, len(basis))
    return (flat - flat @ basis @ basis.T).reshape(lags.shape)


def _regress(
    values: np.ndarray, rows: np.ndarray, order: int, columns: np.ndarray, root_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted least squares of each point on its predecessors and the baseline: basis, coefficients, residuals."""
    basis = np.linalg.qr(columns[rows] * root_weights[:, None])[0]
    lags = _without(basis, _lags(values, rows, order) * root_weights)
    coefficients = np.linalg.lstsq(lags[1:].T, lags[0], rcond=1e-9)[0]
    return basis, coefficients, (lags[0] - coefficients @ lags[1:]) / root_weights


def _noise_level(innovations: np.ndarray, least: float) -> np.ndarray:
    """The local standard deviation, over the width that best predicts each shock's size from its neighbours'."""
    sizes = np.abs(innovations)
    floor = 0.05 * sizes.mean() + least
    fits = []
    for width in {int(factor * np.sqrt(len(sizes))) | 1 for factor in _NOISE_WIDTHS}:
        level = uniform_filter1d(uniform_filter1d(sizes, width), width)
        others = np.maximum((level * width - sizes) / (width - 1), floor)
        fits.append(((np.log(others) + sizes / others).sum(), width, level))
    return 1.25 * np.maximum(min(fits)[2], floor)


def _choose(
    values: np.ndarray, rows: np.ndarray, longest: int, fixed: np.ndarray, drift: np.ndarray, noise: np.ndarray
) -> tuple[int, int, int | None]:
    """The order and number of drift curves with the best penalised likelihood, and a level shift that betters it."""
    n_rows, n_fixed = len(rows), fixed.shape[1]
    root_weights = 1 / noise[rows]
    basis = np.linalg.qr(np.hstack([fixed, drift])[rows] * root_weights[:, None])[0]
    lags = _lags(values - np.nanmean(values), rows, longest) * root_weights
    parts = (lags @ basis).T
    left = lags - parts.T @ basis.T
    # products[k]: the lags' cross-products once the fixed columns and k + 1 drift curves are taken out.
    outer = parts[:, :, None] * parts[:, None, :]
    products = np.cumsum([left @ left.T, *outer[:n_fixed:-1]], axis=0)[::-1]
    products += (1e-11 * np.trace(products, axis1=1, axis2=2)[:, None, None] + 1e-6) * np.eye(longest + 1)
    present_last = np.roll(np.arange(longest + 1), -1)
    factor = np.linalg.cholesky(products[:, present_last][:, :, present_last])[:, -1]
    orders = _ORDERS[: (longest + 1) // 2]
    errors = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1][:, orders]
    curves = np.arange(1, len(errors) + 1)[:, None]
    penalty = _DRIFT_PENALTY * curves * n_rows / np.maximum(n_rows - n_fixed - curves - orders - 1, 1)
    # Each curve also hides some persistence, which flatters the fit of the next; most of all in a slow series.
    hidden = 2 * curves / n_rows
    quickness = 1 - products[:, :1, 1] / products[:, 1:2, 1] - hidden
    stiffer = np.minimum(curves - 1, np.maximum(10, curves // 2))[:, 0]  # judged before the curves have hidden it
    penalty += curves * hidden * (orders - 1 + 1 / np.maximum(quickness[stiffer], hidden / 4))
    cost = n_rows * np.log(errors) + penalty + np.log(n_rows) * orders
    best, choice = np.unravel_index(np.argmin(cost), cost.shape)
    order = int(orders[choice])

    coefficients = np.linalg.solve(products[best, 1 : order + 1, 1 : order + 1], products[best, 1 : order + 1, 0])
    whitening = np.r_[1, -coefficients]
    gains = _shift_gains(len(values), rows, root_weights, basis, whitening, whitening @ lags[: order + 1])[:, n_fixed:]
    remaining = whitening @ products[:, : order + 1, : order + 1] @ whitening
    with_shift = n_rows * np.log(np.maximum(remaining - gains.max(axis=0), 1e-9 * remaining)) + penalty[:, choice]
    flexibility = np.argmin(with_shift)
    improves = with_shift[flexibility] + np.log(n_rows) * order + _SHIFT_PENALTY < cost.min()
    return order, int(best) + 1, int(np.argmax(gains[:, flexibility])) if improves else None


def _shift_gains(
    n_points: int,
    rows: np.ndarray,
    root_weights: np.ndarray,
    basis: np.ndarray,
    whitening: np.ndarray,
    whitened: np.ndarray,
) -> np.ndarray:
    """(points, curves): the squared error that a level shift at each point removes, beside the first so many curves."""
    response = np.cumsum(whitening)  # of the innovations to a unit step; it stays at its last value

    def meet(per_row: np.ndarray, profile: np.ndarray) -> np.ndarray:
        spread = np.zeros((n_points + len(profile), per_row.shape[1]))
        spread[rows] = per_row
        spread = np.cumsum(spread[::-1], axis=0)[::-1]
        return np.lib.stride_tricks.sliding_window_view(spread[:-1], len(profile), axis=0) @ np.diff(profile, prepend=0)

    weights = root_weights[:, None]
    on_basis = meet(basis * weights, response)
    match = meet(whitened[:, None] * weights, response) - np.cumsum(on_basis * (whitened @ basis), axis=1)
    whole = meet(weights**2, response**2)
    gains = match**2 / np.maximum(whole - np.cumsum(on_basis**2, axis=1), 1e-6 * whole + 1e-300)
    gains[: rows[2]] = gains[rows[-2] :] = 0
    return gains


@njit(nogil=True, cache=True)
def _recur(shocks: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    for series in shocks:
        for point in range(len(coefficients), len(series)):
            total = series[point]
            for lag in range(len(coefficients)):
                total += coefficients[lag] * series[point - 1 - lag]
            series[point] = total
    return shocks
