"""The combinations of many variables that remember their past best: where slowing down would show first."""

import numpy as np

from foreshock.methods.dynamics.baseline import drift_columns
from foreshock.methods.dynamics.steady import SteadyModel

_LAGS = (1, 2, 3)
_LEAST_SHRINKAGE = 0.1
_NEGLIGIBLE = 0.35  # of the largest weight
_MOST_MISSING = 0.2  # of a mode's squared weights
_CLIP = 4.0


def fluctuations(models: list[SteadyModel]) -> np.ndarray:
    """(variables, points): departures from the baseline in units of the local noise, and 0 where missing."""
    departures = np.nan_to_num([(model.values - model.baseline) / model.noise for model in models])
    curves = int(np.quantile([model.n_curves for model in models], 0.9))
    drift = np.linalg.qr(drift_columns(departures.shape[1], curves))[0]
    departures -= departures @ drift @ drift.T
    limit = _CLIP * departures.std(axis=1, keepdims=True)
    return np.clip(departures, -limit, limit) * np.isfinite([model.values for model in models])


def slow_modes(models: list[SteadyModel], count: int) -> np.ndarray:
    """(modes, variables): weights on the variables, each in units of its noise, with the most predictable mode first.

    Early and late points count alike, so the choice says nothing of a trend and costs the test no false alarms.
    """
    shocks = np.array([np.clip(model.shocks / model.noise, -_CLIP, _CLIP) for model in models])
    variances, axes = np.linalg.eigh(_shrunk_correlations(shocks))
    whitening = axes / np.sqrt(variances) @ axes.T
    white = whitening @ fluctuations(models)
    memories = [white[:, lag:] @ white[:, :-lag].T for lag in _LAGS]
    directions = np.linalg.eigh(sum(memory @ memory.T + memory.T @ memory for memory in memories))[1]
    directions = directions[:, ::-1][:, :count].T
    sizes = np.abs(directions)
    return np.where(sizes >= _NEGLIGIBLE * sizes.max(axis=1, keepdims=True), directions, 0) @ whitening


def project(models: list[SteadyModel], weights: np.ndarray) -> np.ndarray:
    """A mode over time. It is missing where too much of it is; a lesser variable is taken to be at its baseline."""
    seen = np.isfinite([model.values for model in models])
    filled = np.where(seen, [model.values for model in models], [model.baseline for model in models])
    series = weights / [model.noise.mean() for model in models] @ filled
    return np.where(weights**2 @ ~seen <= _MOST_MISSING * (weights @ weights), series, np.nan)


def _shrunk_correlations(shocks: np.ndarray) -> np.ndarray:
    """Correlations, shrunk towards none by the share of them that is sampling error."""
    unit = shocks / (np.linalg.norm(shocks, axis=1, keepdims=True) + 1e-300)
    identity = np.eye(len(unit))
    between = (unit @ unit.T) * (1 - identity)
    error = ((unit**2 @ (unit**2).T) * (1 - identity)).sum()
    return identity + between * (1 - np.clip(error / ((between**2).sum() + 1e-300), _LEAST_SHRINKAGE, 1))
