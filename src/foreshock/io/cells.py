"""Cut a delimited file or a spreadsheet into named columns of text, before any meaning is given to them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foreshock.errors import InputError
from foreshock.io.files import extension, read_text, unpacked
from foreshock.io.labels import tidy
from foreshock.io.limits import check_table, check_unpacked
from foreshock.io.workbook import workbook_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TOP_ROWS = 60
_FIGURES = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ eET]*")  # A number or a date.


def is_text_file(path: str | PathLike[str]) -> bool:
    """Whether a table file is text, rather than a workbook or Parquet."""
    return extension(path) not in _WORKBOOKS + _PARQUET


def read_cells(
    path: str | PathLike[str], notes: list[str], *, header: bool = True, worksheet: str = ""
) -> pd.DataFrame:
    """A table file as trimmed text, indexed by row number. Parquet columns keep their types.

    Title rows, empty rows and empty columns are left out. With `header=False` the first row of
    the table stays among the cells, for formats in which it may be data. Of a workbook, the
    largest sheet whose name matches the pattern `worksheet` is read, or else the largest of all.
    """
    if extension(path) in _PARQUET:
        return _read_parquet(path)
    if extension(path) in _WORKBOOKS:
        return split_cells(workbook_text(path, worksheet, notes), notes, delimiter="\t", header=header)
    return split_cells(read_text(path, notes), notes, header=header)


def split_cells(
    text: str, notes: list[str], *, delimiter: str | None = None, header: bool = True, first_row: int = 1
) -> pd.DataFrame:
    """What `read_cells` gives, for text whose first line is row `first_row` of its file."""
    lines = _top_lines(text)
    delimiter = delimiter or _delimiter(lines)
    check_table(1, max(line.count(delimiter) for line in lines) + 1)
    try:
        top = [[tidy(cell) for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
    except csv.Error:
        raise InputError("it is not a table, or a quotation mark near its top is never closed.") from None
    start, width = _locate(top)
    if titles := [row for row in top[:start] if any(row) and not row[0].startswith("#")]:
        notes.append(
            f"{len(titles)} title rows above the table were skipped, from '{' '.join(titles[0]).strip()[:60]}'."
        )
    names = [f"column {number + 1}" for number in range(width)]
    if header and not _is_data(top[start]):
        names = _names(top[start], top[start + 1 :], width)
        start += 1
    check_table(text.count("\n") or text.count("\r"), width)
    table, rows = _parse(text, delimiter, start, width, first_row)
    return _frame(table, names, rows)


def stream_cells(
    path: str | PathLike[str], delimiter: str, types: dict[str, pa.DataType], names: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """The columns in `types`, some rows at a time, from a large file in a strict format. `names` replaces a header."""
    with unpacked(path) as stream:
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


def _top_lines(text: str) -> list[str]:
    found = re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    return [line.group() for line, _ in zip(found, range(_TOP_ROWS), strict=False)]


def _delimiter(lines: list[str]) -> str:
    from clevercsv import Detector

    rows = [line.rstrip("\r\n") for line in lines if line.strip() and not line.startswith("#")]
    longest = max(map(len, rows), default=1)
    sample = "\n".join(rows[-max(2, 20_000 // longest) :])
    dialect = Detector().detect(sample, delimiters=["\t", ",", ";", " ", "|"])
    if dialect is None:
        raise InputError("its columns cannot be told apart. Separate them with tabs or commas, the same in every row.")
    return dialect.delimiter or "\t"


def _locate(top: list[list[str]]) -> tuple[int, int]:
    """The first row of the table, past titles and comments, and its number of fields."""
    filled = [row for row in top if any(row)]
    if not filled:
        raise InputError("there is no table in its first rows. Put the column names at the top.")
    body = [row for row in filled if not row[0].startswith("#")] or filled
    width = Counter(len(row) for row in reversed(body)).most_common(1)[0][0]
    used = int(np.median([sum(map(bool, row)) for row in body if len(row) == width]))
    for number, row in enumerate(top):
        count = sum(map(bool, row))
        if count and (len(row) == width or not row[0].startswith("#")) and 2 * (count + (not row[0])) > used:
            return number, width
    return top.index(body[0]), width


def _is_data(row: list[str]) -> bool:
    """Whether a first row holds only figures, other than the 0, 1, 2 that pandas gives unnamed columns."""
    return all(map(_FIGURES.fullmatch, row)) and row != [str(number) for number in range(len(row))]


def _names(header: list[str], below: list[list[str]], width: int) -> list[str]:
    """One name for each field. R's `write.table` leaves out the first."""
    if len(header) == width - 1 and any(row[-1] for row in below if len(row) == width):
        return ["", *header]
    if any(header[width:]) or (len(header) < width and any(any(row[len(header) :]) for row in below)):
        raise InputError(f"the header has {len(header)} fields, but the rows have {width}. Give each column one name.")
    return [header[0].lstrip("# ") or header[0], *header[1:], *[""] * width][:width]


def _parse(text: str, delimiter: str, skip: int, width: int, first_row: int) -> tuple[pa.Table, np.ndarray]:
    """The rows after the first `skip`, and their numbers in the file."""
    passed_over: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def odd_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f'{delimiter} \t"`') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        passed_over.append(row.number - skip - 1)
        return "skip"

    names = [str(number) for number in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(f"{text}\n".encode()),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows_after_names=skip, use_threads=False, block_size=2**26
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=odd_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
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
    if len(table) and table.columns[-1][-1].as_py().endswith("\n"):  # The line end added above is inside a cell.
        raise InputError(f"row {rows[-1]} opens a quotation mark that is never closed. Close it or delete it.")
    return table, rows


def _frame(table: pa.Table, names: list[str], rows: np.ndarray) -> pd.DataFrame:
    columns = [pc.utf8_trim(column, " \t\xa0") for column in table.columns]
    empty = np.arange(len(table))
    for column in columns:
        if len(empty):
            empty = empty[pc.equal(column.take(empty), "").to_numpy()]
    kept = np.delete(np.arange(len(table)), empty)
    if not len(kept):
        raise InputError("it has column names but no rows of data. Export the table again.")
    # A slice is free, and most files have empty rows only at the end.
    select = slice(len(kept)) if kept[-1] == len(kept) - 1 else kept
    used = [at for at, name in enumerate(names) if name or pc.any(pc.not_equal(columns[at], "")).as_py()]
    arrays = {at: pd.arrays.ArrowExtensionArray(columns[at])[select] for at in used}
    frame = pd.DataFrame(arrays, index=pd.Index(rows[kept], name="row"), copy=False)
    frame.columns = pd.Index([names[at] for at in used])
    return frame


def _read_parquet(path: str | PathLike[str]) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        layout = file.metadata
        check_table(layout.num_rows, layout.num_columns)
        check_unpacked(sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups)))
        frame = file.read().to_pandas()
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
