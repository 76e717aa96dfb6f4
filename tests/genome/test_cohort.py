import numpy as np
import pandas as pd
import pytest
from scipy import stats

from foreshock import InputError, scan_genome
from foreshock.genome.cohort import ANY_SET, autocorrelation, gene_table
from foreshock.genome.comparison import true_positives
from foreshock.genome.layout import Layout
from foreshock.simulate.tumours import tumour_cohort


def layout_of(chromosomes):
    return Layout(pd.DataFrame({"chromosome": chromosomes}))


def test_autocorrelation_matches_a_loop_over_profiles():
    values = np.random.default_rng(0).normal(size=(100, 3)).cumsum(axis=0)
    table = autocorrelation(values, None, layout_of(["1"] * 40 + ["2"] * 60), seed=0)
    profiles = [part - part.mean() for column in values.T for part in np.split(column, [40])]
    for lag in (1, 10):
        assert table.loc[lag, "tumours"] == pytest.approx(np.mean([x[lag:] @ x[:-lag] / (x @ x) for x in profiles]))
    assert table["shuffled"].abs().max() < 0.1


def test_hotspot_p_values_are_binomial_tails():
    counts = np.column_stack([np.tile([[9], [2], [1], [0]], 4), np.full(4, 20)])
    table = gene_table(layout_of(["1"] * 4), counts, 20)
    assert table["fdr_over"].iloc[0] == pytest.approx(4 * stats.binom.sf(8, 20, 12 / 80))


def test_what_a_subtype_shares_stands_out(result):
    regions = set(zip(result.recurrent_regions["kind"], result.recurrent_regions["chromosome"], strict=True))
    assert ("gain", "7") in regions and regions <= {("gain", c) for c in ("7", "8", "12")} | {
        ("loss", c) for c in ("1", "10", "17", "19")
    }
    assert len(result.hotspots) > 20
    assert result.group_dosage.groupby(result.genes["chromosome"]).mean().loc["10"].idxmin() == "A"
    best = result.pathways.query(f"top == 100 and gene_set != {ANY_SET!r}").nsmallest(1, "p_value").iloc[0]
    assert (best["group"], best["direction"], best["gene_set"]) == ("A", "over", "markers of A")
    assert set(result.pathways["top"]) == set(range(100, 601, 100))


def test_rankings_sum_the_posteriors_of_a_group(result):
    top = result.rankings.query("group == 'B' and direction == 'under'").set_index("gene")["summed_posterior"]
    sums = result.p_under.loc[:, result.samples["group"] == "B"].sum(axis=1)
    np.testing.assert_allclose(top, sums.nlargest(600), rtol=1e-4)
    np.testing.assert_allclose(top, sums[top.index], rtol=1e-4)
    assert result.shared_genes["n_groups"].sum() == 3 * 2 * 300


def test_true_positives_split_ties_evenly():
    truth = np.array([1, 1, 1, 1, 0, 0, 0, 0], bool)
    found = true_positives(truth, np.array([3, 2, 2, 0, 2, 2, 1, 1]), [0.25, 0.5, 0.75])
    np.testing.assert_allclose(found, [0.5, 0.75, 0.75])
    assert true_positives(truth, np.zeros(8), 0.05) == pytest.approx(0.05)


def test_the_comparison_prefers_lags_for_autocorrelated_noise():
    study = tumour_cohort(tumours=6, normals=4, genes=1200, autocorrelation=0.6)
    options = {"samples": study.samples, "reference": "type=normal"}
    comparison = scan_genome(study.expression, **options, copy_number=2 * study.dosage()).comparison
    models = comparison.models
    assert len(models) == 30 + 1 + 3 and len(comparison.sensitivity) == 24
    assert models.loc["AR(1)-HMM(1)", "log_likelihood"] > models.loc["AR(0)-HMM(0)", "log_likelihood"] + 0.05
    assert models.loc["dosage", "auc_2x_unseen"] > max(0.9, models.loc["log_ratios", "auc_2x_unseen"])
    assert comparison.sensitivity["same_calls"].min() > 0.95
    with pytest.raises(InputError, match="log2 ratios"):
        scan_genome(study.expression, **options, copy_number=2 * 2 ** study.dosage())
