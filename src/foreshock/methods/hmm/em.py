"""Expectation-maximisation, accelerated by squared extrapolation (SQUAREM; Varadhan and Roland 2008)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Step = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""One EM step: from parameters to their log-posterior and the next parameters."""


@dataclass(frozen=True)
class Convergence:
    converged: bool
    """Whether an EM step gained less than the tolerance."""
    steps: int
    log_posterior: tuple[float, ...]
    """At the start of each step that was kept. It never falls."""


def maximise(step: Step, start: np.ndarray, most_steps: int, tol: float | None) -> tuple[np.ndarray, Convergence]:
    """Climb from `start`. With `tol=None`, take exactly `most_steps` plain steps.

    Otherwise every two steps suggest a leap along their path, which is kept only if it is no worse than they are.
    """
    history: list[float] = []
    recent, steps, reach, converged = [start], 0, 1.0, False
    while steps < most_steps and not converged:
        steps += 1
        if tol is None or len(recent) < 3:
            height, following = step(recent[-1])
            converged = tol is not None and len(recent) == 2 and height - history[-1] < tol
            recent = [*recent[-2:], following]
            history.append(height)
            continue
        first, bend = recent[1] - recent[0], recent[2] - 2 * recent[1] + recent[0]
        stride = float(np.clip(np.linalg.norm(first) / (np.linalg.norm(bend) + 1e-300), 1, reach))
        height, following = step(recent[0] + 2 * stride * first + stride**2 * bend)
        if height >= history[-1]:
            recent, reach = [following], 4 * reach if stride == reach else reach
            history.append(height)
        else:
            recent, reach = recent[2:], max(1.0, stride / 4)
    return recent[-1], Convergence(bool(converged), steps, tuple(history))
