"""A piecewise constant level under heavy-tailed noise: the hidden Markov model behind regional dosage."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from foreshock.methods.hmm import MarkovChain, smooth

LARGEST_PRODUCT = 1e36  # within float32


@dataclass(frozen=True, eq=False)
class Levels:
    """The values that the level can take. At a jump it is drawn afresh, with probabilities `shares`."""

    values: np.ndarray
    shares: np.ndarray

    def posterior(
        self,
        values: np.ndarray,
        slopes: np.ndarray,
        scales: np.ndarray,
        *,
        edges: np.ndarray,
        jumps: np.ndarray,
        tails: float,
        trust: float = 1.0,
    ) -> np.ndarray:
        """Each level's probability, levels x bins x samples, given values (positions x samples, NaN where missing).

        values[t, s] is slopes[t] * level, plus Student's t noise with `tails` degrees of freedom and SD scales[s].
        The positions from edges[i] up to edges[i + 1] share a level, which jumps on entry with probability jumps[i].
        The log-likelihood is multiplied by `trust`: below 1, it allows for noise that neighbours share.
        """
        arrays = (values, slopes, 1 / (scales * np.sqrt(tails - 2)), self.values)
        cap = np.float32(LARGEST_PRODUCT ** (1 / np.diff(edges).max()))
        values, slopes, precisions, levels = (np.ascontiguousarray(array, np.float32) for array in arrays)
        products = _products(values, slopes, precisions, levels, edges, cap)
        log_density = np.multiply(np.log(products, out=products), -trust * (tails + 1) / 2, dtype=float)
        chain = MarkovChain.of(self.shares, np.tile(self.shares, (len(self.shares), 1)))
        return smooth(chain, log_density, jumps)[0].astype(np.float32)

    def mean(self, posterior: np.ndarray) -> np.ndarray:
        return np.tensordot(self.values.astype(np.float32), posterior, 1)


@njit(nogil=True, cache=True, error_model="numpy")
def _products(
    values: np.ndarray,
    slopes: np.ndarray,
    precisions: np.ndarray,
    levels: np.ndarray,
    edges: np.ndarray,
    cap: np.float32,
) -> np.ndarray:
    """For each level and bin, the product of 1 + residual ** 2. One log then serves the whole bin."""
    lanes, zero, one = values.shape[1], np.float32(0), np.float32(1)
    products = np.ones((len(levels), len(edges) - 1, lanes), np.float32)
    scaled, slope = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for i in range(len(edges) - 1):
        for t in range(edges[i], edges[i + 1]):
            row, response = values[t], slopes[t]
            for s in range(lanes):
                seen = row[s] == row[s]
                scaled[s] = row[s] * precisions[s] if seen else zero
                slope[s] = response * precisions[s] if seen else zero
            for k in range(len(levels)):
                product, level = products[k, i], levels[k]
                for s in range(lanes):
                    residual = scaled[s] - slope[s] * level
                    factor = one + residual * residual
                    product[s] *= factor if factor < cap else cap
    return products
