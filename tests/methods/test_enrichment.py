import numpy as np
import pytest
from scipy import stats

from foreshock.methods.enrichment import enrich, fdr, overlap_p_value


def test_fdr_matches_scipy_and_skips_missing_values():
    p = np.random.default_rng(0).random(50) ** 3
    adjusted = fdr(np.r_[np.nan, p])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(stats.false_discovery_control(p))


def test_overlap_matches_scipy():
    rng = np.random.default_rng(1)
    for _ in range(100):
        size, selected = rng.integers(1, 60, 2)
        overlap = rng.integers(min(size, selected) + 1)
        expected = stats.hypergeom.sf(overlap - 1, 60, size, selected)
        assert overlap_p_value(overlap, size, selected, 60) == pytest.approx(expected)


def test_only_measured_genes_count_and_every_tested_set_pays():
    measured = [f"g{i}" for i in range(100)]
    sets = {"hit": [*measured[:5], "unmeasured"], "miss": measured[50:60], "tiny": measured[:1]}
    table = enrich(measured[:10], measured, sets)
    assert table.index.tolist() == ["hit"]
    assert table.loc["hit", "size"] == 5
    assert table.loc["hit", "fdr"] == pytest.approx(2 * stats.hypergeom.sf(4, 100, 5, 10))
