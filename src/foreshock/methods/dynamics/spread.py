"""Whether the fluctuations of a fitted series grow or fade, which is a separate matter from its recovery."""

import numpy as np
from scipy.special import stdtr

from foreshock.methods.dynamics.steady import SteadyModel

_BLOCKS = 12  # few enough to count as independent


def variance_p_value(models: list[SteadyModel]) -> float:
    """One-sided: do the departures from the baseline grow, on average over the variables?"""
    sizes = np.abs([model.values - model.baseline for model in models])
    sizes /= np.nanmean(sizes, axis=1, keepdims=True) + 1e-300
    return _growth_p_value(np.nanmean(sizes[:, np.isfinite(sizes).any(axis=0)], axis=0))


def noise_fades(model: SteadyModel) -> bool:
    """Whether shocks shrink and fluctuations do too, as when measurements get more precise."""
    return _growth_p_value(np.abs(model.innovations)) > 0.975 and variance_p_value([model]) > 0.7


def _growth_p_value(sizes: np.ndarray) -> float:
    levels = np.log([block.mean() + 1e-300 for block in np.array_split(sizes, _BLOCKS)])
    correlation = np.corrcoef(np.arange(_BLOCKS), levels)[0, 1] if np.ptp(levels) else 0
    return float(stdtr(_BLOCKS - 2, -correlation * np.sqrt((_BLOCKS - 2) / max(1 - correlation**2, 1e-12))))
