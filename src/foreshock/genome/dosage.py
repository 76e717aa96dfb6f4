"""Regional dosage: a broad level and focal amplifications on top of it, each from an HMM."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from foreshock.genome.layout import Layout
from foreshock.methods.levels import Levels
from foreshock.methods.programs import Programs, local_means

_LOG2_RATIOS = np.array([-1.8, -1.1, -0.8, -0.55, -0.35, -0.17, 0, 0.17, 0.35, 0.55, 0.8, 1.1, 1.7])
_CHANGED = np.exp(-np.abs(_LOG2_RATIOS) / 0.35) * (_LOG2_RATIOS != 0)
BROAD = Levels(_LOG2_RATIOS, np.where(_LOG2_RATIOS == 0, 0.6, 0.4 * _CHANGED / _CHANGED.sum()))
FOCAL = Levels(np.array([0, 0.7, 1.5]), np.array([0.984, 0.008, 0.008]))
BULK_JUMPS, CELL_JUMPS = 4, 2  # for each chromosome; a cell can show only its larger changes
CENTROMERE_JUMP, FOCAL_JUMP = 0.3, 0.15
BULK_TAILS, CELL_TAILS = 7.0, 100.0  # degrees of freedom; in a cell, the rare large values are the signal
BIN_ERROR, WIDEST_BIN = 0.25, 32  # a bin holds enough genes to measure a log2 ratio this well
WIDEST_FOCAL_BIN = 12  # with noisier genes than that implies, a few of them can show nothing
BROADEST, DENSITY_WIDTH = 300, 20  # genes; nothing broader than the first is learnt to be noise
WAVE_SD = 0.15  # of the prior on the log2 ratio that goes with an e-fold change in gene density
CLIP = 4.0


@dataclass(frozen=True, eq=False)
class Regions:
    """The dosage of a block of samples. Each array has a column for each sample."""

    broad: np.ndarray
    """For each bin, like the next two."""
    p_gain: np.ndarray
    p_loss: np.ndarray
    focal: np.ndarray | None
    """For each used gene, like the next two. None where genes are too noisy for it."""
    p_focal: np.ndarray | None
    cleaned: np.ndarray
    """The ratios without programs and the sample's own offset, in units of the gene's noise."""
    scales: np.ndarray
    """Each sample's noise, in those units."""
    broad_scales: np.ndarray
    """The same with the programs, which are not taken off at the broadest scale."""


