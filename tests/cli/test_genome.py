from typer.testing import CliRunner

import foreshock
from foreshock.cli import app
from foreshock.genome import scan
from foreshock.simulate.tumours import tumour_cohort


def test_large_matrices_are_streamed_into_the_output_folder(tmp_path, monkeypatch):
    study = tumour_cohort(tumours=2, normals=2, genes=1500)
    study.expression.to_csv(tmp_path / "expression.csv")
    monkeypatch.setattr(scan, "OVERFLOW_VALUES", 1000)
    options = ["--reference", "normal01,normal02", "-o", str(tmp_path / "out")]
    run = CliRunner().invoke(app, ["genome", str(tmp_path / "expression.csv"), *options])
    assert run.exit_code == 0 and "2 of 2 samples have gained or lost regions" in run.output
    assert {path.name for path in tmp_path.iterdir()} == {"expression.csv", "out"}
    assert {"report.html", "segments.seg", "model.json", "matrices.zarr"} <= {
        p.name for p in (tmp_path / "out").iterdir()
    }
    expected = foreshock.scan_genome(study.expression, reference=["normal01", "normal02"])
    assert foreshock.load(tmp_path / "out").dosage.to_frame().equals(expected.dosage)
