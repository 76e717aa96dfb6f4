import tracemalloc

import numpy as np
import pytest

from foreshock.errors import InputError
from foreshock.methods.moments import count_moments, expand_moments, moment_names, moment_terms, most_variables


@pytest.mark.parametrize(("n_variables", "window", "order"), [(1, 10, 2), (3, 4, 1), (3, 7, 3), (2, 30, 4)])
def test_each_moment_matches_its_definition(n_variables, window, order):
    values = np.random.default_rng(order).normal(100, 2, (30, n_variables))
    expanded = expand_moments(values, window, order)
    assert expanded.shape == (31 - window, count_moments(n_variables, order))
    for start, row in enumerate(expanded):
        part = values[start : start + window]
        for term, found in zip(moment_terms(n_variables, order), row, strict=True):
            product = part[:, term[0]] if len(term) == 1 else np.prod([part[:, i] - part[:, i].mean() for i in term], 0)
            assert found == pytest.approx(product.mean())


def test_second_order_has_the_papers_count_and_readable_names():
    assert count_moments(20) == 20 * 23 // 2
    assert (most_variables(230), most_variables(229)) == (20, 19)
    assert moment_names(["a", "b"]) == ["mean(a)", "mean(b)", "var(a)", "cov(a, b)", "var(b)"]


def test_a_missing_value_reaches_only_its_own_windows_and_variable():
    values = np.random.default_rng(0).normal(size=(12, 2))
    values[5, 0] = np.nan
    missing = np.isnan(expand_moments(values, 3))
    assert np.flatnonzero(missing.any(axis=1)).tolist() == [3, 4, 5]
    assert missing.any(axis=0).tolist() == [True, False, True, True, False]


def test_memory_stays_near_the_size_of_the_answer():
    values = np.random.default_rng(0).normal(size=(600, 100))
    tracemalloc.start()
    expanded = expand_moments(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * expanded.nbytes


def test_too_large_an_expansion_is_refused_with_the_size_that_fits():
    with pytest.raises(InputError, match="Keep at most 1,480 variables"):
        expand_moments(np.zeros((100, 20_000)))
