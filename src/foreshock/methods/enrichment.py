"""Over-representation of gene sets, and false discovery rates."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln


def fdr(p_values: ArrayLike) -> np.ndarray:
    """Benjamini-Hochberg adjusted p-values of a 1-D array. NaN stays NaN and is not counted as a test."""
    p = np.asarray(p_values, dtype=float)
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[tested] * len(tested) / np.arange(1, len(tested) + 1)
    adjusted = np.full(p.shape, np.nan)
    adjusted[tested] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


@lru_cache(maxsize=2**16)
def overlap_p_value(overlap: int, set_size: int, selected: int, universe: int) -> float:
    """The hypergeometric chance that `selected` genes of `universe` include at least `overlap` of a set."""
    if overlap <= max(0, set_size + selected - universe):
        return 1.0
    hits = np.arange(overlap, min(set_size, selected) + 1)
    ways = _log_choose(set_size, hits) + _log_choose(universe - set_size, selected - hits)
    return min(1.0, float(np.exp(ways - _log_choose(universe, selected)).sum()))


def enrich(
    selected: Collection[str],
    measured: Collection[str],
    gene_sets: Mapping[str, Collection[str]],
    *,
    min_size: int = 3,
) -> pd.DataFrame:
    """Test each gene set for overlap with `selected`, against the `measured` genes only.

    Returns a row per set that overlaps, best first. The FDR counts every set with `min_size` measured genes.
    """
    universe = set(measured)
    chosen = universe.intersection(selected)
    rows = []
    for name, genes in gene_sets.items():
        members = universe.intersection(genes)
        if len(members) >= min_size:
            shared = sorted(members & chosen)
            expected = len(members) * len(chosen) / len(universe)
            p_value = overlap_p_value(len(shared), len(members), len(chosen), len(universe))
            rows.append((name, len(members), len(shared), expected, p_value, ", ".join(shared)))
    table = pd.DataFrame(rows, columns=["gene_set", "size", "overlap", "expected", "p_value", "genes"])
    table.insert(5, "fdr", fdr(table["p_value"]))
    return table[table["overlap"] > 0].sort_values("p_value", kind="stable").set_index("gene_set")


def _log_choose(n: int, k: int | np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
