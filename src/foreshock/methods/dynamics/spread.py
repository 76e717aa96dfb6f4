"""Whether the fluctuations of a fitted series grow or fade, which is a separate matter from its recovery."""

import numpy as np
from scipy.special import stdtr

from foreshock.methods.dynamics.steady import SteadyModel

_BLOCKS = 12  # few enough to count as independent


def variance_p_value(models: list[SteadyModel]) -> float:
    """One-sided: do the departures from the baseline grow, on average over the variables?"""
    sizes = np.abs([model.values - model.baseline for model in models])
    sizes /= np.nanmean(sizes, axis=1, keepdims=True) + 1e-300
    return growth_p_value(np.nanmean(sizes[:, np.isfinite(sizes).any(axis=0)], axis=0))


def growth_p_value(sizes: np.ndarray) -> float:
    levels = np.log([block.mean() + 1e-300 for block in np.array_split(sizes, _BLOCKS)])
    correlation = np.corrcoef(np.arange(_BLOCKS), levels)[0, 1] if np.ptp(levels) else 0
    return float(stdtr(_BLOCKS - 2, -correlation * np.sqrt((_BLOCKS - 2) / max(1 - correlation**2, 1e-12))))
