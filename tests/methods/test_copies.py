import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foreshock.methods.copies import repeated_samples


def repeats(values, groups):
    residuals = values - np.column_stack([values[:, groups == group].mean(axis=1) for group in groups])
    return repeated_samples(residuals, values.mean(axis=1), groups)


@given(seed=st.integers(0, 999), lanes=st.integers(2, 4), error=st.sampled_from([0, 0.1, 0.5]))
def test_all_but_the_first_measurement_of_each_specimen_are_marked(seed, lanes, error):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(300, 12)).repeat(lanes, axis=1) + error * rng.normal(size=(300, 12 * lanes))
    marked = repeats(values, np.repeat(np.arange(3), 4 * lanes))
    assert marked.tolist() == [place % lanes > 0 for place in range(12 * lanes)]


@given(seed=st.integers(0, 999), genes=st.sampled_from([5, 60, 500]), size=st.sampled_from([3, 4, 30]))
def test_a_strong_factor_and_an_outlier_are_no_copies_but_one_pasted_column_is(seed, genes, size):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(genes, 4 * size)) + 1.5 * rng.normal(size=4 * size)
    values[:, -1] *= 10
    groups = np.repeat(np.arange(4), size)
    assert not repeats(values, groups).any()
    values[:, 2] = values[:, 0]
    assert np.flatnonzero(repeats(values, groups)).tolist() == [2]
