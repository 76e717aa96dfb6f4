import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import foreshock
from foreshock.cli import app
from foreshock.simulate.systems import simulate_series


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def series():
    return simulate_series("ricker", points=300, reach=1).series


def test_the_command_gives_the_functions_answer_and_keeps_names_as_text(series, tmp_path):
    table = series.assign(**{"<script>$x$": series["population"].sample(frac=1, random_state=0).to_numpy()})
    table.to_csv(tmp_path / "series.csv")
    done = run("series", tmp_path / "series.csv", "--indicators", "ac2", "--moments", 0, "-o", tmp_path / "out")
    result = foreshock.scan_series(tmp_path / "series.csv", indicators="ac2", moments=0)
    assert result.headline in done.output
    assert foreshock.load(tmp_path / "out") == result
    assert json.loads((tmp_path / "out/summary.json").read_text())["kind"] == "flip"
    assert "<script>$x$" not in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/figures/values-ac2.svg").is_file()


def test_many_series_get_one_report(series, tmp_path):
    pd.concat({"../a": series, "short": series.iloc[:9]}, names=["site"]).to_csv(tmp_path / "long.csv")
    done = run("series", tmp_path / "long.csv", "--by", "site", "--indicators", "none", "-o", tmp_path / "out")
    assert "slowing in 1 of 1 series" in done.output
    assert "at least 30 are needed" in (tmp_path / "out/report.html").read_text()


def test_a_watch_is_carried_between_runs_and_its_settings_are_fixed(series, tmp_path):
    series.iloc[:100].to_csv(tmp_path / "first.csv")
    series.iloc[100:].to_csv(tmp_path / "rest.csv")
    state = ["--state", tmp_path / "watch.json"]
    assert "No alarm in 100 points" in run("monitor", tmp_path / "first.csv", *state, "--horizon", 300).output
    assert "cannot change" in str(run("monitor", tmp_path / "rest.csv", *state, "--alpha", 0.1).exception)
    done = run("monitor", tmp_path / "rest.csv", *state, "-o", tmp_path / "out")
    assert foreshock.series.Monitor(horizon=300).update(series).headline in done.output
    assert "period doubling" in (tmp_path / "out/report.html").read_text()
