"""Match a sample sheet to the samples of a matrix."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.cells import is_text_file, read_cells, split_cells
from foreshock.io.files import extension, is_path, read_text, reading
from foreshock.io.geo import geo_sheet, is_geo
from foreshock.io.labels import as_names, folded, keyword
from foreshock.io.matrix import Expression
from foreshock.io.numeric import numeric_columns
from foreshock.io.tables import as_frame, check_unique, with_labels
from foreshock.io.workbook import sheet_names
from foreshock.paths import WORKBOOKS, file_of

SAMPLE_COLUMNS = ("sample", "samples", "sampleid", "samplename", "cell", "cellid", "barcode")

_WORKSHEET = "sample|meta|design|pheno|clinic|coldata"
_ALIGNMENT = re.compile(r"(?i)([._]?Aligned)?([._]sorted\w*)?(\.out)?\.(bam|sam|cram|cel(\.gz)?)$")


def file_stem(name: str) -> str:
    """The sample in the name of its alignment file: "a" for "/data/a.sorted.bam". Other names are unchanged."""
    return _ALIGNMENT.sub("", re.split(r"[/\\]", name)[-1]) if _ALIGNMENT.search(name) else name


def _as_r_writes(name: str) -> str:
    """What "0h-1" has in common with "X0h.1", which R makes of it, and "007" with a spreadsheet's "7"."""
    return re.sub(r"^x?0*(?=[\d.])", "", re.sub(r"[\W_]", ".", folded(file_stem(name))))


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, _as_r_writes)


def match_names(names: list[str], listed: list[str]) -> np.ndarray:
    """For each of `names` its place in `listed`, or -1. A looser spelling counts only where it is unambiguous."""
    places = np.full(len(names), -1)
    for spell in _SPELLINGS:
        open_names = {at: spell(names[at]) for at in np.flatnonzero(places < 0)}
        if not open_names:
            break
        taken = {listed[at] for at in places if at >= 0}
        free = {name: at for at, name in enumerate(listed) if name not in taken}
        keys = {at: spell(name) for name, at in free.items()}
        uses = Counter(keys.values()) + Counter(open_names.values())
        lookup = {key: at for at, key in keys.items() if spell is str or uses[key] == 2}
        places[list(open_names)] = [lookup.get(key, -1) for key in open_names.values()]
    return places


def has_sheet_of_samples(path: Path) -> bool:
    """Whether a file is a workbook with a sample sheet beside its values."""
    names = sheet_names(file_of(path)) if extension(path) in WORKBOOKS else []
    return len(names) > 1 and any(re.search(_WORKSHEET, name, re.IGNORECASE) for name in names)


def _mostly_unique(column: pd.Series) -> bool:
    return 2 * len(set(map(str, column.iloc[:200].tolist()))) >= min(200, len(column))


@dataclass(frozen=True)
class Sheet:
    """A sample sheet as it was read, before it is known which column names the samples."""

    source: Any
    table: pd.DataFrame

    @classmethod
    def read(cls, source: Any, notes: list[str]) -> "Sheet":
        """Read a table, or take the sheet out of a GEO file."""
        with reading(source, "The sample sheet"):
            if not is_path(source):
                return cls(source, as_frame(source, notes))
            if not is_text_file(source):
                return cls(source, read_cells(source, notes, worksheet=_WORKSHEET))
            text = read_text(source, notes)
            return cls(source, geo_sheet(text).reset_index() if is_geo(text) else split_cells(text, notes))

    def match(self, names: list[str]) -> tuple[int | None, np.ndarray]:
        """The place of the column that holds most of `names` (None for the index), and each name's row or -1."""
        columns = self._candidates()
        best: tuple[int | None, np.ndarray] = (columns[0], np.full(len(names), -1))
        for column in columns:
            rows = match_names(names, self._names(column))
            if (rows >= 0).sum() > (best[1] >= 0).sum():
                best = column, rows
            if (rows >= 0).sum() >= min(len(names), len(self.table)):
                break
        return best

    def _candidates(self) -> list[int | None]:
        """Where the names may be, likeliest first. Numbers, such as replicates, match only under a telling name."""
        words = [keyword(name) for name in self.table.columns]
        telling = [at for at, word in enumerate(words) if word in (*SAMPLE_COLUMNS, "id", "name")]
        text = [
            int(at) for at in np.flatnonzero(~numeric_columns(self.table)) if _mostly_unique(self.table.iloc[:, at])
        ]
        first = [0] if words and (is_path(self.source) or _mostly_unique(self.table.iloc[:, 0])) else []
        index = [] if is_path(self.source) else [None]
        return list(dict.fromkeys([*telling, *index, *first, *text]))

    def _names(self, column: int | None) -> list[str]:
        return as_names(self.table.index if column is None else self.table.iloc[:, column])

    def describe(self, expression: Expression, notes: list[str]) -> Expression:
        """The samples of `expression` that the sheet lists, in the matrix's order, with the sheet's columns."""
        with reading(self.source, "The sample sheet"):
            column, rows = self.match(expression.samples.tolist())
            listed, found = pd.Index(self._names(column)), rows >= 0
            if found.sum() < min(2, len(rows), len(listed)):
                turned = (self.match(expression.genes.tolist())[1] >= 0).sum() >= 2
                raise InputError(
                    f"no column of it names the matrix's samples ({listing(expression.samples, 3)}); "
                    f"it lists {listing(filter(None, listed), 3) or 'none'}. "
                    + ("It names the genes, so transpose the matrix." if turned else "Use the same names in both.")
                )
            check_unique(listed[listed.isin(listed[rows[found]])], "sample")
            if not found.all():
                absent = expression.samples[~found]
                notes.append(f"{len(absent):,} samples are not in the sheet and were left out: {listing(absent)}.")
                expression, rows = expression.select(found), rows[found]
            if len(extra := listed.delete(rows)):
                notes.append(f"{len(extra):,} rows of the sheet are not in the matrix: {listing(extra)}.")
            names = listed[rows].rename("sample")
            if len(changed := np.flatnonzero(names != expression.samples)):
                pair = f"'{expression.samples[changed[0]]}' to '{names[changed[0]]}'"
                notes.append(f"{len(changed):,} samples were matched to another spelling in the sheet, such as {pair}.")
            others = [at for at in range(self.table.shape[1]) if at != column]
            sheet = with_labels(self.table.iloc[rows, others].set_axis(names), notes)
        own = expression.sheet.drop(columns=sheet.columns, errors="ignore").set_axis(names)
        return replace(expression, sheet=pd.concat([sheet, own], axis=1) if own.shape[1] else sheet)
