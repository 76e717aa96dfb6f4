"""Time series and their times."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.io import parse_time, read_series


def from_text(folder, text, **options):
    (folder / "a.csv").write_text(text)
    return read_series(folder / "a.csv", **options)


FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%Y%m%d", "%m/%d/%y", "%d-%b-%y"]


@given(form=st.sampled_from([*FORMS, "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M"]), start=st.integers(0, 9000))
def test_dates_are_read_in_any_one_format(tmp_path_factory, form, start):
    dates = pd.date_range(pd.Timestamp("1990-01-01") + pd.Timedelta(days=start), periods=20)
    text = "x,Date\n" + "".join(f"1.5,{date:{form}}\n" for date in dates)
    assert list(from_text(tmp_path_factory.mktemp("series"), text).index) == list(dates)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("Age (kyr);x\n30,5;1\n20;2\n20;3\n", [30.5, 20, 20]),
        ("Beat number,x\n0,1\n1,2\n2,3\n", [0, 1, 2]),
        ("  year   x\n  2001   1\n  2002   2 \n   999   3\n", [2001, 2002, 999]),
        ("# comment\n" * 99 + "t,x\n5 h,1\n6 h,2\n12 h,3\n", [5, 6, 12]),
        ("time,x\n10:00,1\n10:30,2\n11:00:00,3\n", [10, 10.5, 11]),
        *(
            (f"{header},x\n{first},1\n{second},2\n{third},3\n", pd.date_range(start, periods=3, freq=step))
            for header, first, second, third, start, step in [
                ("when", "2020Q4", "2021Q1", "2021Q2", "2020-10", "QS"),
                ("when", "Q4 2020", "Q1 2021", "Q2 2021", "2020-10", "QS"),
                ("year,quarter", "2020,4", "2021,1", "2021,2", "2020-10", "QS"),
                ("when", "2020M12", "2021m1", "2021M02", "2020-12", "MS"),
                ("when", "2020 DEC", "2021 JAN", "2021 FEB", "2020-12", "MS"),
                ("when", "202012", "202101", "202102", "2020-12", "MS"),
                ("when", "2020.12", "2021.01", "2021.02", "2020-12", "MS"),
                ("when", "01/12/2020", "01/01/2021", "01/02/2021", "2020-12", "MS"),
                ("when", "2020-W53", "2021-W01", "2021-W02", "2020-12-28", "7D"),
                ("year,week", "2020,53", "2021,1", "2021,2", "2020-12-28", "7D"),
                ("year,doy", "2020,366", "2021,1", "2021,2", "2020-12-31", "D"),
                ("when", "20201231", "20210101", "20210102", "2020-12-31", "D"),
            ]
        ),
        ("day,hour,x\n0,0,1\n0,12,2\n1,0,3\n", [0, 0.5, 1]),
        (
            "date,dow,week,x\n2020-01-04,5,1,1\n2020-01-05,6,1,2\n2020-01-06,0,2,3\n",
            pd.date_range("2020-01-04", periods=3),
        ),
        (
            "year,month,day,hour,x\n2020,1,1,22,1\n2020,1,1,23,2\n2020,1,2,0,3\n",
            pd.date_range("2020-01-01 22:00", periods=3, freq="h"),
        ),
        ("sample,x\nrun2021_0,1\nrun2021_1,2\nrun2022_0,3\n", [0, 1, 2]),
        (",Jahr,x\n1,2003,1\n2,2002,2\n3,2001,3\n", [2003, 2002, 2001]),
        ("year,x\n2001.1,1\n2001.2,2\n2001.3,3\n", [2001.1, 2001.2, 2001.3]),
        ("site,t,x\nMarsh 12,1,1\nMarsh 12,2,2\nMarsh 12,3,3\n", [1, 2, 3]),
        ("country,1990,1991,1992\nChad,1,2,3\n", [1990, 1991, 1992]),
        (
            "Date,Time,x\n" + "".join(f"2020-01-01,0{i}:00,{i}\n" for i in (1, 2, 3)),
            pd.date_range("2020-01-01 01:00", periods=3, freq="h"),
        ),
        ("x\n1\n2\n3\n", [0, 1, 2]),
        ("1\n2\n3\n", [0, 1, 2]),
        ("2001.5 1\n2002.5 2\n2003.5 3\n", [2001.5, 2002.5, 2003.5]),
        (",time,x\n0,5,1\n1,7,2\n2,,9\n3,8,3\n", [5, 7, 8]),
        ("date,x\n39706,1\n39707,2\n39708,3\nTotal,6\n", pd.date_range("2008-09-15", periods=3)),
        ("year,month,x\n2008,11,1\n2008,12,2\n2009,1,3\n", pd.date_range("2008-11", periods=3, freq="MS")),
        ("Year,Month,x\n2008,Nov,1\n2008,Dec,2\n2009,Jan,3\n", pd.date_range("2008-11", periods=3, freq="MS")),
        ("month,x\n2008-11,1\n2008-12,2\n2009-01,3\n", pd.date_range("2008-11", periods=3, freq="MS")),
    ],
)
def test_the_time_is_found(tmp_path, text, times):
    series = from_text(tmp_path, text)
    assert list(series.index) == list(times)
    assert series.to_numpy().tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("date,x\n01/02/2024,1\n01/03/2024,2\n", {}, "row 2, .* day or the month first"),
        ("date,x\n2024-01-30,1\n2024-02-30,2\n", {}, "row 3, .*'2024-02-30' is not a date"),
        ("date,x\n2024-01-30,1\n", {"time": "dat"}, "Did you mean 'date'"),
        ("time,x\n1,<0.1\n2,<0.1\n3,0.5\n", {}, "row 2, column 'x': '<0.1' is not a number"),
        ("time,x\n1,low\n2,high\n", {}, "only text in x"),
        ("when,x\nwinter 2001,1\nspring 2002,2\n", {}, "seems to hold the times"),
        ("dose,x\n3,1\n2,5\n1,2\n", {}, "falls evenly"),
        ("when,x\nearly,1\nlate,2\n", {"time": "when"}, "which is no time"),
    ],
)
def test_refusals(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text, **options)


def test_a_long_table_keeps_its_keys(tmp_path):
    series = from_text(tmp_path, "t,Lake,id,x,y\n1,Erie,7,1.5,0\n1,erie ,8,,0\n", by=["lake", "id"], values="X")
    assert series.fillna(0).to_dict("list") == {"Lake": ["Erie", "Erie"], "id": [7, 8], "x": [1.5, 0]}


def test_a_code_for_missing_is_not_a_value():
    series = read_series(pd.DataFrame({"coded": [1, -999, 2], "real": [-990, -999, -1005]}))
    assert series.count().tolist() == [2, 3]


def test_objects_in_memory():
    dates = pd.date_range("2020-01-01", periods=3, tz="UTC")
    assert list(read_series(pd.Series([1, 2, 3], dates)).index) == list(dates.tz_localize(None))
    assert read_series(np.ones((5, 2))).shape == (5, 2)
    frame = pd.DataFrame({"time": [5, 7], "x": [1.5, np.inf]})
    for source in (frame, frame.set_index("time")):
        series = read_series(source, time="time")
        assert (list(series.index), series["x"].count()) == ([5, 7], 1)
    assert frame["x"].iloc[1] == np.inf


def test_parse_time():
    dates = pd.date_range("2020-01-01", periods=3)
    assert parse_time("2020-01-02", dates) == dates[1]
    assert parse_time("2001.5", pd.Index([1.0])) == 2001.5
    with pytest.raises(InputError, match="like 2020-01-01"):
        parse_time("02/01/2020", dates)


def test_several_series_in_one_table_are_not_mixed():
    times, values = np.repeat(np.arange(50), 2), np.random.default_rng(0).poisson(3, 100)
    table = pd.DataFrame({"time": times, "site": ["a", "b"] * 50, "count": values})
    staggered = table.assign(time=np.arange(100)).sort_values("site", kind="stable")
    for long in (table, table.assign(site=[1, 2] * 50), staggered):
        with pytest.raises(InputError, match="--by site"):
            read_series(long)
        assert list(read_series(long, by="site")) == ["site", "count"]
    for one in (table.drop(columns="site"), table.rename(columns={"site": "replicate"}), staggered.sort_index()):
        assert list(read_series(one)) == ["count"]


def test_a_measured_time_is_not_the_clock():
    trials = pd.DataFrame({"trial": np.arange(50), "time": np.random.default_rng(0).normal(500, 20, 50)})
    assert read_series(trials)["time"].tolist() == trials["time"].tolist()
    with pytest.raises(InputError, match="Say which with --time"):
        read_series(trials.assign(score=1.5))
