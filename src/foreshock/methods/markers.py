"""The dynamical network marker of Liu et al. 2015: its index, and the search for its dominant group.

Arrays are variables x samples, without missing values. Divide each variable by its usual spread first
if the variables are in different units.
"""

from typing import NamedTuple

import numpy as np

EPSILON = 0.01  # keeps the index finite when nothing is correlated with the group


class MarkerIndex(NamedTuple):
    """Equation 1 and its three parts."""

    sd: float
    pcc_in: float
    pcc_out: float
    score: float


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Centre and scale the last axis so that dot products are correlations. Constant rows become zero."""
    centred = values - values.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    varies = np.ptp(values, axis=-1, keepdims=True) > 0
    return np.divide(centred, length, out=np.zeros_like(centred), where=varies & (length > 0))


def marker_index(values: np.ndarray, members: np.ndarray) -> MarkerIndex:
    """Score the rows `members`: mean SD x mean |correlation| inside / (mean |correlation| with the rest + EPSILON).

    A part with no pairs to average is 1, so a lone variable scores about its SD, as the paper says.
    """
    unit = unit_rows(values)
    group = unit[members]
    inside = _absolute_sums(group, group).sum()
    outside = _absolute_sums(group, unit).sum() - inside
    sd = values[members].std(axis=1, ddof=1).sum()
    return _from_sums(len(group), len(unit), sd, inside - np.square(group).sum(), outside)


def dominant_group(values: np.ndarray, *, candidates: int = 200, min_size: int = 2) -> np.ndarray:
    """The sorted rows that fluctuate most strongly together.

    The `candidates` most variable rows are clustered by absolute correlation, and the cluster with the largest
    index x sqrt(size) wins: the index alone would always pick the tightest pair. The group leaves at least one
    row outside when it can.
    """
    from scipy.cluster.hierarchy import linkage

    total = len(values)
    if total <= min_size:
        return np.arange(total)
    sd = values.std(axis=1, ddof=1)
    top = np.argsort(-sd, kind="stable")[: max(candidates, min_size)]
    unit = unit_rows(values)
    similarity = np.minimum(np.abs(unit[top] @ unit[top].T), 1)
    with_all = _absolute_sums(unit[top], unit) - similarity.diagonal()
    merges = linkage(1 - similarity[np.triu_indices(len(top), 1)], method="average")[:, :2].astype(int)

    clusters = [[row] for row in range(len(top))]
    inside = [0.0] * len(top)
    best, best_score = clusters[0], -np.inf
    for left, right in merges:
        rows = clusters[left] + clusters[right]
        clusters.append(rows)
        inside.append(inside[left] + inside[right] + 2 * similarity[clusters[left]][:, clusters[right]].sum())
        if len(rows) < min_size or (len(rows) == total and len(best) >= min_size):
            continue
        index = _from_sums(len(rows), total, sd[top[rows]].sum(), inside[-1], with_all[rows].sum() - inside[-1])
        if (score := index.score * np.sqrt(len(rows))) > best_score:
            best, best_score = rows, score
    return np.sort(top[best])


def _from_sums(size: int, total: int, sd: float, inside: float, outside: float) -> MarkerIndex:
    pcc_in = inside / (size * (size - 1)) if size > 1 else 1.0
    pcc_out = outside / (size * (total - size)) if total > size else 1.0
    sd /= size
    return MarkerIndex(float(sd), float(pcc_in), float(pcc_out), float(sd * pcc_in / (pcc_out + EPSILON)))


def _absolute_sums(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each row's summed |correlation| with `others`, a slab at a time so that no square matrix is built."""
    step = max(1, 2**18 // len(rows))
    sums = np.zeros(len(rows))
    for start in range(0, len(others), step):
        slab = rows @ others[start : start + step].T
        sums += np.abs(slab, out=slab).sum(axis=1)
    return sums
