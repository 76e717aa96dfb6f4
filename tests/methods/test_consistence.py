import numpy as np
import pytest
from scipy import stats

from foreshock.methods.consistence import (
    consistence_curve,
    correlation_links,
    differential_expression,
    inconsistent,
    leave_one_out,
    top_genes,
)
from foreshock.simulate.studies import seven_node_study

LINKS = np.column_stack(np.triu_indices(7, 1))


def test_differential_expression_is_students_t_test():
    case, reference = np.split(np.random.default_rng(0).normal(size=(30, 13)), [5], axis=1)
    assert differential_expression(case, reference)[1] == pytest.approx(stats.ttest_ind(case, reference, axis=1).pvalue)


@pytest.mark.parametrize(("genes", "kept"), [(7, 7), (400, 50), (4000, 200)])
def test_top_genes_are_five_per_cent_but_at_least_fifty(genes, kept):
    assert top_genes(np.linspace(1, 0, genes)).tolist() == list(range(genes - 1, genes - 1 - kept, -1))


def test_leave_one_out_matches_deleting_each_sample():
    values = np.random.default_rng(1).normal(size=(7, 9))
    slow = [np.corrcoef(np.delete(values, sample, axis=1))[tuple(LINKS.T)] for sample in range(9)]
    assert leave_one_out(values, LINKS) == pytest.approx(np.transpose(slow))


def test_correlation_links_join_nearest_neighbours():
    values = np.random.default_rng(2).normal(size=(300, 10))
    nearest = np.argsort(np.abs(np.corrcoef(values)), axis=1)[:, -3:-1]
    slow = {tuple(sorted((gene, other))) for gene, others in enumerate(nearest) for other in others}
    assert set(map(tuple, correlation_links(values, 2))) == slow


def test_equation_5_saturates_and_the_default_does_not():
    rng = np.random.default_rng(3)
    before, now = (leave_one_out(rng.normal(size=(800, 20)), np.arange(800).reshape(-1, 2)) for _ in range(2))
    assert inconsistent(before, now, published=True).mean() > 0.75
    assert inconsistent(before, now).mean() == pytest.approx(0.05, abs=0.03)


def test_the_score_dips_at_the_critical_stage():
    studies = (np.split(seven_node_study(seed=seed).expression.to_numpy(), 8, axis=1) for seed in range(15))
    assert np.mean([np.nanargmin(consistence_curve(stages, LINKS)) == 7 for stages in studies]) >= 0.7


def test_later_stages_do_not_change_earlier_scores():
    stages = np.split(seven_node_study(seed=0).expression.to_numpy(), 8, axis=1)
    np.testing.assert_array_equal(consistence_curve(stages[:5], LINKS), consistence_curve(stages, LINKS)[:5])
