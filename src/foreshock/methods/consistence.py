"""The consistence score of Chen and Li 2016: does a stage's correlation network follow from the stages before it?"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import betaln, gammaln, stdtr, stdtrit

from foreshock.methods.hmm import HMM, Counts, MarkovChain
from foreshock.methods.markers import unit_rows

TOP_SHARE, FEWEST_GENES = 0.05, 50
NEIGHBOURS = 6
MOST_SYMBOLS = 50
EM_STEPS = 3
CONCENTRATION = 12.0  # of the beta-binomial priors: links share genes, so counts vary far more than binomial ones
SHIFT = 0.3  # of the consistent links, the share that a changing network is expected to break


def differential_expression(case: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's difference in means, and the p-value of Student's t-test."""
    sizes = case.shape[1], reference.shape[1]
    freedom = sum(sizes) - 2
    change = case.mean(axis=1) - reference.mean(axis=1)
    variance = (case.var(axis=1) * sizes[0] + reference.var(axis=1) * sizes[1]) / freedom
    error = np.sqrt(variance * (1 / sizes[0] + 1 / sizes[1]) + 1e-20)
    return change, 2 * stdtr(freedom, -np.abs(change / error).astype(float))


def top_genes(p_values: np.ndarray) -> np.ndarray:
    """The 5% with the smallest p-values, best first: at least 50, or all there are."""
    return np.argsort(p_values, kind="stable")[: max(FEWEST_GENES, round(TOP_SHARE * len(p_values)))]


def correlation_links(values: np.ndarray, neighbours: int = NEIGHBOURS) -> np.ndarray:
    """Links x 2: each row joined to the rows that it is most correlated with."""
    unit, count = unit_rows(values), min(neighbours, len(values) - 1)
    nearest = []
    for start in range(0, len(unit), 256):
        similarity = np.abs(unit[start : start + 256] @ unit.T)
        np.fill_diagonal(similarity[:, start:], -1)
        nearest.append(np.argpartition(similarity, -count, axis=1)[:, -count:])
    ends = np.sort([np.repeat(np.arange(len(unit)), count), np.vstack(nearest).ravel()], axis=0)
    return np.column_stack(np.divmod(np.unique(ends[0] * len(unit) + ends[1]), len(unit)))


def leave_one_out(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Links x samples: each link's correlation without that sample."""
    unit, size = unit_rows(values), values.shape[1]
    spread = np.sqrt(np.maximum(1 - unit**2 * size / (size - 1), 1e-6))
    products = unit[links[:, 0]] * unit[links[:, 1]]
    covariance = products.sum(axis=1, keepdims=True) - products * size / (size - 1)
    return np.clip(covariance / (spread[links[:, 0]] * spread[links[:, 1]]), -0.999, 0.999)


def inconsistent(before: np.ndarray, now: np.ndarray, *, published: bool = False) -> np.ndarray:
    """The consistence vectors, links x samples, from the leave-one-out correlations of two stages in a row.

    Equation 5 flags a value that lies one SD from those before. But leave-one-out values barely vary, so it flags most
    links at any stage. The default compares Fisher's z with its jackknife standard error, at the 5% level.
    """
    if published:
        return np.abs(now - before.mean(axis=1, keepdims=True)) > before.std(axis=1, ddof=1, keepdims=True)
    before, now = np.arctanh(before), np.arctanh(now)
    variance = sum((z.shape[1] - 1) * z.var(axis=1, keepdims=True) for z in (before, now))
    limit = stdtrit(before.shape[1] + now.shape[1] - 2, 0.975)
    return np.abs(now - before.mean(axis=1, keepdims=True)) > limit * np.sqrt(variance)


def consistence_curve(stages: Sequence[np.ndarray], links: np.ndarray, *, published: bool = False) -> np.ndarray:
    """The C-score of each stage (genes x samples) on one network. The first two stages have none."""
    correlations = [leave_one_out(values, links) for values in stages]
    symbols = len(links) if published else min(len(links), MOST_SYMBOLS)
    counts = [
        inconsistent(before, now, published=published).mean(axis=0) * symbols for before, now in pairwise(correlations)
    ]
    scores = [_consistence(counts[:at], counts[at], symbols) for at in range(1, len(counts))]
    return np.array([np.nan, np.nan, *scores])


def _consistence(earlier: list[np.ndarray], now: np.ndarray, symbols: int) -> float:
    """Train on the earlier counts, one sequence for each replicate, then apply equations 13 and 14."""
    sequences = np.full((max(map(len, earlier)), len(earlier)), np.nan)
    for stage, counts in enumerate(earlier):
        sequences[: len(counts), stage] = np.rint(counts)
    usual = np.clip(np.nanmean(sequences) / symbols, 0.05, 0.95)
    prior = _beta_binomial(symbols, np.array([[usual], [usual + SHIFT * (1 - usual)]]))
    # The replicates of a stage share all but one sample, so the prior is scaled to match their number.
    chain = MarkovChain.of([0.9, 0.1], [[0.9, 0.1], [0.5, 0.5]], pseudocount=sequences.size / 4)
    model = HMM(chain, Counts(prior, prior * 10 * sequences.size), n_iter=EM_STEPS, tol=None, jobs=1)
    model.fit(sequences.ravel(), [len(earlier)] * len(sequences))
    assert isinstance(model.emission, Counts)
    chances = [np.interp(now.mean(), np.arange(symbols + 1), state) for state in model.emission.probabilities]
    stay, leave = model.chain.matrices[1][0] * chances
    return float(stay / (stay + leave))


def _beta_binomial(most: int, mean: np.ndarray) -> np.ndarray:
    k, a, b = np.arange(most + 1), CONCENTRATION * mean, CONCENTRATION * (1 - mean)
    ways = gammaln(most + 1) - gammaln(k + 1) - gammaln(most - k + 1)
    return np.exp(ways + betaln(k + a, most - k + b) - betaln(a, b))
