"""Autoregressive Gaussian emissions with a Normal-Inverse-Gamma prior."""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from foreshock.methods.hmm.sequences import Block

RIDGE = 1e-6  # the least weight of the coefficients' prior, which settles constant stretches and empty states
TILE = 512


@dataclass(frozen=True, eq=False)
class GaussianPrior:
    """mean ~ Normal(means, variance / weight) and 1 / variance ~ Gamma(shape, rate). Each is one number or one a state.

    Left out, `means` are the starting means and `rate` is a thousandth of the data's variance.
    `coefficient_weight` pulls the autoregressive coefficients towards zero, as that many observations would.
    """

    means: ArrayLike | None = None
    weight: ArrayLike = 1e-3
    shape: ArrayLike = 1.0
    rate: ArrayLike | None = None
    coefficient_weight: ArrayLike = 0.0


@dataclass(frozen=True, eq=False)
class Gaussian:
    """In state i, x[t] ~ Normal(means[i] + coefficients[i] @ (x[t-1], x[t-2], ...), sds[i] ** 2)."""

    means: np.ndarray
    coefficients: np.ndarray
    sds: np.ndarray
    prior_means: np.ndarray
    prior_weights: np.ndarray
    prior_shapes: np.ndarray
    prior_rates: np.ndarray
    prior_ridges: np.ndarray
    centre: float
    spread: float
    """Sums of squares are taken of (x - centre) / spread, so that no offset or unit costs precision."""

    @property
    def lags(self) -> int:
        return self.coefficients.shape[1]

    @property
    def n_parameters(self) -> int:
        return len(self.means) * (self.lags + 2)

    def log_density(self, block: Block) -> np.ndarray:
        density = np.empty((len(self.means), *block.observed.shape))
        _log_density(block.values, block.observed, self.means, self.coefficients, self.sds, density)
        return density

    def statistics(self, block: Block, posterior: np.ndarray) -> np.ndarray:
        """For each state, the weighted products of (1, x[t-1], ..., x[t-lags], x[t])."""
        return _products(block.values, block.observed, posterior, self.centre, self.spread)

    def maximised(self, statistics: np.ndarray) -> Self:
        # The prior on the mean is `weight` observations of the prior mean, each with lags of zero.
        imagined = np.ones(statistics.shape[:2])
        imagined[:, 1:-1] = -self.centre / self.spread
        imagined[:, -1] = (self.prior_means - self.centre) / self.spread
        products = statistics + self.prior_weights[:, None, None] * imagined[:, :, None] * imagined[:, None, :]
        products += self.prior_ridges[:, None, None] * np.diag([0.0, *[1.0] * self.lags, 0.0])
        fitted = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])[..., 0]
        squares = np.maximum(products[:, -1, -1] - (fitted * products[:, :-1, -1]).sum(axis=1), 0) * self.spread**2
        variances = (squares + 2 * self.prior_rates) / (statistics[:, 0, 0] + 2 * self.prior_shapes - 1)
        return self.from_vector(np.column_stack([fitted, np.log(variances) / 2]))

    def log_prior(self) -> float:
        squares = self.prior_weights * (self.means - self.prior_means) ** 2 + 2 * self.prior_rates
        squares += self.prior_ridges * self.spread**2 * (self.coefficients**2).sum(axis=1)
        return float(((1 - 2 * self.prior_shapes) * np.log(self.sds) - squares / (2 * self.sds**2)).sum())

    def to_vector(self) -> np.ndarray:
        intercepts = (self.means - self.centre * (1 - self.coefficients.sum(axis=1))) / self.spread
        return np.column_stack([intercepts, self.coefficients, np.log(self.sds)]).ravel()

    def from_vector(self, vector: np.ndarray) -> Self:
        rows = vector.reshape(len(self.means), -1)
        coefficients = rows[:, 1:-1].copy()
        means = rows[:, 0] * self.spread + self.centre * (1 - coefficients.sum(axis=1))
        return replace(self, means=means, coefficients=coefficients, sds=np.exp(rows[:, -1].clip(-300, 300)))

    def reordered(self, states: np.ndarray) -> Self:
        """The same emissions with old state `states[i]` as state i."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: value[states] for name, value in values.items() if np.ndim(value)})

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = np.r_[np.zeros(self.lags), rng.normal(self.means[states], self.sds[states])]
        oldest_first = self.coefficients[:, ::-1]
        for t, state in enumerate(states if self.lags else ()):
            values[t + self.lags] += oldest_first[state] @ values[t : t + self.lags]
        return values[self.lags :]


# These loops run over whole slices from zero, the form that LLVM vectorises.
@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _log_density(
    values: np.ndarray,
    observed: np.ndarray,
    means: np.ndarray,
    coefficients: np.ndarray,
    sds: np.ndarray,
    density: np.ndarray,
) -> None:
    lanes, lags, size = values.shape[1], coefficients.shape[1], observed.size
    flat, flat_observed, flat_density = values.reshape(-1), observed.reshape(-1), density.reshape(-1)
    residual = np.empty(TILE)
    for start in range(0, size, TILE):
        count, seen = min(TILE, size - start), flat_observed[start:]
        for k in range(len(means)):
            source = flat[start + lags * lanes :]
            for lag in range(lags):
                earlier, coefficient = flat[start + (lags - 1 - lag) * lanes :], coefficients[k, lag]
                if lag:
                    for i in range(count):
                        residual[i] -= coefficient * earlier[i]
                else:
                    for i in range(count):
                        residual[i] = source[i] - coefficient * earlier[i]
            source, out = residual if lags else source, flat_density[k * size + start :]
            mean, height, curvature = means[k], -math.log(sds[k] * math.sqrt(2 * math.pi)), 0.5 / sds[k] ** 2
            for i in range(count):
                out[i] = seen[i] * (height - curvature * (source[i] - mean) * (source[i] - mean))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _products(
    values: np.ndarray, observed: np.ndarray, posterior: np.ndarray, centre: float, spread: float
) -> np.ndarray:
    lanes, lags, size = values.shape[1], len(values) - len(observed), observed.size
    flat, flat_observed, flat_posterior = values.reshape(-1), observed.reshape(-1), posterior.reshape(-1)
    terms, products = np.empty((lags + 2, TILE)), np.zeros((len(posterior), lags + 2, lags + 2))
    for start in range(0, size, TILE):
        count, seen = min(TILE, size - start), flat_observed[start:]
        for i in range(count):
            terms[0, i] = seen[i]
        for a in range(1, lags + 2):
            source = flat[start + (lags - a if a <= lags else lags) * lanes :]
            for i in range(count):
                terms[a, i] = terms[0, i] * (source[i] - centre) / spread
        for k in range(len(posterior)):
            weights = flat_posterior[k * size + start :]
            for a in range(lags + 2):
                for b in range(a + 1):
                    total = 0.0
                    for i in range(count):
                        total += weights[i] * terms[a, i] * terms[b, i]
                    products[k, b, a] = products[k, a, b] = products[k, a, b] + total
    return products
