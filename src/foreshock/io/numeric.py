"""Turn cells into numbers, with decimal points or commas, and say which cell is not one."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.errors import InputError

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<na>", "#n/a", "#na", "-", "--", ".", "?"})
_FAILED_FORMULAS = frozenset({"#div/0!", "#value!", "#num!", "#ref!", "#name?", "none"})
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_LOOSE = re.compile(r"[-+−]?([.,]?\d[\d.,\s']*(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is mostly numbers, so that other text in it is a mistake rather than a label."""
    if column.dtype.kind in "iufbMm" or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind in "iuf"
    cells = [str(cell).strip() for cell in column.array[:: len(column) // 20 or 1].tolist()]
    filled = [cell for cell in cells if cell.lower() not in MISSING | _FAILED_FORMULAS]
    if not filled and len(column) >= 40:
        filled = [cell for cell in map(str, column.unique()[:20]) if cell.lower() not in MISSING | _FAILED_FORMULAS]
    return 2 * sum(bool(_LOOSE.fullmatch(cell)) for cell in filled) >= len(filled)


def to_numbers(frame: pd.DataFrame, *, whole: bool = False) -> np.ndarray:
    """A new float matrix of the cells, with NaN where they are missing. In `whole` numbers, 1,234 is not ambiguous."""
    is_text = np.array([dtype.kind not in "iufb" for dtype in frame.dtypes], bool)
    if not is_text.any():
        return np.array(frame.to_numpy(float, na_value=np.nan), order="C")
    values = np.empty(frame.shape)
    if not is_text.all():
        values[:, ~is_text] = to_numbers(frame.loc[:, ~is_text])
        frame = frame.loc[:, is_text]
    cells = pa.chunked_array([chunk for _, column in frame.items() for chunk in _chunks(column)])
    if whole:
        cells = pc.replace_substring_regex(cells, r",(\d{3})", r"\1")
    values[:, is_text] = _parse(cells, frame).to_numpy().reshape(frame.shape[::-1]).T
    return values


def _chunks(column: pd.Series) -> list[pa.Array]:
    if column.dtype == pd.ArrowDtype(pa.string()):
        return column.array.__arrow_array__().chunks
    return [pa.array([str(cell).strip() for cell in column], pa.string())]


def _parse(cells: pa.ChunkedArray, frame: pd.DataFrame) -> pa.ChunkedArray:
    """Each step mends a rarer way of writing numbers, and is paid for only by the files that need it."""
    for mend in (lambda cells, frame: cells, _without_missing, _with_points):
        cells = mend(cells, frame)
        try:
            return pa.chunked_array([chunk.cast(pa.float64()) for chunk in cells.chunks])
        except pa.ArrowInvalid:
            continue
    _refuse(frame, pc.invert(pc.match_substring_regex(cells, _PLAIN)), "is not a number. Correct it, or leave it empty")


def _without_missing(cells: pa.ChunkedArray, frame: pd.DataFrame) -> pa.ChunkedArray:
    absent = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING | _FAILED_FORMULAS))
    return pc.if_else(absent, pa.scalar(None, pa.string()), cells)


def _with_points(cells: pa.ChunkedArray, frame: pd.DataFrame) -> pa.ChunkedArray:
    """Numbers with decimal points and no thousands marks. One convention holds for the whole table."""
    cells = pc.replace_substring(cells, "−", "-")
    spaced = pc.match_substring_regex(cells, _GROUPED.format(" '\xa0\u202f", ".,"))
    if pc.any(spaced).as_py():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, "[ '\xa0\u202f]", ""), cells)
    commas, points = pc.match_substring(cells, ","), pc.match_substring(cells, ".")
    if not pc.any(commas).as_py():
        return cells
    decimal = pc.and_not(commas, pc.match_substring_regex(cells, _GROUPED.format(",", ".")))
    if not pc.any(decimal).as_py():
        if not pc.any(points).as_py() and pc.max(pc.count_substring(cells, ",")).as_py() == 1:
            _refuse(frame, commas, "may have a decimal comma or a thousands comma. Save the numbers without commas")
        return pc.replace_substring(cells, ",", "")
    if pc.any(points).as_py():
        stray = pc.and_not(points, pc.match_substring_regex(cells, _GROUPED.format(".", ",")))
        if pc.any(stray).as_py():
            rarer = min(stray, decimal, key=lambda mask: pc.sum(mask).as_py())
            _refuse(frame, rarer, "has another decimal mark than the rest. Use only points or only commas")
        cells = pc.replace_substring(cells, ".", "")
    return pc.replace_substring(cells, ",", ".")


def _refuse(frame: pd.DataFrame, wrong: pa.ChunkedArray, problem: str) -> NoReturn:
    mask = wrong.fill_null(False).to_numpy().reshape(frame.shape[::-1]).T
    row, column = np.unravel_index(mask.argmax(), mask.shape)
    others = f" ({mask.sum() - 1:,} more cells are like it)" if mask.sum() > 1 else ""
    if row == 0 and len(mask) > 1 and mask.sum() == mask[0].sum() > 1:
        others = ". If this row holds units or a second header, delete it"
    cell = str(frame.iat[row, column])[:60]
    raise InputError(f"row {frame.index[row]}, column '{frame.columns[column]}': {cell!r} {problem}{others}.")


def finite(values: np.ndarray, notes: list[str]) -> np.ndarray:
    """`values`, changed in place so that infinities, such as the log of zero, are missing."""
    infinite = np.isinf(values)
    if infinite.any():
        values[infinite] = np.nan
        notes.append(f"{infinite.sum():,} infinite values were treated as missing.")
    return values
