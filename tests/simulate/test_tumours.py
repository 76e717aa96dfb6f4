import json

import numpy as np
import pytest

from foreshock.errors import InputError
from foreshock.simulate.tumours import tumour_cells, tumour_cohort


def test_expression_follows_the_stated_dosage():
    study = tumour_cohort(genes=3000)
    values, dosage = study.expression[study.samples.index], study.dosage().to_numpy()
    ratios = values.sub(values.filter(like="normal").mean(axis=1), axis=0).to_numpy()
    for level in (-0.8, 0, 0.58):
        assert ratios[dosage == level].mean() == pytest.approx(level, abs=0.05)
    assert json.loads(json.dumps(study.truth)) == study.truth


def test_a_seed_settles_the_cohort_and_changes_can_be_left_out():
    first, second = (tumour_cohort(genes=200, changes=False, seed=3) for _ in range(2))
    assert first.expression.equals(second.expression)
    assert not first.truth["segments"] and not any(first.truth["over"].values())


def test_cells_have_fewer_counts_where_their_clone_has_a_loss():
    cells = tumour_cells(cells=200, genes=2000)
    lost = (cells.varm["dosage"]["A"] < 0).to_numpy()
    shares = [cells[cells.obs["clone"] == clone].X.sum(axis=0).A1 for clone in ("A", "normal")]
    assert np.log2(shares[0][lost].sum() / shares[1][lost].sum()) == pytest.approx(-0.8, abs=0.25)


@pytest.mark.parametrize("options", [{"genes": 5}, {"tumours": 0}, {"autocorrelation": 1}])
def test_impossible_designs_are_refused(options):
    with pytest.raises(InputError):
        tumour_cohort(**options)
