import numpy as np
import pytest

from foreshock.methods.dispersion import SOFT_CAP, Layout, detectable_rise, evidence_for, spread_test, windows_of
from foreshock.methods.residuals import basis_of, indicators, project_out


def layout_of(sizes, widest=1, strata=None):
    stage = np.repeat(np.arange(len(sizes)), sizes)
    strata = np.zeros(len(stage)) if strata is None else strata
    return Layout(stage, strata, windows_of(len(sizes), widest), basis_of(indicators(stage)))


def p_values(levels, layout, seed=0):
    return spread_test(levels, layout, prior=np.zeros(levels.shape[1]), resamples=99, seed=seed).p_values


@pytest.mark.parametrize(("sizes", "tolerance"), [([4, 7, 5, 6], 1e-3), ([300, 400, 350], 0.3)])
def test_evidence_matches_a_likelihood_ratio_worked_out_by_hand(sizes, tolerance):
    rng, layout = np.random.default_rng(0), layout_of(sizes, widest=2)
    values = project_out(rng.normal(size=(3, sum(sizes))).astype(np.float32), layout.basis)
    orders = np.array([rng.permutation(sum(sizes)) for _ in range(4)])
    fast, total = evidence_for(values, layout, orders), sum(sizes) - len(sizes)
    for row, order, window in np.ndindex(fast.shape):
        parts = [part - part.mean() for part in np.split(values[row, orders[order]], np.cumsum(sizes)[:-1])]
        variance = sum(part @ part for part in parts) / total
        energy = np.array([np.log1p(part**2 / variance / SOFT_CAP).sum() for part in parts])
        first, last = layout.windows[window]
        inside, freedom = energy[first : last + 1].sum(), sum(size - 1 for size in sizes[first : last + 1])
        high, low = inside / freedom, (energy.sum() - inside) / (total - freedom)
        ratio = total * np.log(energy.sum() / total) - freedom * np.log(high) - (total - freedom) * np.log(low)
        assert fast[row, order, window] == pytest.approx(ratio / 2 * (high > low), abs=tolerance)


@pytest.mark.parametrize("tails", [2, 100])
def test_false_alarms_hold_with_unequal_groups(tails):
    rng, layout = np.random.default_rng(tails), layout_of([3, 12, 5, 8])
    alarms = [p_values(rng.standard_t(tails, (1, 5, 28)), layout, seed).min() <= 0.05 for seed in range(200)]
    assert np.mean(alarms) < 0.09


def test_a_rise_must_hold_in_every_view():
    layout, quiet = layout_of([20] * 4), np.random.default_rng(1).normal(size=(1, 80))
    risen = quiet * np.where(layout.stage == 2, 5, 1)
    assert p_values(np.array([risen, risen]), layout)[0, 2] == 0.01
    assert p_values(np.array([risen, quiet]), layout)[0, 2] > 0.05


def test_shuffles_stay_within_strata():
    noisy = np.r_[np.arange(30) < 28, np.arange(30) < 2, np.arange(30) < 2]
    levels = np.random.default_rng(2).normal(size=(1, 1, 90)) * np.where(noisy, 5, 1)
    assert p_values(levels, layout_of([30] * 3)).min() == 0.01
    assert p_values(levels, layout_of([30] * 3, strata=noisy.astype(int))).min() > 0.05


def test_the_detectable_rise_is_found_about_four_times_in_five():
    rng, layout = np.random.default_rng(3), layout_of([12] * 5)
    rise = detectable_rise(layout, np.full((1, 99), -np.inf), 0.05, seed=0)
    scale = np.where(layout.stage == 1, rise, 1)
    found = [p_values(rng.normal(size=(1, 1, 60)) * scale, layout, seed).min() <= 0.05 for seed in range(150)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.13)
