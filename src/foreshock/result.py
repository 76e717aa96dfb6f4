"""What every analysis' result can do: print, compare, save and load."""

import dataclasses
import datetime
import html
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from foreshock.io.archive import FORMAT_VERSION, fields_of, read_archive, write_archive, write_json
from foreshock.provenance import Provenance
from foreshock.staging import staged_folder


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The base of all results. A subclass adds fields and a headline, and is exported by its package."""

    notes: tuple[str, ...]
    """All that was dropped, transformed or assumed."""
    provenance: Provenance

    @property
    def headline(self) -> str:
        """The answer in plain words."""
        raise NotImplementedError

    @property
    def analysis(self) -> str:
        """The command that makes this kind of result."""
        return type(self).__module__.split(".")[1]

    def exports(self) -> dict[str, str]:
        """Text files for other programs, by file name."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Every field but the tables and models, as plain JSON data."""
        plain = {name: _plain(value) for name, value in fields_of(self).items()}
        shared = {name: plain.pop(name) for name in ("notes", "provenance")}
        scalars = {name: value for name, value in plain.items() if value is not ...}
        return {"format_version": FORMAT_VERSION, "analysis": self.analysis, "answer": self.headline} | scalars | shared

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables and summary.json to `folder`, whole or not at all. `foreshock.load` reads it back."""
        with staged_folder(folder) as staging:
            self.write_files(staging)

    def write_files(self, folder: Path) -> None:
        """Write what `save` does into a folder that is being staged."""
        write_archive(self, folder)
        write_json(self.summary(), folder / "summary.json")
        for name, text in self.exports().items():
            (folder / name).write_text(text, encoding="utf-8")

    def loaded_from(self, folder: Path) -> Self:
        """This result as read from `folder`. One that reads its matrices on demand looks for them there."""
        return self

    def _table_shapes(self) -> str:
        tables = {name: value for name, value in fields_of(self).items() if isinstance(value, pd.DataFrame)}
        return ", ".join(f"{name} ({table.shape[0]:,} x {table.shape[1]:,})" for name, table in tables.items())

    def __repr__(self) -> str:
        return "\n".join([self.headline, f"Tables: {self._table_shapes()}", *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        return f"<p><b>{html.escape(self.headline)}</b></p><p>Tables: {self._table_shapes()}</p><ul>{notes}</ul>"

    def __eq__(self, other: object) -> bool:
        return _same(self, other)


def load(folder: str | os.PathLike[str]) -> Any:
    """Load the result that a command, `write_report` or `save` wrote to `folder`."""
    path = Path(folder).expanduser()
    return read_archive(path).loaded_from(path)


def _plain(value: Any) -> Any:
    """JSON data for people and other programs to read, or ... for what has a file of its own."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, datetime.date | datetime.timedelta | Path):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return ... if ... in items else items
    if isinstance(value, dict):
        items = _plain(list(value.values()))
        return ... if items is ... else dict(zip(map(str, value), items, strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, Result):
        return _plain(fields_of(value))
    return ...


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, pd.DataFrame | pd.Series):
        return bool(a.equals(b))
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return isinstance(b, list | tuple) and len(a) == len(b) and all(map(_same, a, b))
    if hasattr(a, "from_dict"):
        return type(a) is type(b) and _same(a.to_dict(), b.to_dict())
    if dataclasses.is_dataclass(a):
        return type(a) is type(b) and _same(fields_of(a), fields_of(b))
    return a is b or bool(a == b) or (a != a and b != b)
