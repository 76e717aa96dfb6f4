"""GEO's formats and GCT."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.io import read_expression


def series_matrix(traits, rows=('"p1"\t1.5\tnull\t2', '"p2"\t\t3.5\t4')):
    """Write each sample's traits from the top line down, as GEO does."""
    cells = [[f'"{key}: {value}"' for key, value in sample.items()] for sample in traits]
    lines = [
        '!Series_title\t"A\rstudy"',
        '!Sample_title\t"a"\t"b"\t"c"',
        '!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"',
    ]
    for line in range(max(map(len, cells))):
        lines.append("\t".join(["!Sample_characteristics_ch1", *(own[line] if own[line:] else '""' for own in cells)]))
    table = ["!series_matrix_table_begin", '"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"', *rows, "!series_matrix_table_end"]
    return "\n".join([*lines, *table, ""])


traits = st.dictionaries(st.sampled_from(["time", "cell type", "arm"]), st.sampled_from(["5 h", "a: b", "x, y"]))


@given(st.lists(traits, min_size=3, max_size=3))
def test_characteristics_are_read_by_their_own_keys(tmp_path_factory, samples):
    (path := tmp_path_factory.mktemp("geo") / "a.txt").write_bytes(series_matrix(samples).encode())
    data = read_expression(path)
    assert [row.dropna().to_dict() for _, row in data.sheet.drop(columns="title").iterrows()] == samples
    np.testing.assert_array_equal(data.values, [[1.5, np.nan, 2], [np.nan, 3.5, 4]])


@given(st.integers(20, len(series_matrix([{}] * 3)) - 2))
def test_a_series_matrix_cut_anywhere_is_refused(tmp_path_factory, length):
    (path := tmp_path_factory.mktemp("geo") / "a.txt").write_bytes(series_matrix([{}] * 3)[:length].encode())
    with pytest.raises(InputError, match="cut short"):
        read_expression(path)


def test_a_sequencing_series_is_the_sheet_for_its_counts(tmp_path):
    (path := tmp_path / "a.txt").write_text(series_matrix([{"day": 1}, {"day": 2}, {"day": 3}], rows=()))
    with pytest.raises(InputError, match="supplementary"):
        read_expression(path)
    data = read_expression(pd.DataFrame([[5, 6, 7]], ["g"], list("cab")), path)
    assert list(data.sheet["day"]) == [3, 1, 2]


def test_probes_become_genes(tmp_path):
    symbols = ["A", "A///A", "A /// B", "---", "", "NM_1 // C // title /// NM_2 // C // title"]
    rows = "".join(f"p{at}\t{symbol}\tx\tx\n" for at, symbol in enumerate(symbols))
    text = f"^Annotation\n!platform_table_begin\nID\tGene symbol\tGO\tGO\n{rows}!platform_table_end\n"
    (platform := tmp_path / "GPL1.annot").write_text(text)
    matrix = pd.DataFrame({"s": np.arange(6) + 0.5}, [f"p{at}" for at in range(6)])
    data = read_expression(matrix, platform=platform)
    assert dict(zip(data.genes, data.values[:, 0], strict=True)) == {"A": 1, "C": 5.5}
    with pytest.raises(InputError, match="lists 0 of the 6 probes"):
        read_expression(matrix.add_prefix("x", axis=0), platform=platform)


GCT = "#1.3\t\t\n2\t2\t1\t1\nid\tsymbol\ta\tb\nday\tna\t3\t-666\np1\t-666\t1.5\t2\np2\tMYC\t3\t4\n"


def test_gct_with_metadata(tmp_path):
    (path := tmp_path / "a.gct").write_text(GCT)
    data = read_expression(path)
    assert data.sheet["day"].fillna(0).tolist() == [3, 0]
    assert data.annotation["symbol"].dropna().to_dict() == {"p2": "MYC"}
    np.testing.assert_array_equal(data.values, [[1.5, 2], [3, 4]])
    path.write_text(GCT.partition("p2")[0])
    with pytest.raises(InputError, match="declares 2 genes x 2 samples but holds 1 x 2"):
        read_expression(path)


@pytest.mark.parametrize(
    ("name", "skip", "first_sample"),
    [
        ("GSE20986_series_matrix.txt.gz", 59, 0),
        ("GSE285754_series_matrix.txt.gz", 65, 0),
        ("GDS507.soft.gz", None, 1),
        ("all_aml_train.gct.gz", 2, 1),
        ("featureCounts.txt.gz", 1, 5),
    ],
)
def test_real_files_agree_with_pandas(shared_data, name, skip, first_sample):
    path = shared_data / "raw_formats" / name
    if skip is None:
        skip = gzip.decompress(path.read_bytes()).partition(b"!dataset_table_begin")[0].count(b"\n") + 1
    expected = pd.read_csv(path, sep="\t", skiprows=skip, index_col=0, dtype={0: str}).iloc[:, first_sample:]
    expected = expected.dropna(how="all")
    data = read_expression(path)
    assert list(data.genes) == list(expected.index)
    np.testing.assert_allclose(data.values, expected.to_numpy(float))


def test_real_sample_groups_and_platform(shared_data):
    folder = shared_data / "raw_formats"
    data = read_expression(folder / "GDS507.soft.gz", platform=folder / "GPL97.annot.gz")
    assert data.sheet["disease state"].value_counts().to_dict() == {"RCC": 9, "normal": 8}
    assert data.sheet.loc["GSM11810", "individual"] == "035"
    assert data.values[data.genes.get_loc("PRPF8"), 0] == 4254
    counts = read_expression(folder / "featureCounts.txt.gz")
    assert list(counts.samples[:2]) == ["HBR_1", "HBR_2"]
    assert counts.annotation.loc["BAGE5", ["chromosome", "start", "end"]].tolist() == ["22", 11066501, 11068089]
