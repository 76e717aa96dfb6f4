"""Find groups of genes that fluctuate together, without looking at which sample belongs to which stage.

A module is a sparse factor: a pattern over the samples that a few genes follow. As the search treats all samples
alike, shuffling the stages afterwards pays for it in full, and it need not be repeated for each shuffle.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foreshock.methods.residuals import TINY, Residuals, exchangeable, normalise, project_out
from foreshock.parallel import run_blocks

MOST_MODULES, MOST_CORES = 50, 10
CORE_GENES, CORE_CANDIDATES = 25, 2000
MOST_FREEDOM = 1000  # with more samples than this, a correlation must still pass about 0.1 to count
LEAST_EVIDENCE = 10.0
MOST_DEVIATION = 4.0  # in mean absolute deviations: 3.2 SD of a normal gene
PLAINLY_REAL = 8.0  # evidence for each member
SEEDS = 64  # of each kind, in each round
KEPT_SEEDS = 24
LOCAL_PRIOR = 5  # imaginary genes that pull a module's noise level towards the sample's


@dataclass(frozen=True)
class Fit:
    """Some modules. Each array has a row per module."""

    pattern: np.ndarray
    correlation: np.ndarray
    """Of each gene with the module's other genes."""
    membership: np.ndarray
    """Each gene's posterior probability of belonging."""
    evidence: np.ndarray
    """The log likelihood ratio against independent genes."""
    share: np.ndarray
    """Of all genes, those that belong."""
    slab: np.ndarray
    """How much more surprising a member's correlation is than another gene's."""

    @property
    def loadings(self) -> np.ndarray:
        return self.membership * self.correlation

    def placed(self, rows: slice, genes: int) -> "Fit":
        """These modules of some `rows`, as modules of all `genes`."""
        correlation, membership = np.zeros((2, len(self.evidence), genes), np.float32)
        correlation[:, rows], membership[:, rows] = self.correlation, self.membership
        return replace(self, correlation=correlation, membership=membership)

    @classmethod
    def joined(cls, fits: list["Fit"]) -> "Fit":
        return cls(*(np.concatenate(parts) for parts in zip(*(vars(fit).values() for fit in fits), strict=True)))


