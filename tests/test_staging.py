import subprocess
import sys

import pytest

from foreshock import InputError
from foreshock.staging import MANIFEST, check_destination, staged_file, staged_folder


def write(folder, **files):
    with staged_folder(folder) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", old="1")
    return tmp_path / "out"


def test_a_new_result_replaces_ours_and_keeps_the_users_files(out):
    (out / "mine").mkdir()
    (out / "mine" / "notes").write_text("keep")
    for run in "23":
        write(out, new=run)
        assert contents(out.parent) == {"new": run, "notes": "keep"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_run_leaves_the_previous_result(out, failure):
    with pytest.raises(type(failure)), staged_folder(out) as staging:
        (staging / "new").write_text("half")
        raise failure
    assert list(out.parent.iterdir()) == [out]
    assert contents(out) == {"old": "1"}


def test_a_kill_leaves_the_previous_result(out):
    script = (
        "import os, sys; from foreshock.staging import staged_folder\n"
        "with staged_folder(sys.argv[1]) as staging: (staging / 'old').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == 9
    assert contents(out) == {"old": "1"}


def test_the_users_files_are_never_overwritten(out, tmp_path, monkeypatch):
    (out / "new").write_text("mine")
    with pytest.raises(InputError, match="your own new"):
        write(out, new="2")
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path, new="2")
    with pytest.raises(InputError, match="is a file"):
        write(out / "new", new="2")
    monkeypatch.chdir(out)
    with pytest.raises(InputError, match="replaced as a whole"):
        write(".", other="2")
    assert contents(tmp_path) == {"old": "1", "new": "mine"}


def test_a_failed_file_leaves_the_previous_one(out):
    with pytest.raises(KeyboardInterrupt), staged_file(out / "old") as staging:
        staging.write_text("half")
        raise KeyboardInterrupt
    assert contents(out) == {"old": "1"}


def test_an_edited_file_of_ours_is_kept_under_another_name(out):
    for run in "23":
        (out / "old").write_text(f"edit {run}")
        write(out, old=run)
    assert contents(out) == {"old": "3", "old.edited-1": "edit 2", "old.edited-2": "edit 3"}


def test_a_result_may_not_replace_its_own_input(out):
    (out / "mine").write_text("kept, so it may be an input")
    check_destination(out, [out / "mine", None, "GRCh38"])
    for source in (out / "old", out):
        with pytest.raises(InputError, match="which is an input"):
            check_destination(out, [source])
