"""A study's values as logs, and what their scale does to the fluctuations that can be seen."""

from typing import Any

import numpy as np

from foreshock.methods.residuals import TINY
from foreshock.methods.scale import Scale, library_sizes, magnification, sensitivity, to_log2

WHOLE_TRANSCRIPTOME = 500  # from this many genes on, what moves them all alike is technical
LOWEST_MEASURED = 2  # logs that all exceed this, but for some zeros, have those in place of missing values
LOW_COUNT, UNEVEN_DEPTH = 16, 0.1  # the latter is an SD of log library size


def on_log_scale(values: Any, scale: Scale, notes: list[str]) -> tuple[Any, list[np.ndarray]]:
    """Log values, and the measures of depth whose effects dividing by library size does not remove."""
    sizes = library_sizes(values) if scale == "counts" else None
    factor = magnification(values, scale, notes)
    logs = to_log2(values if factor == 1 else values * factor, scale, sizes=sizes, notes=notes)
    detected = np.ravel((logs != 0).sum(axis=0)) / logs.shape[0]
    panel_of_cells = logs.shape[0] >= 50 and logs.shape[1] >= 300 and detected.mean() < 0.7
    if panel_of_cells or (logs.shape[0] >= WHOLE_TRANSCRIPTOME and detected.mean() < 0.5):
        notes.append("Many values are zero, so the share of genes detected in each sample was used as a covariate.")
        return logs, [detected] if sizes is None else [detected, np.log(sizes)]
    # Even depths differ mainly through the modules themselves, which the covariate would then remove.
    if sizes is None or np.log(sizes).std() < UNEVEN_DEPTH or np.mean(np.ravel(values.mean(1)) < LOW_COUNT) < 0.02:
        return logs, []
    notes.append("Library size was also used as a covariate, since low counts still depend on it.")
    return logs, [np.log(sizes)]


def without_false_zeros(logs: Any, notes: list[str]) -> Any:
    """Take as missing the zeros that lie far below all other values, as they do in proteomics."""
    zeros = logs == 0 if isinstance(logs, np.ndarray) else np.zeros(1, bool)
    if not 0 < zeros.mean() < 0.5 or np.nanquantile(logs[~zeros], 0.001) < LOWEST_MEASURED:
        return logs
    notes.append(f"{zeros.sum():,} zeros far below all other values were taken as missing; --scale log keeps them.")
    return np.where(zeros, np.nan, logs)


def responses(logs: np.ndarray, groups: np.ndarray, scale: Scale) -> np.ndarray:
    """Genes x groups: how much of a fluctuation shows in each group, as a share of the most. At the floor none does."""
    if scale not in ("counts", "linear") and np.nanmin(logs) != 0:
        return np.ones((len(logs), groups.max() + 1), np.float32)
    parts = [logs[:, groups == group] for group in range(groups.max() + 1)]
    slopes = np.column_stack([sensitivity(part, 1 - (part == 0).mean(axis=1)) for part in parts])
    unmeasured = np.column_stack([np.isnan(part).all(axis=1) for part in parts])
    return np.where(unmeasured, 1, slopes / (slopes.max(axis=1, keepdims=True) + TINY)).astype(np.float32)
