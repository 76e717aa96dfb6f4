"""Find the genes, the samples and the annotation in a plain table."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foreshock.errors import InputError, listing
from foreshock.io.genes import GENE_COLUMNS
from foreshock.io.labels import as_names, keyword, named
from foreshock.io.limits import check_dense
from foreshock.io.matrix import Expression
from foreshock.io.numeric import measured, numeric_columns, to_numbers
from foreshock.io.positions import PLACE_COLUMNS
from foreshock.io.samples import SAMPLE_COLUMNS, Sheet

STAGE_COLUMNS = ("stage", "time", "timepoint", "day", "hour", "week", "pseudotime", "dose", "condition")
SUBJECT_COLUMNS = ("subject", "patient", "donor", "individual")

_DESIGN = {*STAGE_COLUMNS, *SUBJECT_COLUMNS}
_ABOUT_SAMPLES = _DESIGN | {"group", "batch", "replicate", "age", "sex", "cluster", "stageorder"}
_ABOUT_SAMPLES |= {"rin", "reads", "totalreads", "libsize", "librarysize", "sizefactor", "depth", "lane", "plate"}
_ABOUT_SAMPLES |= {"pmi", "bmi", "weight", "height", "purity", "ncountrna", "nfeaturerna", "percentmt"}
_PLACES = {word for words in PLACE_COLUMNS.values() for word in words}
_PROFILES = {"logfc", "log2fc", "log2foldchange", "mean", "average"}
_ABOUT_GENES = {*GENE_COLUMNS, *_PLACES, *_PROFILES, "length", "genelength", "effectivelength", "width", "strand", "gc"}
_ABOUT_GENES |= {"gccontent", "description", "basemean", "aveexpr", "lfcse", "stat", "pvalue", "padj", "adjpval", "fdr"}
_ABOUT_GENES |= {"total", "sum", "gweight", "locuslink", "transcriptid", "transcriptids"}
_ABOUT_GENES |= {"sd", "stdev", "std", "se", "sem", "var", "variance", "cv", "median", "min", "max"}


def from_table(
    frame: pd.DataFrame, sheet: Sheet | None, design: Iterable[Any], *, own_index: bool, notes: list[str]
) -> Expression:
    """The matrix in a table, either way round or long. `own_index` says that the frame's index may name its rows."""
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    columns = as_names(frame.columns)
    words = [keyword(name) for name in columns]
    numeric = numeric_columns(frame)
    if set(words) & set(SAMPLE_COLUMNS) and set(words) & (set(GENE_COLUMNS) - {"id", "name"}):
        return _from_long(frame, notes)
    has_names = own_index and (frame.index.name or frame.index.dtype.kind != "i")
    key = None if has_names else _name_column(frame, words, numeric, own_index)
    rows = as_names(frame.index if key is None else frame.iloc[:, key])

    listed = sheet.match(columns)[1] >= 0 if sheet else np.zeros(len(columns), bool)
    described = {keyword(name) for name in design if name is not None}
    if sheet:
        across = listed.sum()
        few = 2 * across < min(len(sheet.table), numeric.sum())
        turned = few and (sheet.match(rows)[1] >= 0).sum() > max(across, 1)
    else:
        by_sample = keyword(frame.index.name if key is None else columns[key]) in SAMPLE_COLUMNS
        turned = by_sample or not (_DESIGN | described).isdisjoint(words)
    usable = np.array([at != key and name != "" for at, name in enumerate(columns)], bool)
    if turned:
        notes.append("The table has a row for each sample and a column for each gene.")
        is_value = usable & numeric & ~np.isin(words, list(_ABOUT_SAMPLES | described))
    else:
        about_genes = np.array([word in _ABOUT_GENES or "detectionp" in word for word in words], bool)
        is_value = usable & (listed | (numeric & ~about_genes))
        is_value = is_value if is_value.any() else usable & numeric & np.isin(words, list(_PROFILES))
    if not is_value.any():
        raise InputError(
            f"it has no column of expression values, only {listing(columns) or 'an index'}. "
            "Give a table with a row for each gene and a column of numbers for each sample."
        )
    names = pd.Index(columns)
    if (
        key is not None
        and not own_index
        and not listed.any()
        and words[key] not in ("", *GENE_COLUMNS, *SAMPLE_COLUMNS)
    ):
        _check_header(names[is_value])

    # A spreadsheet may describe its samples in the rows below their names.
    top = 0 if turned else len(list(takewhile(lambda name: keyword(name) in _ABOUT_SAMPLES, rows)))
    sample_rows = {
        rows[at]: pd.array(as_names(frame.iloc[at, is_value]), pd.ArrowDtype(pa.string())) for at in range(top)
    }
    if top:
        notes.append(f"These rows describe the samples and are not genes: {listing(sample_rows)}.")
        frame, rows = frame.iloc[top:], rows[top:]

    values = measured(to_numbers(frame if is_value.all() else frame.loc[:, is_value]), notes)
    is_label = usable & ~is_value
    if not turned and len(others := names[is_label & ~np.isin(words, list(_PLACES))]):
        notes.append(f"These columns describe the genes and are not samples: {listing(others)}.")
    labels = frame.loc[:, is_label].set_axis(names[is_label], axis=1).set_axis(pd.Index(rows))
    bare = pd.DataFrame(sample_rows, names[is_value])
    return Expression(np.ascontiguousarray(values.T), bare, labels) if turned else Expression(values, labels, bare)


