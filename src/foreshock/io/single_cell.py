"""AnnData objects, their h5ad and zarr stores, and 10x Genomics output."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing, suggestion
from foreshock.io.cells import split_cells
from foreshock.io.files import check_complete, read_text
from foreshock.io.limits import check_values
from foreshock.io.matrix import Expression
from foreshock.io.stores import StoredMatrix, genes_by_samples, open_store


def from_anndata(data: Any, layer: str | None, notes: list[str]) -> Expression:
    """An AnnData in memory. A backed one stays on disk."""
    if data.isbacked and data.is_view:
        data = data.to_memory()
    has_x = "X" in data.file if data.isbacked else data.X is not None
    key = _choose(has_x, list(data.layers), data.raw is not None, layer, notes)
    var = data.raw.var if key == "raw/X" else data.var
    if data.isbacked and not key.startswith("layers/"):
        return Expression(StoredMatrix(Path(data.filename).resolve(), key, np.arange(data.n_obs)), var, data.obs)
    matrix = data.X if key == "X" else data.raw.X if key == "raw/X" else data.layers[key.removeprefix("layers/")]
    return Expression(genes_by_samples(matrix, notes), var, data.obs)


def from_store(path: Path, layer: str | None, notes: list[str]) -> Expression:
    """An h5ad or zarr store, of which only the labels are read now; or Cell Ranger's HDF5 matrix."""
    from anndata.io import read_elem

    with open_store(path) as store:
        if "matrix/barcodes" in store:
            return _from_10x_hdf5(store["matrix"], notes)
        if "obs" not in store or "encoding-type" not in store["obs"].attrs:
            raise InputError("it is not in AnnData's current layout. Open it with anndata and write it again.")
        key = _choose("X" in store, list(store.get("layers", [])), "raw/X" in store, layer, notes)
        _check_chunks(store[key])
        obs, var = read_elem(store["obs"]), read_elem(store["raw/var" if key == "raw/X" else "var"])
    return Expression(StoredMatrix(path.resolve(), key, np.arange(len(obs))), var, obs)


def _check_chunks(matrix: Any) -> None:
    """zarr reads a missing chunk as zeros, but no chunk of a sparse matrix is all zeros."""
    for name, part in matrix.arrays() if hasattr(matrix, "arrays") else []:
        if part.size and part.nchunks_initialized < part.nchunks:
            raise InputError(f"it is cut short: chunks of {matrix.path}/{name} are missing. Copy it again.")


def _choose(has_x: bool, layers: list[str], has_raw: bool, layer: str | None, notes: list[str]) -> str:
    """The key of the matrix that `layer` asks for."""
    keys = {"X": "X"} if has_x else {}
    keys |= {"raw": "raw/X"} if has_raw else {}
    keys |= {name: f"layers/{name}" for name in layers if name}
    if not keys:
        raise InputError("it holds no matrix, in X or in a layer.")
    if layer is None and not has_x:
        if len(keys) > 1:
            raise InputError(f"it has no X. Choose one of {listing(keys)} with --layer.")
        (layer,) = keys
        notes.append(f"There is no X, so the layer '{layer}' was read.")
    if layer is not None and layer not in keys:
        raise InputError(f"it has no layer '{layer}'. {suggestion(layer, keys)}")
    return keys[layer or "X"]


def from_10x(folder: Path, notes: list[str], prefix: str = "") -> Expression:
    """A Cell Ranger folder. GEO puts a `prefix` before each file's name."""
    from scipy.io import mminfo, mmread

    path = _member(folder, prefix, "matrix.mtx")
    features, barcodes = (
        split_cells(read_text(_member(folder, prefix, *names), notes), [], delimiter="\t", header=False).astype(object)
        for names in (("features.tsv", "genes.tsv"), ("barcodes.tsv",))
    )
    check_complete(path, notes)
    try:
        rows, columns, entries, *_ = mminfo(path)
        if (rows, columns) != (len(features), len(barcodes)):
            raise InputError(
                f"{path.name} is {rows:,} x {columns:,}, but there are {len(features):,} features and "
                f"{len(barcodes):,} barcodes. Take all three files from the same run."
            )
        check_values(entries)
        matrix = mmread(path)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path.name} is damaged or cut short ({error}). Download it again.") from None
    features = features.iloc[:, :3].set_axis(["id", "name", "feature_type"][: features.shape[1]], axis=1)
    return _genes_only(matrix.T.astype(np.float32), features, barcodes.iloc[:, 0], notes)


def _member(folder: Path, prefix: str, *names: str) -> Path:
    files = sorted(path for path in folder.iterdir() if path.name.startswith(prefix))
    found = [path for path in files if path.name.removesuffix(".gz").endswith(names)]
    if not found:
        raise InputError(f"there is no {' or '.join(names)} in the folder. Give a table, a store or a 10x folder.")
    if len({path.name.removesuffix(".gz") for path in found}) > 1:
        raise InputError(f"it holds {listing(path.name for path in found)}. Give the path of one matrix.mtx file.")
    return found[0]


def _from_10x_hdf5(group: Any, notes: list[str]) -> Expression:
    from scipy.sparse import csc_array

    check_values(group["data"].shape[0])
    matrix = csc_array((group["data"][:], group["indices"][:], group["indptr"][:]), shape=tuple(group["shape"][:]))
    features = pd.DataFrame({name: group["features"][name].asstr()[:] for name in ("id", "name", "feature_type")})
    return _genes_only(matrix.T, features, group["barcodes"].asstr()[:], notes)


def _genes_only(matrix: Any, features: pd.DataFrame, barcodes: Any, notes: list[str]) -> Expression:
    """Cells x features as an Expression by gene symbol, without antibody and guide counts."""
    values = genes_by_samples(matrix, notes)
    if "feature_type" in features:
        is_gene = (features.pop("feature_type") == "Gene Expression").to_numpy()
        if is_gene.any() and not is_gene.all():
            notes.append(f"{(~is_gene).sum():,} features that are not gene expression were left out.")
            values, features = values[is_gene], features[is_gene]
    annotation = features.set_index(features.columns[-1]).rename(columns={"id": "gene_id"})
    return Expression(values, annotation, pd.DataFrame(index=pd.Index(barcodes)))
