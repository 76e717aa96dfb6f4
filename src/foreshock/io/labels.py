"""Names and labels as people type them: find a column, and pick rows by their labels."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing, suggestion

Condition = str | Iterable[str] | Mapping[str, Any]


def tidy(text: object) -> str:
    """Text without outer spaces, with each accent as one character."""
    return unicodedata.normalize("NFC", str(text)).strip()


def as_names(labels: Iterable[Any]) -> list[str]:
    """Identifiers as text. A whole number has no ".0", and a missing one is empty."""
    return [
        label.strip() if isinstance(label, str) and label.isascii() else _as_name(label)
        for label in (labels.tolist() if isinstance(labels, pd.Index | pd.Series) else labels)
    ]


def _as_name(label: Any) -> str:
    if isinstance(label, str):
        return tidy(label)
    return "" if pd.isna(label) is True else str(label).removesuffix(".0")


def as_list(given: Any) -> list[Any]:
    """An option that takes nothing, one name or several, as a list without repeats."""
    return list(dict.fromkeys([] if given is None else given if pd.api.types.is_list_like(given) else [given]))


def folded(text: object) -> str:
    """The form in which two spellings of a label are equal: no letter case, no stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def keyword(name: object) -> str:
    """A column name without case, spaces or punctuation: "Gene symbol" and "gene_symbol" give "genesymbol"."""
    return re.sub(r"[\W_]+", "", folded(name))


def named(columns: Iterable[Hashable], keywords: Iterable[str]) -> Any:
    """The column that goes by the earliest of `keywords`, or None."""
    known = {keyword(column): column for column in reversed(list(columns))}
    return next((known[word] for word in keywords if word in known), None)


def find_column(frame: pd.DataFrame, name: Hashable) -> Any:
    """The label of the column that `name` means, whatever its letter case and spacing."""
    for spelling in (str, folded, keyword):
        found = [column for column in frame.columns if spelling(column) == spelling(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"'{name}' could be any of the columns {listing(found)}. Give each column its own name.")
    hint = (
        suggestion(name, frame.columns) if len(frame.columns) else "There is no sample sheet; give one with --samples."
    )
    raise InputError(f"There is no column '{name}'. {hint}")


def find_label(labels: Iterable[Any], wanted: object, column: object) -> Any:
    """The one of a column's `labels` that `wanted` means: the text "3" finds the number 3, and "Flu" finds "flu"."""
    known = [label for label in dict.fromkeys(labels) if not pd.isna(label)]
    for spelling in (str, folded, _number_or_text):
        for label in known:
            if spelling(label) == spelling(wanted):
                return label
    raise InputError(f"Column '{column}' has no value '{wanted}'. {suggestion(wanted, known)}")


def _number_or_text(label: object) -> float | str:
    try:
        return float(str(label))
    except ValueError:
        return str(label)


def matching_rows(sheet: pd.DataFrame, condition: Condition) -> np.ndarray:
    """A mask of the rows that meet `condition`.

    It is "group=a,b" (either label), "group!=a", a list of those (all must hold), or a mapping from
    columns to a label or a list of labels. A mistyped column or label is an error with the nearest match.
    """
    if isinstance(condition, Mapping):
        masks = [_having(sheet, name, labels) for name, labels in condition.items()]
    else:
        masks = [_meeting(sheet, text) for text in ([condition] if isinstance(condition, str) else condition)]
    return np.logical_and.reduce([np.ones(len(sheet), bool), *masks])


def _meeting(sheet: pd.DataFrame, text: str) -> np.ndarray:
    if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.+)", text)):
        raise InputError(f"'{text}' is not a condition. Write COLUMN=VALUE, such as group=treated or group=a,b.")
    name, operator, wanted = parts.groups()
    column = sheet[find_column(sheet, name)]
    holds_comma = folded(wanted) in map(folded, column.unique())
    mask = _having(sheet, name, [wanted] if holds_comma else wanted.split(","))
    return ~mask & column.notna().to_numpy() if operator == "!=" else mask


def _having(sheet: pd.DataFrame, name: str, wanted: Any) -> np.ndarray:
    column = sheet[find_column(sheet, name)]
    labels = wanted if pd.api.types.is_list_like(wanted) else [wanted]
    return column.isin([find_label(column.unique(), label, column.name) for label in labels]).to_numpy(bool)
