from itertools import product

import numpy as np
import pytest
from scipy import stats

from foreshock.methods.levels import Levels

LEVELS = Levels(np.array([-1.0, 0, 0.6]), np.array([0.2, 0.7, 0.1]))


def sum_over_paths(values, slopes, scale, edges, jumps, tails, trust):
    posterior = np.zeros((3, len(jumps)))
    for path in product(range(3), repeat=len(jumps)):
        residuals = values - slopes * np.repeat(LEVELS.values[list(path)], np.diff(edges))
        weight = np.exp(trust * np.nansum(stats.t.logpdf(residuals, tails, scale=scale * np.sqrt(1 - 2 / tails))))
        for i, state in enumerate(path):
            weight *= jumps[i] * LEVELS.shares[state] + (1 - jumps[i]) * (state == path[i - 1])
        posterior[path, range(len(path))] += weight
    return posterior / posterior.sum(axis=0)


@pytest.mark.parametrize("seed", range(4))
def test_posterior_is_the_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    edges = np.r_[0, np.cumsum(rng.integers(1, 5, 4))]
    values = np.where(rng.random((edges[-1], 2)) < 0.2, np.nan, rng.standard_t(3, (edges[-1], 2)))
    slopes, scales, jumps = rng.uniform(0.5, 2, edges[-1]), rng.uniform(0.5, 2, 2), np.r_[1, rng.random(3)]
    found = LEVELS.posterior(values, slopes, scales, edges=edges, jumps=jumps, tails=5, trust=0.7)
    for sample in range(2):
        expected = sum_over_paths(values[:, sample], slopes, scales[sample], edges, jumps, 5, 0.7)
        np.testing.assert_allclose(found[..., sample], expected, atol=1e-5)


def test_a_wide_bin_of_huge_values_stays_finite():
    values, edges = np.full((64, 1), 1e6), np.array([0, 32, 64])
    found = LEVELS.posterior(values, np.ones(64), np.ones(1), edges=edges, jumps=np.array([1, 0.1]), tails=7)
    np.testing.assert_allclose(found.sum(axis=0), 1, rtol=1e-5)
