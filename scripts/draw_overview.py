"""Draw the README's picture from the demo's simulated data."""

from pathlib import Path

import matplotlib.pyplot as plt

import foreshock
from foreshock import plot, simulate

study, cohort = simulate.staged_study(), simulate.tumour_cohort()
stages = foreshock.scan_stages(study.expression, study.samples, stage="stage")
series = foreshock.scan_series(simulate.simulate_series("harvesting").series)
genome = foreshock.scan_genome(cohort.expression, cohort.samples, reference="type=normal")

plt.rcParams["font.size"] = 9
figure = plt.figure(figsize=(12.6, 3), layout="constrained")
panels = figure.subfigures(1, 3, width_ratios=[1, 1, 1.55])
plot.module_levels(stages, ax=panels[0].subplots())
plot.series_record(series, ax=panels[1].subplots())
plot.sample_profile(genome, "tumour01", ax=panels[2].subplots()).set_title("", loc="left")
titles = [
    f"stages: a module tips at stage {stages.tipping_stage} (p = {stages.p_value:.1g})",
    "series: " + ("recovery slows before the collapse" if series.warning else "no warning"),
    "genome: a tumour's gains and losses",
]
for panel, title in zip(panels, titles, strict=True):
    panel.suptitle(title, fontweight="bold", fontsize=10)
figure.savefig(Path(__file__).parents[1] / "docs/overview.png", dpi=130)
