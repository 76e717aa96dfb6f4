import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from foreshock.methods.scale import detect_scale, library_sizes, to_log2


@given(seed=st.integers(0, 999), samples=st.sampled_from([1, 3, 100]))
def test_each_scale_is_recognised(seed, samples):
    rng = np.random.default_rng(seed)
    noise = rng.normal(0, 0.5, (2000, samples))
    logs = rng.normal(6, 3, (2000, 1)) + noise
    counts = rng.poisson(2**logs).astype(float)
    examples = {
        "counts": [counts, sparse.csc_array(counts)],
        "linear": [2**logs, 2**logs + rng.normal(0, 100, logs.shape), 2**logs / (2**logs).sum(axis=0)],
        "log": [logs, logs - 6, np.log1p(counts), np.where(noise > 0.5, np.nan, logs)],
        "log-ratio": [noise, noise + rng.normal(0, 0.7, (2000, 1))],
        "ratio": [2**noise],
    }
    examples["log"] += [(logs - 6) / 3] * (samples > 1)  # z-scores of each sample
    for scale, matrices in examples.items():
        assert [detect_scale(matrix) for matrix in matrices] == [scale] * len(matrices)


def test_library_sizes_ignore_a_few_very_high_genes():
    rng = np.random.default_rng(0)
    depths = np.array([0.5, 1, 1, 2, 4])
    counts = rng.poisson(rng.lognormal(5, 1, (2000, 1)) * depths).astype(float)
    counts[:20, 1] *= 500
    np.testing.assert_allclose(library_sizes(counts), depths, rtol=0.02)


def test_sparse_counts_stay_sparse_and_agree_with_the_formula():
    counts = np.random.default_rng(0).poisson(0.3, (200, 31)).astype(float)
    totals = counts.sum(axis=0)
    expected = np.log2(counts / totals * np.median(totals) + 1)
    np.testing.assert_allclose(to_log2(sparse.csc_array(counts), "counts").toarray(), expected)
    np.testing.assert_allclose(to_log2(counts, "counts"), expected)


@pytest.mark.parametrize("values", [[[0, 5, np.nan], [0, 9, 4]], [[-3.5, 900, np.nan], [70, 200, 10]]])
def test_only_missing_values_come_out_missing(values):
    values = np.array(values)
    np.testing.assert_array_equal(np.isfinite(to_log2(values, detect_scale(values))), np.isfinite(values))
