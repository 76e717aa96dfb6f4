"""One p-value for slowing down, from one variable or many."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foreshock.errors import InputError
from foreshock.methods.dynamics.modes import fluctuations, project, slow_modes
from foreshock.methods.dynamics.slowing import Slowing, assess_slowing, evidence, routes
from foreshock.methods.dynamics.steady import MIN_PAIRS, SteadyModel, fit_steady, usable_rows
from foreshock.parallel import run_blocks
from foreshock.series.record import Record

_MODE_SHARES = (0.6, 0.15, 0.05)  # of the false-alarm rate; the rest is divided among the single variables
_MEMBER = 0.55  # a member's correlation with the mode, as a share of the highest
_BLURRED_SHARE = 0.1  # of a mode's squared weights; with more on blurred variables, it is blurred too
_MOST_HARMONICS = 6

Season = float | None


@dataclass(frozen=True)
class Verdict:
    p_value: float
    slowing: Slowing  # the test of the leading variable or mode
    models: list[SteadyModel]  # of each variable
    leader: SteadyModel
    correlations: np.ndarray  # of each variable with the leader

    @property
    def members(self) -> np.ndarray:
        """The variables that move with the leader, closest first."""
        sizes = np.abs(self.correlations)
        order = np.argsort(-sizes, kind="stable")
        return order[sizes[order] >= _MEMBER * sizes.max()]


def judge(record: Record, season: Season, seed: int) -> Verdict:
    """`season` is a period in the unit of time, None to seek one, or 0 for none."""
    # As a block, because its matrices are too small for BLAS's threads to help.
    [verdict] = run_blocks(partial(_judge, _periods(record, season), seed), [record], jobs=1)
    return verdict


def _judge(periods: tuple[float, ...] | None, seed: int, record: Record) -> Verdict:
    """Test the slowest modes and the most suspect variable, and charge each p-value for the search."""
    models = [fit_steady(series, periods) for series in record.values]
    assess = partial(assess_slowing, rng=np.random.default_rng(seed))
    blurred = np.array([name in record.blurred for name in record.names])
    if len(models) == 1:
        slowing = assess(models[0], blurred=blurred[0])
        return Verdict(slowing.p_value, slowing, models, models[0], np.ones(1))

    candidates = [
        (share, fit_steady(mode, periods), np.average(blurred, weights=weights**2) > _BLURRED_SHARE)
        for share, weights in zip(_MODE_SHARES, slow_modes(models, len(_MODE_SHARES)), strict=False)
        if len(usable_rows(mode := project(models, weights), 1)) >= MIN_PAIRS
    ]
    suspect = np.argmax([evidence(model, model.values[None], routes(model)).max() for model in models])
    candidates.append(((1 - sum(share for share, *_ in candidates)) / len(models), models[suspect], blurred[suspect]))
    tests = [(assess(model, blurred=doubt), share, model) for share, model, doubt in candidates]
    slowing, share, leader = min(tests, key=lambda test: test[0].p_value / test[1])
    departures, lead = fluctuations(models), fluctuations([leader])[0]
    correlations = departures @ lead / (np.linalg.norm(departures, axis=1) * np.linalg.norm(lead) + 1e-300)
    correlations *= np.sign(correlations[np.argmax(np.abs(correlations))])
    return Verdict(min(slowing.p_value / share, 1), slowing, models, leader, correlations)


def _periods(record: Record, season: Season) -> tuple[float, ...] | None:
    """A season and its harmonics, in cells."""
    if season is None:
        return ()
    if season == 0:
        return None
    period, n_cells = season / record.step, record.values.shape[1]
    if record.unit == "year" and season in (4, 12) and abs(season * record.step - 1) < 0.02:
        period = season  # 12 on monthly dates means a year, not twelve
    if not 1.99 <= period <= n_cells / 2:
        raise InputError(
            f"A season of {season:g} {record.unit}s does not fit: it must span two points and occur twice. "
            f"Choose {2 * record.step:.4g} to {n_cells * record.step / 2:.4g}."
        )
    count = int(
        np.clip(min(period / 2 + 0.01, np.isfinite(np.diff(record.values)).sum(axis=1).min() / 20), 1, _MOST_HARMONICS)
    )
    return tuple(period / harmonic for harmonic in range(1, count + 1))
