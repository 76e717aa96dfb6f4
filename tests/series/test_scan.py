import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock.errors import InputError
from foreshock.series import scan_series
from foreshock.series.settings import EACH, JOINT
from foreshock.simulate.systems import simulate_series


def verdict(table, **options):
    return scan_series(table, indicators="none", jobs=1, **options)


@pytest.mark.parametrize("system", ["harvesting", "hopf", "ricker", "network"])
def test_each_route_to_tipping_is_warned_of_and_named(system):
    series, truth = simulate_series(system, points=900, reach=0.97)
    result = verdict(series)
    assert (result.warning, result.kind) == (True, truth["kind"])
    assert result.recovery["rate"].iloc[-1] < result.recovery["low"].iloc[0]
    if system == "hopf":
        assert result.period == pytest.approx(2 * np.pi / 0.8, rel=0.15)
    if system == "network":
        assert set(result.dominant_group) == set(truth["dominant_group"])


def test_growing_noise_is_reported_as_that_and_is_no_warning(changing):
    results = [verdict(changing(0.5, seed=seed) * np.linspace(1, 3, 400)) for seed in range(20)]
    assert all(result.variance_rising for result in results)
    assert sum(result.warning for result in results) <= 3
    assert "which alone is no warning" in min(results, key=lambda result: result.warning).headline


def test_quicker_recovery_and_better_instruments_are_no_warning(changing):
    error = np.random.default_rng(0).normal(size=(20, 400)) * np.linspace(2, 0, 400)
    assert sum(verdict(changing(0.9, 0.2, seed=seed)).warning for seed in range(20)) <= 1
    assert sum(verdict(changing(0.8, seed=seed) + error[seed]).warning for seed in range(20)) <= 4


def test_a_record_with_its_jump_is_judged_on_what_came_before():
    series, truth = simulate_series("harvesting")
    result = verdict(series)
    assert result.jump_time == pytest.approx(truth["jump_time"], abs=5)
    assert result.end < truth["jump_time"]
    assert result.headline.startswith("The series has already jumped")
    assert result.p_value == verdict(series, until=result.end + 1, keep_jump=True).p_value
    assert verdict(series, keep_jump=True).n_points == len(series)


def test_a_random_walk_is_said_to_have_no_recovery_to_slow(changing):
    assert "random walk" in verdict(changing(1, n=1500)).headline
    assert "random walk" not in verdict(changing(0.8, n=1500)).headline


def test_a_jump_too_early_to_test_is_skipped(changing):
    result = verdict(changing(0.5) + 20 * (np.arange(400) >= 20))
    assert result.jump_time is None
    assert 20 <= result.start < 30


@pytest.mark.parametrize("factor", [1e-12, -1, 1e12])
def test_units_do_not_matter(changing, factor):
    series = changing(0.3, 0.6)
    assert verdict(series * factor + 1000 * factor).p_value == pytest.approx(verdict(series).p_value, rel=0.01)


def test_indicator_options_leave_the_verdict_alone(changing):
    series = changing(0.3, 0.7, n=200)
    other = scan_series(series, window=80, detrend="difference", expanding=True, moments=3, surrogates=19)
    assert other.p_value == verdict(series).p_value
    assert other.indicators["variance"].iloc[-1] == pytest.approx(series.diff().var())


def test_every_indicator_has_a_trend_and_a_p_value_for_values_and_moments(changing):
    table = pd.DataFrame({name: 10 + changing(0.1, 0.95, seed=seed) for seed, name in enumerate("abc")})
    trends = scan_series(table, indicators="all", surrogates=39).trends.set_index(["of", "indicator"])
    assert list(trends.loc["values"].index) == list(trends.loc["moments"].index) == [*EACH, *JOINT]
    assert trends.notna().all(axis=None)
    assert (trends.loc["values"].loc[["variance", "ac1", "reddening"], "p_value"] <= 0.05).all()


def test_the_overlap_of_moment_windows_is_not_taken_for_a_trend(changing):
    results = [scan_series(changing(0.3, n=150, seed=seed), surrogates=39, jobs=1) for seed in range(25)]
    assert np.mean([result.trends["p_value"] for result in results]) == pytest.approx(0.5, abs=0.1)


