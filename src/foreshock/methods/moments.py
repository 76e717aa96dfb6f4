"""Moment expansion (Liu et al. 2015): replace noisy variables by their moments over a sliding window."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from foreshock.errors import InputError

MAX_ORDER = 4
MAX_VALUES = 100_000_000  # windows x moments: 800 MB
_VALUES_AT_ONCE = 1_000_000


def count_moments(n_variables: int, order: int = 2) -> int:
    """How many moments there are up to `order`: n(n + 3)/2 at second order."""
    return comb(n_variables + order, order) - 1


def most_variables(n_moments: int, order: int = 2) -> int:
    """The most variables whose expansion has no more than `n_moments` moments, and at least one."""
    n_variables = 1
    while count_moments(n_variables + 1, order) <= n_moments:
        n_variables += 1
    return n_variables


def moment_terms(n_variables: int, order: int = 2) -> list[tuple[int, ...]]:
    """The variables in each moment: (i,) is a mean, (i, j) a covariance, (i, j, k) a third central moment."""
    return [
        term for degree in range(1, order + 1) for term in combinations_with_replacement(range(n_variables), degree)
    ]


def moment_names(names: Sequence[str], order: int = 2) -> list[str]:
    """Labels for the columns of `expand_moments`: mean(a), var(a), cov(a, b), m3(a, a, b)."""

    def label(term: tuple[int, ...]) -> str:
        if len(term) == 2 and term[0] == term[1]:
            return f"var({names[term[0]]})"
        kind = {1: "mean", 2: "cov"}.get(len(term), f"m{len(term)}")
        return f"{kind}({', '.join(names[i] for i in term)})"

    return [label(term) for term in moment_terms(len(names), order)]


def expand_moments(values: np.ndarray, window: int = 10, order: int = 2) -> np.ndarray:
    """Turn (points, variables) into (points - window + 1, moments), in the order of `moment_terms`.

    Row i describes points i to i + window - 1. Central moments divide by `window`. A moment is missing
    wherever its window holds a missing value of one of its variables.
    """
    n_points, n_variables = values.shape
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"Moments of order {order} were asked for. Choose an order from 1 to {MAX_ORDER}.")
    if not 2 <= window <= n_points:
        raise InputError(f"A moment window of {window} does not fit {n_points} points. Choose 2 to {n_points}.")
    n_windows, n_moments = n_points - window + 1, count_moments(n_variables, order)
    if n_windows * n_moments > MAX_VALUES:
        raise InputError(
            f"Expanding {n_variables:,} variables to order {order} gives {n_moments:,} moments in each of "
            f"{n_windows:,} windows, past the limit of {MAX_VALUES:,} values. "
            f"Keep at most {most_variables(MAX_VALUES // n_windows, order):,} variables, or lower the order."
        )

    windows = np.lib.stride_tricks.sliding_window_view(np.asarray(values, float), window, axis=0)
    factors = [
        np.array(list(combinations_with_replacement(range(n_variables), degree))).T for degree in range(2, order + 1)
    ]
    moments = np.empty((n_windows, n_moments))
    rows = max(1, _VALUES_AT_ONCE // (n_moments * window))
    for start in range(0, n_windows, rows):
        block = windows[start : start + rows]
        means = block.mean(axis=2)
        centred = block - means[:, :, None]
        central = [centred[:, members].prod(axis=1).mean(axis=2) for members in factors]
        moments[start : start + rows] = np.hstack([means, *central])
    return moments
