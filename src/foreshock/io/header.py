"""Find the table at the top of a text: its separator, its first row and its column names."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from foreshock.errors import InputError
from foreshock.io.labels import tidy
from foreshock.io.limits import check_table

_DELIMITERS = ["\t", ",", ";", " ", "|"]
_TOP_ROWS = 60
_MOST_COMMENTS = 10_000
_FIGURES = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ eET]*")  # A number or a date.


@dataclass(frozen=True)
class Header:
    """How a table starts: `skip` rows come before its data, of which `first_rows` are a few."""

    delimiter: str
    names: list[str]
    skip: int
    first_rows: list[list[str]]


def find_header(text: str, delimiter: str, notes: list[str], *, named: bool) -> Header:
    """Read past titles and comments. Columns are numbered unless they are `named`, by a row that is not all figures."""
    lines = _top_lines(text)
    try:
        top = [list(map(str.strip, row)) for row in csv.reader(lines, delimiter=delimiter)]
    except csv.Error:
        raise InputError("it is not a table, or a quotation mark near its top is never closed.") from None
    start, width = _locate(top)
    if titles := [" ".join(row).strip() for row in top[:start] if any(row) and not row[0].startswith("#")]:
        notes.append(f"The title rows above the table were skipped, starting with {titles[0][:60]!r}.")
    if not named or _is_data(top[start]):
        return Header(delimiter, [f"column {number + 1}" for number in range(width)], start, top[start:])
    below = top[start + 1 :]
    return Header(delimiter, _names(list(map(tidy, top[start])), below, width), start + 1, below)


def _top_lines(text: str) -> list[str]:
    """The first lines; fewer of them if they are very long."""
    lines: list[str] = []
    rows = 0
    for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
        lines.append(line.group())
        rows += not line.group().startswith("#")
        if (
            rows == _TOP_ROWS
            or len(lines) == _MOST_COMMENTS
            or (line.end() > 500_000 and sum(len(seen) > 2_000 for seen in lines) >= 5)
        ):
            break
    return lines or [""]


def find_delimiter(text: str) -> str:
    """The mark between the columns."""
    from clevercsv import Detector

    lines = _top_lines(text)
    check_table(1, max(line.count(mark) for line in lines for mark in _DELIMITERS) + 1)
    rows = [line.rstrip("\r\n") for line in lines if line.strip() and not line.startswith("#")]
    longest = max(map(len, rows), default=1)
    # Of a wide table a few rows are enough, with the header among them and no titles.
    sample = "\n".join([row for row in rows if len(row) > longest / 20][: max(3, 10_000 // longest)])
    dialect = Detector().detect(sample, delimiters=_DELIMITERS)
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
