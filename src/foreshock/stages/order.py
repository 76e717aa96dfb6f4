"""Put stage labels in order: as told, by number, or by what they say about time. Never alphabetically."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io import find_label
from foreshock.io.labels import folded, keyword, named
from foreshock.stages.wording import ranks_of

MOST_STAGES = 100


def ordered_stages(
    sheet: pd.DataFrame, column: Any, stage_order: str | Sequence[Any] | None, notes: list[str]
) -> tuple[list[Any], np.ndarray]:
    """The labels in order, and each sample's place among them, which is -1 if it has none."""
    codes, unique = pd.factorize(sheet[column])
    labels = unique.tolist()
    if len(labels) > MOST_STAGES:
        raise InputError(
            f"Column '{column}' has {len(labels):,} different values, and the limit is {MOST_STAGES} stages. "
            "Name a column that groups the samples, or cut a numeric one into stages with --bins."
        )
    ranks: np.ndarray | None
    if stage_order is not None:
        ranks = _as_told(labels, stage_order, column, notes)
    elif isinstance(sheet[column].dtype, pd.CategoricalDtype) and sheet[column].cat.ordered:
        ranks = sheet[column].cat.categories.get_indexer(labels).astype(float)
    elif (ranks := _from_column(sheet, column, codes, notes)) is None and (ranks := ranks_of(labels)) is None:
        ranks = _from_position(labels, codes, column, notes)

    kept = np.flatnonzero(~np.isnan(ranks))
    _, first, merged = np.unique(ranks[kept], return_index=True, return_inverse=True)
    if len(first) < len(kept):
        twins = [labels[at] for at in kept[np.bincount(merged)[merged] > 1]]
        notes.append(f"Labels that name the same time were merged: {listing(twins)}.")
    places = np.full(len(labels) + 1, -1)
    places[kept] = merged
    return [labels[at] for at in kept[first]], places[codes]


def binned(values: pd.Series, bins: int, notes: list[str]) -> tuple[list[Any], np.ndarray]:
    """Cut pseudotime into stages of about equal size, each labelled by its median."""
    if not pd.api.types.is_numeric_dtype(values):
        raise InputError(f"--bins cuts numbers into stages, but column '{values.name}' holds text. Leave it out.")
    times = values.to_numpy(float, na_value=np.nan)
    known = np.isfinite(times)
    edges = np.quantile(times[known], np.linspace(0, 1, bins + 1)[1:-1]) if known.any() else []
    places = np.full(len(times), -1)
    places[known] = np.unique(np.digitize(times[known], edges), return_inverse=True)[1]
    middles = [float(np.median(times[places == place])) for place in range(places.max() + 1)]
    roundings = ([float(f"{middle:.{digits}g}") for middle in middles] for digits in range(3, 18))
    notes.append(f"'{values.name}' was cut into {len(middles)} stages of about equal size, named by their medians.")
    return next(labels for labels in roundings if len(set(labels)) == len(middles)), places


def _as_told(labels: list[Any], order: str | Sequence[Any], column: Any, notes: list[str]) -> np.ndarray:
    wanted = [find_label(labels, name, column) for name in (order.split(",") if isinstance(order, str) else order)]
    if len(set(wanted)) < len(wanted):
        raise InputError(f"The stage order names a stage twice: {listing(wanted, 20)}. Name each once.")
    if others := [label for label in labels if label not in wanted]:
        notes.append(f"Stages that the stage order does not name were left out: {listing(others)}.")
    return np.array([wanted.index(label) if label in wanted else np.nan for label in labels], float)


def _from_column(sheet: pd.DataFrame, column: Any, codes: np.ndarray, notes: list[str]) -> np.ndarray | None:
    """Use a column such as `stage_order`, if it gives each stage a number of its own."""
    name = named(sheet.columns, [f"{keyword(column)}order", "stageorder"])
    if name is None or not pd.api.types.is_numeric_dtype(sheet[name]):
        return None
    numbers = sheet[name][codes >= 0].groupby(codes[codes >= 0])
    if (numbers.nunique() != 1).any() or not numbers.first().is_unique:
        return None
    notes.append(f"The stages were put in the order of column '{name}'.")
    return numbers.first().to_numpy(float)


def _from_position(labels: list[Any], codes: np.ndarray, column: Any, notes: list[str]) -> np.ndarray:
    """Trust the order of the samples only if someone seems to have arranged them stage by stage."""
    names = [folded(label) for label in labels]
    if len(labels) > 2 and ((np.diff(codes[codes >= 0]) < 0).any() or names == sorted(names)):
        raise InputError(
            f"The labels in column '{column}' do not say which stage comes first: {listing(labels, 30)}. "
            "List them from first to last, with commas between, as --stage-order."
        )
    notes.append(f"The stages were taken in the samples' order: {listing(labels, 12)}. Change it with --stage-order.")
    return np.arange(len(labels), dtype=float)