def test_a_declared_season_is_taken_out_of_the_indicators(changing):
    series = changing(0.3) + np.resize([9, 0, 0, 4, -6], 400)
    assert scan_series(series, season=5, surrogates=0).indicators["variance"].max() < 1.6
    assert scan_series(series, season=0, surrogates=0).indicators["variance"].min() > 20


def test_workers_do_not_change_the_result_and_it_loads_back(changing, tmp_path):
    table = pd.DataFrame({name: changing(0.3, 0.9, seed=seed) for seed, name in enumerate(["=1+1", "$x$", "c"])})
    table.index = pd.date_range("2001-01-31", periods=400, freq="ME", name="date")
    original = table.copy()
    result = scan_series(table, jobs=1)
    assert result == scan_series(table, jobs=3)
    result.save(tmp_path / "result")
    assert foreshock.load(tmp_path / "result") == result
    pd.testing.assert_frame_equal(table, original)


def test_many_series_get_q_values_and_a_bad_one_spoils_nothing(changing, tmp_path):
    parts = {("a", 1): changing(0.1, 0.95), ("a", 2): changing(0.5, seed=1), ("b", 1): changing(0.5, n=12)}
    table = pd.concat(parts, names=["site", "plot"]).reset_index()
    results = verdict(table, by=["site", "plot"])
    assert results.table["warning"].tolist() == [True, False, False]
    assert results.table["q_value"].iloc[0] == pytest.approx(2 * results["a", 1].p_value)
    assert results["a", 2].p_value == verdict(parts["a", 2]).p_value
    assert "at least 30" in results.table["problem"].iloc[2]
    results.save(tmp_path / "many")
    assert foreshock.load(tmp_path / "many") == results
    with pytest.raises(InputError, match="--by"):
        verdict(table, value="x")


def test_each_series_can_end_at_its_own_time(changing):
    table = pd.concat({"a": changing(0.5), "b": changing(0.5, seed=1)}, names=["lake"]).reset_index()
    results = verdict(table.assign(shift=table["lake"].map({"a": 100})), by="lake", until="shift")
    assert results.table["n_points"].tolist() == [100, 400]


def test_very_many_variables_are_narrowed_to_the_persistent_ones(changing):
    values = np.random.default_rng(0).normal(size=(300, 1500))
    values[:, 7:12] += 2 * changing(0.1, 0.95, n=300).to_numpy()[:, None]
    result = verdict(values)
    assert len(result.variables) == 100
    assert set(result.dominant_group) == set(range(7, 12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indicators": "varience"}, "Did you mean 'variance'"),
        ({"indicators": "ac300"}, "does not fit a window"),
        ({"detrend": "loess"}, "Did you mean 'lowess'"),
        ({"window": 5000}, "longer than the series"),
        ({"window": 0}, "share of the series"),
        ({"moments": 9}, "from 0 to 4"),
        ({"alpha": 5}, "false-alarm rate"),
        ({"season": 300}, "occur twice"),
        ({"log": True}, "negative values"),
        ({"until": -5}, "Nothing comes before"),
        ({"until": 20}, "has 20 points, and at least 30 are needed"),
    ],
)
def test_bad_options_say_what_to_do(changing, options, message):
    with pytest.raises(InputError, match=message):
        scan_series(changing(0.5), **options)


def test_chick_hearts_warn_of_period_doubling(shared_data):
    folder = shared_data / "series/chick_heart"
    beats = pd.read_csv(folder / "series.tsv.gz", sep="\t").merge(pd.read_csv(folder / "transitions.tsv", sep="\t"))
    beats.loc[beats["type"] == "neutral", "transition"] = np.nan
    table = verdict(beats, time="Beat number", by=["type", "tsid"], until="transition").table
    assert (table.loc["pd", "kind"] == "flip").sum() >= 18
    assert table.loc["neutral", "kind"].notna().sum() <= 3


def test_a_variable_that_leaves_its_floor_weakens_only_its_own_test(changing):
    rising = np.maximum(np.linspace(-1, 4, 400) + np.random.default_rng(0).normal(size=400), 0)
    result = verdict(np.column_stack([changing(0.2, 0.9), rising]))
    assert result.warning
    assert not any("stricter" in note for note in result.notes)
    assert any("stricter" in note for note in verdict(rising).notes)
