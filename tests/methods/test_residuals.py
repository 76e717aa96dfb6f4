import numpy as np
import pytest

from foreshock.methods.residuals import basis_of, exchangeable, indicators, project_out, residuals

GROUPS = np.repeat(np.arange(4), [5, 9, 7, 11])


def test_residuals_match_least_squares_on_the_observed_values():
    rng = np.random.default_rng(0)
    design = np.column_stack([indicators(GROUPS), np.ones(32), rng.normal(size=32)])
    values = rng.normal(8, 1, (20, 32))
    values[3, [0, 7]] = values[9, 31] = np.nan
    found = residuals(values, design, GROUPS).plain
    for row, result in zip(values, found, strict=True):
        seen = ~np.isnan(row)
        fit = np.linalg.lstsq(design[seen], row[seen])[0]
        assert result == pytest.approx(np.where(seen, row - design @ fit, 0), abs=1e-4)


def test_a_bad_sample_is_measured_and_does_not_spread_to_its_stage():
    values = np.random.default_rng(1).normal(size=(2000, 32))
    values[:, 2] *= 10
    found = residuals(values, indicators(GROUPS), GROUPS)
    assert found.noise[2] > 6
    assert np.delete(found.noise, 2) == pytest.approx(1, abs=0.2)


def test_the_mean_variance_trend_is_evened_out():
    rng = np.random.default_rng(2)
    means = rng.uniform(0, 8, (3000, 4))
    values = means[:, GROUPS] + rng.normal(size=(3000, 32)) * (2 - means[:, GROUPS] / 5)
    even = residuals(values, indicators(GROUPS), GROUPS).even[:, GROUPS == 3]
    assert even[means[:, 3] < 2].std() == pytest.approx(even[means[:, 3] > 6].std(), rel=0.1)


def test_an_outlier_stays_in_one_place():
    values = np.random.default_rng(3).normal(size=32)
    values[1] += 100
    basis = basis_of(indicators(GROUPS))
    pool = exchangeable(project_out(values, basis), basis)
    assert pool[1] == pytest.approx(100, abs=3)
    assert np.abs(np.delete(pool, 1)).max() < 5
