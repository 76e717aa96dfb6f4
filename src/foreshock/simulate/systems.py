"""Dynamical systems that are driven slowly towards a known bifurcation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_choice

_BURN_IN = 60
_MOST_POINTS = 1_000_000
_GROUP = np.r_[1, -1, 1, 1, np.zeros(12)] / 2

# The state (runs x variables), the control and a draw of noise give the state one sample later.
Advance = Callable[[np.ndarray, float, Callable[[], np.ndarray]], np.ndarray]


class SimulatedSeries(NamedTuple):
    series: pd.DataFrame
    """Indexed by time, with a column for each variable."""
    truth: dict[str, Any]


@dataclass(frozen=True)
class _System:
    kind: str
    advance: Advance
    start: dict[str, float]
    control: tuple[float, float]  # its first value, and its value at the bifurcation
    noise: float
    points: int
    reach: float
    tipped: Callable[[np.ndarray], np.ndarray] | None = None


def _flow(drift: Callable[[np.ndarray, float], np.ndarray], interval: float, steps: int) -> Advance:
    """Euler-Maruyama steps over one sampling interval."""

    def advance(state: np.ndarray, control: float, noise: Callable[[], np.ndarray]) -> np.ndarray:
        for _ in range(steps):
            state = state + drift(state, control) * (interval / steps) + noise() * (interval / steps) ** 0.5
        return state

    return advance


def _harvested(biomass: np.ndarray, effort: float) -> np.ndarray:
    """Logistic growth less a saturating harvest. Noise can push a collapsed stock below zero; it then grows back."""
    return np.abs(biomass) * (1 - biomass) - effort * biomass**2 / (biomass**2 + 0.01)


def _spiral(state: np.ndarray, growth: float) -> np.ndarray:
    z = state[:, 0] + 1j * state[:, 1]
    change = z * (growth + 0.8j - np.abs(z) ** 2)
    return np.column_stack([change.real, change.imag])


def _network(state: np.ndarray, persistence: float, noise: Callable[[], np.ndarray]) -> np.ndarray:
    mode = state @ _GROUP
    return 0.35 * state + np.outer(persistence * mode / np.sqrt(1 + 0.002 * mode**2) - 0.35 * mode, _GROUP) + noise()


SYSTEMS = {
    "cubic": _System(
        "fold", _flow(lambda x, p: 3 * x - x**3 - p, 0.1, 10), {"x": 2.35}, (-6, 2), 1.5**0.5, 900, 1.125,
        lambda x: x < 0,
    ),
    "harvesting": _System(
        "fold", _flow(_harvested, 1, 25), {"biomass": 0.82}, (0.15, 0.2604), 0.01, 700, 1.2, lambda x: x < 0.25
    ),
    "hopf": _System("hopf", _flow(_spiral, 1, 50), {"x": 0, "y": 0}, (-1, 0), 0.02, 400, 0.9),
    "ricker": _System(
        "flip", lambda x, r, noise: x * np.exp(r * (1 - x) + noise()), {"population": 1}, (1.3, 2), 0.03, 400, 0.9
    ),
    "network": _System("fold", _network, {f"v{i + 1:02}": 0 for i in range(len(_GROUP))}, (0.35, 1), 1, 500, 0.9),
}  # fmt: skip


def simulate_series(
    system: str, *, points: int | None = None, reach: float | None = None, noise: float | None = None, seed: int = 0
) -> SimulatedSeries:
    """One run of a system, with its known answer.

    Args:
        system: "cubic" (Liu et al. 2015, equation 4), "harvesting" (May's model), "hopf", "ricker" or "network".
        points: The length of the record.
        reach: How far the control goes: 0 holds it steady, 1 ends at the bifurcation, and more goes through it.
        noise: Its standard deviation. The sigma of Liu et al. is a variance, the square of this.
    """
    return simulate_runs(system, 1, points=points, reach=reach, noise=noise, seed=seed)[0]


def simulate_runs(
    system: str,
    runs: int,
    *,
    points: int | None = None,
    reach: float | None = None,
    noise: float | None = None,
    seed: int = 0,
) -> list[SimulatedSeries]:
    """Many independent runs, for little more than the time of one."""
    check_choice("system", system, SYSTEMS)
    model, rng = SYSTEMS[system], np.random.default_rng(seed)
    points, reach = model.points if points is None else points, model.reach if reach is None else reach
    spread = model.noise if noise is None else noise
    if not 2 <= points <= _MOST_POINTS or not 0 <= reach <= 2:
        raise InputError(f"Choose 2 to {_MOST_POINTS:,} points and a reach of 0 to 2, not {points} and {reach}.")
    first, critical = model.control
    controls = first + (critical - first) * np.linspace(0, reach, points)
    state = np.tile(np.array(list(model.start.values()), float), (runs, 1))
    paths = np.empty((runs, points, len(model.start)))
    for point in range(-_BURN_IN, points):
        state = model.advance(state, controls[max(point, 0)], lambda: rng.normal(0, spread, paths[:, 0].shape))
        paths[:, max(point, 0)] = state

    truth = {
        "system": system,
        "kind": model.kind if reach else None,
        "control": [float(controls[0]), float(controls[-1])],
        "bifurcation_time": (points - 1) / reach if reach else None,
        "dominant_group": [name for name, weight in zip(model.start, _GROUP, strict=True) if weight]
        if system == "network"
        else [],
    }
    simulated = []
    for path in paths:
        tipped = np.flatnonzero(model.tipped(path[:, 0])) if model.tipped else np.empty(0)
        series = pd.DataFrame(path, columns=list(model.start)).rename_axis("time")
        simulated.append(SimulatedSeries(series, truth | {"jump_time": int(tipped[0]) if len(tipped) else None}))
    return simulated


def cubic_moment_drift(mean: Any, variance: Any, p: Any, sigma: float) -> tuple[Any, Any]:
    """Liu et al. 2015, equations 5 and 6: how the cubic system's mean and variance move. `sigma` is a variance."""
    return 3 * mean * (1 - variance) - mean**3 - p, 6 * variance * (1 - mean**2 - variance) + sigma


def cubic_moment_rest(mean: Any, sigma: float) -> tuple[Any, Any]:
    """The variance and the p at which the moment equations rest with this mean."""
    variance = (1 - mean**2 + np.sqrt((1 - mean**2) ** 2 + 2 * sigma / 3)) / 2
    return variance, cubic_moment_drift(mean, variance, 0, sigma)[0]


def cubic_moment_fold(sigma: float) -> float:
    """The p at which the moment equations lose their upper state: 2 without noise, and earlier with it."""
    return float(cubic_moment_rest(np.linspace(0, 2, 20_001), sigma)[1].max())