@dataclass(frozen=True, eq=False)
class DosageModel:
    """ratio = offset + sensitivity * dosage + gene-density wave + programs + noise. `learn_dosage` makes one."""

    genes: pd.DataFrame
    """Each used gene's place, `offset`, `noise`, and `sensitivity`: as learnt, and as `expected` from its level."""
    programs: pd.DataFrame
    """Genes x programs, in units of noise."""
    bin_size: int
    single_cells: bool
    trust: float
    """The share of the likelihood that counts, given how much noise neighbouring genes share."""

    def estimate(self, ratios: np.ndarray) -> Regions:
        """The regions of `ratios`: the used genes x samples."""
        values = (ratios - self.column("offset")) / self.column("noise")
        missing = np.isnan(values)
        waves, reader = self._waves
        values -= waves @ (reader @ bounded(values, missing))
        filled = bounded(values, missing)
        scales = broad_scales = _scales(filled, missing)
        if self.programs.shape[1]:
            values -= self._programs.explained(filled)
            filled = bounded(values, missing)
            scales = _scales(filled, missing)
        values -= self.slopes[:, None] * self._sample_offsets(filled, missing)
        edges, jumps = self.bins
        posterior = BROAD.posterior(
            values, self.slopes, broad_scales, edges=edges, jumps=jumps, tails=self.tails, trust=self.trust
        )
        broad, focal, p_focal = BROAD.mean(posterior), None, None
        if self.bin_size <= WIDEST_FOCAL_BIN and not self.single_cells:
            focal, p_focal = self._amplifications(values - self.slopes[:, None] * broad[self.bin_of], scales)
        gains, losses = (posterior[side].sum(axis=0) for side in (BROAD.values > 0, BROAD.values < 0))
        return Regions(broad, gains, losses, focal, p_focal, values, scales, broad_scales)

    def dosage(self, regions: Regions) -> np.ndarray:
        """The log2 copy ratio of each used gene."""
        broad = regions.broad[self.bin_of]
        return broad if regions.focal is None else broad + regions.focal

    def column(self, name: str) -> np.ndarray:
        return self._columns[name]

    def updated(self, **columns: np.ndarray) -> "DosageModel":
        genes = self.genes.assign(**{name: values.ravel().astype(np.float32) for name, values in columns.items()})
        return replace(self, genes=genes)

    @property
    def tails(self) -> float:
        return CELL_TAILS if self.single_cells else BULK_TAILS

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.genes)

    @cached_property
    def slopes(self) -> np.ndarray:
        """How many units of noise a gene moves when dosage doubles."""
        return (self.column("sensitivity") / self.column("noise")).ravel()

    @cached_property
    def bins(self) -> tuple[np.ndarray, np.ndarray]:
        """The bins' edges, and the chance of a jump into each. It grows with both genes and bases passed."""
        layout = self.layout
        arms = pairwise(layout.arms)
        starts = np.concatenate([np.arange(start, stop, self.bin_size) for start, stop in arms])
        expected = (CELL_JUMPS if self.single_cells else BULK_JUMPS) * (len(layout.chromosomes) - 1)
        rate = min(expected / len(self.genes), 0.02)
        jumps = -np.expm1(-rate * np.add.reduceat(self._distances, starts))
        jumps[np.isin(starts, layout.arms)] = CENTROMERE_JUMP
        jumps[np.isin(starts, layout.chromosomes)] = 1
        return np.r_[starts, len(self.genes)], jumps

    @cached_property
    def bin_of(self) -> np.ndarray:
        sizes = np.diff(self.bins[0])
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {
            name: self.genes[[name]].to_numpy(np.float32) for name in ("offset", "sensitivity", "expected", "noise")
        }

    @cached_property
    def _programs(self) -> Programs:
        return Programs(np.ascontiguousarray(self.programs.to_numpy(np.float32)))

    @cached_property
    def _distances(self) -> np.ndarray:
        return 0.6 + 0.4 * self.layout.gaps.clip(max=50)

    @cached_property
    def _waves(self) -> tuple[np.ndarray, np.ndarray]:
        """The pattern of gene density, and the weights that read its strength in a sample off short stretches alone.

        Gene-rich and gene-poor stretches rise and fall against each other, and would pass for whole chromosomes.
        """
        bounds, noise = self.layout.chromosomes, self.column("noise")
        spacing = np.log(local_means(self.layout.gaps.clip(max=10)[:, None], bounds, DENSITY_WIDTH) + 0.02)
        spacing -= spacing.mean()
        local = (spacing - local_means(spacing, bounds, BROADEST)) / noise
        return spacing / noise, local.T / (local.T @ (spacing / noise) + 1 / WAVE_SD**2)

    def _sample_offsets(self, filled: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """The median dosage over windows of the genome: what counts as no change in each sample."""
        width = int(np.clip(len(filled) // 25, 1, max(100, 8 * self.bin_size)))
        windows, slopes = len(filled) // width, self.slopes[: len(filled) // width * width].reshape(-1, 1, width)
        sums = (slopes @ filled[: windows * width].reshape(windows, width, -1))[:, 0]
        seen = ~missing[: windows * width] if missing.any() else np.ones((windows * width, 1), bool)
        weights = (slopes**2 @ seen.astype(np.float32).reshape(windows, width, -1))[:, 0]
        return np.median(sums / weights.clip(min=1e-9), axis=0)

    def _amplifications(self, residuals: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        jumps = -np.expm1(-FOCAL_JUMP * self._distances)
        jumps[self.layout.chromosomes[:-1]] = 1
        edges = np.arange(len(residuals) + 1)
        posterior = FOCAL.posterior(residuals, self.slopes, scales, edges=edges, jumps=jumps, tails=self.tails)
        return FOCAL.mean(posterior), 1 - posterior[0]


def bounded(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Standardised values with outliers clipped and zeros for the missing."""
    clipped = values.clip(-CLIP, CLIP)
    clipped[missing] = 0
    return clipped


def _scales(filled: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each sample's noise, from the steps between neighbours, which regional changes hardly touch."""
    steps = np.diff(filled, axis=0)
    seen = len(filled) - (missing.sum(axis=0) if missing.any() else 0)
    return np.sqrt(np.einsum("gs,gs->s", steps, steps) / (2 * np.maximum(seen, 1))).clip(min=0.3)
