"""Tables of labels, such as sample sheets."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.cells import read_cells
from foreshock.io.files import is_path, reading
from foreshock.io.labels import folded, named, tidy
from foreshock.io.numeric import MISSING, holds_numbers, to_numbers

_CODE = re.compile(r"0\d.*|\d{16,}|\d{4,}E\d+")  # Digits that name something: 007, a barcode, 2310009E13.
_GENOTYPE = re.compile(r"([a-z])\1")  # AA, Aa and aa are three labels.


def read_table(source: Any, *, notes: list[str] | None = None) -> pd.DataFrame:
    """A table from a file or a DataFrame, as a new frame with tidy labels.

    A file's columns become numbers where every cell is one; identifiers such as 007 stay text. A
    DataFrame keeps its index and types. Labels that differ only in case or spacing become one.
    """
    notes = [] if notes is None else notes
    with reading(source, "The table"):
        table = with_labels(as_frame(source, notes), notes)
    return table.reset_index(drop=True) if is_path(source) else table


def as_frame(source: Any, notes: list[str], *, header: bool = True) -> pd.DataFrame:
    """A file's cells, or the frame that an object in memory amounts to. The caller must not change it."""
    if is_path(source):
        return read_cells(source, notes, header=header)
    try:
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame(source)
    except (ValueError, TypeError):
        raise InputError(
            f"this {type(source).__name__} is not a table. Give a DataFrame or the path of a file."
        ) from None
    if frame.columns.nlevels > 1:
        raise InputError("its columns have several levels. Give each column one name.")
    if not len(frame):
        raise InputError("it has no rows.")
    return frame


def check_unique(names: pd.Index, what: str) -> None:
    """Refuse names that repeat."""
    if not names.is_unique:
        repeated = listing(f"'{name}'" for name in names[names.duplicated()].unique())
        raise InputError(f"more than one {what} is named {repeated}. Give each its own name, or delete the copy.")


def with_labels(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A copy of `frame` in which each column has been through `to_labels`."""
    check_unique(frame.columns, "column")
    columns = {name: to_labels(column, notes).array for name, column in frame.items()}
    return pd.DataFrame(columns, index=frame.index)


def to_labels(column: pd.Series, notes: list[str]) -> pd.Series:
    """A column with one spelling for each label. Text from a file becomes numbers if it is all numbers."""
    from_file = isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "U"
    if isinstance(getattr(column.dtype, "categories", column).dtype, pd.IntervalDtype | pd.PeriodDtype):
        return column.astype("category").cat.rename_categories(str).cat.as_ordered()  # as text, they can be saved
    if column.dtype.kind not in "OU":
        return column
    if from_file and (numbers := _as_numbers(column)) is not None:
        return numbers
    codes, labels = pd.factorize(column if column.dtype != object else column.map(_hashable))
    labels = list(labels)
    spellings = _spellings(labels, np.bincount(codes[codes >= 0]), column.name, notes)
    if from_file:
        spellings = [np.nan if label.lower() in MISSING - {"-"} else label for label in spellings]
    elif spellings == labels:
        return column
    tidied = pd.Series(np.array([*spellings, np.nan], object)[codes], column.index, name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        order = dict(zip(labels, spellings, strict=True))
        categories = dict.fromkeys(order[label] for label in column.cat.categories if label in order)
        return tidied.astype(pd.CategoricalDtype(list(categories), column.cat.ordered))
    return tidied


def _hashable(cell: Any) -> Any:
    return cell if pd.api.types.is_hashable(cell) else str(cell)


def _as_numbers(column: pd.Series) -> pd.Series | None:
    if not holds_numbers(column) or column.str.fullmatch(f"(?:{_CODE.pattern})").any():
        return None
    try:
        numbers = pd.Series(to_numbers(column.to_frame())[:, 0], column.index, name=column.name)
    except InputError:
        return None
    present = numbers.dropna()
    if (present % 1 == 0).all() and (present.abs() < 2**53).all():
        return numbers.astype("int64" if len(present) == len(numbers) else "Int64")
    # Subjects 1.1 and 1.10 are two subjects.
    return numbers if present.nunique() == column[numbers.notna()].nunique() else None


def _spellings(labels: list[Any], counts: np.ndarray, column: object, notes: list[str]) -> list[Any]:
    """For each label, the commonest of its spellings."""
    if not all(isinstance(label, str) for label in labels):
        return labels
    keys = [tidy(label) if _GENOTYPE.fullmatch(key := folded(label).removesuffix(".")) else key for label in labels]
    usage: dict[str, Counter[str]] = {}
    for key, label, count in zip(keys, labels, counts, strict=True):
        usage.setdefault(key, Counter())[tidy(label)] += count
    if merged := [" = ".join(map(repr, used)) for used in usage.values() if len(used) > 1]:
        notes.append(f"In column '{column}', these spellings were taken as one label: {listing(merged, 3)}.")
    return [max(usage[key], key=usage[key].__getitem__) for key in keys]


def with_header(cells: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    """Cells read with `header=False`, under the header that holds one of `keywords`, if there is one."""
    if named(cells.columns, keywords) is not None:
        return cells
    for row in range(min(3, len(cells))):
        if named(names := [str(cell).lstrip("#") for cell in cells.iloc[row].tolist()], keywords) is not None:
            if row + 1 == len(cells):
                raise InputError("it has column names but no rows of data. Export the table again.")
            return cells.iloc[row + 1 :].set_axis(names, axis=1)
    return cells
