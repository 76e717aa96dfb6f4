"""A network-marker score for one sample, from how it would disturb the correlations of reference samples."""

import numpy as np
from scipy.special import stdtrit

from foreshock.methods.markers import EPSILON
from foreshock.methods.residuals import TINY

GROUP_SHARE, LARGEST_GROUP, OUTSIDE_GENES = 0.02, 50, 500
VARIANCE_PRIOR = 4  # imaginary samples that pull a gene's variance towards the median gene's


def single_sample_scores(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Score each column of `samples` (genes x samples, NaN where missing) against those of `reference`.

    The sample's group is its most deviant genes. The score is their mean deviation, times the mean change that
    adding the sample makes to correlations inside the group, over the same for correlations with other genes.
    """
    genes, size = reference.shape
    seen = np.maximum((~np.isnan(reference)).sum(axis=1, keepdims=True), 1)
    mean = np.nansum(reference, axis=1, keepdims=True) / seen
    centred = np.nan_to_num(reference - mean)
    squares = np.square(centred).sum(axis=1, keepdims=True)
    length = np.sqrt(squares + VARIANCE_PRIOR * np.median(squares) / (size - 1) + TINY)
    unit = centred / length
    deviations = np.nan_to_num(samples - mean) * (seen > 1) / length * np.sqrt(size / (size + 1))
    count = int(np.clip(GROUP_SHARE * genes, min(3, genes - 1), LARGEST_GROUP))
    outside = np.arange(0, genes, 1 + genes // OUTSIDE_GENES)

    def disturbance(deviation: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        before, stretch = unit[rows] @ unit[columns].T, np.hypot(1, deviation)
        after = (before + np.outer(deviation[rows], deviation[columns])) / np.outer(stretch[rows], stretch[columns])
        return np.abs(after - before)

    scores = []
    for deviation in deviations.T:
        group = np.argpartition(np.abs(deviation), -count)[-count:]
        within = disturbance(deviation, group, group)[np.triu_indices(count, 1)].mean()
        without = disturbance(deviation, group, np.setdiff1d(outside, group)).mean()
        scores.append(np.abs(deviation[group]).mean() * np.sqrt(size + VARIANCE_PRIOR) * within / (without + EPSILON))
    return np.array(scores)


def alarm_threshold(quiet: np.ndarray, people: int, looks: int, alpha: float) -> float:
    """The score that someone like the `people` behind the `quiet` scores passes with chance `alpha` in `looks` visits.

    It is a one-sided prediction bound for log-normal scores, with the chance shared among the visits.
    """
    logs = np.log(quiet + TINY)
    margin = stdtrit(people - 1, 1 - alpha / looks) * np.sqrt(1 + 1 / people)
    return float(np.exp(logs.mean() + margin * logs.std(ddof=1)))
