import numpy as np
import pytest

from foreshock.errors import InputError
from foreshock.simulate.studies import seven_node_drift, seven_node_jacobian, seven_node_study, staged_study


@pytest.mark.parametrize("q", [0.005, 0.3, 1])
def test_the_seven_node_network_has_the_papers_eigenvalues(q):
    assert seven_node_drift(np.zeros(7), q) == pytest.approx(np.zeros(7))
    multipliers = np.sort(np.exp(np.linalg.eigvals(seven_node_jacobian(q)).real))[::-1]
    assert multipliers == pytest.approx([0.67**q, 0.45, 0.37, 0.30, 0.24, 0.20, 0.13], abs=0.01)


def test_only_the_first_four_nodes_fluctuate_at_the_last_stage():
    expression, samples, truth = seven_node_study(replicates=200)
    spread = expression.T.groupby(samples["stage"]).std()
    assert spread.columns[spread.loc[truth["tipping_stage"]] > 3 * spread.loc[1]].tolist() == truth["markers"]


def test_the_markers_of_a_study_fluctuate_at_its_tipping_stage():
    expression, samples, truth = staged_study(genes=200, replicates=100, seed=1)
    spread = expression.T.groupby(samples["stage"]).std()
    assert spread.columns[spread.loc[truth["tipping_stage"]] > 1.8 * spread.loc[1]].tolist() == truth["markers"]


def test_a_study_without_a_rise_has_no_answer():
    assert staged_study(genes=50, rise=1).truth == {"tipping_stage": None, "markers": []}


def test_a_module_larger_than_the_study_is_refused():
    with pytest.raises(InputError, match="module"):
        staged_study(genes=10)
