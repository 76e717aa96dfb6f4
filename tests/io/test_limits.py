"""Input past a limit is refused without the memory that reading it would take."""

import gzip
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from foreshock.errors import InputError
from foreshock.io import limits, read_expression

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from foreshock.errors import InputError
from foreshock.io import read_expression
for path in sys.argv[1:]:
    try:
        read_expression(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_refusals_fit_in_a_gigabyte(tmp_path):
    rows = gzip.compress(b"g\t1\t2\n" * 2**22)
    (tmp_path / "unpacks.tsv.gz").write_bytes(rows * (limits.UNPACKED_BYTES // (6 * 2**22) + 1))
    zeros = gzip.compress((b"g" + b",0" * 1023 + b"\n") * 2**12)
    (tmp_path / "many.csv.gz").write_bytes(zeros * (limits.DENSE_VALUES // 2**22 + 2))
    (tmp_path / "wide.csv").write_text("gene" + ",s" * 10**6 + "\n")
    (tmp_path / "dense.csv").write_text(("gene" + ",1" * 10**4 + "\n") * 9 + "\n" * 10**5)
    with pyarrow.parquet.ParquetWriter(
        tmp_path / "dense.parquet", pa.schema({f"s{i}": pa.null() for i in range(501)})
    ) as file:
        file.write_table(pa.table({f"s{i}": pa.nulls(10**6) for i in range(501)}))
    (tmp_path / "10x").mkdir()
    for name, text in {"genes.tsv": "a\tA\n", "barcodes.tsv": "AC\n"}.items():
        (tmp_path / "10x" / name).write_text(text)
    (tmp_path / "10x/matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n1 1 900000000\n")
    paths = sorted(tmp_path.iterdir())
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True)
    assert [line.partition(": ")[0] for line in run.stdout.splitlines() if "the limit of" in line] == list(
        map(str, paths)
    )


def test_a_workbook_is_measured_before_it_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", " " * 2000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_expression(tmp_path / "a.xlsx")
