"""From the posteriors of regional dosage to segments, and from those to arms."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from foreshock.genome.dosage import DosageModel, Regions, bounded
from foreshock.genome.layout import Layout

LOSS, GAIN, AMPLIFICATION = -1, 1, 2
KINDS = {LOSS: "loss", GAIN: "gain", AMPLIFICATION: "amplification"}
# A run of genes, each more likely changed than not, is reported if it lies further from no change than the
# furthest of all runs of its length would by chance, by this many standard errors.
MARGIN = 1.4
FEWEST_GENES = 5
# Weaker shifts, and weaker clusters of a few genes, are more often regulation than copy number.
LEAST_DOSAGE, LEAST_AMPLIFICATION = 0.2, 1.0
CLEAR_DOSAGE = 0.25
ARM_SHARE = 0.6
MOST_LISTED_GENES = 5_000_000


def find_segments(model: DosageModel, regions: Regions) -> tuple[np.ndarray, pd.DataFrame]:
    """A label for each used gene of each sample, and a row for each segment, by the numbers of samples and genes."""
    opens = np.isin(np.arange(len(model.genes)), model.layout.chromosomes)
    labels, dosage = _broad_labels(model, regions, opens)[model.bin_of], model.dosage(regions)
    confidence = np.maximum(regions.p_gain, regions.p_loss)[model.bin_of]
    if regions.p_focal is not None:
        residuals = regions.cleaned - model.slopes[:, None] * regions.broad[model.bin_of]
        means = _run_means(regions.p_focal > 0.5, opens, dosage, *_evidence(model, residuals, regions.scales))
        lengths, level, score, information = means
        amplified = (regions.p_focal > 0.5) & (lengths >= FEWEST_GENES) & (level >= LEAST_AMPLIFICATION)
        amplified &= _beyond_chance(lengths, score, information)
        labels[amplified], confidence[amplified] = AMPLIFICATION, regions.p_focal[amplified]
    starts, lengths = _runs(labels, opens)
    sample, first = np.divmod(starts, len(labels))
    kinds = labels[first, sample]
    level, sureness = (np.add.reduceat(values.T.ravel(), starts) / lengths for values in (dosage, confidence))
    kept = (lengths >= FEWEST_GENES) & (np.sign(kinds) * level >= LEAST_DOSAGE)
    columns = {"sample": sample, "first": first, "last": first + lengths - 1, "kind": kinds}
    table = pd.DataFrame(columns | {"dosage": level, "confidence": sureness.clip(max=1)})[kept]
    return np.repeat(kinds * kept, lengths).reshape(labels.shape[::-1]).T, table


def _runs(labels: np.ndarray, opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal labels starts, with the samples end to end, and its length. `opens` marks breaks."""
    breaks = np.ones(labels.shape, bool)
    breaks[1:] = (labels[1:] != labels[:-1]) | opens[1:, None]
    starts = np.flatnonzero(breaks.T)
    return starts, np.diff(starts, append=labels.size)


def _run_means(labels: np.ndarray, opens: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """At each place, the length of the run of labels that it is in, and each array's mean over that run."""
    starts, lengths = _runs(labels, opens)
    means = [lengths, *(np.add.reduceat(values.T.ravel(), starts) / lengths for values in arrays)]
    return [np.repeat(mean.astype(np.float32), lengths).reshape(labels.shape[::-1]).T for mean in means]


def _evidence(model: DosageModel, values: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's score for a gain, and that score's variance where there is no change.

    The learnt sensitivities favour the genes that agree with a run, so the expected ones weigh the genes here.
    """
    missing, slopes = np.isnan(values), model.column("expected") / model.column("noise")
    return slopes * bounded(values, missing), ~missing * slopes**2 * (scales**2 / model.trust).astype(np.float32)


def _beyond_chance(lengths: np.ndarray, score: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Judge runs by their mean score and its variance. A genome has room for more short runs, so they need more."""
    return score * np.sqrt(lengths) > (np.sqrt(2 * np.log(len(lengths) / lengths)) + MARGIN) * np.sqrt(information)


def _broad_labels(model: DosageModel, regions: Regions, opens: np.ndarray) -> np.ndarray:
    """For each bin: a gain or loss where its run is beyond chance, unless the bin is on the run's faint shoulder."""
    firsts = model.bins[0][:-1]
    signs = (regions.p_gain > 0.5).astype(np.int8) - (regions.p_loss > 0.5)
    evidence = (np.add.reduceat(part, firsts) for part in _evidence(model, regions.cleaned, regions.broad_scales))
    lengths, level, score, information = _run_means(signs, opens[firsts], regions.broad, *evidence)
    least = np.where(np.abs(level) >= LEAST_DOSAGE, np.minimum(np.abs(level) / 2, CLEAR_DOSAGE), CLEAR_DOSAGE)
    return signs * (_beyond_chance(lengths, signs * score, information) & (signs * regions.broad >= least))


def describe_segments(found: pd.DataFrame, layout: Layout, samples: pd.Index) -> pd.DataFrame:
    """The table for users, from segments whose `first` and `last` are rows of `layout`."""
    first, last = found["first"].to_numpy(), found["last"].to_numpy()
    table = spans(layout, first, last)
    table.insert(0, "sample", samples[found["sample"]])
    table.insert(4, "kind", _text(KINDS[kind] for kind in found["kind"]))
    table.insert(5, "dosage", found["dosage"].to_numpy(float).round(3))
    table.insert(6, "confidence", found["confidence"].to_numpy(float).round(4))
    if table["n_genes"].sum() <= MOST_LISTED_GENES:
        names = layout.genes.index.tolist()
        table["genes"] = _text(", ".join(names[a : b + 1]) for a, b in zip(first, last, strict=True))
    return table


def spans(layout: Layout, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    """The coordinates (1-based, closed) and cytobands of the stretches from gene `first` to gene `last`."""
    left, right = layout.genes.iloc[first], layout.genes.iloc[last]
    bands = zip(left["chromosome"], left["cytoband"], right["cytoband"], strict=True)
    return pd.DataFrame(
        {
            "chromosome": _text(left["chromosome"]),
            "start": left["start"].to_numpy(),
            "end": right["end"].to_numpy(),
            "cytoband": _text(a if a == b else f"{a}-{b.removeprefix(name)}" for name, a, b in bands),
            "n_genes": last - first + 1,
            "first_gene": _text(left.index),
            "last_gene": _text(right.index),
        }
    )


def _text(values: Iterable[str]) -> pd.Series:
    """A column that has pandas' type for text even when it is empty."""
    return pd.Series(list(values), dtype=str)


def call_arms(layout: Layout, labels: np.ndarray, dosage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples x arms: -1 or 1 where most of an arm's genes are in lost or gained segments, and its mean dosage."""
    bounds = list(pairwise(layout.arms))

    def means(values: np.ndarray) -> np.ndarray:
        return np.column_stack([values[start:stop].mean(axis=0, dtype=np.float32) for start, stop in bounds])

    return (means(labels > 0) >= ARM_SHARE).astype(np.int8) - (means(labels < 0) >= ARM_SHARE), means(dosage)
