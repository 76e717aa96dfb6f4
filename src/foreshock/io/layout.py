"""Find the genes, the samples and the annotation in a plain table."""

from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.genes import GENE_COLUMNS
from foreshock.io.labels import keyword
from foreshock.io.matrix import Expression
from foreshock.io.numeric import finite, holds_numbers, to_numbers
from foreshock.io.positions import PLACE_COLUMNS
from foreshock.io.samples import Sheet, as_names

_SAMPLE_COLUMNS = {"sample", "samples", "sampleid", "samplename", "cell", "cellid", "barcode"}
_ABOUT_SAMPLES = {"stage", "time", "timepoint", "day", "hour", "week", "subject", "patient", "donor", "group", "batch"}
_ABOUT_SAMPLES |= {"replicate", "condition", "dose", "age", "sex", "cluster", "pseudotime", "stageorder"}
_ABOUT_GENES = {*GENE_COLUMNS, *(word for words in PLACE_COLUMNS.values() for word in words)}
_ABOUT_GENES |= {"length", "genelength", "effectivelength", "width", "strand", "gc", "gccontent", "description"}
_ABOUT_GENES |= {"basemean", "logfc", "log2fc", "log2foldchange", "aveexpr", "pvalue", "padj", "adjpval", "fdr"}
_ABOUT_GENES |= {"total", "sum", "mean", "average", "gweight", "locuslink", "transcriptid", "transcriptids"}


def from_table(frame: pd.DataFrame, sheet: Sheet | None, *, own_index: bool, notes: list[str]) -> Expression:
    """The matrix in a table, either way round. `own_index` says that the frame's index may name its rows."""
    columns = as_names(frame.columns)
    words = [keyword(name) for name in columns]
    numeric = np.array(
        [dtype.kind in "iuf" or holds_numbers(frame.iloc[:, at]) for at, dtype in enumerate(frame.dtypes)]
    )
    has_names = own_index and (frame.index.name or frame.index.dtype.kind != "i")
    key = None if has_names else _name_column(frame, words, numeric, own_index)
    rows = as_names(frame.index if key is None else frame.iloc[:, key])
    listed = sheet.match(columns)[1] >= 0 if sheet else np.zeros(len(columns), bool)

    turned = keyword(frame.index.name if key is None else columns[key]) in _SAMPLE_COLUMNS
    if sheet:
        across = listed.sum()
        turned = 2 * across < min(len(sheet.table), numeric.sum()) and (sheet.match(rows)[1] >= 0).sum() > across
    if turned:
        notes.append("The table has a row for each sample and a column for each gene.")
        # Real gene symbols are in capitals: AGE and SEX could be genes, and Age is not.
        is_value = numeric & [word not in _ABOUT_SAMPLES for word in words]
    else:
        is_value = listed | (numeric & [word not in _ABOUT_GENES for word in words])
    is_value &= [at != key and name != "" for at, name in enumerate(columns)]
    if not is_value.any():
        raise InputError(
            f"it has no column of expression values, only {listing(columns)}. "
            "Give a table with a row for each gene and a column of numbers for each sample."
        )

    values = finite(to_numbers(frame if is_value.all() else frame.loc[:, is_value]), notes)
    others = [at for at in np.flatnonzero(~is_value) if at != key and columns[at]]
    if others and not turned:
        notes.append(f"These columns describe the genes and are not samples: {listing(columns[at] for at in others)}.")
    labels = frame.iloc[:, others].set_axis([columns[at] for at in others], axis=1).set_axis(pd.Index(rows))
    bare = pd.DataFrame(index=pd.Index(columns)[is_value])
    return Expression(np.ascontiguousarray(values.T), bare, labels) if turned else Expression(values, labels, bare)


def _name_column(frame: pd.DataFrame, words: list[str], numeric: np.ndarray, own_index: bool) -> Any:
    """The place of the column that names the rows, or None to keep the row numbers of a frame in memory."""
    places = {word for words in PLACE_COLUMNS.values() for word in words}
    text = [at for at in np.flatnonzero(~numeric) if words[at] not in places]
    known = [at for at, word in enumerate(words) if word in GENE_COLUMNS or word in _SAMPLE_COLUMNS]
    if text[:1] == [0] or known or text:
        return 0 if text[:1] == [0] else (known or text)[0]
    if own_index:
        return None
    if all(name.isdigit() for name in as_names(frame.iloc[:50, 0])) and frame.iloc[:, 0].nunique() > 0.9 * len(frame):
        return 0
    raise InputError(f"no column names the genes; the first is '{frame.columns[0]}'. Add a first column called 'gene'.")
