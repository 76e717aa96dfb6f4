"""Tell what scale expression values are on, and bring them to log2. Matrices are genes x samples."""

import math
from typing import Any, Literal

import numpy as np

Scale = Literal["counts", "linear", "log", "ratio", "log-ratio"]
SCALES = {
    "counts": "counts",
    "linear": "unlogged values",
    "log": "absolute logs",
    "ratio": "fold changes",
    "log-ratio": "log-ratios",
}

_LARGEST_LOG = 50  # Above any log2 intensity or qPCR cycle, below the top of any unlogged matrix.
_LONGEST_TAIL = 5  # From the 90th percentile to the 99.9th, logs double and unlogged values grow tenfold.
_LARGEST_SHARE = 100
_ENOUGH_GENES = 500  # With fewer, a change in one module would pass for a change in library size.


def detect_scale(values: Any) -> Scale:
    """The scale of a dense or sparse matrix, judged from up to 64 evenly spaced samples.

    "counts" are whole and not negative. "linear" values are other unlogged ones, such as TPM or
    array intensities. "log-ratio" values centre on zero and "ratio" values on one. "log" is the rest.
    """
    part = values[:, :: -(-values.shape[1] // 64) or 1]
    part = part.toarray() if hasattr(part, "toarray") else np.asarray(part)
    seen = part[np.isfinite(part)]
    if not seen.size:
        return "log"
    if seen.min() >= 0 and np.array_equal(seen, np.rint(seen)):
        return "counts"
    seen.sort()
    bottom, low, middle, high, top = _quantiles(seen, 0.001, 0.25, 0.5, 0.75, 0.999)
    positive = seen[0] >= 0 and _quantiles(seen, 0.02)[0] > 0  # but for a few that were rounded to zero
    if positive and high < 3 * low and 0.7 < middle < 1.4:
        logs = np.log2(np.where(part > 0, part, np.nan))
        if _are_ratios(logs, *np.log2([low, middle, high])):
            return "ratio"
    if top > _LARGEST_LOG and top > -3 * bottom:
        return "linear"
    if seen[0] >= 0:
        usual, highest = _quantiles(seen[seen > 0], 0.9, 0.999)
        shares = any(np.allclose(np.nansum(part, axis=0), whole, rtol=0.005) for whole in (1, 100))
        return "linear" if shares or (positive and middle < 0.25) or highest > _LONGEST_TAIL * usual else "log"
    return "log-ratio" if _are_ratios(part, low, middle, high) else "log"


def _quantiles(ordered: np.ndarray, *shares: float) -> np.ndarray:
    return ordered[np.rint(np.multiply(shares, len(ordered) - 1)).astype(int)]


def _are_ratios(logs: np.ndarray, low: float, middle: float, high: float) -> bool:
    """Whether logs with these quartiles centre on zero, and are not absolute ones from which a constant was taken."""
    width = high - low  # about 1 for log2 ratios
    centred = low < 0 < high and abs(middle) < 0.3 * width
    if not centred and (abs(middle) > 1 or width > 1.5):
        return False
    if (share := shared_variance(logs)) is None:
        return width < (3 if centred else 1)
    return (centred and width < 1) or share < (0.78 if centred and width < 3 else 0.5)


def shared_variance(values: np.ndarray) -> float | None:
    """The share of the variance that lies between genes, and so is the same in all samples; None for one sample."""
    steps = np.diff(values, axis=1)
    steps = steps[np.isfinite(steps)]
    return float(1 - np.mean(steps**2) / (2 * np.nanvar(values) + 1e-300)) if steps.size else None


def magnification(values: Any, scale: Scale, notes: list[str]) -> float:
    """What unlogged values as small as shares must be multiplied by, for log2(x + 1) to act as a logarithm."""
    entries = values.data if hasattr(values, "toarray") else values
    if scale != "linear" or not entries.size or not 0 < np.fmax.reduce(entries, axis=None) <= _LARGEST_SHARE:
        return 1.0
    notes.append("The values are unlogged and small, as shares are, so they were scaled to about a million a sample.")
    return float(1e6 * values.shape[1] / np.nansum(entries.clip(min=0), dtype=float))


def library_sizes(values: Any) -> np.ndarray:
    """Each sample's depth relative to a typical sample's.

    It is the median ratio to the geometric mean over the genes seen in every sample (Anders and
    Huber 2010), or the sample's total where such genes are few, as in single cells.
    """
    sparse = hasattr(values, "toarray")
    everywhere = np.flatnonzero(np.ravel((values > 0).sum(axis=1)) == values.shape[1])
    if len(everywhere) >= max(1, min(100, values.shape[0] / 2)):
        logs = np.log(values[everywhere].toarray() if sparse else values[everywhere])
        sizes = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    else:
        sizes = np.ravel(values.sum(axis=0, dtype=float) if sparse else np.nansum(values.clip(min=0), 0, dtype=float))
    filled = sizes > 0
    return np.where(filled, sizes / np.median(sizes[filled]), 1.0) if filled.any() else np.ones(len(sizes))


def sensitivity(logs: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """How far each gene's mean log2(x + 1) moves when its abundance doubles: by 1 if strong, and less near the floor.

    Where a gene is often missed, abundance also moves how often it is `detected`, as it would for Poisson counts.
    """
    missed = (1 - detected).clip(1e-9, 1 - 1e-9)
    seen_once = -np.log(missed) * missed / (1 - missed)  # among the samples that detect it
    return np.log(2) * seen_once * row_means(logs)[0] + (1 - seen_once) * row_means(1 - np.exp2(-logs))[0]


def row_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row without its NaNs, or 0 if that is all it has, and how many values that took."""
    seen = values == values
    counts = np.count_nonzero(seen, axis=1)
    return (values if seen.all() else np.where(seen, values, 0)).sum(axis=1) / counts.clip(min=1), counts


def to_log2(values: Any, scale: Scale, *, sizes: np.ndarray | None = None, notes: list[str] | None = None) -> Any:
    """Counts and linear values as log2(value / library size + 1); logs as they are, not copied.

    Sparse stays sparse and missing stays missing. Negative intensities count as zero. Linear values
    of a small gene panel keep their sizes. To convert a matrix block by block, pass each
    block's own `sizes`.
    """
    notes = [] if notes is None else notes
    if scale in ("log", "log-ratio"):
        notes.append(f"The values were taken as {SCALES[scale]}, and not transformed.")
        return values
    if sizes is None and (scale == "counts" or values.shape[0] >= _ENOUGH_GENES):
        sizes = library_sizes(values)
    adjusted = "and " if sizes is None else "divided by each sample's library size and "
    notes.append(f"The values were taken as {SCALES[scale]}, {adjusted}converted to log2(x + 1).")
    dtype = np.result_type(values.dtype, np.float32)
    sizes = np.ones(values.shape[1], dtype) if sizes is None else np.asarray(sizes, dtype)
    if not hasattr(values, "toarray"):
        return _log2_plus_one(values, sizes)
    logs = values.tocsc().astype(dtype)
    logs.data = _log2_plus_one(logs.data, np.repeat(sizes, np.diff(logs.indptr)))
    return logs


def _log2_plus_one(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Works on one copy, and with the natural log, which numpy vectorises on more processors."""
    logs = values / sizes
    np.maximum(logs, 0, out=logs)
    logs += 1
    np.log(logs, out=logs)
    logs *= 1 / math.log(2)
    return logs
