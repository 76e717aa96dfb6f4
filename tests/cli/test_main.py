import json
import os
import pty
import resource
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import foreshock
from foreshock.cli import app
from foreshock.cli.simulate import Kind

PROGRAM = [sys.executable, "-m", "foreshock"]


def run(command, folder, **options):
    return subprocess.run([*PROGRAM, *command.split()], cwd=folder, capture_output=True, text=True, **options)


def test_the_demo_finds_the_known_answers(tmp_path):
    finished = run("demo -o demo", tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    stages, series, genome = (foreshock.load(tmp_path / "demo" / name) for name in ("stages", "series", "genome"))
    truth = {name.parent.name: json.loads(name.read_text()) for name in tmp_path.glob("demo/data/*/truth.json")}
    assert stages.tipping_stage == truth["stages"]["tipping_stage"]
    assert series.warning
    planted = {(segment["sample"], segment["chromosome"]) for segment in truth["genome"]["segments"]}
    found = set(zip(genome.segments["sample"], genome.segments["chromosome"], strict=True))
    assert len(planted & found) > 0.85 * len(planted | found)
    summary = json.loads((tmp_path / "demo/stages/summary.json").read_text())
    assert (summary["p_value"], summary["format_version"]) == (stages.p_value, 1)

    contents = tmp_path / "demo/stages/contents.json"
    contents.write_text(json.dumps(json.loads(contents.read_text()) | {"format_version": 99}))
    with pytest.raises(foreshock.InputError, match="Upgrade foreshock"):
        foreshock.load(contents.parent)


@pytest.mark.parametrize("kind", Kind)
def test_steady_simulations_differ_in_their_truth(kind, tmp_path):
    for name, flags in (("tipping", []), ("steady", ["--steady"])):
        assert CliRunner().invoke(app, ["simulate", kind.value, "-o", str(tmp_path / name), *flags]).exit_code == 0
    assert (tmp_path / "tipping/truth.json").read_text() != (tmp_path / "steady/truth.json").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [("series absent.csv -o out", "absent.csv"), ("simulate hopf --genes 9 -o out", "--genes does not apply")],
)
def test_bad_input_exits_with_2_and_no_traceback(command, message, tmp_path):
    finished = run(command, tmp_path)
    assert finished.returncode == 2
    assert message in finished.stderr
    assert "Traceback" not in finished.stderr
    assert not list(tmp_path.iterdir())


def test_a_write_that_fails_leaves_the_previous_result(tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run("simulate hopf -o out", tmp_path, check=True)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    finished = run("simulate study -o out", tmp_path, preexec_fn=little_room)
    assert finished.returncode == 1
    assert finished.stderr.startswith("Error:")
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_help_imports_no_science():
    script = "import sys, foreshock.cli; print(*{'numpy', 'pandas', 'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


def test_a_terminal_shows_progress_and_announces_compilation(tmp_path):
    run("simulate ricker -o data", tmp_path, check=True)
    reader, terminal = pty.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TERM": "xterm"}
    command = [*PROGRAM, "series", "data/series.tsv", "--time", "time", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=terminal, stdout=terminal):
        os.close(terminal)
        shown = b""
        while b"Report:" not in shown:
            shown += os.read(reader, 4096)
    os.close(reader)
    assert shown.count(b"Compiling") == 1
    assert b"Drawing" in shown
