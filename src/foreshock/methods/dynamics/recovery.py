"""How a fitted series changes over time: its rate of recovery, and the size of its fluctuations."""

import numpy as np
from scipy.special import stdtr

from foreshock.methods.dynamics.slowing import Route
from foreshock.methods.dynamics.steady import SteadyModel
from foreshock.methods.dynamics.windows import Windows

_FASTEST = 0.02  # a disturbance that shrinks more than this in one step is gone between observations
_BLOCKS = 12


def recovery_rates(model: SteadyModel, route: Route, windows: Windows) -> np.ndarray:
    """(3, windows): the decay per step of the route's mode, and the two ends of its 95% interval."""
    lags = model.lagged(model.values)
    mode, error = route.direction @ lags[1:], model.innovations * model.root_weights
    # The baseline takes up slow fluctuations, which makes recovery look faster. This gives them back.
    settling = max(1 - model.coefficients.sum(), 2 * model.basis.shape[1] / len(mode))
    absorbed = (model.basis**2).sum(axis=1) * error.var() * route.direction.sum() / settling
    terms = np.zeros((4, len(model.values)))
    terms[:, model.rows] = np.ones(len(mode)), mode**2, mode * error + absorbed, (mode * error) ** 2
    count, information, score, spread = windows.sums(terms)
    information[(count < windows.fewest) | (information <= 0)] = np.nan
    modulus = route.modulus + (score + np.outer([0, 1.96, -1.96], np.sqrt(np.abs(spread)))) / information
    return -np.log(np.maximum(modulus, _FASTEST))


def variance_p_value(models: list[SteadyModel]) -> float:
    """One-sided: do the fluctuations grow? Blocks are long enough to count as independent."""
    sizes = np.abs([model.values - model.baseline for model in models])
    sizes /= np.nanmean(sizes, axis=1, keepdims=True) + 1e-300
    sizes = np.nanmean(sizes[:, np.isfinite(sizes).any(axis=0)], axis=0)
    levels = np.log([block.mean() + 1e-12 for block in np.array_split(sizes, _BLOCKS)])
    correlation = np.nan_to_num(np.corrcoef(np.arange(_BLOCKS), levels)[0, 1]) if np.ptp(levels) else 0
    return float(stdtr(_BLOCKS - 2, -correlation * np.sqrt((_BLOCKS - 2) / max(1 - correlation**2, 1e-12))))
