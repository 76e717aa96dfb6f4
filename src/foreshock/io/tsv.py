"""DataFrames to TSV files that spreadsheets open safely, and back without loss."""

import csv
import json
import re
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from foreshock.errors import InputError
from foreshock.io.values import decode, encode

MISSING_TEXT = "NA"
_UNSAFE = re.compile(rf"[=+\-@\t\r']|{MISSING_TEXT}\Z")
_NEEDS_QUOTES = re.compile('[\t\r\n"]')


def as_text(value: object) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, or R would read as missing."""
    text = str(value)
    return f"'{text}" if isinstance(value, str) and _UNSAFE.match(text) else text


def write_tsv(frame: pd.DataFrame, path: Path) -> dict[str, Any]:
    """Write `frame`, and return the schema with which `read_tsv` restores it."""
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    levels = [] if numbered else [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [*levels, *(column for _, column in frame.items())]
    names = [level.name or "index" for level in levels] + list(frame.columns)
    types = [_column_type(column) for column in columns]
    cells = [_to_cells(column, kind) for column, kind in zip(columns, types, strict=True)]
    quoted = any(_NEEDS_QUOTES.search("".join(column)) for column in cells if isinstance(column, list))

    header = StringIO()
    csv.writer(header, delimiter="\t", lineterminator="\r\n").writerow(map(as_text, names))
    options = arrow_csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="needed" if quoted else "none")
    with path.open("wb") as stream:
        stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        if columns and len(frame):
            arrow_csv.write_csv(pa.table(cells, names=[str(i) for i in range(len(cells))]), stream, options)
    return {
        "rows": len(frame),
        "index": encode([level.name for level in levels]),
        "columns": encode(list(frame.columns)),
        "columns_name": encode(frame.columns.name),
        "types": types,
    }


def read_tsv(path: Path, schema: dict[str, Any]) -> pd.DataFrame:
    """Read a file of `write_tsv`."""
    types, index_names = schema["types"], decode(schema["index"])
    stored = {str(i): _stored_type(kind) for i, kind in enumerate(types)}
    if types and schema["rows"]:
        table = arrow_csv.read_csv(
            path,
            arrow_csv.ReadOptions(column_names=list(stored), skip_rows_after_names=1, block_size=1 << 24),
            arrow_csv.ParseOptions(delimiter="\t", newlines_in_values=True, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=stored, null_values=[""]),
        )
        if len(table) != schema["rows"]:
            raise InputError(
                f"{path} has {len(table):,} rows, but {schema['rows']:,} were saved. It was cut or edited."
            )
    else:
        table = pa.schema(stored).empty_table()
    columns = [_from_cells(cells, kind) for cells, kind in zip(table.columns, types, strict=True)]
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(schema["rows"]))
    if index_names:
        frame = frame.set_index(list(range(len(index_names))))
        frame.index.names = index_names
    return frame.set_axis(pd.Index(decode(schema["columns"]), name=decode(schema["columns_name"])), axis=1)


def _column_type(column: Any) -> Any:
    """A pandas dtype's name, "text" or "json" for objects that are all text or not, or a description of categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.dtype.categories
        return {"categories": encode(list(categories)), "ordered": column.dtype.ordered}
    if column.dtype == object:
        return "text" if pd.api.types.infer_dtype(column) in ("string", "empty") else "json"
    return str(column.dtype)


def _stored_type(kind: Any) -> pa.DataType:
    if isinstance(kind, dict) or not kind.lower().startswith(("float", "int", "uint", "bool")):
        return pa.string()
    return pa.from_numpy_dtype(np.dtype(kind.lower().removesuffix("ean")))


def _to_cells(column: Any, kind: Any) -> pa.Array | list[str]:
    if _stored_type(kind) != pa.string():
        return pa.array(column.array, from_pandas=True)
    if kind == "json":
        return [json.dumps(encode(value), ensure_ascii=False) for value in column]
    values = column.astype(str) if column.dtype.kind == "M" else column
    return [MISSING_TEXT if missing else as_text(value) for value, missing in zip(values, pd.isna(column), strict=True)]


def _from_cells(cells: pa.ChunkedArray, kind: Any) -> pd.Series:
    if cells.type != pa.string():
        return cells.to_pandas(integer_object_nulls=True).astype(kind)
    if kind == "json":
        return pd.Series([decode(json.loads(cell)) for cell in cells.to_pylist()], dtype=object)
    texts = [None if cell == MISSING_TEXT else cell.removeprefix("'") for cell in cells.to_pylist()]
    if isinstance(kind, dict):
        categories = decode(kind["categories"])
        codes: dict[str | None, int] = {str(category): code for code, category in enumerate(categories)}
        return pd.Series(
            pd.Categorical.from_codes([codes.get(text, -1) for text in texts], categories, kind["ordered"])
        )
    if kind == "str":  # pandas 3's type for text, which in pandas 2 would spell out a missing value
        return pd.Series(["", *texts]).iloc[1:].reset_index(drop=True)
    if kind.startswith("datetime64") and "," in kind:
        return pd.to_datetime(pd.Series(texts), utc=True, format="ISO8601").astype(kind)
    return pd.Series(texts, dtype=object).astype(object if kind == "text" else kind)
