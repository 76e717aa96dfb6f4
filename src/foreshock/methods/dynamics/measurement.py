"""Error of measurement hides persistence. When its share of a series falls, the series seems to slow down."""

import numpy as np
from scipy.special import ndtr

from foreshock.methods.dynamics.baseline import least_squares
from foreshock.methods.dynamics.spread import growth_p_value, variance_p_value
from foreshock.methods.dynamics.steady import MIN_PAIRS, SteadyModel, usable_rows

_BLURRED, _ONCE_BLURRED = 1.8, 0.0
_SHOCKS_SHRINK, _SPREAD_SHRINKS = 0.95, 0.7  # p-values of growth
_MOST_INSTRUMENTS = 5
_NEIGHBOURS = 20


def error_suspected(model: SteadyModel, *, fold: bool) -> bool:
    """Whether the series looks blurred by error, or its shocks shrink as they do when measurements improve."""
    rows = usable_rows(model.values, 2)
    if fold and _blur(model, rows) > _BLURRED:
        return True
    if growth_p_value(np.abs(model.innovations)) < _SHOCKS_SHRINK:
        return False
    return variance_p_value([model]) > _SPREAD_SHRINKS or (
        fold and _blur(model, rows[: len(rows) // 2]) > _ONCE_BLURRED
    )


def p_value_past_error(model: SteadyModel, *, oscillating: bool) -> float:
    """A weaker test of slowing that such error cannot fool: points further back stand in for the latest ones."""
    order = 2 if oscillating else 1
    depths = range(2 * order, order + _MOST_INSTRUMENTS + 1)
    depth = max((d for d in depths if len(usable_rows(model.values, d)) > 0.7 * len(model.rows)), default=depths[0])
    rows = usable_rows(model.values, depth)
    if len(rows) < MIN_PAIRS:
        return 1.0
    lags = _departures(model, rows, depth)
    recent, distant = lags[1 : order + 1], lags[order + 1 :]
    foreseen = np.linalg.lstsq(distant.T, recent.T, rcond=1e-9)[0].T @ distant
    coefficients = least_squares(foreseen.T, lags[0])
    stretch = np.arange(1, order + 1) * coefficients
    mode, slope = stretch @ foreseen, stretch @ foreseen * (stretch @ recent)
    shape = rows / rows[-1] - rows / rows[-1] @ slope / (slope.sum() + 1e-300)
    scores = shape * mode * (lags[0] - coefficients @ recent)
    return float(ndtr(-scores.sum() / np.sqrt(long_run_sum(scores - scores.mean(), _NEIGHBOURS) + 1e-300)))


def long_run_sum(terms: np.ndarray, neighbours: int) -> float:
    """The variance of the sum of terms that are correlated with their neighbours, by Bartlett's window."""
    return float(np.square(np.convolve(terms, np.ones(neighbours))).sum() / neighbours)


def _departures(model: SteadyModel, rows: np.ndarray, depth: int) -> np.ndarray:
    return (model.values - model.baseline)[rows - np.arange(depth + 1)[:, None]] / model.noise[rows]


def _blur(model: SteadyModel, rows: np.ndarray) -> float:
    """How much the point before last adds to the last one's forecast, in standard errors. Error makes it add."""
    if len(rows) < MIN_PAIRS:
        return 0
    now, last, earlier = _departures(model, rows, 2)
    known = np.column_stack([last, last * rows / rows[-1]])
    now, earlier = (series - known @ least_squares(known, series) for series in (now, earlier))
    return float(now @ earlier / np.sqrt(now @ now * (earlier @ earlier) / len(rows) + 1e-300))
