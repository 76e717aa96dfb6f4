"""Result matrices in a zarr store: written a block at a time, by any worker, and read on demand."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.io.limits import check_dense

MATRICES = ("log_ratios", "states", "p_under", "p_over", "dosage")
STORE_NAME = "matrices.zarr"


def create_store(path: Path, genes: pd.Index, samples: pd.Index, block: int) -> None:
    """An empty float32 array, genes x samples, for each matrix, with a chunk for each block; and their labels."""
    import zarr
    from zarr.codecs import BloscCodec

    group = zarr.open_group(path, mode="a")
    for name, labels in (("gene", genes), ("sample", samples)):
        group.create_array(name, shape=(len(labels),), dtype=str, dimension_names=[name])[:] = labels.to_numpy(object)
    for name in MATRICES:
        group.create_array(
            name,
            shape=(len(genes), len(samples)),
            chunks=(len(genes), block),
            dtype="float32",
            fill_value=np.nan,
            compressors=BloscCodec(cname="lz4", clevel=3, shuffle="shuffle"),
            dimension_names=["gene", "sample"],
        )


def write_block(path: Path, samples: slice, matrices: dict[str, np.ndarray]) -> None:
    import zarr

    if not path.is_dir():
        raise InputError(f"A worker cannot see {path}. Put the output on a file system that all workers share.")
    for name, values in matrices.items():
        zarr.open_array(path / name, mode="r+")[:, samples] = values


def copy_store(source: Path, target: Path) -> None:
    """Copy by hard links where both are on one file system, which takes no time or space."""
    same_disk = source.stat().st_dev == target.parent.stat().st_dev
    shutil.copytree(
        source, target, copy_function=os.link if same_disk else shutil.copy2, ignore=shutil.ignore_patterns(".*")
    )


@dataclass(frozen=True, eq=False, repr=False)
class StoredFrame:
    """A genes x samples matrix on disk. Indexing it as a DataFrame reads that part into one.

    `frame["a"]`, `frame[["a", "b"]]`, `frame.loc[genes, samples]` and `frame.iloc[rows, columns]` all work.
    Reading a few samples is quick; reading a few genes passes over the whole store.
    """

    name: str
    index: pd.Index = field(default_factory=lambda: pd.Index([]))
    columns: pd.Index = field(default_factory=lambda: pd.Index([]))
    store: Path = Path()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), len(self.columns)

    @property
    def loc(self) -> "_Indexer":
        return _Indexer(self, "loc")

    @property
    def iloc(self) -> "_Indexer":
        return _Indexer(self, "iloc")

    def __getitem__(self, samples: Any) -> Any:
        return self.loc[:, samples]

    def __len__(self) -> int:
        return len(self.index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.to_numpy(dtype)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.shape[0]:,} genes x {self.shape[1]:,} samples in {self.store}>"

    def to_frame(self) -> pd.DataFrame:
        return self.iloc[:, :]

    def to_numpy(self, dtype: Any = None) -> np.ndarray:
        return self.to_frame().to_numpy(dtype)

    def to_dict(self) -> dict[str, str]:
        """A saved result holds the labels and the store itself, so only the name is left to save."""
        return {"name": self.name}

    @classmethod
    def from_dict(cls, data: dict[str, str]) -> "StoredFrame":
        return cls(data["name"])

    def read(self, rows: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        import zarr

        check_dense(len(rows), len(columns))
        if not (self.store / self.name).is_dir():
            raise InputError(f"{self.store} no longer holds {self.name}. Load the result from its saved folder.")
        values = zarr.open_array(self.store / self.name, mode="r").oindex[rows, columns]
        return pd.DataFrame(values, self.index[rows], self.columns[columns], copy=False)


@dataclass(frozen=True)
class _Indexer:
    frame: StoredFrame
    kind: str

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key, slice(None))
        numbered = (pd.Series(np.arange(len(labels)), labels) for labels in (self.frame.index, self.frame.columns))
        picked = [getattr(numbers, self.kind)[part] for numbers, part in zip(numbered, keys, strict=True)]
        part = self.frame.read(*(np.atleast_1d(numbers) for numbers in picked))
        return part.iloc[tuple(slice(None) if np.ndim(numbers) else 0 for numbers in picked)]
