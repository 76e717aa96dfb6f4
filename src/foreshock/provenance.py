"""What a result was made from: the version, the parameters, the seed and checksums of the inputs."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import foreshock
from foreshock.paths import file_of


@dataclass(frozen=True)
class Provenance:
    version: str
    parameters: dict[str, Any]
    seed: int | None
    inputs: dict[str, dict[str, str]]
    """For each input, its SHA-256 and, for a file, its name. Folders are left out, as reports get shared."""

    @classmethod
    def of(cls, parameters: Mapping[str, Any], inputs: Mapping[str, Any], seed: int | None = None) -> "Provenance":
        """Record a run. Inputs are paths, frames, arrays or AnnData; those that are None are left out."""
        described = {name: _describe(source) for name, source in inputs.items() if source is not None}
        return cls(foreshock.__version__, {name: _plain(value) for name, value in parameters.items()}, seed, described)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return Path(value).name
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray | pd.Index | pd.Series):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _describe(source: Any) -> dict[str, str]:
    digest = hashlib.sha256()
    on_disk = isinstance(source, str | os.PathLike) and file_of(source).exists()
    for chunk in _file_bytes(file_of(source)) if on_disk else _memory_bytes(source):
        digest.update(chunk)
    return ({"file": Path(source).name} if on_disk else {}) | {"sha256": digest.hexdigest()}


def _file_bytes(path: Path) -> Iterator[bytes]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                while chunk := stream.read(1 << 22):
                    yield chunk


def _memory_bytes(source: Any) -> Iterator[Any]:
    if isinstance(source, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(source)
        numbers = frame.select_dtypes("number")
        parts = [frame.index, frame.columns, numbers, frame.select_dtypes(exclude="number")]
        for part in parts:
            yield from _memory_bytes(part.to_numpy())
    elif hasattr(source, "obs"):  # AnnData
        yield from _memory_bytes(source.obs)
        yield from _memory_bytes(source.var_names.to_numpy())
        yield from _file_bytes(Path(source.filename)) if source.isbacked else _memory_bytes(source.X)
    elif hasattr(source, "indptr"):  # a compressed sparse matrix
        for part in (source.data, source.indices, source.indptr):
            yield from _memory_bytes(part)
    elif isinstance(source, np.ndarray):
        yield repr(source.tolist()).encode() if source.dtype == object else source.ravel("K").view(np.uint8)
    elif isinstance(source, Mapping):
        for key, item in source.items():
            yield str(key).encode()
            yield from _memory_bytes(item)
    else:
        yield repr(sorted(source, key=str) if isinstance(source, set | frozenset) else source).encode()