def find_modules(residuals: Residuals, rng: np.random.Generator, threads: int = 1) -> Fit:
    """Search for broad factors first, then for ever smaller ones in what those leave, then for tight cores."""
    freedom, whole = residuals.freedom.sum(), tamed(residuals.even)
    full = np.full(len(whole), min(freedom, MOST_FREEDOM), np.float32)
    rest, left = whole.copy(), full
    found: list[Fit] = []
    most = np.clip(len(whole) // 3, 1, MOST_MODULES)  # any more would be artefacts of subtracting the first
    for search in range(4):
        before, misses = len(found), 0
        seeds = _promising_patterns(rest, left, rng, threads) if search else _principal_patterns(rest, freedom, rng)
        for seed in seeds:
            if misses == 4 or len(found) == most:
                break
            fit = refine(rest, left, seed[None], steps=12)
            if fit.evidence[0] < LEAST_EVIDENCE or np.count_nonzero(fit.membership > 0.5) < smallest_module(len(rest)):
                misses += 1
                continue
            found.append(fit)
            _deflate(rest, fit.membership[0], fit.pattern[0])
            if freedom < MOST_FREEDOM:
                left = np.maximum(left - fit.membership[0], 2)
        if len(found) == most or (search and len(found) == before):
            break
    modules = Fit.joined(found or [refine(whole, full, seeds[:1], steps=12)])
    return Fit.joined([modules, *_cores(residuals, whole, full, modules)])


def _cores(residuals: Residuals, whole: np.ndarray, freedom: np.ndarray, modules: Fit) -> list[Fit]:
    """Tight groups inside broad modules. A broad factor can swallow one, and then it is never found on its own."""
    broad = modules.membership[modules.membership.sum(axis=1) > 4 * CORE_GENES].max(axis=0, initial=0) > 0.5
    if not broad.any():
        return []
    loudest = np.argsort(-np.square(residuals.plain).sum(axis=1) * broad)[:CORE_CANDIDATES]
    patterns = whole[loudest[:SEEDS]]
    for _ in range(6):
        correlation = patterns @ whole[loudest].T
        bar = np.partition(np.abs(correlation), -CORE_GENES, axis=1)[:, -CORE_GENES, None]
        correlation[np.abs(correlation) < bar] = 0
        patterns = normalise(correlation @ whole[loudest])
    known = normalise(modules.loadings @ whole)
    cores: list[Fit] = []
    for best in np.argsort(-np.square(correlation).sum(axis=1)):
        if len(cores) < MOST_CORES and np.abs(known @ patterns[best]).max() < 0.95:
            known = np.vstack([known, patterns[best]])
            fit, member = refine(whole, freedom, patterns[best, None], steps=0), np.zeros((1, len(whole)), np.float32)
            member[0, loudest] = correlation[best] != 0
            evidence = (member * _surprise(fit.correlation, freedom)).sum(axis=1) / 2
            sign = np.sign(correlation[best].sum() + TINY)
            cores.append(Fit(sign * fit.pattern, sign * fit.correlation, member, evidence, fit.share, fit.slab))
    return cores


def tamed(even: np.ndarray) -> np.ndarray:
    """Pull in each gene's extreme values. Unrelated genes with an outlier in the same sample would form a module."""
    limit = MOST_DEVIATION * np.abs(even).mean(axis=1, keepdims=True)
    return normalise(np.clip(even, -limit, limit))


def smallest_module(genes: int) -> int:
    return int(np.clip(genes // 10, 2, 5))


def refine(even: np.ndarray, freedom: np.ndarray, patterns: np.ndarray, steps: int) -> Fit:
    """Alternate between the genes that follow each pattern and the pattern that those genes follow."""
    genes = len(even)
    correlation = normalise(patterns) @ even.T
    share = np.full((len(patterns), 1), min(0.3, 20 / genes), np.float32)
    slab = np.full_like(share, 8)
    loadings = None
    for step in range(steps + 1):
        surprise = _surprise(correlation, freedom)
        odds = np.exp(np.minimum(_log_odds(surprise, share, slab), 80))
        membership = odds / (1 + odds)
        if step == steps:
            break
        size = membership.sum(axis=1, keepdims=True) + TINY
        share = np.clip(size / genes, min(0.3, 5 / genes), 0.9)
        slab = np.maximum(np.einsum("kg,kg->k", membership, surprise)[:, None] / size - 1, 8)
        update = membership * correlation
        loadings = update if loadings is None else 0.75 * update + 0.25 * loadings
        patterns = loadings @ even
        correlation = correlation_with_others(patterns @ even.T, loadings, np.square(patterns).sum(1, keepdims=True))
    evidence = np.log1p(odds).sum(axis=1) + genes * np.log1p(-share[:, 0])
    sign = np.sign(np.einsum("kg,kg->k", membership * correlation, np.abs(correlation)) + TINY)[
        :, None
    ]  # most members go up with it
    return Fit(sign * normalise(patterns), sign * correlation, membership, evidence, share, slab)


def correlation_with_others(products: np.ndarray, loadings: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Correlate unit rows with a weighted sum of rows, less their own part: no gene can vouch for itself."""
    others = products - loadings
    return others / np.sqrt(np.maximum(length - loadings * (products + others), 1e-4 * length + TINY))


def _deflate(rest: np.ndarray, membership: np.ndarray, pattern: np.ndarray) -> None:
    """Take a module out of its members, in place."""
    rows = np.flatnonzero(membership > 0.05)
    block = rest[rows]
    block -= np.outer(membership[rows] * (block @ pattern), pattern)
    rest[rows] = normalise(block)


def _surprise(correlation: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """About chi-squared on one degree of freedom, for an unrelated gene."""
    return (1.5 - freedom) * np.log(np.maximum(1 - correlation * correlation, 0.01))


def _log_odds(surprise: np.ndarray, share: np.ndarray, slab: np.ndarray) -> np.ndarray:
    return surprise * (slab / (2 + 2 * slab)) + (np.log(share / (1 - share)) - np.log1p(slab) / 2)


def _principal_patterns(even: np.ndarray, freedom: float, rng: np.random.Generator) -> np.ndarray:
    count = int(np.clip(min(freedom / 4, len(even)), 1, 20))
    sketch = rng.standard_normal((even.shape[1], count + 10), dtype=np.float32)
    for _ in range(3):
        sketch = np.linalg.qr(even.T @ (even @ sketch))[0]
    reduced = even @ sketch
    return (sketch @ np.linalg.eigh(reduced.T @ reduced)[1]).T[::-1][:count]


def _promising_patterns(even: np.ndarray, freedom: np.ndarray, rng: np.random.Generator, threads: int) -> np.ndarray:
    """Start from single samples, and from genes whose spread sits in few samples; keep the best distinct results."""
    genes, samples = even.shape
    uneven = np.argsort(np.abs(even).sum(axis=1))
    chosen = np.r_[uneven[:SEEDS], rng.permutation(uneven[SEEDS:])[: SEEDS // 2]]
    spikes = rng.permutation(samples)[:SEEDS, None] == np.arange(samples)
    patterns = np.vstack([even[chosen], spikes], dtype=np.float32)
    for steps, kept in ((3, 2 * KEPT_SEEDS), (4, KEPT_SEEDS)):
        batches = np.array_split(patterns, min(len(patterns), 1 + len(patterns) * genes // 2**18))
        fits = list(run_blocks(partial(refine, even, freedom, steps=steps), batches, jobs=threads))
        patterns = np.vstack([fit.pattern for fit in fits])[np.argsort(-np.concatenate([fit.evidence for fit in fits]))]
        repeats = np.tril(np.abs(patterns @ patterns.T) > 0.8, -1).any(axis=1)
        patterns = patterns[~repeats][:kept]
    return patterns


def hangs_together(
    residuals: Residuals, groups: np.ndarray, modules: Fit, module: int, during: np.ndarray, seed: int
) -> bool:
    """Whether a module is much more than genes that are each noisier on the samples `during` add up to by chance.

    Shuffling every gene on its own within each group keeps all their variances and breaks all their links. The module
    must have well over the evidence that a search of those samples then finds.
    """
    evidence = modules.evidence[module]
    if evidence > PLAINLY_REAL * modules.membership[module].sum():
        return True
    rng, rest = np.random.default_rng(seed), tamed(residuals.even)
    left = np.full(len(rest), min(residuals.freedom.sum(), MOST_FREEDOM), np.float32)
    for stronger in np.flatnonzero(modules.evidence > 2 * evidence):
        _deflate(rest, modules.membership[stronger], modules.pattern[stronger])
    for group in np.unique(groups):
        rest[:, groups == group] = rng.permuted(rest[:, groups == group], axis=1)
    seeds = rng.standard_normal((16, len(groups)), dtype=np.float32) * during
    return bool(evidence > 1.6 * refine(rest, left, seeds, steps=12).evidence.max())


def core_members(
    residuals: Residuals, modules: Fit, module: int, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The genes that may belong to a module and, for each subset of samples `kept`, their correlations and who does.

    Given enough samples most genes follow a broad module a little, so a member must clear a bar set by the
    best. A gene that the search gave to a broader module joins too, if it follows this one nearly as well as the best.
    """
    weights, kept = modules.loadings[module], kept.astype(np.float32)
    total = weights @ residuals.even
    closeness = np.abs(correlation_with_others(residuals.even @ total, weights, total @ total))
    bar = np.where(modules.membership[module] > 0.5, 0.6 * closeness.max(), 0.8)
    rows = np.argsort(-closeness / bar, kind="stable")
    rows = rows[: max(smallest_module(len(rows)), np.count_nonzero(closeness >= bar * closeness.max()))]

    block = residuals.even[rows]
    lengths = np.sqrt(kept @ np.square(block).T) + TINY
    products, length = (kept * total) @ block.T / lengths, (kept @ np.square(total))[:, None]
    correlation = correlation_with_others(products, weights[rows] * lengths, length)
    freedom = np.minimum(kept @ residuals.freedom, MOST_FREEDOM)[:, None]
    likely = _log_odds(_surprise(correlation, freedom), modules.share[module], modules.slab[module]) > 0
    return rows, correlation, likely & (np.abs(correlation) >= bar[rows] * np.abs(correlation).max(1, keepdims=True))


def activity(residuals: Residuals, groups: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Each module's level in each sample, as 2 x modules x samples: absolute, and relative to its genes' own noise.

    The first rises with the genes' standard deviation and the second with their correlation.
    """
    even, freedom = residuals.even, residuals.freedom
    seen = np.ones((len(even), 1), np.float32) if residuals.observed is None else residuals.observed
    squares = even * even
    everywhere = squares.sum(axis=0)
    levels = np.empty((2, len(loadings), even.shape[1]), np.float32)
    noise = np.empty_like(levels[0])
    for module, weights in enumerate(loadings):
        rows = np.flatnonzero(np.abs(weights) >= 0.05 * np.abs(weights).max())
        weight, block, present = weights[rows], even[rows], seen[rows]
        coverage = np.maximum(weight**2 @ present / (weight @ weight + TINY), 0.1)
        level = weight @ block / coverage
        pattern = normalise(level)
        misfit = np.square(block - np.outer(block @ pattern, pattern)) * present
        say = np.abs(weight) / (np.abs(weight).max() + TINY)
        background = (everywhere - squares[rows].sum(axis=0) + misfit.sum(axis=0)).clip(0) / freedom + TINY
        local = say @ misfit / freedom + TINY
        counted = say @ present
        prior = background * (local.mean() / (counted.mean() + TINY) / background.mean())
        noise[module] = np.sqrt((local + LOCAL_PRIOR * prior) / (counted + LOCAL_PRIOR))
        levels[0, module] = weight @ (block * residuals.unevenness[rows][:, groups]) / coverage
        levels[1, module] = level
    levels[1] = exchangeable(project_out(levels[1], residuals.basis), residuals.basis) * np.sqrt(freedom) / noise
    return levels
