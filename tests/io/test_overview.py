"""`foreshock inspect`."""

import shlex

import pytest
from typer.testing import CliRunner

from foreshock.cli import app
from foreshock.errors import InputError
from foreshock.io import inspect_file

MATRIX = "gene," + ",".join("abcdef") + "\nMYC,1,2,3,4,5,6\nKRAS,9,8,,6,5,400\n"
SHEET = "sample,sex,Time point\n" + "".join(f"{name},{'fm'[at % 2]},{at // 3}\n" for at, name in enumerate("abcdef"))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (MATRIX, "expression"),
        ("gene,chromosome,position,tumour\nMYC,8,100,0.5\nKRAS,12,50,-1.5\n", "expression"),
        ("entrez,a,b\n7157,1.5,2\n4609,3,4\n", "expression"),
        (SHEET, "samples"),
        ("date,x\n2001-01-01,1\n2001-01-02,2\n", "series"),
        ("lake,year,x\nErie,2001,1\nErie,2002,2\n", "series"),
        ("source,target\nMYC,MAX\n", "network"),
        ("MYC,MAX\nMYC,KRAS\nMAX,KRAS\n", "network"),
        ("gene,chr,start,end\nMYC,8,1,5\n", "positions"),
        ("MYC,chr8,1,5\nKRAS,chr12,7,9\n", "positions"),
    ],
)
def test_the_kind_is_recognised(tmp_path, text, kind):
    (tmp_path / "a.csv").write_text(text)
    assert inspect_file(tmp_path / "a.csv").kind == kind


def test_the_command_shows_the_facts_and_the_next_step(tmp_path):
    (matrix := tmp_path / "my [data].csv").write_text(MATRIX)
    (sheet := tmp_path / "sheet.csv").write_text(SHEET)
    printed = CliRunner().invoke(app, ["inspect", str(matrix), "--samples", str(sheet)]).stdout
    for fact in ("2 genes x 6 samples", "counts, from 1 to 400", "gene symbols", "1 values (8.3%)", "0 (n=3), 1 (n=3)"):
        assert fact in printed
    command = ["foreshock", "stages", str(matrix), "--samples", str(sheet), "--stage", "Time point", "-o", "stages"]
    assert shlex.split(printed.splitlines()[-1]) == command
    with pytest.raises(InputError, match="Did you mean 'series'"):
        inspect_file(matrix, kind="seris")


def test_every_real_file_is_understood(shared_data):
    files = [*(shared_data / "raw_formats").iterdir(), *(shared_data / "network/raw").iterdir()]
    kinds = sorted(inspect_file(path).kind for path in files)
    assert kinds == ["expression"] * 5 + ["network"] * 2 + ["platform"] * 3 + ["positions"] * 2 + ["samples"]
    chick = inspect_file(shared_data / "series/chick_heart/series.tsv.gz")
    assert "--by type --by tsid" in chick.commands[0]
