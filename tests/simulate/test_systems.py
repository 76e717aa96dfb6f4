import numpy as np
import pytest
from scipy.integrate import solve_ivp

from foreshock.simulate.systems import SYSTEMS, cubic_moment_drift, cubic_moment_fold, simulate_runs, simulate_series


def test_noise_brings_the_fold_of_the_moment_equations_forward():
    assert cubic_moment_fold(1e-12) == pytest.approx(2, abs=1e-4)
    assert cubic_moment_fold(1.5) == pytest.approx(0.702, abs=1e-3)


@pytest.mark.parametrize(("past", "sign"), [(-0.01, 1), (0.01, -1)])
def test_the_moment_equations_tip_at_their_fold(past, sign):
    p = cubic_moment_fold(1.5) + past
    path = solve_ivp(lambda _, moments: cubic_moment_drift(*moments, p, 1.5), (0, 100), [1.8, 0.1], rtol=1e-6)
    assert sign * path.y[0, -1] > 1


def test_the_moment_equations_describe_the_simulated_cubic():
    values = np.ravel([run.series["x"] for run in simulate_runs("cubic", 40, points=200, reach=0)])
    assert cubic_moment_drift(values.mean(), values.var(), -6, 1.5) == pytest.approx((0, 0), abs=0.2)


def test_big_noise_tips_the_cubic_long_before_its_bifurcation():
    def median_jump(noise):
        runs = simulate_runs("cubic", 15, noise=noise)
        return np.median([np.linspace(*run.truth["control"], 900)[run.truth["jump_time"]] for run in runs])

    assert median_jump(0.1**0.5) == pytest.approx(2.15, abs=0.2)  # it lags behind the moving control
    assert median_jump(1.5**0.5) == pytest.approx(0.7, abs=0.5)


@pytest.mark.parametrize("system", SYSTEMS)
def test_runs_are_finite_and_repeatable(system):
    first, again, other = (simulate_series(system, points=200, reach=1.5, seed=seed).series for seed in (1, 1, 2))
    assert np.isfinite(first).all(axis=None)
    assert first.equals(again)
    assert not first.equals(other)
