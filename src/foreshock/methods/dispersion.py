"""A permutation test for whether any of several variables is more spread out at some stage than at the others."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from foreshock.methods.residuals import TINY, exchangeable, freedom_of, indicators, normalise, project_out
from foreshock.parallel import Jobs, run_blocks

BLOCK = 100  # shuffles
PILOT_BLOCKS = 2
SOFT_CAP = 3.0  # a squared value counts in full up to about this many variances, and logarithmically beyond
USUAL_EVIDENCE = 5.0  # what a normal variable reaches in about one shuffle in a thousand
WIDE_PENALTY = 1.5  # log prior odds against a rise that lasts several stages
SMALL_LEVERAGE = 0.02
_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Layout:
    """Which stage each replicate is in, and which replicates may trade places."""

    stage: np.ndarray
    strata: np.ndarray
    windows: np.ndarray
    """A row for each run of stages to test: its first and its last."""
    basis: np.ndarray
    """Orthonormal columns for the effects to fit afresh in each shuffle. There may be none."""
    weight: float = 1.0
    """The degrees of freedom that one replicate is worth."""

    @cached_property
    def freedom(self) -> np.ndarray:
        return freedom_of(self.basis)

    @cached_property
    def covers(self) -> np.ndarray:
        """Stages x windows."""
        stages = np.arange(self.stage.max() + 1)[:, None]
        return ((self.windows[:, 0] <= stages) & (stages <= self.windows[:, 1])).astype(np.float32)


@dataclass(frozen=True)
class Outcome:
    evidence: np.ndarray
    """Variables x windows: the log likelihood ratio, in the view where it is least."""
    p_values: np.ndarray
    """Variables x windows, corrected for all of them, in the view where it is greatest."""
    chance: np.ndarray
    """Views x shuffles: the best score that each shuffle reached."""


def windows_of(stages: int, widest: int) -> np.ndarray:
    return np.array([(first, first + extra) for extra in range(widest) for first in range(stages - extra)])


def spread_test(
    levels: np.ndarray, layout: Layout, *, prior: np.ndarray, resamples: int, seed: int, jobs: Jobs = 1
) -> Outcome:
    """Test views x variables x replicates. A rise must hold in every view; `prior` is each variable's log weight.

    Shuffles are compared by their best score over variables and windows (Westfall and Young's max-T). A pilot run
    sets a handicap for variables that score highly however they are shuffled, such as those with one wild value.
    """
    levels = normalise(project_out(levels.astype(np.float32), layout.basis))
    pool = exchangeable(levels, layout.basis)
    sizes = [BLOCK] * PILOT_BLOCKS + [min(BLOCK, resamples - done) for done in range(0, resamples, BLOCK)]
    blocks = [((seed, number), size) for number, size in enumerate(sizes)]
    shuffles = run_blocks(partial(_shuffled_evidence, pool, layout), blocks, jobs=jobs, label="Shuffling")
    offset = prior[:, None] - _handicap(np.concatenate([next(shuffles) for _ in range(PILOT_BLOCKS)], axis=-2), layout)
    chance = np.hstack([(block + offset[:, :, None]).max(axis=(1, 3)) for block in shuffles])
    evidence = evidence_for(levels, layout, np.arange(levels.shape[-1])[None])[:, :, 0]
    beaten = (chance[:, None, None] >= (evidence + offset)[..., None] - 1e-3).sum(axis=-1)
    return Outcome(evidence.min(axis=0), (1 + beaten.max(axis=0)) / (1 + resamples), chance)


def evidence_for(values: np.ndarray, layout: Layout, orders: np.ndarray) -> np.ndarray:
    """(..., replicates) to (..., orders, windows): the log likelihood ratio for a greater variance in the window."""
    rows, member, total = values.reshape(-1, values.shape[-1]), indicators(layout.stage), layout.freedom.sum()
    if layout.freedom.min() > 1 - SMALL_LEVERAGE:  # refitting would change nothing, so move the labels instead
        energy = _energy(rows, total)
        sums = np.stack([energy @ member[np.argsort(order)] for order in orders], axis=1)
    else:
        slabs = np.array_split(rows, min(len(rows), 1 + len(rows) * orders.size // _VALUES_AT_ONCE))
        shuffled = (slab.take(orders, axis=1).reshape(-1, rows.shape[1]) for slab in slabs)
        sums = np.vstack([_energy(project_out(slab, layout.basis), total) @ member for slab in shuffled])
    sums = sums.reshape(*values.shape[:-1], len(orders), -1)
    fair = layout.freedom @ member @ layout.covers / total
    share = np.clip(sums @ layout.covers / (sums.sum(axis=-1, keepdims=True) + TINY), fair, 1 - 1e-6)
    return -layout.weight * total / 2 * (fair * np.log(share / fair) + (1 - fair) * np.log((1 - share) / (1 - fair)))


def detectable_rise(layout: Layout, chance: np.ndarray, alpha: float, seed: int, power: float = 0.8) -> float:
    """The rise in a normal variable's SD at one stage that the test would find, beside rivals that reach `chance`."""
    rng = np.random.default_rng(seed)
    ratios, trials = np.array([1, 1.15, 1.4, 1.8, 2.4, 3.2, 4.5, 7, 12], np.float32), 40
    stages = np.resize(rng.permutation(layout.stage.max() + 1), trials)
    draws = rng.standard_normal((trials, len(layout.stage), int(layout.weight)), dtype=np.float32)
    noise = draws[..., 0] if layout.weight == 1 else np.linalg.norm(draws, axis=-1)
    planted = noise * np.where(layout.stage == stages[:, None], ratios[:, None, None], 1)
    planted = normalise(project_out(planted, layout.basis))
    rivals = np.resize(chance.max(axis=0), BLOCK)
    shuffled = _shuffled_evidence(exchangeable(planted, layout.basis), layout, ((seed, 0), BLOCK))
    handicap = _handicap(shuffled, layout)
    best = np.maximum((shuffled - handicap[:, :, None]).max(axis=-1), rivals)
    observed = evidence_for(planted, layout, np.arange(len(layout.stage))[None])[:, :, 0] - handicap
    found = np.maximum.accumulate(
        ((best >= observed.max(axis=-1)[..., None] - 1e-3).mean(axis=-1) < alpha).mean(axis=1)
    )
    if found[-1] < power:
        return np.inf
    enough = max(1, int(np.argmax(found >= power)))
    return float(np.exp(np.interp(power, found[enough - 1 : enough + 1], np.log(ratios[enough - 1 : enough + 1]))))


def _energy(residuals: np.ndarray, freedom: float) -> np.ndarray:
    squares = residuals * residuals
    squares *= freedom / SOFT_CAP / (np.einsum("ij->i", squares)[:, None] + TINY)
    squares += 1
    return np.log(squares, out=squares)


def _shuffled_evidence(pool: np.ndarray, layout: Layout, block: tuple[tuple[int, int], int]) -> np.ndarray:
    seed, size = block
    keys = layout.strata + np.random.default_rng(seed).random((size, len(layout.strata)))
    orders = np.empty(keys.shape, np.intp)
    orders[:, np.argsort(layout.strata, kind="stable")] = np.argsort(keys, axis=1)
    return evidence_for(pool, layout, orders)


def _handicap(pilot: np.ndarray, layout: Layout) -> np.ndarray:
    best = np.sort(pilot, axis=-2)[..., -(pilot.shape[-2] // 50) :, :].mean(axis=-2)
    return np.maximum(best, USUAL_EVIDENCE) + WIDE_PENALTY * (layout.windows[:, 1] > layout.windows[:, 0])
