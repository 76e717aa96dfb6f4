import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock import InputError
from foreshock.io.tsv import read_tsv, write_tsv

AWKWARD = ["=1+1", "-24 h", "@a", "+", "'", "NA", "", "001", "2310009E13", 'a"b', "a\tb", "a\r\nb", " x ", "<script>"]
texts = st.sampled_from(AWKWARD) | st.text(max_size=8)


def round_trip(frame, folder):
    schema = json.loads(json.dumps(write_tsv(frame, folder / "table.tsv"), allow_nan=False))
    return read_tsv(folder / "table.tsv", schema)


@given(st.lists(st.tuples(texts, texts, st.floats(), st.floats(width=32), st.integers(-(2**63), 2**63 - 1))), texts)
def test_any_text_and_numbers_come_back(tmp_path_factory, rows, name):
    genes, labels, doubles, singles, integers = zip(("g", "x", 0.5, 0.5, 1), *rows, strict=True)
    frame = pd.DataFrame({0: labels, 1: doubles, 2: np.float32(singles), 3: integers}, pd.Index(genes, name="gene"))
    frame.columns = [name, "b", "b", 7]
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path_factory.mktemp("tsv")), frame, check_exact=True)


@pytest.mark.parametrize("rows", [slice(None), slice(0)])
@pytest.mark.parametrize("index", [None, "date", ["stage", "mixed"]])
def test_every_column_type_comes_back(tmp_path, rows, index):
    frame = pd.DataFrame(
        {
            "date": pd.to_datetime(["2008-09-15", None, "2009-01-01"]),
            "zoned": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
            "wait": pd.to_timedelta([1, 2, None], unit="h"),
            "stage": pd.Categorical([12, 5, 12], [12, 5, 9], ordered=True),
            "kind": pd.Categorical(["=a", None, "NA"]),
            "state": pd.array([-1, None, 1], "Int8"),
            "flag": [True, False, True],
            "maybe": pd.array([True, None, False], "boolean"),
            "mixed": [3, "=3", 2.5],
            "genes": [("a", "b"), (), ("c",)],
            "text": ["a", None, ""],
            "objects": pd.Series(["a", None, "b"], dtype=object),
            "strings": pd.array(["a", None, "b"], "string"),
        }
    )
    frame = (frame.set_index(index) if index else frame).iloc[rows]
    restored = round_trip(frame, tmp_path)
    pd.testing.assert_frame_equal(restored, frame, check_index_type=bool(len(frame)), check_exact=True)


def test_a_spreadsheet_finds_no_formula(tmp_path):
    write_tsv(pd.DataFrame({"=sample": AWKWARD}, pd.Index(AWKWARD, name="@gene")), tmp_path / "table.tsv")
    with (tmp_path / "table.tsv").open(newline="") as stream:
        cells = [cell for row in csv.reader(stream, delimiter="\t") for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_a_cut_file_is_refused(tmp_path):
    path = tmp_path / "table.tsv"
    schema = write_tsv(pd.DataFrame({"x": [1, 2, 3]}), path)
    path.write_text("x\n1\n")
    with pytest.raises(InputError, match="3 were saved"):
        read_tsv(path, schema)
