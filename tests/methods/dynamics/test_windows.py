import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from foreshock.methods.dynamics.windows import Windows, kendall_trend


@given(st.lists(st.sampled_from([0.0, 1.0, 2.5, -3.0, 7.0, math.nan]), min_size=1, max_size=60))
def test_kendall_matches_scipy_with_ties_and_gaps(values):
    curve = np.array(values)
    known = curve[np.isfinite(curve)]
    expected = kendalltau(np.arange(len(known)), known).statistic if len(set(known)) > 1 else np.nan
    assert kendall_trend(curve) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("expanding", [False, True])
def test_sums_are_exact_even_after_a_huge_value(expanding):
    values = np.random.default_rng(0).normal(size=80)
    values[3] = 1e15
    windows = Windows.over(80, 10, expanding=expanding)
    expected = [math.fsum(values[start:stop]) for start, stop in zip(windows.starts, windows.stops, strict=True)]
    np.testing.assert_allclose(windows.sums(values), expected, rtol=1e-12)
