"""What is normal for each gene: its level in the reference, its spread, and how it should answer to dosage."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.genome.layout import FEWEST_GENES
from foreshock.methods.scale import SCALES, Scale, magnification, row_means, sensitivity, to_log2

PRIOR_SAMPLES = 6  # a gene's own spread counts for as much as the typical gene's once it has this many samples
MEDIAN_EFFICIENCY = 0.37  # what a sample is worth to a median absolute deviation, against a variance
MOST_EXCESS = 1.5  # over the spread of genes of its level; any more is taken for real differences, not noise
DROPOUTS = 0.1  # bulk samples detect their most often seen genes all but always; single cells do not
LEAST_SENSITIVITY = 0.02


@dataclass(frozen=True, eq=False)
class Baseline:
    scale: Scale
    against: str
    """What the ratios are to: "normals", "cohort", or "none" when they came as ratios."""
    depth: float
    """The total to which unlogged samples are scaled."""
    unit: float
    """What turns logged values into log2."""
    single_cells: bool
    genes: pd.DataFrame
    """`level` in the reference, `spread` around a gene's own centre, expected `sensitivity`, and if `expressed`."""

    @property
    def centre(self) -> str:
        return "mean" if self.single_cells else "median"

    @cached_property
    def level(self) -> np.ndarray:
        return self.genes["level"].to_numpy(np.float32)

    @cached_property
    def expressed(self) -> np.ndarray:
        return self.genes["expressed"].to_numpy(bool)

    @cached_property
    def damping(self) -> np.ndarray:
        """What each gene's ratios are divided by so that none is much noisier than the typical expressed gene."""
        spread = self.genes["spread"].to_numpy(np.float32)
        return np.maximum(spread / np.median(spread[self.expressed]), 1)[:, None]

    def without(self, genes: np.ndarray) -> "Baseline":
        """The same, with nothing to be learnt from `genes`."""
        table = self.genes
        return replace(
            self, genes=table.assign(expressed=table["expressed"] & ~genes, sensitivity=table["sensitivity"] * ~genes)
        )


