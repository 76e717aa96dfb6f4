"""Cut a delimited file or a spreadsheet into named columns of text, before any meaning is given to them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foreshock.errors import InputError
from foreshock.io.files import extension, read_text, unpacked
from foreshock.io.header import Header, find_delimiter, find_header
from foreshock.io.limits import check_table, check_unpacked
from foreshock.io.workbook import workbook_text
from foreshock.paths import WORKBOOKS, file_of

_PARQUET = (".parquet", ".pq")
_TEXT_COLUMNS = 8  # Of a matrix, these are read as text whatever they hold, since identifiers come first.


def is_text_file(path: str | PathLike[str]) -> bool:
    """Whether a table file is text, rather than a workbook or Parquet."""
    return extension(path) not in WORKBOOKS + _PARQUET


def read_cells(
    path: str | PathLike[str], notes: list[str], *, header: bool = True, worksheet: str = ""
) -> pd.DataFrame:
    """A table file as trimmed text, indexed by row number. Parquet columns keep their types.

    Title rows, empty rows and empty columns are left out. With `header=False` the first row of
    the table stays among the cells, for formats in which it may be data. Of a workbook whose
    path names no sheet, the largest whose name matches the pattern `worksheet` is read, or else the largest of all.
    """
    if extension(path) in _PARQUET:
        return _read_parquet(path)
    if extension(path) in WORKBOOKS:
        return split_cells(workbook_text(path, worksheet, notes), notes, delimiter="\t", header=header)
    return split_cells(read_text(path, notes), notes, header=header)


def split_cells(
    text: str,
    notes: list[str],
    *,
    delimiter: str | None = None,
    header: bool = True,
    first_row: int = 1,
    matrix: bool = False,
) -> pd.DataFrame:
    """What `read_cells` gives, for text whose first line is row `first_row` of its file.

    For speed, the later columns of a `matrix` come as floats if they hold nothing but plain numbers.
    """
    delimiter = delimiter or find_delimiter(text)
    if delimiter == " " and '"' not in text:  # Columns lined up with spaces.
        text = re.sub(r" +(?=[\r\n]|$)|(?<![^\r\n]) ", "", re.sub("  +", " ", text))
    top = find_header(text, delimiter, notes, named=header)
    check_table(text.count("\n") or text.count("\r"), len(top.names))
    data = text.encode() if text.endswith("\n") else f"{text}\n".encode()
    if matrix:
        with suppress(pa.ArrowInvalid):  # Read as text, the odd cell is either understood or named.
            return _frame(*_parse(data, top, first_row, *_number_columns(top)), top.names)
    return _frame(*_parse(data, top, first_row, set(), "."), top.names)


def stream_cells(
    path: str | PathLike[str],
    delimiter: str,
    types: dict[str, pa.DataType],
    notes: list[str],
    names: list[str] | None = None,
) -> Iterator[pa.RecordBatch]:
    """The columns in `types`, some rows at a time, from a large file in a strict format. `names` replaces a header."""
    with unpacked(path, notes) as stream:
        yield from pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**22, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=False,
                invalid_row_handler=lambda row: "skip" if row.text.startswith("#") else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )


def _number_columns(top: Header) -> tuple[set[int], str]:
    """The places of the columns that start with numbers, and their decimal mark."""
    rows = [row for row in top.first_rows if len(row) == len(top.names) and any(row)][:3]
    later = range(_TEXT_COLUMNS, len(top.names))
    places = {
        at for at in later if top.names[at] and all(re.match(r"[-+]?[.,]?\d|(NA|NaN|null)?$", row[at]) for row in rows)
    }
    commas = any(re.search(r"^-?0,|,\d\d?$|,\d{4}", row[at]) for row in rows for at in places)
    return places, "," if commas else "."


def _parse(data: bytes, top: Header, first_row: int, numbers: set[int], decimal: str) -> tuple[pa.Table, np.ndarray]:
    """The rows below the header, and their numbers in the file."""
    delimiter, skip, width = top.delimiter, top.skip, len(top.names)
    passed_over: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def odd_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f'{delimiter} \t"`') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        passed_over.append(row.number - skip - 1)
        return "skip"

    block = max(2**22, 4_000 * width)  # Small enough for the cache, large enough for some hundreds of rows.
    types = {str(at): pa.float64() if at in numbers else pa.string() for at in range(width)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(types), skip_rows_after_names=skip, use_threads=False, block_size=block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=odd_row
            ),
            pyarrow.csv.ConvertOptions(column_types=types, decimal_point=decimal, check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        cause = "The file may be cut short" if row.actual_columns < width else "A value may hold the separator"
        raise InputError(
            f"row {row.number + first_row - 1} has {row.actual_columns} fields where the table has {width}: "
            f"{row.text[:60]!r}. {cause}; mend that row or export the table again."
        ) from None
    rows = np.delete(np.arange(len(table) + len(passed_over)), passed_over) + skip + first_row
    if len(table) and str(table.column(width - 1)[-1].as_py()).endswith("\n") and not data[-4:].rstrip().endswith(b'"'):
        raise InputError(f"row {rows[-1]} opens a quotation mark that is never closed. Close it or delete it.")
    return table, rows


def _frame(table: pa.Table, rows: np.ndarray, names: list[str]) -> pd.DataFrame:
    """The table with its text trimmed, without empty rows or nameless empty columns."""
    columns = [pc.utf8_trim(column, " \t\xa0") if column.type == pa.string() else column for column in table.columns]
    empty = np.arange(len(table))
    for column in columns:
        if len(empty):
            empty = empty[_is_empty(column.take(empty)).to_numpy()]
    if len(empty) == len(table):
        raise InputError("it has column names but no rows of data. Export the table again.")
    used = [at for at, name in enumerate(names) if name or not pc.all(_is_empty(columns[at])).as_py()]
    table = pa.table({str(at): columns[at] for at in used})
    kept = np.delete(np.arange(len(table)), empty)
    table = table.take(kept) if len(empty) else table
    frame = table.to_pandas(types_mapper={pa.string(): pd.ArrowDtype(pa.string())}.get, use_threads=False)
    frame.index, frame.columns = pd.Index(rows[kept], name="row"), pd.Index([names[at] for at in used])
    return frame


def _is_empty(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(column, "") if column.type == pa.string() else column.is_null()


def _read_parquet(path: str | PathLike[str]) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file_of(path)) as file:
        layout = file.metadata
        check_table(layout.num_rows, layout.num_columns)
        check_unpacked(sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups)))
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
