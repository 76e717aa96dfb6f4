"""Learn the dosage model from a panel of tumours: each gene's noise and sensitivity, and the shared programs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreshock.genome.baseline import Baseline, moderated
from foreshock.genome.dosage import BIN_ERROR, BROADEST, BULK_TAILS, WIDEST_BIN, DosageModel, Regions, bounded
from foreshock.genome.layout import Layout
from foreshock.methods.programs import local_means, shared_profiles
from foreshock.methods.scale import row_means

ROUNDS = 3
SENSITIVITY_WIDTH = 30  # genes
SENSITIVITY_SD = 0.3  # of the prior, around what a gene's level suggests
NOISE_BLOCK = 20  # genes; noise is taken to be shared over shorter stretches than this
CAUTION = 0.8
LEAST_NOISE = 0.05  # with less, the gaps between levels would count as noise


def learn_dosage(panel: np.ndarray, layout: Layout, baseline: Baseline) -> DosageModel:
    """Learn from the ratios of some tumours (all genes x samples), by turns estimating dosage and all the rest."""
    used = baseline.genes["sensitivity"].to_numpy() > 0
    ratios, expected = panel[used], baseline.genes.loc[used, ["sensitivity"]].to_numpy(np.float32)
    genes = layout.genes.loc[used, ["chromosome", "start", "arm"]]
    model = DosageModel(genes, pd.DataFrame(index=genes.index), WIDEST_BIN, baseline.single_cells, trust=1.0)
    model = model.updated(
        offset=np.zeros(len(genes)), expected=expected, sensitivity=expected, noise=_noise(ratios, expected)
    )
    model = _with_resolution(model, ratios / model.column("noise"))
    # A cell says too little about its dosage to take that off, and programs learnt with it left in would erase it.
    for _ in range(0 if baseline.single_cells else ROUNDS):
        regions = model.estimate(ratios)
        model = _refined(model, regions, ratios, recentre=baseline.against == "cohort")
        model = _with_resolution(model, regions.cleaned)
    return model


def _refined(model: DosageModel, regions: Regions, ratios: np.ndarray, recentre: bool) -> DosageModel:
    dosage, cleaned = model.dosage(regions), regions.cleaned * model.column("noise")
    noise = _noise((cleaned - model.column("sensitivity") * dosage) / regions.scales, model.column("expected"))
    sensitivity = _sensitivity(model, cleaned, regions.broad[model.bin_of], noise * regions.scales)
    offset = model.column("offset")
    if recentre:
        neutral = _neutral_level(regions.broad)[model.bin_of]
        offset, dosage = offset + sensitivity * neutral, dosage - neutral
    model = model.updated(offset=offset, sensitivity=sensitivity, noise=noise)
    return _with_programs(model, ratios - offset - sensitivity * dosage)


def _noise(residuals: np.ndarray, expected: np.ndarray) -> np.ndarray:
    variances, counts = row_means(residuals**2)
    strong = expected.ravel() >= np.median(expected)
    return moderated(variances, counts, float(np.median(variances[strong]))).clip(min=LEAST_NOISE)[:, None]


def _sensitivity(model: DosageModel, cleaned: np.ndarray, dosage: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Each gene's robust slope on its region's dosage, drawn towards the expected one."""
    expected = model.column("expected")
    residuals = (cleaned - model.column("sensitivity") * dosage) / noise
    weights = np.nan_to_num((BULK_TAILS + 1) / (BULK_TAILS - 2 + residuals**2) / noise**2)
    centred = dosage - (weights * dosage).sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 1e-9)
    weights *= centred
    slopes = np.einsum("gs,gs->g", weights, np.nan_to_num(cleaned)) + expected.ravel() / SENSITIVITY_SD**2
    slopes = (slopes / (np.einsum("gs,gs->g", weights, centred) + 1 / SENSITIVITY_SD**2)).clip(0.05, 3)[:, None]
    # A whole region of high sensitivity cannot be told from a larger dosage, so there the expected one holds.
    precision = (np.median(model.column("noise")) / model.column("noise")) ** 2
    means = local_means(np.hstack([expected, slopes]) * precision, model.layout.chromosomes, SENSITIVITY_WIDTH)
    return slopes * means[:, :1] / means[:, 1:]


def _neutral_level(dosage: np.ndarray) -> np.ndarray:
    """For each bin, the mode of the samples' dosage, with most say for quiet genomes.

    The cohort's median carries part of any common change. The samples without that change show how much.
    """
    say = 1 / (dosage.var(axis=0) + 0.003)
    weights = np.broadcast_to(say, dosage.shape)
    for _ in range(6):
        level = (dosage * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        weights = say / (1 + 2 * say * (dosage - level) ** 2)
    return level


def _with_programs(model: DosageModel, residuals: np.ndarray) -> DosageModel:
    standardised = residuals / model.column("noise")
    profiles = shared_profiles(bounded(standardised, np.isnan(standardised)), model.layout.chromosomes, BROADEST)
    names = [f"program_{number + 1}" for number in range(profiles.shape[1])]
    return replace(model, programs=pd.DataFrame(profiles, model.genes.index, names))


def _with_resolution(model: DosageModel, standardised: np.ndarray) -> DosageModel:
    """Set the bins' size from how much a gene tells, and the trust from how much noise its neighbours share."""
    size = int(np.clip(round(1 / (BIN_ERROR**2 * np.mean(model.slopes**2) + 1e-9)), 1, WIDEST_BIN))
    values = bounded(standardised, np.isnan(standardised))
    width = min(NOISE_BLOCK, len(values) // 10)
    sums = values[: len(values) // width * width].reshape(-1, width, values.shape[1]).sum(axis=1)
    alone = np.sqrt(width * (np.diff(values, axis=0) ** 2).mean(axis=0)).clip(min=1e-9)
    inflation = (np.median(np.abs(np.diff(sums, axis=0)) / alone) / 0.6745) ** 2
    return replace(model, bin_size=size, trust=CAUTION / max(float(inflation), 1))
