"""What `scan_stages` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import listing
from foreshock.result import Result
from foreshock.stages.meaning import graphml


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StagesResult(Result):
    """The verdict on a staged study, and the evidence for it.

    Tables about one module describe the first row of `modules`: the one that leads the transition, or the closest
    candidate when there is no tipping point.
    """

    tipping_stage: Any
    """The user's own label, or None when no stage is significant."""
    p_value: float
    """Corrected for the search over genes, modules and stages."""
    detectable_rise: float | None
    """With no tipping point: the rise in a module's SD that would be found 80% of the time. It may be infinite."""
    alarm_threshold: float | None
    """Of the single-sample score, given a reference."""
    stage_column: str
    """The sheet's column of stages."""
    n_genes: int
    """How many were analysed."""
    n_modules: int
    """How many were found and tested."""

    scores: pd.DataFrame
    """A row for each stage: its p-value, the papers' two scores, and equation 1 for the module."""
    modules: pd.DataFrame
    """A row for each significant module and stage."""
    markers: pd.DataFrame
    """The genes of the module that leads the transition. Empty when there is none."""
    members: pd.DataFrame
    """The genes of every row of `modules`."""
    effects: pd.DataFrame
    """The module's SD (as a ratio) and correlations (as differences) at its stage and elsewhere, with intervals."""
    samples: pd.DataFrame
    """Each sample's noise level, whether that is an outlier, and the module's level in it."""
    c_curves: pd.DataFrame
    """The C-score at each `stage`, on the genes of each `candidate` stage."""
    nodes: pd.DataFrame
    """The genes of the drawn network, with their fluctuation at each stage."""
    links: pd.DataFrame
    """Its links, with their correlation at each stage."""
    clusters: pd.DataFrame
    """Clusters of the most changed genes, with fold change and p-value."""
    enrichment: pd.DataFrame | None
    """The markers' overlap with each gene set, given gene sets."""
    visits: pd.DataFrame | None
    """Each sample's single-sample score, given a reference."""
    individuals: pd.DataFrame | None
    """Each subject's first alarm, given a reference."""

    @property
    def leading_stage(self) -> Any:
        """The tipping stage, or the one that came closest."""
        return self.modules["stage"].tolist()[0]

    def name(self, stage: Any) -> str:
        """A stage as it reads in a sentence: "time 36", but just "day 2" or "cirrhosis"."""
        if isinstance(stage, int | float | np.number):
            return f"{self.stage_column} {stage:.10g}"
        return str(stage).removesuffix(" 00:00:00")

    @property
    def verdict(self) -> str:
        """The answer in a few words."""
        found = self.tipping_stage is not None
        return f"Tipping point at {self.name(self.tipping_stage)}" if found else "No tipping point found"

    @property
    def headline(self) -> str:
        return f"{self.verdict} (p = {self.p_value:.2g}). {self.explanation}"

    @property
    def explanation(self) -> str:
        """What was seen, or what could have been."""
        best = next(self.modules.itertuples())
        if self.tipping_stage is None:
            return self._what_was_missed(best)
        sentences = [
            f"A module of {best.genes:,} genes ({listing(self.markers.index, 3)}) fluctuates "
            f"{best.sd_ratio:.1f} times as much there as at other stages."
        ]
        if best.first_stage != best.last_stage:
            sentences.append(f"The rise lasts from {self.name(best.first_stage)} to {self.name(best.last_stage)}.")
        if best.rests_on:
            sentences.append(f"Most of it rests on {best.rests_on}.")
        if others := [stage for stage in self.modules["stage"].unique().tolist() if stage != self.tipping_stage]:
            sentences.append(f"Also significant: {listing(map(self.name, others))}.")
        return " ".join(sentences)

    def _what_was_missed(self, best: Any) -> str:
        if best.control_p_value > self.provenance.parameters["alpha"] >= best.stages_p_value:
            return f"A module fluctuates more at {self.name(best.stage)}, but not clearly more than in the controls."
        if not np.isfinite(self.detectable_rise or np.inf):
            return "With these replicates, even a very large rise in fluctuation would often be missed."
        return (
            f"A module whose fluctuation rose {self.detectable_rise:.1f}-fold at one stage would be seen "
            "about 80% of the time; a smaller rise may have been missed."
        )

    def exports(self) -> dict[str, str]:
        return {"network.graphml": graphml(self.nodes, self.links)}
