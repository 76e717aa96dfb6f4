import json

import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock.errors import InputError
from foreshock.series import Monitor
from foreshock.series.monitor import _Plan


@pytest.fixture(scope="module")
def slowing(changing):
    return changing(0.0, 0.95, n=300, seed=2).set_axis(pd.date_range("2020-01-01", periods=300, name="date"))


@pytest.fixture(scope="module")
def replay(slowing):
    return Monitor().update(slowing)


def test_the_first_alarm_comes_before_the_end(replay, slowing, tmp_path):
    assert (replay.warning, replay.kind) == (True, "fold")
    assert replay.alarm_time == (replay.looks["p_value"] <= replay.looks["threshold"]).idxmax() < slowing.index[-1]
    replay.save(tmp_path / "result")
    assert foreshock.load(tmp_path / "result") == replay


def test_later_data_change_no_earlier_look(replay, slowing):
    spoiled = slowing.where(np.arange(300) < 180, slowing * 50 + 1000)
    early = replay.looks[replay.looks["n_points"] <= 180]
    pd.testing.assert_frame_equal(Monitor().update(spoiled).looks.iloc[: len(early)], early)


def test_feeding_a_saved_monitor_in_pieces_equals_one_replay(replay, slowing, tmp_path):
    path = tmp_path / "watch.json"
    Monitor().save(path)
    for start, stop in [(0, 1), (1, 70), (50, 200), (0, 200), (200, 300)]:
        monitor = Monitor.load(path)
        result = monitor.update(slowing.iloc[start:stop])
        monitor.save(path)
    pd.testing.assert_frame_equal(result.looks, replay.looks)
    assert result.headline == replay.headline


@pytest.mark.parametrize("horizon", [None, 60, 500])
def test_the_thresholds_of_a_whole_watch_add_up_to_alpha(horizon):
    sizes, thresholds = zip(*_Plan(0.05, 60, horizon, None, None, None, 0).looks(10**9), strict=True)
    assert 0.049 < sum(thresholds) <= 0.05 + 1e-12
    assert horizon in (None, sizes[-1])


def test_a_jump_is_reported_and_the_watch_goes_on(changing):
    result = Monitor().update(changing(0.4, n=250) + 15 * (np.arange(250) >= 120))
    assert (result.warning, result.jump_times) == (False, (120,))
    assert result.looks["status"].iloc[-1] == "quiet"


def test_the_past_cannot_be_rewritten(changing):
    monitor, series = Monitor(), changing(0.5, n=50)
    before = monitor.update(series)
    with pytest.raises(InputError, match="row at 0 differs"):
        monitor.update(series + 1)
    assert monitor.update(series) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "cannot be loaded"), ("[]", "cannot be loaded"), (json.dumps({"format_version": 99}), "Upgrade")],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, text, message):
    (tmp_path / "watch.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Monitor.load(tmp_path / "watch.json")
