import numpy as np
import pandas as pd
import pytest

from foreshock.errors import InputError
from foreshock.stages.order import binned, ordered_stages


def order_of(labels, told=None, **columns):
    return ordered_stages(pd.DataFrame({"stage": labels, **columns}), "stage", told, [])[0]


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 2, 10, 100],
        ["2", "10", "100"],
        ["30 min", "5h", "12 h", "day 2", "1 week"],
        ["baseline", "D1", "D3", "D14"],
        ["-24h", "0", "6h"],
        ["day-1", "day-2", "day-10"],
        ["D-7", "D-1", "D0", "D1", "D7"],
        ["Week−2", "Week 2", "Week 10"],
        ["screening", "baseline", "week 1", "follow-up"],
        ["0m", "15m", "1h", "1d"],
        ["C1D1", "C1D8", "C2D1"],
        ["Stage 0", "Stage I", "Stage II", "Stage IIa", "Stage IIb", "Stage IV"],
        ["E8.5", "E9.25", "E10.5", "P0", "P7", "adult"],
        ["T1", "T2", "T10"],
        ["stage II", "stage IV", "stage IX"],
        ["3 dpi", "10 dpi", "2_wpi"],
        ["2019-12-31", "2020-01-05", "2020-02-01"],
    ],
)
def test_labels_that_say_their_order(labels):
    assert order_of(labels[::-1]) == labels


def test_an_ordered_category_is_followed_and_an_unordered_one_is_not():
    names = ["mild", "bad", "worse", "mild"]
    assert order_of(pd.Categorical(names, ["worse", "mild", "bad"], ordered=True)) == ["worse", "mild", "bad"]
    with pytest.raises(InputError, match="first: mild, bad, worse"):
        order_of(pd.Categorical(names))


def test_an_order_column_is_used():
    assert order_of(["a", "b", "c"], stage_order=[2, 0, 1]) == ["b", "c", "a"]


def test_the_samples_order_is_used_unless_it_is_alphabetical():
    assert order_of(["normal", "normal", "early", "late"]) == ["normal", "early", "late"]
    with pytest.raises(InputError, match="which stage comes first"):
        order_of(["early", "late", "normal"])


def test_a_given_order_wins_and_may_leave_stages_out():
    assert order_of([1, 2, 3], "3, 1") == [3, 1]
    with pytest.raises(InputError, match="Did you mean 'early'"):
        order_of(["early", "late"], "erly,late")


def test_two_spellings_of_one_time_are_one_stage():
    labels, places = ordered_stages(pd.DataFrame({"t": ["24h", "6h", "1 day", None]}), "t", None, [])
    assert (labels, places.tolist()) == (["6h", "24h"], [1, 0, 1, -1])


def test_bins_are_equal_and_skip_missing_times():
    labels, places = binned(pd.Series([*range(90), np.nan, np.inf], name="t"), 3, [])
    assert labels == [14.5, 44.5, 74.5]
    assert np.bincount(places + 1).tolist() == [2, 30, 30, 30]