def _name_column(frame: pd.DataFrame, words: list[str], numeric: np.ndarray, own_index: bool) -> int | None:
    """The place of the column that names the rows, or None to keep the row numbers of a frame in memory."""
    text = [int(at) for at in np.flatnonzero(~numeric) if words[at] not in _PLACES | _ABOUT_SAMPLES]
    known = [at for at, word in enumerate(words) if word in GENE_COLUMNS + SAMPLE_COLUMNS]
    if 0 in text or (known or text):
        return 0 if 0 in text else (known or text)[0]
    if own_index:
        return None
    first = as_names(frame.iloc[:, 0])
    is_measured = len(set(first)) < 0.9 * len(first) or any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in first[:20])
    if is_measured or words[0] in _PLACES:
        raise InputError(f"no column names the genes; the first is '{frame.columns[0]}'. Add one called 'gene'.")
    return 0


def _check_header(names: pd.Index) -> None:
    """Numbers can name samples, as rising times do; otherwise they are the first gene's values."""
    numbers = pd.to_numeric(names.str.replace(",", "."), errors="coerce")
    if numbers.notna().mean() > 0.5 and not (len(names) > 2 and numbers.is_monotonic_increasing and numbers.is_unique):
        raise InputError(
            f"its first row holds numbers ({listing(names, 3)}) where the samples' names should be. "
            "Add a header row that starts with 'gene'."
        )


def _from_long(frame: pd.DataFrame, notes: list[str]) -> Expression:
    """A row for each gene in each sample. Other columns describe the genes or the samples."""
    gene, sample = named(frame.columns, GENE_COLUMNS), named(frame.columns, SAMPLE_COLUMNS)
    (rows, genes), (columns, samples) = (pd.factorize(frame[name], use_na_sentinel=False) for name in (gene, sample))
    rest = frame.drop(columns=[gene, sample, ""], errors="ignore")
    words = np.array([keyword(name) for name in rest.columns], str)
    about_genes = np.isin(words, list(_ABOUT_GENES - _PROFILES))
    is_value = numeric_columns(rest) & ~about_genes & ~np.isin(words, list(_ABOUT_SAMPLES))
    if is_value.sum() != 1:
        raise InputError(
            f"with columns '{gene}' and '{sample}' it should have one column of values, but it has "
            f"{listing(rest.columns[is_value]) or 'none'}. Keep one."
        )
    if (again := pd.Index(rows * len(samples) + columns).duplicated()).any():
        at = again.argmax()
        raise InputError(f"row {frame.index[at]} repeats {genes[rows[at]]} in {samples[columns[at]]}. Keep one value.")
    check_dense(len(genes), len(samples))
    values = np.full((len(genes), len(samples)), np.nan)
    values[rows, columns] = measured(to_numbers(rest.loc[:, is_value])[:, 0], notes)
    notes.append("The table has a row for each gene in each sample.")
    annotation = rest.iloc[np.unique(rows, return_index=True)[1], about_genes].set_axis(genes)
    sheet = rest.iloc[np.unique(columns, return_index=True)[1], ~about_genes & ~is_value].set_axis(samples)
    return Expression(values, annotation, sheet)
