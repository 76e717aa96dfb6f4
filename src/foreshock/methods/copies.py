"""Find samples that are one specimen measured again. Taken as replicates, they would make any outlier look real."""

import numpy as np

from foreshock.methods.residuals import TINY, normalise

MOST_GENES, MOST_SAMPLES = 2000, 200  # the latter in a stage; more are cells
FEWEST_GENES = 50  # with fewer, samples lie close together by chance
# A specimen's samples lie closer to each other than to the next sample, by this factor in squared distance:
ALONE = 12  # if it is the only one
THROUGHOUT, AMONG_MANY = 2.5, 1.7  # for the median sample, to show that repeats are the rule; and then for each


def repeated_samples(residuals: np.ndarray, means: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the samples of `residuals` (genes x samples) that repeat an earlier one of their group."""
    strong = np.argsort(-means)[: np.clip(len(means) // 2, FEWEST_GENES, MOST_GENES)]  # least blurred by counting
    sizes = np.bincount(groups)
    departures = _without_dominance(normalise(residuals[strong]).astype(float), (len(groups) - len(sizes)) // 4)
    gaps, first = np.zeros(len(groups)), np.arange(len(groups))
    for group in np.flatnonzero(sizes <= MOST_SAMPLES):
        columns = np.flatnonzero(groups == group)
        products = departures[:, columns].T @ departures[:, columns]
        distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        same = exact = distances < 1e-9 * distances.mean()
        if len(means) >= FEWEST_GENES and len(columns) >= 4:
            nearest = np.sort(distances, axis=1)[:, 1 : len(columns) // 2 + 1].clip(TINY)
            ratios = nearest[:, 1:] / nearest[:, :-1]
            gaps[columns] = ratios.max(axis=1)
            near = distances <= np.take_along_axis(nearest, ratios.argmax(axis=1)[:, None], axis=1)
            same = exact | (near & near.T)
        gaps[columns[exact.sum(axis=1) > 1]] = np.inf
        first[columns] = columns[same.argmax(axis=1)]
    return (first < np.arange(len(groups))) & (gaps > (AMONG_MANY if np.median(gaps) > THROUGHOUT else ALONE))


def _without_dominance(departures: np.ndarray, count: int) -> np.ndarray:
    """Weaken the few strongest patterns to the level of the next. Along one of them, samples come close by chance.

    Among very many samples, chance leaves no gaps.
    """
    if departures.shape[1] > MOST_SAMPLES or len(departures) < FEWEST_GENES:
        return departures
    variances, patterns = np.linalg.eigh(departures.T @ departures)
    strongest = slice(-1 - min(count, 3), None)
    excess = 1 - np.sqrt(variances[strongest][0].clip(0) / variances[strongest].clip(TINY))
    return departures - (departures @ patterns[:, strongest] * excess) @ patterns[:, strongest].T
