"""Read an expression matrix from any of its formats, and put it through the same checks."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_choice, listing
from foreshock.io.cells import is_text_file, split_cells
from foreshock.io.files import extension, is_path, read_text, reading
from foreshock.io.gct import from_gct, is_gct
from foreshock.io.genes import one_row_per_gene
from foreshock.io.geo import by_gene, from_geo, is_geo
from foreshock.io.labels import as_names
from foreshock.io.layout import from_table
from foreshock.io.matrix import Expression
from foreshock.io.positions import with_places
from foreshock.io.samples import Sheet, file_stem
from foreshock.io.single_cell import from_10x, from_anndata, from_store
from foreshock.io.tables import as_frame, check_unique, with_labels
from foreshock.methods.scale import SCALES, detect_scale
from foreshock.paths import file_of

_GLANCE = 64  # samples


def read_expression(
    source: Any,
    samples: Any = None,
    *,
    platform: Any = None,
    layer: str | None = None,
    scale: str | None = None,
    design: Iterable[Any] = (),
    notes: list[str] | None = None,
) -> Expression:
    """Read a matrix, with what is known about its genes and samples.

    `source` is a DataFrame (genes x samples), an AnnData, or the path of a table, a GEO series
    matrix or data set, a GCT file, an h5ad or zarr store or a 10x folder. `samples` is a sample
    sheet: it settles which way round a table is, and samples that it does not list are left out.
    `platform` is a table from probes to genes. `layer` picks an AnnData layer, or "raw".
    `scale` overrules what the values suggest. `design` names columns that describe the samples, in a
    table that has a row for each. Whatever is dropped, merged or assumed is added to `notes`. The
    input is never changed.
    """
    notes = [] if notes is None else notes
    check_choice("scale", scale or "log", SCALES)
    scale = scale or (source.scale if isinstance(source, Expression) else None)
    sheet = None if samples is None else Sheet.read(samples, notes)
    with reading(source, "The expression matrix"):
        expression = _with_tidy_labels(_load(source, sheet, layer, design, notes), notes)
    if sheet:
        expression = sheet.describe(expression, notes)
    if platform is not None:
        expression = by_gene(expression, platform, notes)
    with reading(source, "The expression matrix"):
        return _without_empty_samples(one_row_per_gene(_with_scale(expression, scale, notes), notes), notes)


def _load(source: Any, sheet: Sheet | None, layer: str | None, design: Iterable[Any], notes: list[str]) -> Expression:
    if isinstance(source, Expression):
        return source
    if hasattr(source, "obs") and hasattr(source, "layers"):
        return from_anndata(source, layer, notes)
    path = file_of(source) if is_path(source) else None
    if path and (extension(path) in (".h5ad", ".h5", ".zarr") or (path.is_dir() and (path / "obs").is_dir())):
        return from_store(path, layer, notes)
    if layer is not None:
        raise InputError(f"it has no layer '{layer}': only AnnData, h5ad and zarr have layers. Leave out --layer.")
    if path and path.is_dir():
        return from_10x(path, notes)
    if path and extension(path) == ".mtx":
        return from_10x(path.parent, notes, prefix=path.name.rpartition("matrix.mtx")[0])
    if not path or not is_text_file(path):
        return from_table(as_frame(source, notes), sheet, design, own_index=not path, notes=notes)
    text = read_text(path, notes)
    if is_geo(text):
        return from_geo(text, notes)
    if is_gct(text):
        return from_gct(text, notes)
    cells = split_cells(text, notes, matrix=True)
    del text
    return from_table(cells, sheet, design, own_index=False, notes=notes)


def _with_tidy_labels(expression: Expression, notes: list[str]) -> Expression:
    if not len(expression.genes) or not len(expression.samples):
        raise InputError(f"it has {len(expression.genes)} genes and {len(expression.samples)} samples.")
    samples = pd.Index(_without_paths(as_names(expression.samples)), name="sample")
    check_unique(samples, "sample")
    annotation = with_places(expression.annotation.set_axis(pd.Index(as_names(expression.genes), name="gene")))
    return replace(expression, annotation=annotation, sheet=with_labels(expression.sheet.set_axis(samples), notes))


def _with_scale(expression: Expression, scale: Any, notes: list[str]) -> Expression:
    """Settle the scale. Fold changes become log-ratios."""
    places = np.arange(len(expression.samples))
    scale = scale or detect_scale(expression.select(places[:: -(-len(places) // _GLANCE)]).block(0, _GLANCE))
    if scale == "ratio":
        notes.append("The values were taken as fold changes, and converted to log2.")
        values = expression.block(0, len(places))
        return replace(expression, matrix=np.log2(np.where(values > 0, values, np.nan)), scale="log-ratio")
    return replace(expression, scale=scale)


def _without_paths(names: list[str]) -> list[str]:
    """featureCounts names a sample by its BAM file: keep the file's name or, if all are alike, its folder's."""
    stems = [file_stem(name) for name in names]
    if stems == names or len(set(stems)) == len(names):
        return stems
    folders = [PurePosixPath(name.replace("\\", "/")).parent.name for name in names]
    return folders if len(set(folders)) == len(names) else names


def _without_empty_samples(expression: Expression, notes: list[str]) -> Expression:
    if not isinstance(expression.matrix, np.ndarray) or not (empty := np.isnan(expression.matrix).all(axis=0)).any():
        return expression
    if empty.all():
        raise InputError("all of its values are missing. Export the table again.")
    notes.append(f"{empty.sum():,} samples have no values and were left out: {listing(expression.samples[empty])}.")
    return expression.select(~empty)
