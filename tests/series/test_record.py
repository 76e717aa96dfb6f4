"""Series as they are really recorded."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.series import scan_series
from foreshock.series.timeline import place


def verdict(table, **options):
    return scan_series(table, indicators="none", jobs=1, **options)


@pytest.mark.parametrize(
    ("times", "step", "unit"),
    [
        (pd.date_range("1990-01-01", periods=400, freq="MS"), 1 / 12, "year"),
        (pd.bdate_range("2005-01-03", periods=400), 1, "working day"),
        (pd.date_range("2020-03-01", periods=400, freq="15min"), 15, "minute"),
        (pd.Index(np.round(1977 + np.arange(400) / 12, 2), name="year"), 1 / 12, "year"),
        (pd.Index(np.arange(400, 0, -1) * 50, name="Age"), 50, "time unit"),
        (pd.Index(np.arange(400, 0, -1) / 10, name="ka BP"), 0.1, "time unit"),
    ],
)
def test_calendars_and_ages_give_the_same_verdict_in_any_row_order(changing, times, step, unit):
    series = changing(0.3, 0.6)
    result = verdict(series.set_axis(times).sample(frac=1, random_state=0))
    assert result.p_value == verdict(series).p_value
    assert (result.step, result.time_unit) == (pytest.approx(step, rel=0.01), unit)
    assert (result.start, result.end) == (times[0], times[-1])


def test_an_age_that_could_run_either_way_is_asked_about(changing):
    series = changing(0.1, 0.9).rename_axis("age")
    with pytest.raises(InputError, match="--backwards or --forwards"):
        verdict(series)
    assert verdict(series, backwards=False).warning
    assert verdict(series.rename_axis("age_days")).warning
    assert not verdict(series, backwards=True).warning
    assert verdict(series, backwards=True, until=99).end == 100


def test_absent_rows_and_empty_cells_are_the_same_gaps(changing):
    series = changing(0.3, 0.7).mask(np.random.default_rng(0).random(400) < 0.2)
    assert verdict(series).p_value == verdict(series.dropna()).p_value
    assert verdict(series).n_points == series.count()


@given(st.integers(0, 1000), st.floats(0.2, 5), st.booleans())
def test_points_land_in_distinct_cells_near_their_true_times(seed, thinning, random):
    gaps = np.linspace(1, thinning, 300) * (np.random.default_rng(seed).exponential(size=300) if random else 1)
    times = pd.Index(gaps.cumsum())
    rows, cells, step, _ = place(times, [])
    assert (np.diff(rows) > 0).all()
    assert (np.diff(cells) > 0).all()
    assert np.abs(np.diff(times[rows]) / step - np.diff(cells)).max() <= 1


def test_denser_sampling_is_not_taken_for_slowing(changing):
    kept = np.unique(np.cumsum(np.linspace(5, 1, 400)).astype(int))
    records = [changing(0.8, n=1300, seed=seed).iloc[kept] for seed in range(15)]
    assert sum(verdict(record).warning for record in records) <= 2
    assert sum(verdict(record.to_numpy()).warning for record in records) >= 10  # if the times are thrown away


@pytest.mark.parametrize("fill", [pd.Series.interpolate, pd.Series.ffill])
def test_filled_in_values_manufacture_no_signal(changing, fill):
    lost = np.random.default_rng(0).random(400) < np.linspace(0, 0.6, 400)
    results = [verdict(fill(changing(0.3, seed=seed).mask(lost)).round(4)) for seed in range(15)]
    assert sum(result.warning for result in results) <= 2
    assert all("filled-in" in " ".join(result.notes) for result in results)


def test_repeats_are_averaged_only_as_far_as_every_time_has_them(changing):
    series = changing(0.5)
    twice = pd.concat([series - 1, series + 1, series.iloc[300:] + 50]).sort_index(kind="stable")
    np.testing.assert_allclose(verdict(twice).record["x"], series)


def test_zeros_constants_and_abundances(changing):
    plankton = np.exp(1.5 * changing(0.5)).mask(np.arange(400) // 20 == 7, 0)
    result = verdict(
        pd.DataFrame({"plankton": plankton, "absent": 0.0, "row": np.arange(400.0), "heat": changing(0.2)})
    )
    assert result.variables["logged"].to_dict() == {"plankton": True, "heat": False}
    assert result.variables.loc["plankton", "points"] == 380


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(100), "pairs of successive values"),
        (np.arange(100.0), "pairs of successive values"),
        (1e200 * np.sin(np.arange(100.0) ** 2), "Change their unit"),
        (pd.Series(np.arange(50.0), [3.5] * 50), "same time, 3.5"),
        (np.full(100, np.nan), "0 points|nothing|no "),
        (pd.Series(np.sin(np.arange(100.0) ** 2), [*range(99), 10**9]), "nothing lies between 98 and 1000000000"),
    ],
)
def test_series_that_cannot_show_recovery_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        verdict(values)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10_000))
def test_awkward_tables_give_an_answer_or_a_message(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([30, 45, 120]), rng.choice([1, 2, 9])
    wave = np.sin(np.arange(shape[0]) * rng.choice([np.pi / 2, 0.3]))[:, None] + np.zeros(shape)
    kinds = [rng.poisson(0.7, shape), rng.standard_cauchy(shape), rng.normal(size=shape).cumsum(0).cumsum(0), wave]
    values = np.where(rng.random(shape) < rng.choice([0, 0.05, 0.3]), np.nan, kinds[rng.integers(4)])
    try:
        result = scan_series(values, indicators="all", surrogates=3, jobs=1)
    except InputError as error:
        assert "needed" in str(error)
    else:
        assert 0 < result.p_value <= 1
