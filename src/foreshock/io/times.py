"""Read times: numbers, decimal years, or dates in one format."""

import re
import warnings
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from foreshock.errors import InputError
from foreshock.io.labels import as_names, keyword
from foreshock.io.numeric import MISSING, holds_numbers, to_numbers

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# A year and the number of its quarter, month, week or day: 2020Q1, Q1 2020, 2018M04, 2017-W35, 2017D200.
_PERIOD = re.compile(r"(?i)(?:(\d{4})\W*)?([qmwd])(\d{1,3})(?(1)|\W+(\d{4}))$")
_DATE = rf"(?i)\d{{4}}[-/]\d\d?\b|\d\d?/\d{{4}}|\d\d?([-/.])\d\d?\1(\d\d){{1,2}}\b|(\d+\W|\w+day,? )?{_MONTH}\W+\d"
_DATE += rf"|\d{{4}}\W+{_MONTH}$"
CLOCK = r"\d+:\d\d(:\d\d(\.\d+)?)?"
_OTHER_FORMS = (
    *("%Y/%b/%d", "%Y/%B/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y"),
    *("%b-%y", "%b %Y", "%m/%Y", "%Y %b", "%Y %B", "%Y-%b"),
)


def holds_dates(column: pd.Series) -> bool:
    """Whether a column holds dates, as a type or as text."""
    if column.dtype.kind != "O" and column.dtype.kind != "U":
        return column.dtype.kind == "M"
    cells = pd.Series([str(cell) for cell in column.array[:: len(column) // 20 or 1].tolist()], dtype=object)
    return bool(((cells.str.match(_DATE) | cells.str.match(_PERIOD)) & cells.str.contains(r"\d\d")).mean() > 0.5)


def holds_coded_dates(numbers: pd.Index) -> bool:
    """Whether numbers are dates written as 20080915, 200809 or 2008.09."""
    return _coded_dates(numbers) is not numbers


def to_times(column: pd.Series) -> pd.Index:
    """A column as numbers or as dates without a time zone (UTC, if it had one), missing where it is empty."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "m":
        return pd.Index(column.dt.total_seconds(), name=column.name)
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
    if holds_dates(column):
        return _dates(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if not holds_numbers(column):
        column = _without_unit(column)
    if not holds_numbers(column):
        raise InputError(
            f"column '{column.name}' holds {str(column.iloc[0])!r}, which is no time. "
            "Write times as numbers or as dates like 2008-09-15, or name another column with --time."
        )
    times = to_numbers(column.to_frame())[:, 0]
    times[abs(times) == float("inf")] = float("nan")
    whole = column.dtype.kind != "f" and (times % 1 == 0).all() and (abs(times) < 2**63).all()
    numbers = pd.Index(times.astype(int) if whole else times, name=column.name)
    if keyword(column.name) == "date" and numbers.min() > 10_000 and numbers.max() < 80_000:
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30")  # a spreadsheet's count of days
    return _coded_dates(numbers)


def _without_unit(column: pd.Series) -> pd.Series:
    """Times on a clock as hours, and "5 h" or "day 5" as 5 if every row has the same words."""
    text = pd.Series(as_names(column), column.index, dtype=object, name=column.name)
    if text.str.fullmatch(CLOCK).all():
        return text.map(lambda time: sum(float(part) / 60**at for at, part in enumerate(time.split(":"))))
    parts = text.str.extract(r"^([^\d-]*)(-?[\d.,]+)(\D*)$")
    same = parts[1].notna().all() and (parts[0] + parts[2]).str.lower().str.strip().nunique() == 1
    return parts[1].rename(column.name) if same else column


def _coded_dates(numbers: pd.Index) -> pd.Index:
    """`numbers` as dates if every one of them spells a date; or else as they are."""
    for form, shift, places in (("%Y%m%d", 10_000, 0), ("%Y%m", 100, 0), ("%Y.%m", 1, 2)):
        if numbers.min() > 1700 * shift and numbers.max() < 2200 * shift:
            dates = pd.to_datetime(numbers.map(f"{{:.{places}f}}".format), format=form, errors="coerce")
            exact = np.allclose(numbers, numbers.to_numpy().round(places), rtol=0, atol=1e-6, equal_nan=True)
            if exact and dates.isna().sum() == numbers.isna().sum():
                return dates
    return numbers


def _start_of(period: re.Match[str]) -> str:
    year, unit, passed = int(period[1] or period[4]), period[2].upper(), int(period[3]) - 1
    if unit in "QM":
        return f"{year}-{passed * (3 if unit == 'Q' else 1) + 1:02}-01"
    first = date.fromisocalendar(year, 1, 1) if unit == "W" else date(year, 1, 1)
    return str(first + timedelta(passed * (7 if unit == "W" else 1)))


def _dates(column: pd.Series) -> pd.DatetimeIndex:
    text = column.astype(object).map(str).str.strip()
    text = text.mask(column.isna() | text.str.lower().isin(MISSING))
    if _PERIOD.match(text.dropna().iloc[0]):
        text = text.str.replace(_PERIOD, _start_of, regex=True)
    first = text.dropna().iloc[0]
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(first, dayfirst=dayfirst) for dayfirst in (False, not first[:4].isdigit())]
    formats = ["ISO8601"] if re.match(r"\d{4}-\d", first) else [*filter(None, guesses), *_OTHER_FORMS]
    readings = [pd.to_datetime(text, format=form, errors="coerce", utc=True) for form in dict.fromkeys(formats)]
    best = max(readings, key=pd.Series.count)
    if best.count() < text.count():
        row = (best.isna() & text.notna()).to_numpy().argmax()
        raise InputError(
            f"row {column.index[row]}, column '{column.name}': {text.iloc[row]!r} is not a date like the others. "
            "Write every date like 2008-09-15, or as a decimal year if any is before 1678."
        )
    for reading in readings:  # 01/02/1985, 01/03/1985 and so on for years are months, not the start of each January
        if reading.count() == best.count() and reading.dt.day.nunique() == 1 and reading.dt.year.nunique() > 1:
            return pd.DatetimeIndex(reading).tz_localize(None)
    for other in readings:
        if other.count() == best.count() and not other.equals(best):
            row = (other.ne(best) & text.notna()).to_numpy().argmax()
            raise InputError(
                f"row {column.index[row]}, column '{column.name}': {text.iloc[row]!r} may have the day or the month "
                "first, and no other row settles it. Write dates like 2008-09-15."
            )
    return pd.DatetimeIndex(best).tz_localize(None)


def parse_time(value: Any, times: pd.Index) -> Any:
    """An option such as `--until` as a time that compares with `times`: a Timestamp or a number."""
    try:
        if not isinstance(times, pd.DatetimeIndex):
            return float(value)
        return pd.to_datetime(str(value), format="ISO8601", utc=True).tz_localize(None)
    except (ValueError, TypeError):
        example = times[0].date() if isinstance(times, pd.DatetimeIndex) else times[0]
        raise InputError(f"'{value}' is not a time like those of the series. Write it like {example}.") from None
