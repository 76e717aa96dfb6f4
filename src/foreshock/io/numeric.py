"""Turn cells into numbers, with decimal points or commas, and say which cell is not one."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.errors import InputError

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<na>", "#n/a", "#na", "-", "--", ".", "?"})
_NO_NUMBER = MISSING | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "none"}
_MISSING_CODES = (-9999, -999.9, -999, -99.99, -99.9)
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_LOOSE = re.compile(r"[-+−(<>$€£]?([.,]?\d[\d.,\s']*(e[-+]?\d+)?|inf|infinity)[-)%]?", re.IGNORECASE)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column has so many numbers that other text in it is a mistake rather than a label."""
    if column.dtype.kind in "iufbMm" or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind in "iuf"
    cells = [str(cell).strip() for cell in column.array[:: len(column) // 20 or 1].tolist()]
    filled = [cell for cell in cells if cell.lower() not in _NO_NUMBER]
    if not filled and len(column) >= 40:
        filled = [cell for cell in map(str, column.unique()[:20]) if cell.lower() not in _NO_NUMBER]
    return 3 * sum(bool(_LOOSE.fullmatch(cell)) for cell in filled) >= len(filled)


def numeric_columns(frame: pd.DataFrame) -> np.ndarray:
    """A mask of the columns that hold numbers."""
    kinds = [dtype.kind for dtype in frame.dtypes]
    return np.array([kind in "iuf" or holds_numbers(frame.iloc[:, at]) for at, kind in enumerate(kinds)], bool)


def to_numbers(frame: pd.DataFrame, *, whole: bool = False) -> np.ndarray:
    """A new float matrix of the cells, with NaN where they are missing. In `whole` numbers, 1,234 is not ambiguous."""
    is_text = np.array([dtype.kind not in "iufb" for dtype in frame.dtypes], bool)
    if not is_text.any():
        return np.array(frame.to_numpy(float, na_value=np.nan), order="C")
    values = np.empty(frame.shape)
    places = np.flatnonzero(~is_text)
    for some in np.split(places, range(128, len(places), 128)):  # A few at a time, to hold no second copy.
        values[:, some] = frame.iloc[:, some].to_numpy(float, na_value=np.nan)
    frame = frame.loc[:, is_text]
    cells = pa.chunked_array([chunk for _, column in frame.items() for chunk in _chunks(column)])
    if whole:
        grouped = pc.match_substring_regex(cells, _GROUPED.format(",.", " "))
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, "[,.]", ""), cells)
    _check_points(cells, frame)
    values[:, is_text] = _as_matrix(_parse(cells, frame), frame)
    return values


def _chunks(column: pd.Series) -> list[pa.Array]:
    if column.dtype == pd.ArrowDtype(pa.string()):
        return column.array.__arrow_array__().chunks
    return [pa.array([str(cell).strip() for cell in column], pa.string())]


def _parse(cells: pa.ChunkedArray, frame: pd.DataFrame) -> pa.ChunkedArray:
    """Each step mends a rarer way of writing numbers, and is paid for only by the files that need it."""
    with suppress(pa.ArrowInvalid):
        return pc.cast(cells, pa.float64())
    cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(_NO_NUMBER)), pa.scalar(None, pa.string()), cells)
    with suppress(pa.ArrowInvalid):
        return pc.cast(cells, pa.float64())
    cells = _with_points(cells, frame)
    with suppress(pa.ArrowInvalid):
        return pc.cast(cells, pa.float64())
    wrong = pc.invert(pc.match_substring_regex(cells, _PLAIN))
    raise _error(frame, wrong, "is not a number. Correct it, or leave it empty")


def _check_points(cells: pa.ChunkedArray, frame: pd.DataFrame) -> None:
    """Refuse a column like 354, 1.503, 2.870, whose points probably mark thousands, as in a German table of counts."""
    for part in (cells[:1000], cells):
        if not pc.all(pc.match_substring_regex(part, r"^\D*$|^-?(0|[1-9]\d{0,2}(\.\d{3})*)$")).as_py():
            return
    pointed, bare = (pc.match_substring_regex(cells, form) for form in (r"\d\.", r"^-?[1-9]\d*$"))
    mixed = _as_matrix(pointed, frame).any(axis=0) & _as_matrix(bare, frame).any(axis=0)
    if _as_matrix(pointed, frame)[:, mixed].sum() >= 5:
        raise _error(frame, pointed, "may have a decimal point or a thousands point. Save it without thousands marks")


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
            raise _error(
                frame, commas, "may have a decimal comma or a thousands comma. Save the numbers without commas"
            )
        return pc.replace_substring(cells, ",", "")
    if pc.any(points).as_py():
        stray = pc.and_not(points, pc.match_substring_regex(cells, _GROUPED.format(".", ",")))
        if pc.any(stray).as_py():
            rarer = min(stray, decimal, key=lambda mask: pc.sum(mask).as_py())
            raise _error(frame, rarer, "has another decimal mark than the rest. Use only points or only commas")
        cells = pc.replace_substring(cells, ".", "")
    return pc.replace_substring(cells, ",", ".")


def _as_matrix(cells: pa.ChunkedArray, frame: pd.DataFrame) -> np.ndarray:
    return cells.to_numpy().reshape(frame.shape[::-1]).T


def _error(frame: pd.DataFrame, wrong: pa.ChunkedArray, problem: str) -> InputError:
    mask = _as_matrix(wrong.fill_null(False), frame)
    row, column = np.unravel_index(mask.argmax(), mask.shape)
    others = f" ({mask.sum() - 1:,} more cells are like it)" if mask.sum() > 1 else ""
    if row == 0 and len(mask) > 1 and mask.sum() == mask[0].sum() > 1:
        others = ". If this row holds units or a second header, delete it"
    cell = str(frame.iat[row, column])[:60]
    return InputError(f"row {frame.index[row]}, column '{frame.columns[column]}': {cell!r} {problem}{others}.")


def measured(values: np.ndarray, notes: list[str]) -> np.ndarray:
    """`values`, changed in place so that infinities are missing, as is a code such as -999 far below its column."""
    infinite = np.isinf(values)
    if infinite.any():
        values[infinite] = np.nan
        notes.append(f"{infinite.sum():,} infinite values were treated as missing.")
    for code in _MISSING_CODES if (values <= max(_MISSING_CODES)).any() else []:
        coded = np.isclose(values, code, rtol=1e-6)
        coded &= ~((values < code / 2) & ~coded).any(axis=0)
        if coded.any():
            values[coded] = np.nan
            notes.append(f"{coded.sum():,} values of {code:g} were taken as a code for missing.")
    return values
