"""From the posteriors of regional dosage to segments, and from those to arms."""

from itertools import pairwise

import numpy as np
import pandas as pd

from foreshock.genome.dosage import DosageModel, Regions
from foreshock.genome.layout import Layout

LOSS, GAIN, AMPLIFICATION = -1, 1, 2
KINDS = {LOSS: "loss", GAIN: "gain", AMPLIFICATION: "amplification"}
# A run of genes, each more likely changed than not, is reported if somewhere in it the change is this sure.
SURE, SURE_FOCAL = 0.995, 0.999
FEWEST_GENES = 4
LEAST_DOSAGE = 0.1
ARM_SHARE = 0.6
MOST_LISTED_GENES = 5_000_000


def find_segments(model: DosageModel, regions: Regions) -> tuple[np.ndarray, pd.DataFrame]:
    """A label for each used gene of each sample, and a row for each segment, by the numbers of samples and genes."""
    opens = np.isin(np.arange(len(model.genes)), model.layout.chromosomes)
    gained, lost = (_sure_runs(p, opens[model.bins[0][:-1]], SURE, 1) for p in (regions.p_gain, regions.p_loss))
    labels = (gained.astype(np.int8) - lost)[model.bin_of]
    confidence = np.maximum(regions.p_gain, regions.p_loss)[model.bin_of]
    dosage = model.dosage(regions)
    if regions.p_focal is not None:
        amplified = _sure_runs(regions.p_focal * (dosage > 0.5), opens, SURE_FOCAL, FEWEST_GENES)
        labels[amplified], confidence[amplified] = AMPLIFICATION, regions.p_focal[amplified]
    starts, lengths = _runs(labels, opens)
    sample, first = np.divmod(starts, len(labels))
    kinds = labels[first, sample]
    means = [np.add.reduceat(values.T.ravel(), starts) / lengths for values in (dosage, confidence)]
    kept = (lengths >= FEWEST_GENES) & (np.sign(kinds) * means[0] >= LEAST_DOSAGE)
    columns = {"sample": sample, "first": first, "last": first + lengths - 1, "kind": kinds}
    table = pd.DataFrame(columns | {"dosage": means[0], "confidence": means[1].clip(max=1)})[kept]
    return np.repeat(kinds * kept, lengths).reshape(labels.shape[::-1]).T, table


def _runs(labels: np.ndarray, opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal labels starts, with the samples end to end, and its length. `opens` marks breaks."""
    breaks = np.ones(labels.shape, bool)
    breaks[1:] = (labels[1:] != labels[:-1]) | opens[1:, None]
    starts = np.flatnonzero(breaks.T)
    return starts, np.diff(starts, append=labels.size)


def _sure_runs(probability: np.ndarray, opens: np.ndarray, sure: float, shortest: int) -> np.ndarray:
    starts, lengths = _runs(probability > 0.5, opens)
    kept = (np.maximum.reduceat(probability.T.ravel(), starts) > sure) & (lengths >= shortest)
    return np.repeat(kept, lengths).reshape(probability.shape[::-1]).T


def describe_segments(found: pd.DataFrame, layout: Layout, samples: pd.Index) -> pd.DataFrame:
    """The table for users, from segments whose `first` and `last` are rows of `layout`."""
    first, last = found["first"].to_numpy(), found["last"].to_numpy()
    table = spans(layout, first, last)
    table.insert(0, "sample", samples[found["sample"]])
    table.insert(4, "kind", np.array([KINDS[kind] for kind in found["kind"]], object))
    table.insert(5, "dosage", found["dosage"].to_numpy(float).round(3))
    table.insert(6, "confidence", found["confidence"].to_numpy(float).round(4))
    if table["n_genes"].sum() <= MOST_LISTED_GENES:
        names = layout.genes.index.tolist()
        table["genes"] = np.array([", ".join(names[a : b + 1]) for a, b in zip(first, last, strict=True)], object)
    return table


def spans(layout: Layout, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    """The coordinates (1-based, closed) and cytobands of the stretches from gene `first` to gene `last`."""
    left, right = layout.genes.iloc[first], layout.genes.iloc[last]
    bands = zip(left["chromosome"], left["cytoband"], right["cytoband"], strict=True)
    return pd.DataFrame(
        {
            "chromosome": left["chromosome"].to_numpy(),
            "start": left["start"].to_numpy(),
            "end": right["end"].to_numpy(),
            "cytoband": np.array([a if a == b else f"{a}-{b.removeprefix(name)}" for name, a, b in bands], object),
            "n_genes": last - first + 1,
            "first_gene": left.index.to_numpy(),
            "last_gene": right.index.to_numpy(),
        }
    )


def call_arms(layout: Layout, labels: np.ndarray, dosage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples x arms: -1 or 1 where most of an arm's genes are in lost or gained segments, and its mean dosage."""
    bounds = list(pairwise(layout.arms))

    def means(values: np.ndarray) -> np.ndarray:
        return np.column_stack([values[start:stop].mean(axis=0, dtype=np.float32) for start, stop in bounds])

    return (means(labels > 0) >= ARM_SHARE).astype(np.int8) - (means(labels < 0) >= ARM_SHARE), means(dosage)
