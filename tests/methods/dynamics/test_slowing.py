import numpy as np
import pytest
from scipy.signal import lfilter

from foreshock.methods.dynamics import slowing
from foreshock.methods.dynamics.baseline import find_cycles, find_spikes
from foreshock.methods.dynamics.jumps import find_jump
from foreshock.methods.dynamics.recovery import recovery_rates
from foreshock.methods.dynamics.steady import fit_steady, roots_of
from foreshock.methods.dynamics.windows import Windows

TIME = np.linspace(0, 1, 600)


def autoregression(seed, *coefficients, n=600):
    return lfilter([1], np.r_[1, np.negative(coefficients)], np.random.default_rng(seed).normal(size=n + 100))[100:]


def test_the_model_recovers_the_dynamics_under_drift_a_season_a_shift_and_a_spike():
    baseline = 20 * TIME**2 + 4 * np.sin(np.arange(600) * 2 * np.pi / 23.5) + 6 * (np.arange(600) >= 400)
    values = autoregression(0, 0.6) + baseline
    values[100] += 25
    model = fit_steady(values)
    assert model.coefficients == pytest.approx([0.6], abs=0.08)
    assert model.periods == pytest.approx([23.5], rel=0.01)
    assert model.shifts == (400,)
    assert np.flatnonzero(np.isnan(model.values)).tolist() == [100]
    assert np.std(model.baseline - baseline) < 0.5


def test_a_damped_oscillation_is_dynamics_and_not_a_season():
    values = autoregression(1, 1.1, -0.7)
    assert find_cycles(values) == ()
    assert find_spikes(values).sum() <= 1
    assert np.abs(roots_of(fit_steady(values).coefficients)).max() == pytest.approx(0.7**0.5, abs=0.05)


def test_modest_outliers_are_found():
    values, planted = autoregression(5, 0.6), np.arange(20, 600, 60)
    values[planted] += 5
    found = np.flatnonzero(find_spikes(values))
    assert len(np.intersect1d(found, planted)) >= max(8, len(found) - 1)


def test_simulation_matches_a_linear_filter_once_the_start_is_forgotten():
    model = fit_steady(autoregression(2, 1.1, -0.7))
    shocks = np.random.default_rng(0).normal(size=(3, 600))
    expected = lfilter([1], np.r_[1, -model.coefficients], shocks)
    np.testing.assert_allclose(model.simulate(shocks)[:, 200:], expected[:, 200:], atol=1e-8)


def test_each_route_moves_its_own_root_and_no_other():
    model = fit_steady(autoregression(3, 1.1, -0.7))
    before = roots_of(model.coefficients)
    for route in slowing.routes(model):
        after = roots_of(model.coefficients + 1e-6 * route.direction)
        moved = (route.modulus + 1e-6) * np.exp(1j * route.angle)
        assert np.abs(after - moved).min() < 1e-10
        assert sum(np.abs(before - root).min() > 1e-9 for root in after) == (2 if route.kind == "hopf" else 1)


def test_evidence_is_the_likelihood_ratio_of_a_plain_regression():
    values = autoregression(4, 0.6)
    values[::37] = np.nan
    model = fit_steady(values)
    design = np.column_stack([model.columns[model.rows], values[model.rows - 1]]) * model.root_weights[:, None]
    target = values[model.rows] * model.root_weights
    mode = model.lags[1]
    nuisance = model.basis @ (model.basis.T @ target)

    def statistic(shape):
        plain = np.linalg.lstsq(design, target)[1][0]
        fit, changing = np.linalg.lstsq(np.column_stack([mode, mode * shape]), target - nuisance)[:2]
        return np.sign(fit[1]) * np.sqrt((len(target) - design.shape[1] - 1) * np.log(plain / changing[0]))

    expected = np.subtract([*map(statistic, slowing._shapes(model))], slowing._HANDICAPS["fold"]).max()
    assert slowing.evidence(model, model.values[None], slowing.routes(model))[0, 0] == pytest.approx(expected)


def test_p_values_of_steady_series_are_uniform():
    rng = np.random.default_rng(0)
    found = [slowing.assess_slowing(fit_steady(autoregression(seed, 0.7, n=150)), rng).p_value for seed in range(200)]
    assert np.mean(np.less_equal(found, 0.05)) <= 0.09
    assert np.mean(found) == pytest.approx(0.5, abs=0.07)


def test_the_recovery_interval_covers_the_true_rate():
    covered = []
    for seed in range(40):
        model = fit_steady(autoregression(seed, 0.7))
        _, low, high = recovery_rates(model, slowing.routes(model)[0], Windows.over(600, 150))
        covered.append((low <= -np.log(0.7)) & (-np.log(0.7) <= high))
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize("duration", [1, 8, 40])
def test_a_jump_is_found_and_its_onset_precedes_it(duration):
    values = autoregression(duration, 0.5) - 15 * np.clip((np.arange(600) - 399) / duration, 0, 1)
    values[[50, 51, 300]] = np.nan
    jump = find_jump(values)
    assert 370 <= jump.onset <= 400 + duration // 8
    assert jump.middle == pytest.approx(400 + duration / 2, abs=4)


@pytest.mark.parametrize(
    "shape", [0 * TIME, 30 * TIME**3, 20 * (np.abs(TIME - 0.5) < 0.005), 8 * np.sin(60 * TIME)], ids=range(4)
)
def test_drift_bursts_and_cycles_are_no_jump(shape):
    assert all(find_jump(autoregression(seed, 0.5) + shape) is None for seed in range(10))


def test_a_burst_with_sharp_edges_is_left_out_and_a_slow_excursion_is_not():
    burst, excursion = autoregression(1, 0.5), autoregression(1, 0.5)
    burst[500:508] += 8
    excursion[490:520] += 8 * np.hanning(30)
    assert np.flatnonzero(np.isnan(fit_steady(burst).values[480:])).tolist() == list(range(20, 28))
    assert not np.isnan(fit_steady(excursion).values[480:]).any()
