"""Matrices, their sample sheets, and the labels in both."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.io import find_column, matching_rows, read_expression, read_table

SAMPLES = ["0h-1", "0h-2", "6h-1", "6h-2"]


@pytest.fixture
def matrix():
    return pd.DataFrame(np.arange(12).reshape(3, 4) + 0.5, ["TP53", "MYC", "KRAS"], SAMPLES)


@pytest.fixture
def sheet():
    return pd.DataFrame({"stage": [0, 0, 6, 6], "group": list("abab")}, SAMPLES)


def test_frames_keep_their_label_types_and_are_not_shared(matrix, sheet):
    sheet["grade"] = pd.Categorical(["low", "low", "high", "high"], ["low", "high"], ordered=True)
    data = read_expression(matrix, sheet)
    assert data.sheet.dtypes.equals(sheet.dtypes)
    data.values[:] = 0
    data.sheet.iloc[0, 0] = 99
    assert (matrix.iloc[0, 0], sheet.iloc[0, 0]) == (0.5, 0)


@given(order=st.permutations(range(4)), turned=st.booleans(), mangled=st.booleans(), as_column=st.booleans())
def test_each_sample_keeps_its_row_of_the_sheet(order, turned, mangled, as_column):
    names = [f"X{name.replace('-', '.')}" for name in SAMPLES] if mangled else SAMPLES
    matrix = pd.DataFrame([[0.5, 1.5, 2.5, 3.5], [4.5] * 4], ["a", "b"], names)
    sheet = pd.DataFrame({"number": range(4)}, SAMPLES).iloc[list(order)]
    data = read_expression(matrix.T if turned else matrix, sheet.reset_index().iloc[:, ::-1] if as_column else sheet)
    assert list(data.samples) == SAMPLES
    assert list(data.values[0] - 0.5) == list(data.sheet["number"])


def test_extra_and_missing_rows_are_reported(matrix, sheet):
    data = read_expression(matrix, sheet.rename({"6h-2": "other"}), notes=(notes := []))
    assert list(data.samples) == SAMPLES[:3]
    assert "6h-2" in notes[0]
    assert "other" in notes[1]


def test_names_that_mangle_alike_are_not_guessed():
    matrix = pd.DataFrame([[1.5, 2.5, 3.5]], ["g"], ["a.1", "b", "c"])
    sheet = pd.DataFrame({"stage": range(4)}, ["a-1", "a+1", "b", "c"])
    assert list(read_expression(matrix, sheet).samples) == ["b", "c"]


def test_numbered_samples_are_not_matched_to_replicates():
    matrix = pd.DataFrame([[1.5, 2.5, 3.5]], ["g"], ["001", "002", "003"])
    sheet = pd.DataFrame({"replicate": [3, 2, 1], "sample": [1, 2, 3], "stage": list("abc")})
    assert list(read_expression(matrix, sheet).sheet["stage"]) == list("abc")


def test_rows_below_the_header_may_describe_the_samples(tmp_path):
    (tmp_path / "a.csv").write_text("gene,a,b\nGroup,x,y\nDay,1,2\nMYC,1.5,2\nMAX,3,4\n")
    data = read_expression(tmp_path / "a.csv")
    assert (list(data.genes), data.sheet.to_dict("list")) == (["MYC", "MAX"], {"Group": ["x", "y"], "Day": [1, 2]})


def test_a_sheet_must_name_the_samples_once(matrix, sheet):
    with pytest.raises(InputError, match="no column of it names the matrix's samples"):
        read_expression(matrix, sheet.set_axis(list("wxyz")))
    with pytest.raises(InputError, match="more than one sample is named '0h-1'"):
        read_expression(matrix, pd.concat([sheet, sheet.iloc[:1]]))


def test_annotation_is_never_a_sample(matrix):
    table = matrix.assign(Chr=["chr17", "8", "chrM"], Start=[5, 6, 7], Length=9, entrez_id=[1, 2, 3], note="x")
    data = read_expression(table)
    assert list(data.samples) == SAMPLES
    assert list(data.annotation["chromosome"]) == ["17", "8", "MT"]
    assert list(data.annotation["position"]) == [5, 6, 7]


def test_samples_in_rows_bring_their_own_sheet(tmp_path, matrix, sheet):
    sheet.join(matrix.T).to_csv(tmp_path / "a.csv")
    data = read_expression(tmp_path / "a.csv")
    np.testing.assert_array_equal(data.values, matrix)
    assert data.sheet.to_dict("list") == sheet.to_dict("list")


def test_a_long_table_is_spread(tmp_path, matrix, sheet):
    long = matrix.rename_axis("gene").reset_index().melt("gene", var_name="sample").join(sheet, on="sample")
    long.to_csv(tmp_path / "a.csv")
    data = read_expression(tmp_path / "a.csv")
    np.testing.assert_array_equal(data.values, matrix)
    assert list(data.sheet["stage"]) == [0, 0, 6, 6]
    with pytest.raises(InputError, match="repeats TP53 in 0h-1"):
        read_expression(pd.concat([long, long.iloc[:1]]))


@given(genes=st.lists(st.sampled_from("ABCDE"), min_size=2, max_size=12), counts=st.booleans(), seed=st.integers(0, 99))
def test_repeated_genes_are_added_if_counts_and_else_averaged(genes, counts, seed):
    rng = np.random.default_rng(seed)
    values = rng.poisson(9, (len(genes), 3)) + (0.0 if counts else 0.25)
    values[1:][rng.random((len(genes) - 1, 3)) < 0.3] = np.nan
    frame = pd.DataFrame(values, genes, list("xyz"))
    groups = frame.groupby(level=0, sort=False)
    expected = groups.sum(min_count=1) if counts else groups.mean()
    data = read_expression(frame)
    assert list(data.genes) == list(expected.index)
    np.testing.assert_allclose(data.values, expected)


def test_genes_turned_into_dates_are_reported_not_guessed():
    frame = pd.DataFrame({"a": [1.5, 2, 3, 4]}, ["1-Mar", "1-Mar", "7-Sep", "MYC"])
    assert list(read_expression(frame, notes=(notes := [])).genes) == ["7-Sep", "MYC"]
    assert "1-Mar, 7-Sep" in notes[0]


def test_infinities_and_empty_samples(matrix):
    matrix.iloc[0, 0], matrix["6h-2"] = -np.inf, np.nan
    data = read_expression(matrix, notes=(notes := []))
    assert (data.values.shape, np.isnan(data.values).sum(), len(notes)) == ((3, 3), 1, 2)


def test_a_file_of_labels_is_typed_without_harm(tmp_path):
    rows = [
        "time;dose;id;visit;arm;type",
        "3;0,5;007;1.1;None;AA",
        "12;1;12;1.10; flu;Aa",
        "3;;9;2;Flu ;aa",
        "3;2;9;2;flu;aa",
    ]
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\n")
    table = read_table(tmp_path / "a.csv").fillna({"dose": -1})
    assert table["time"].dtype == int
    assert table.to_dict("list") == {
        "time": [3, 12, 3, 3],
        "dose": [0.5, 1, -1, 2],
        "id": ["007", "12", "9", "9"],
        "visit": ["1.1", "1.10", "2", "2"],
        "arm": ["None", "flu", "flu", "flu"],
        "type": ["AA", "Aa", "aa", "aa"],
    }


def test_columns_are_found_in_any_case_or_suggested(sheet):
    assert find_column(sheet, " Stage") == "stage"
    with pytest.raises(InputError, match="Did you mean 'stage'"):
        find_column(sheet, "stgae")


@pytest.mark.parametrize(
    ("condition", "rows"),
    [("group=A", [0, 2]), ("stage=6.0,0", [0, 1, 2, 3]), (["group != a", "stage=6"], [3]), ({"stage": [0]}, [0, 1])],
)
def test_matching_rows(sheet, condition, rows):
    assert list(np.flatnonzero(matching_rows(sheet, condition))) == rows


@pytest.mark.parametrize(("condition", "advice"), [("group", "COLUMN=VALUE"), ("group=aa", "Did you mean 'a'")])
def test_a_bad_condition_is_explained(sheet, condition, advice):
    with pytest.raises(InputError, match=advice):
        matching_rows(sheet, condition)


def test_a_stated_scale_survives_being_read_again(matrix):
    assert read_expression(matrix).scale == "log"
    assert read_expression(read_expression(matrix, scale="linear")).scale == "linear"
