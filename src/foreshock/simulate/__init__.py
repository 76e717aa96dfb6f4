"""Systems with a known answer. Each function takes `seed=`, and returns its data with a `truth`."""

from foreshock.simulate.studies import seven_node_study, staged_study
from foreshock.simulate.systems import simulate_runs, simulate_series
from foreshock.simulate.tumours import tumour_cells, tumour_cohort

__all__ = ["seven_node_study", "simulate_runs", "simulate_series", "staged_study", "tumour_cells", "tumour_cohort"]
