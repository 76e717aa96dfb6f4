"""AnnData, its stores, and 10x folders."""

import gzip
import io
import pickle

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from foreshock.errors import InputError
from foreshock.io import read_expression

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

COUNTS = np.random.default_rng(0).poisson(0.8, (40, 5)).astype(np.float32)
GENES = ["A", "B", "C", "A", "D"]
MERGED = pd.DataFrame(COUNTS.T, GENES).groupby(level=0).sum().to_numpy()


def cells(matrix=COUNTS, **more):
    day = pd.Categorical(["late", "early"] * 20, ["late", "early"], ordered=True)
    obs = pd.DataFrame({"day": day}, [f"c{i}" for i in range(40)])
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=GENES), **more)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("place", ["memory", "h5ad", "zarr", "backed"])
def test_blocks_and_selections_agree_with_the_matrix(tmp_path, form, place):
    source = cells(form(COUNTS))
    if place != "memory":
        path = tmp_path / ("a.zarr" if place == "zarr" else "a.h5ad")
        (source.write_zarr if place == "zarr" else source.write_h5ad)(path)
        source = anndata.read_h5ad(path, backed="r") if place == "backed" else path
    data = read_expression(source)
    assert data.on_disk == (place != "memory")
    assert sparse.issparse(data.values) == (form is not np.array)
    assert list(data.sheet["day"].cat.categories) == ["late", "early"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(data)).block(30, 99), MERGED[:, 30:])
    for picked in ([39, 2, 2, 17], [3, 4, 6], np.arange(40) % 3 == 0):
        np.testing.assert_array_equal(data.select(picked).block(1, 9), MERGED[:, picked][:, 1:9])


def test_a_store_is_not_loaded_until_asked(tmp_path):
    obs, var = (
        pd.DataFrame(index=[f"c{i}" for i in range(30_000)]),
        pd.DataFrame(index=[f"g{i}" for i in range(20_000)]),
    )
    anndata.AnnData(obs=obs, var=var).write_h5ad(path := tmp_path / "a.h5ad")
    with h5py.File(path, "a") as file:
        file.create_dataset("X", (30_000, 20_000), "f4", chunks=(10, 20_000))[29_999, 7] = 3
    data = read_expression(path)
    assert data.block(29_990, 30_000)[7, 9] == 3
    with pytest.raises(InputError, match="past the limit"):
        _ = data.values


def test_layers(tmp_path):
    cells(None, layers={"counts": COUNTS}).write_h5ad(path := tmp_path / "a.h5ad")
    np.testing.assert_array_equal(read_expression(path).values, MERGED)
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        read_expression(path, layer="count")
    data = cells(COUNTS * 2)
    data.raw = cells()
    np.testing.assert_array_equal(read_expression(data[:, :2], layer="raw").values, MERGED)


def test_a_sheet_adds_to_the_cells_own():
    data = read_expression(cells(), pd.DataFrame({"donor": [7, 8]}, ["c3", "c0"]))
    assert data.sheet.to_dict("list") == {"donor": [8, 7], "day": ["late", "early"]}


def test_a_store_cut_short_is_refused(tmp_path):
    cells().write_h5ad(path := tmp_path / "a.h5ad")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        read_expression(path)


def test_a_zarr_store_that_lost_a_chunk_is_refused(tmp_path):
    cells(sparse.csr_matrix(COUNTS)).write_zarr(path := tmp_path / "a.zarr")
    next(file for file in (path / "X" / "data").rglob("0") if file.is_file()).unlink()
    with pytest.raises(InputError, match="cut short"):
        read_expression(path).block(0, 40)


def write_10x(folder, *, packed, prefix=""):
    matrix = io.BytesIO()
    mmwrite(matrix, sparse.coo_array(np.vstack([COUNTS.T, np.ones((int(packed), 40))]).astype(int)))
    kind = "\tGene Expression" if packed else ""
    features = "".join(f"ENSG{at}\t{gene}{kind}\n" for at, gene in enumerate(GENES)) + packed * "x\tCD3\tAntibody\n"
    files = {
        "matrix.mtx": matrix.getvalue(),
        "features.tsv" if packed else "genes.tsv": features.encode(),
        "barcodes.tsv": "".join(f"AC{i}-1\n" for i in range(40)).encode(),
    }
    for name, content in files.items():
        (folder / (prefix + name + ".gz" * packed)).write_bytes(gzip.compress(content) if packed else content)


@pytest.mark.parametrize("packed", [True, False])
def test_10x_folder(tmp_path, packed):
    write_10x(tmp_path, packed=packed)
    data = read_expression(tmp_path)
    assert (list(data.genes), data.samples[0], data.annotation["gene_id"].iloc[3]) == (list("ABCD"), "AC0-1", "ENSG4")
    np.testing.assert_array_equal(data.values.toarray(), MERGED)


def test_10x_files_of_several_samples_in_one_folder(tmp_path):
    for prefix in ("GSM1_", "GSM2_"):
        write_10x(tmp_path, packed=False, prefix=prefix)
    with pytest.raises(InputError, match="Give the path of one"):
        read_expression(tmp_path)
    path = tmp_path / "GSM2_matrix.mtx"
    assert read_expression(path).values.shape == (4, 40)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(InputError, match="cut short"):
        read_expression(path)


def test_10x_hdf5(tmp_path):
    matrix = sparse.csc_array(COUNTS.T.astype(np.int32))
    with h5py.File(path := tmp_path / "filtered.h5", "w") as file:
        arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
        text = {"barcodes": range(40), "features/id": range(5), "features/name": GENES}
        text["features/feature_type"] = ["Gene Expression"] * 5
        for name, value in (arrays | {name: np.array(list(words), "S") for name, words in text.items()}).items():
            file[f"matrix/{name}"] = value
    np.testing.assert_array_equal(read_expression(path).values.toarray(), MERGED)
