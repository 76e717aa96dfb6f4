"""What `scan_genome` returns."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from foreshock.errors import listing
from foreshock.genome.baseline import Baseline
from foreshock.genome.comparison import Comparison
from foreshock.genome.dosage import DosageModel
from foreshock.genome.exports import annotated, as_bed, as_seg
from foreshock.genome.store import MATRICES, STORE_NAME, StoredFrame, copy_store
from foreshock.methods.hmm import AutoregressiveHMM
from foreshock.result import Result

Matrix: TypeAlias = pd.DataFrame | StoredFrame


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GenomeResult(Result):
    """Gene calls and regional dosage for each sample, and what the cohort shows. Genes are in genome order."""

    states: Matrix
    """Genes x samples, as are the next four: -1 under-expressed, 0 unchanged, 1 over-expressed, or NaN."""
    p_under: Matrix
    """The probability that the gene is under-expressed."""
    p_over: Matrix
    """The probability that it is over-expressed."""
    dosage: Matrix
    """The estimated log2 copy ratio of each gene's region."""
    log_ratios: Matrix
    """The values that were analysed."""
    segments: pd.DataFrame
    """A row for each loss, gain or focal amplification. Coordinates are 1-based and closed."""
    arms: pd.DataFrame
    """Samples x arms: -1 lost, 0, 1 gained. Without a known human assembly, the columns are chromosomes."""
    arm_dosage: pd.DataFrame
    """Samples x arms: the mean dosage."""
    samples: pd.DataFrame
    """Each sample's group, noise and shares of genes changed, and whether it is a reference or an outlier."""
    genes: pd.DataFrame
    """Each gene's place, and the share of tumours in which it is under, over, lost or gained, with FDRs."""
    hotspots: pd.DataFrame
    """The genes called in more tumours than chance allows."""
    recurrent_regions: pd.DataFrame
    """The stretches lost or gained in more tumours than chance allows."""
    rankings: pd.DataFrame
    """Each group's top 600 genes in each direction, by summed posterior."""
    group_dosage: pd.DataFrame
    """Genes x groups: the mean dosage."""
    shared_genes: pd.DataFrame | None
    """Given several groups: the genes in the top 300 of any, with the groups that have them."""
    pathways: pd.DataFrame | None
    """Given gene sets: their overlap with each group's top 100 to 600 genes."""
    autocorrelation: pd.DataFrame
    """By distance in genes: in tumours, in normals and with the genes shuffled."""
    comparison: Comparison | None
    """If asked for: the tables `models`, `sensitivity` and `roc`."""
    model: AutoregressiveHMM
    """The HMM of the gene calls."""
    baseline: Baseline
    """The input's scale, and each gene's level in the reference."""
    dosage_model: DosageModel
    """Each gene's noise and sensitivity to dosage, and the expression programs."""
    preset: str
    """Which settings made the gene calls: "default" or "published"."""
    assembly: str | None
    """That of the positions, if it is known."""
    reference: str
    """What the ratios are to: "normals", "cohort", or "none" when they came as ratios."""
    n_genes: int
    """How many were placed and analysed."""
    n_tumours: int
    """The samples that are not the reference."""
    n_with_segments: int
    """Of those, how many have a segment."""
    share_under: float
    """The share of the tumours' measured genes that are called under-expressed."""
    share_over: float
    """The same for over-expressed."""

    @property
    def sample_word(self) -> str:
        return "cell" if self.baseline.single_cells else "sample"

    @property
    def tumours(self) -> pd.Index:
        """The samples that are not the reference."""
        return self.samples.index[~self.samples["reference"]]

    @property
    def headline(self) -> str:
        count, word = self.n_tumours, self.sample_word
        if count == 1:
            found = int(self.samples.loc[self.tumours, "n_segments"].sum())
            regions = f"The {word} has {found or 'no'} gained or lost region{'s' * (found != 1)}"
        elif self.n_with_segments:
            verb = "has" if self.n_with_segments == 1 else "have"
            regions = f"{self.n_with_segments:,} of {count:,} {word}s {verb} gained or lost regions"
        else:
            regions = f"None of the {count:,} {word}s has a gained or lost region"
        if arms := self.commonest_arms():
            regions += f", among them {listing(arms)}"
        calls = f"{self.share_over:.1%} of genes are over-expressed and {self.share_under:.1%} under-expressed."
        limit = f" The reference is the cohort itself, so a change shared by most {word}s is invisible."
        return f"{regions}. {calls}{limit if self.reference == 'cohort' else ''}"

    def commonest_arms(self, most: int = 3) -> list[str]:
        """The commonest changes of whole arms, in words."""
        arms = self.arms.loc[self.tumours]
        shares = pd.concat({"gain": (arms > 0).mean(), "loss": (arms < 0).mean()}).nlargest(most)
        return [
            f"{kind} of {'' if arm[-1] in 'pq' else 'chromosome '}{arm}" + f" ({share:.0%})" * (len(arms) > 1)
            for (kind, arm), share in shares[shares >= 0.01].items()
        ]

    def genes_in(self, segment: Any) -> pd.Index:
        """The genes of a row of `segments` or `recurrent_regions`."""
        return self.genes.loc[segment["first_gene"] : segment["last_gene"]].index

    def annotate(self, adata: Any, key: str = "cnv") -> Any:
        """A copy of `adata` with the dosage where infercnvpy's tools and plots look for it.

        That is `obsm["X_cnv"]`, at every tenth gene, and `uns["cnv"]["chr_pos"]`; `obs` gains each cell's shares of
        genes changed. The copy of a backed AnnData has no X, which may be too large for memory.
        """
        return annotated(adata, key, self.dosage, self.genes, self.samples)

    def exports(self) -> dict[str, str]:
        return {
            "segments.seg": as_seg(self.segments),
            "segments.bed": as_bed(self.segments),
            "model.json": json.dumps(self.model.to_dict(), indent=1) + "\n",
        }

    def write_files(self, folder: Path) -> None:
        super().write_files(folder)
        if isinstance(self.dosage, StoredFrame):
            copy_store(self.dosage.store, folder / STORE_NAME)

    def loaded_from(self, folder: Path) -> Self:
        if not isinstance(self.dosage, StoredFrame):
            return self
        place = (self.genes.index, self.samples.index, folder.resolve() / STORE_NAME)
        matrices: dict[str, Any] = {name: StoredFrame(name, *place) for name in MATRICES}
        return replace(self, **matrices)


def noisy_outliers(noise: pd.Series) -> pd.Series:
    """The samples whose noise is far above the others', both as a ratio and against their scatter."""
    excess = np.log(noise / noise.median())
    return excess > max(np.log(1.5), 3.5 * 1.4826 * excess.abs().median())
