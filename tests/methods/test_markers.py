import numpy as np
import pytest

from foreshock.methods.markers import EPSILON, dominant_group, marker_index, unit_rows


@pytest.mark.parametrize("seed", range(5))
def test_index_matches_the_full_correlation_matrix(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 9)) * rng.lognormal(size=(40, 1))
    members = rng.choice(40, rng.integers(2, 39), replace=False)
    rest = np.setdiff1d(np.arange(40), members)
    r = np.abs(np.corrcoef(values))
    sd = values[members].std(axis=1, ddof=1).mean()
    inside = r[np.ix_(members, members)][np.triu_indices(len(members), 1)].mean()
    outside = r[np.ix_(members, rest)].mean()
    assert marker_index(values, members) == pytest.approx((sd, inside, outside, sd * inside / (outside + EPSILON)))


def test_a_lone_variable_scores_its_spread():
    values = np.array([[1.0, 3.0, 5.0]])
    assert marker_index(values, dominant_group(values)).score == pytest.approx(2 / (1 + EPSILON))


def test_constant_rows_correlate_with_nothing():
    assert not unit_rows(np.full((2, 7), 0.1)).any()


def test_search_finds_a_planted_group_with_mixed_signs():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 30))
    values[100:120] += 3 * rng.choice([-1, 1], (20, 1)) * rng.normal(size=30)
    assert dominant_group(values).tolist() == list(range(100, 120))
