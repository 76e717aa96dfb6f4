"""Read h5ad and zarr stores a block of samples at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foreshock.io.files import reading
from foreshock.io.limits import check_dense, check_values
from foreshock.io.numeric import measured

_SPAN = 2**24  # Values read from a dense store at a time.


@contextmanager
def open_store(path: Path) -> Iterator[Any]:
    """The root group of a zarr folder or an HDF5 file."""
    if path.is_dir():
        import zarr

        yield zarr.open_group(path, mode="r")
    else:
        import h5py

        with h5py.File(path, "r") as file:
            yield file


def genes_by_samples(matrix: Any, notes: list[str]) -> Any:
    """A new float matrix, dense or CSC, from one that is samples x genes."""
    dtype = np.float32 if matrix.dtype.itemsize <= 4 else np.float64
    if not hasattr(matrix, "tocsr"):
        check_dense(*matrix.shape)
        return measured(np.array(np.asarray(matrix).T, dtype, order="C"), notes)
    from scipy.sparse import csc_array

    values = csc_array(matrix.T, dtype=dtype, copy=True)
    measured(values.data, notes)
    return values


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """Some samples of a matrix in a store. It holds no open file, so it can be sent to a worker."""

    path: Path
    key: str
    rows: np.ndarray
    merge: Callable[[Any], Any] | None = None
    """Turns the stored genes into the reported ones."""

    def select(self, places: np.ndarray) -> "StoredMatrix":
        """The same, for the samples at `places`."""
        return replace(self, rows=self.rows[places])

    def read(self, samples: slice) -> Any:
        """Genes x `samples`, sparse if the store is."""
        rows, order = np.unique(self.rows[samples], return_inverse=True)
        with reading(self.path, "The store"), open_store(self.path) as store:
            stored = self._rows(store[self.key], rows)
        values = genes_by_samples(stored if np.array_equal(order, np.arange(len(rows))) else stored[order], [])
        return self.merge(values) if self.merge else values

    def _rows(self, element: Any, rows: np.ndarray) -> Any:
        from anndata.io import sparse_dataset

        if hasattr(element, "shape"):
            check_dense(len(rows), element.shape[1])
            runs = np.split(rows, np.flatnonzero(np.diff(rows // max(1, _SPAN // element.shape[1]))) + 1)
            return np.vstack([element[run[0] : run[-1] + 1][run - run[0]] if len(run) else element[:0] for run in runs])
        if element.attrs["encoding-type"] == "csc_matrix":
            return _by_sample(self.path, self.key, self.path.stat().st_mtime_ns)[rows]
        sizes = np.diff(element["indptr"][:])
        check_values(int(sizes[rows].sum()))
        if len(rows) and rows[-1] - rows[0] < 2 * len(rows):
            span = sparse_dataset(element)[int(rows[0]) : int(rows[-1]) + 1]
            return span if span.shape[0] == len(rows) else span[rows - rows[0]]
        return sparse_dataset(element)[rows]


@lru_cache(maxsize=1)
def _by_sample(path: Path, key: str, version: int) -> Any:
    """A matrix stored gene by gene has a part of every sample everywhere, so it is read once and kept, sparse."""
    from anndata.io import read_elem

    with open_store(path) as store:
        check_values(store[key]["data"].shape[0])
        return read_elem(store[key]).tocsr()
