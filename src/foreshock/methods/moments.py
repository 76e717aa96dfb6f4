"""Moment expansion (Liu et al. 2015): replace noisy variables by their moments over a sliding window."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement
from math import comb
from operator import imul

import numpy as np

from foreshock.errors import InputError

MAX_ORDER = 4
MAX_VALUES = 100_000_000  # windows x moments: 800 MB
_VALUES_AT_ONCE = 50_000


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
    """Turn (..., points, variables) into (..., points - window + 1, moments), in the order of `moment_terms`.

    Row i describes points i to i + window - 1. Central moments divide by `window`. A moment is missing
    wherever its window holds a missing value of one of its variables.
    """
    n_points, n_variables = values.shape[-2:]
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

    series = np.ascontiguousarray(np.moveaxis(values, -1, 0), float)
    terms = moment_terms(n_variables, order)
    moments = np.zeros((n_moments, *series.shape[1:-1], n_windows))
    parts = [series[..., offset : offset + n_windows] for offset in range(window)]
    means = sum(parts) / window
    rows = max(1, _VALUES_AT_ONCE // moments[0].size)
    factors = {degree: np.array([term for term in terms if len(term) == degree]) for degree in range(2, order + 1)}
    for part in parts:
        centred = part - means
        for degree, members in factors.items():
            of_degree = moments[count_moments(n_variables, degree - 1) : count_moments(n_variables, degree)]
            for start in range(0, len(members), rows):
                of_degree[start : start + rows] += reduce(imul, (centred[i] for i in members[start : start + rows].T))
    moments /= window
    moments[:n_variables] = means
    return np.moveaxis(moments, 0, -1)
