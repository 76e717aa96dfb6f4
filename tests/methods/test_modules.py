import numpy as np
import pytest

from foreshock.methods.modules import activity, correlation_with_others, find_modules, hangs_together
from foreshock.methods.residuals import indicators, normalise, residuals

GROUPS = np.repeat(np.arange(6), 10)


def search(values):
    found = residuals(values, indicators(GROUPS), GROUPS)
    return found, find_modules(found, np.random.default_rng(0))


def test_correlation_with_others_matches_leaving_each_gene_out():
    rng = np.random.default_rng(0)
    unit, weights = normalise(rng.normal(size=(12, 30))), rng.normal(size=12)
    total = weights @ unit
    slow = [row @ normalise(total - weight * row) for row, weight in zip(unit, weights, strict=True)]
    assert correlation_with_others(unit @ total, weights, total @ total) == pytest.approx(slow)


def test_a_small_module_is_found_under_a_broad_factor():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(2000, 60)) + np.outer(rng.normal(size=2000), rng.normal(size=60))
    factor = rng.normal(size=60)
    values[:25] += 1.5 * factor
    found, modules = search(values)
    best = modules.membership[:, :25].sum(axis=1) / np.sqrt(modules.membership.sum(axis=1))
    members = np.flatnonzero(modules.membership[best.argmax()] > 0.5)
    assert len(np.setxor1d(members, np.arange(25))) <= 5
    assert np.corrcoef(activity(found, GROUPS, modules.loadings)[0, best.argmax()], factor)[0, 1] > 0.8


@pytest.mark.parametrize("together", [True, False])
def test_genes_that_are_each_noisier_do_not_hang_together(together):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(1000, 60))
    values[:200, :10] += rng.normal(size=10) * 1.2 if together else rng.normal(size=(200, 10)) * 3
    found, modules = search(values)
    assert hangs_together(found, GROUPS, modules, int(modules.evidence.argmax()), GROUPS == 0, 0) == together
