"""Tables as people save them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.io import read_expression, read_table

CLEAN = "gene\ta\tb\tc\nNA\t1.5\t-2.25\t3\n001\t0.5\t\t1200.5\n2310009E13\t7\t8.125\t9\n"
VALUES = [[1.5, -2.25, 3], [0.5, np.nan, 1200.5], [7, 8.125, 9]]

SAME = {
    "clean.tsv": CLEAN.encode(),
    "commas.csv": CLEAN.replace("\t", ",").encode(),
    "csv2.csv": CLEAN.replace("\t", ";").replace(".", ",").encode(),
    "thousands.tsv": CLEAN.replace("1200", "1,200").encode(),
    "german.csv": CLEAN.replace("\t", ";").replace(".", ",").replace("1200", "1.200").encode(),
    "write.table.txt": b'"a" "b" "c"\n"NA" 1.5 -2.25 3\n"001" 0.5 NA 1200.5\n"2310009E13" 7 8.125 9\n',
    "numbered.csv": b",gene,a,b,c\n1,NA,1.5,-2.25,3\n2,001,.5,NA,1200.5\n3,2310009E13,7,8.125,9\n",
    "bom.tsv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "mac.tsv": CLEAN.replace("\n", "\r").encode(),
    "minus.tsv": CLEAN.replace("-", "−").encode(),
    "title.tsv": f"Study 7, by Zoë\n\n{CLEAN}".encode("cp1252"),
    "padded.tsv": f"Study 7\t\t\t\n\t\t\t\n{CLEAN}\t\t\t\n".encode(),
    "comment.tsv": f"# made by a program, version 2\n{CLEAN}".encode(),
    "gaps.tsv": CLEAN.replace("\n001", "\n\n  \n001").encode(),
    "spaces.tsv": CLEAN.replace("\t", " \t ").encode(),
    "trailing.tsv": CLEAN.replace("\n", "\t\n").encode(),
    "totals.tsv": f"{CLEAN}Total\t9\t5.875\t1212.5\n".encode(),
    "packed.tsv.gz": gzip.compress(CLEAN.encode()),
    "packed.tsv.bz2": bz2.compress(CLEAN.encode()),
    "packed.tsv.xz": lzma.compress(CLEAN.encode()),
    "unmarked.tsv": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_matrix(tmp_path, name):
    (tmp_path / name).write_bytes(SAME[name])
    data = read_expression(tmp_path / name)
    assert list(data.genes) == ["NA", "001", "2310009E13"]
    assert list(data.samples) == ["a", "b", "c"]
    np.testing.assert_array_equal(data.values, VALUES)


LONG = "gene\ta\tb\n" + "".join(f"g{i}\t{i}.5\t{i * i}\n" for i in range(500))
REFUSED = {
    "empty.tsv": (b"", "it is empty"),
    "header.tsv": (b"gene\ta\tb\n", "no rows of data"),
    "word.tsv": (CLEAN.replace("8.125", "high").encode(), "row 4, column 'b': 'high' is not a number"),
    "after_gaps.tsv": (("Title\n\n" + CLEAN.replace("\n001\t0.5", "\n \n\n001\tx")).encode(), "row 7, column 'a'"),
    "cut.tsv": (LONG[:-9].encode(), "row 501 has 2 fields .* cut short"),
    "cut.tsv.gz": (gzip.compress(LONG.encode())[:-200], "cut short"),
    "cut.tsv.bz2": (bz2.compress(LONG.encode())[:-200], "cut short"),
    "cut.tsv.xz": (lzma.compress(LONG.encode())[:-200], "cut short"),
    "flipped.tsv.gz": (gzip.compress(LONG.encode())[:40] + bytes(range(256)) * 4, "damaged"),
    "quote.tsv": (LONG.replace("\t160000", '\t"160000').encode(), "row 402 opens a quotation mark"),
    "comma.csv": (b'gene,a,b\nx,"1,503",12\ny,7,"2,100"\n', "decimal comma or a thousands comma"),
    "points.csv": (b"gene;a;b\nw;1.503;12\nx;7;2.100\ny;3.250;1.000\nz;9.999;5\n", "or a thousands point"),
    "mixed.tsv": (CLEAN.replace("0.5\t\t", "0,5\t\t").encode(), "row 3, column 'a'.* another decimal mark"),
    "units.tsv": (CLEAN.replace("\nNA", "\n\tmg\tmg\tmg\nNA").encode(), "units or a second header"),
    "twice.tsv": (CLEAN.replace("\tc", "\ta").encode(), "more than one sample is named 'a'"),
    "headless.tsv": (b"TP53\t1.5\t0.2\nMYC\t2.5\t3.1\n", "first row holds numbers"),
    "nameless.tsv": (b"a\tb\n1.5\t0.2\n2.5\t3.1\n", "no column names the genes"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not text"),
    "fake.xlsx": (CLEAN.encode(), "cannot be read as a workbook"),
    "fake.parquet": (CLEAN.encode(), "damaged"),
    "fake.h5ad": (CLEAN.encode(), "damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_expression(tmp_path / name)


def test_a_mistyped_path_gets_the_nearest_file(tmp_path):
    (tmp_path / "counts.tsv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"Did you mean .*counts\.tsv"):
        read_expression(tmp_path / "cuonts.tsv")


def test_a_last_line_that_may_be_cut_is_reported(tmp_path):
    (tmp_path / "a.tsv").write_text(LONG[:-3])
    read_expression(tmp_path / "a.tsv", notes=(notes := []))
    assert "cut short" in notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("sample,dose\na,10 µM\nb,contrôle\n".encode(encoding))
    assert list(read_table(tmp_path / "a.csv")["dose"]) == ["10 µM", "contrôle"]


names = st.text("abXY019_-. ,;\"'=<$/é", min_size=1, max_size=6).map(lambda text: f"q{text}z")


@given(
    genes=st.lists(names, min_size=3, max_size=12, unique=True),
    width=st.integers(2, 14),
    seed=st.integers(0, 2**16),
    dialect=st.sampled_from([("\t", "."), (",", "."), (";", "."), (";", ","), ("\t", ","), (" ", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_is_written_is_read_back(tmp_path_factory, genes, width, seed, dialect, encoding, line_end, quoting):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(genes), width)) * 10.0 ** rng.integers(-8, 8, width)
    values[1:][rng.random((len(genes) - 1, width)) < 0.1] = np.nan
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect[0], lineterminator=line_end, quoting=quoting)
    writer.writerow(["gene", *(f"s{at}" for at in range(width))])
    for gene, row in zip(genes, values.tolist(), strict=True):
        writer.writerow([gene, *(repr(value).replace(".", dialect[1]) for value in row)])
    path = tmp_path_factory.mktemp("table") / "a.txt"
    path.write_bytes(text.getvalue().encode(encoding))
    data = read_expression(path, scale="linear")  # or a few values near 1 might be taken as fold changes
    assert list(data.genes) == genes
    np.testing.assert_array_equal(data.values, values)


def test_a_bad_cell_is_named_far_into_a_wide_table(tmp_path):
    frame = pd.DataFrame(np.full((200, 30), 1.5), [f"g{i}" for i in range(200)], dtype=object).add_prefix("s")
    frame.iloc[150, 20] = "#DIV/0!"
    frame.to_csv(tmp_path / "a.csv")
    assert np.argwhere(np.isnan(read_expression(tmp_path / "a.csv").values)).tolist() == [[150, 20]]
    frame.iloc[150, 20] = "1.5x"
    frame.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="row 152, column 's20'"):
        read_expression(tmp_path / "a.csv")


@pytest.mark.parametrize("named_index", [True, False])
def test_parquet(tmp_path, named_index):
    frame = pd.DataFrame(VALUES, pd.Index(["NA", "001", "x"], name="gene" if named_index else None), list("abc"))
    frame.to_parquet(tmp_path / "a.parquet")
    data = read_expression(tmp_path / "a.parquet")
    assert list(data.genes) == ["NA", "001", "x"]
    np.testing.assert_array_equal(data.values, VALUES)


def test_one_workbook_holds_the_matrix_and_the_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    matrix, design = book.create_sheet("Data"), book.create_sheet("Samples")
    for row in [["Our study"], [], ["gene", "a", "b", "c"], [7157, 1.5, 2, 3], ["MYC", 4, None, 6], ["KRAS", 7, 8, 9]]:
        matrix.append(row)
    for row in [["sample", "stage"], ["a", "early"], ["b", None], ["c", "late"]]:
        design.append(row)
    design.merge_cells("B2:B3")
    book.save(path := tmp_path / "study.XLSX")
    data = read_expression(path, path)
    assert list(data.genes) == ["7157", "MYC", "KRAS"]
    assert list(data.sheet["stage"]) == ["early", "early", "late"]
    np.testing.assert_array_equal(data.values, [[1.5, 2, 3], [4, np.nan, 6], [7, 8, 9]])


def test_a_zip_is_read_if_it_holds_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/a.csv", "x,y\n1,2\n")
    assert read_table(tmp_path / "a.zip").to_dict("list") == {"x": [1], "y": [2]}
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", "x\n")
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(tmp_path / "a.zip")


def test_a_path_may_start_at_home_and_name_a_sheet(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"x": [1, 2, 3]}).to_excel(book, sheet_name="Large", index=False)
        pd.DataFrame({"x": [4]}).to_excel(book, sheet_name="Day 2.5", index=False)
    assert read_table("~/book.xlsx")["x"].tolist() == [1, 2, 3]
    assert read_table("~/book.xlsx#day 2.5")["x"].tolist() == [4]
    with pytest.raises(InputError, match="Did you mean 'Large'"):
        read_table(tmp_path / "book.xlsx#Lrage")
