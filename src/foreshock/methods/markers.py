"""The dynamical network marker of Liu et al. 2015: its index, and the search for its dominant group.

Arrays are variables x samples, without missing values. Divide each variable by its usual spread first
if the variables are in different units.
"""

from typing import Any, NamedTuple

import numpy as np

EPSILON = 0.01  # keeps the index finite when nothing is correlated with the group


class MarkerIndex(NamedTuple):
    """Equation 1 and its three parts."""

    sd: float
    pcc_in: float
    pcc_out: float
    score: float


def index_from_parts(sd: Any, pcc_in: Any, pcc_out: Any) -> Any:
    """Equation 1, on numbers or arrays."""
    return sd * pcc_in / (pcc_out + EPSILON)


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
    return MarkerIndex(*map(float, _from_sums(len(group), len(unit), sd, inside - np.square(group).sum(), outside)))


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

    # A row for each node of the tree: its members, and their summed similarity to each candidate.
    member, closeness = np.eye(2 * len(top) - 1, len(top)), np.empty((2 * len(top) - 1, len(top)))
    closeness[: len(top)] = similarity - np.diag(similarity.diagonal())
    for node, (left, right) in enumerate(merges.tolist(), len(top)):
        member[node], closeness[node] = member[left] + member[right], closeness[left] + closeness[right]
    member, closeness = member[len(top) :], closeness[len(top) :]
    size, inside = member.sum(axis=1), np.einsum("ij,ij->i", member, closeness)
    score = _from_sums(size, total, member @ sd[top], inside, member @ with_all - inside)[-1] * np.sqrt(size)
    score = np.where(size < min_size, -2, np.where(size == total, -1, score))
    return np.sort(top[member[np.argmax(score)] > 0])


def _from_sums(size: Any, total: int, sd: Any, inside: Any, outside: Any) -> tuple[Any, ...]:
    pcc_in = np.where(size > 1, inside / np.maximum(size * (size - 1), 1), 1)
    pcc_out = np.where(size < total, outside / np.maximum(size * (total - size), 1), 1)
    return sd / size, pcc_in, pcc_out, index_from_parts(sd / size, pcc_in, pcc_out)


def _absolute_sums(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each row's summed |correlation| with `others`, a slab at a time so that no square matrix is built."""
    step = max(1, 2**18 // len(rows))
    sums = np.zeros(len(rows))
    for start in range(0, len(others), step):
        slab = rows @ others[start : start + step].T
        sums += np.abs(slab, out=slab).sum(axis=1)
    return sums