def column_medians(values: np.ndarray) -> np.ndarray:
    """The median of each column without its NaNs, or 0 if that is all it has. Sorting is far faster than nanmedian."""
    ordered = np.array(values.T, order="C")
    ordered.sort(axis=1)
    counts, rows = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(ordered))
    return np.nan_to_num((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)


def moderated(variances: np.ndarray, counts: np.ndarray, typical: float) -> np.ndarray:
    """Standard deviations, drawn towards the typical variance where they rest on few samples."""
    return np.sqrt((variances * counts + max(typical, 1e-8) * PRIOR_SAMPLES) / (counts + PRIOR_SAMPLES)).astype(
        np.float32
    )


def as_log2(values: np.ndarray, rows: np.ndarray, scale: Scale, depth: float, unit: float) -> np.ndarray:
    """A new float32 array with `rows` of `values` as log2. Row -1 is missing."""
    picked = np.ascontiguousarray(values, np.float32).take(rows, axis=0)
    picked[rows < 0] = np.nan
    if scale in ("counts", "linear"):
        return to_log2(picked, scale, sizes=_totals(values) / depth)
    return picked if unit == 1 else picked * np.float32(unit)


def _totals(values: np.ndarray) -> np.ndarray:
    totals = values.sum(axis=0)
    totals = np.nansum(values, axis=0) if np.isnan(totals).any() else totals
    return np.where(totals > 0, totals, 1)


def learn_baseline(
    tumours: np.ndarray,
    normals: np.ndarray | None,
    rows: np.ndarray,
    genes: pd.Index,
    scale: Scale,
    against: str,
    notes: list[str],
) -> Baseline:
    """Learn from the values of some tumours and normals, as they were read. `rows` puts them in genome order."""
    depth = float(np.median(_totals(tumours))) * magnification(tumours, scale, notes)
    floor = float(np.fmin.reduce(tumours, axis=None)) if scale == "log" else 0.0
    detected = row_means(np.where(tumours == tumours, tumours > floor, np.float32("nan")))[0][rows]
    single_cells = scale != "log-ratio" and _has_dropouts(detected, tumours.shape[1])
    unit = 1 / np.log(2) if single_cells and scale == "log" and _is_natural_log(tumours[:, :64]) else 1.0
    if scale in ("counts", "linear"):
        notes.append(f"The values were taken as {SCALES[scale]}, scaled to one total and converted to log2(x + 1).")
    elif scale == "log":
        notes.append(f"The values were taken as absolute expression, in {'log2' if unit == 1 else 'natural logs'}.")
    if single_cells:
        notes.append("Even common genes are often zero, so the samples were treated as single cells.")

    logs = as_log2(tumours, rows, scale, depth, unit)
    centres, variances, counts = _moments(logs, single_cells)
    level = centres if against == "cohort" else np.zeros(len(rows))
    if normals is not None:
        level, _, measured = _moments(as_log2(normals, rows, scale, depth, unit), single_cells)
        level = np.where(measured > 0, level, np.nan)
    if scale == "log-ratio":
        slopes, expressed = np.ones(len(rows)), (counts > 0) & ((variances > 0) | (counts < 3))
    else:
        slopes = sensitivity(logs - np.float32(floor * unit), detected)
        expressed = detected >= (min(0.5, np.quantile(detected, 0.9)) if single_cells else 0.5)
        expressed &= (detected > 0) & ((variances > 0) | (counts < 3))
    expressed &= ~np.isnan(level)
    if expressed.sum() < FEWEST_GENES / 2:
        raise InputError(f"Only {expressed.sum()} genes are expressed and vary between samples. Check the matrix.")
    usable = (expressed | single_cells) & (slopes > LEAST_SENSITIVITY) & ~np.isnan(level)
    worth = (counts - 1).clip(min=0) * (1 if single_cells else MEDIAN_EFFICIENCY)
    spread = moderated(variances, worth, float(np.median(variances[expressed])))
    spread = np.minimum(spread, MOST_EXCESS * _trend(spread, centres, expressed))
    table = {"level": level, "spread": spread, "sensitivity": slopes * usable}
    frame = pd.DataFrame(table, genes, dtype=np.float32).assign(expressed=expressed)
    return Baseline(scale, against, depth, float(unit), single_cells, frame)


def _has_dropouts(detected: np.ndarray, samples: int) -> bool:
    common = np.sort(detected)[-min(3000, len(detected) // 3) :]
    return samples >= 10 and bool(common.mean() < 1 - DROPOUTS)


def _is_natural_log(values: np.ndarray) -> bool:
    """Cells were scaled to one total before their logs were taken, so the right base gives equal totals back."""
    natural, binary = (np.log(_totals(np.expm1(values * factor))).std() for factor in (1, np.log(2)))
    return bool(natural < binary / 2)


def _moments(logs: np.ndarray, single_cells: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's centre, variance and number of values. For bulk samples, a few extreme ones count for little."""
    if single_cells:
        centres, counts = row_means(logs)
        return centres, row_means((logs - centres[:, None].astype(np.float32)) ** 2)[0], counts
    centres = column_medians(logs.T)
    deviations = logs - centres[:, None]
    distances = column_medians(np.abs(deviations - column_medians(deviations)).T)
    return centres, (1.4826 * distances) ** 2, np.count_nonzero(logs == logs, axis=1)


def _trend(spread: np.ndarray, levels: np.ndarray, expressed: np.ndarray) -> np.ndarray:
    """The typical spread of expressed genes at each gene's level."""
    tenths = np.array_split(np.flatnonzero(expressed)[np.argsort(levels[expressed], kind="stable")], 10)
    middles, typical = ([np.median(values[tenth]) for tenth in tenths] for values in (levels, spread))
    return np.interp(levels, middles, typical)
