"""The test for critical slowing down in one series: does a root of its autoregression move towards the unit circle?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri

from foreshock.methods.dynamics.baseline import least_squares
from foreshock.methods.dynamics.measurement import error_suspected, long_run_sum, p_value_past_error
from foreshock.methods.dynamics.steady import SteadyModel, roots_of

# The root may move as any of these powers of time. The later the shape, the more its statistic is handicapped.
_SHAPES = (1.6, 6.0, 24.0)
_HANDICAPS = {"fold": (0, 0.6, np.inf), "flip": (0, 0.2, 0.2), "hopf": (0, 0.4, 0.8)}
_ENOUGH = 50  # surrogates that beat the data; with so many, more would not change the answer
_TAIL = 10
_TAIL_SPREAD = 1.1  # a little wider than the statistic's own, to err on the safe side
_NOISELESS = 1e-7
_NEIGHBOURS = 10
_USUAL_DISPERSION, _PLAIN_DISPERSION = 0.9, 1.3  # of steady autoregressions: typical, and seldom exceeded
_FEWEST, _MOST = 199, 999  # surrogates; a long series needs fewer, as its statistic is close to normal
_VALUES_IN_ALL = 10_000_000
_VALUES_AT_ONCE = 400_000


@dataclass(frozen=True)
class Route:
    """One way to lose stability: a root that grows in modulus while the others stay."""

    kind: str  # "fold", "flip" or "hopf"
    modulus: float  # negative for a real root that lies on the far side of zero
    angle: float
    rival: float  # the modulus to exceed: of the other roots, and for a lesser root of the slowest at the start
    direction: np.ndarray  # the change in the coefficients per unit of modulus


@dataclass(frozen=True)
class Slowing:
    p_value: float
    route: Route
    stricter: bool  # error of measurement was suspected, so a test that is immune to it had to be passed too


def routes(model: SteadyModel) -> list[Route]:
    """The fold of the largest real root, the flip of the smallest, and the Hopf route of the slowest complex pair."""
    roots = roots_of(model.coefficients)
    early = model.lags[:, : len(model.rows) // 3]
    slowest_early = np.abs(roots_of(np.linalg.lstsq(early[1:].T, early[0], rcond=1e-9)[0])).max()
    real = np.flatnonzero(roots.imag == 0)
    real = real[np.argsort(roots[real].real)]

    def route(kind: str, moving: np.ndarray, modulus: float, angle: float, change: list[float]) -> Route:
        others = np.delete(roots, moving)
        rival = np.abs(others).max(initial=0)
        rival = rival if modulus >= rival else max(rival, slowest_early)
        return Route(kind, modulus, angle, rival, np.convolve(np.poly(others).real, change))

    found = [
        route("fold", real[-1:], roots[real[-1]].real, 0, [1]),
        route("flip", real[:1], -roots[real[0]].real, np.pi, [-1]),
    ]
    if len(real) < len(roots):
        pair = np.argsort(np.abs(roots) * (roots.imag != 0), kind="stable")[-2:]
        modulus, angle = np.abs(roots[pair[0]]), abs(np.angle(roots[pair[0]]))
        kind = "hopf" if angle > -np.log(modulus) else "fold"  # a swing that dies before it turns is no oscillation
        found.append(route(kind, pair, modulus, angle, [2 * np.cos(angle), -2 * modulus]))
    return found


def evidence(model: SteadyModel, series: np.ndarray, ways: list[Route]) -> np.ndarray:
    """(series, routes): the signed root of the likelihood ratio for a rise in each route's root, at its best shape.

    A rise counts only if it leaves that root the slowest of all, and slower than it began.
    """
    lags = model.lagged(series)
    n_series, width, n_rows = lags.shape
    freedom = max(n_rows - width - model.basis.shape[1], 3)
    directions = np.array([way.direction for way in ways])
    flipped = lags.swapaxes(1, 2)
    plain = lags @ flipped
    inverse = np.linalg.inv(plain[:, 1:, 1:] + (1e-12 * plain[:, :1, :1] + 1e-9) * np.eye(width - 1))
    coefficients = inverse @ plain[:, 1:, :1]
    error = plain[:, 0, :1] - (coefficients * plain[:, 1:, :1]).sum(axis=1)
    modulus, rival = np.array([(way.modulus, way.rival) for way in ways]).T
    best = np.full((n_series, len(ways)), -np.inf)
    for shape, handicap in zip(_shapes(model), np.array([_HANDICAPS[way.kind] for way in ways]).T, strict=True):
        shaped = lags[:, 1:] * shape
        cross = directions @ (shaped @ flipped)
        score = cross[:, :, 0] - (cross[:, :, 1:] @ coefficients)[:, :, 0]
        information = (directions @ (shaped @ shaped.swapaxes(1, 2)) * directions).sum(axis=2)
        information = np.maximum(information - (cross[:, :, 1:] @ inverse * cross[:, :, 1:]).sum(axis=2), 1e-12)
        rise = score / information
        statistic = np.sign(score) * np.sqrt(-freedom * np.log1p(-np.clip(score * rise / (error + 1e-12), 0, 1 - 1e-9)))
        first, last = modulus + np.abs(rise) * shape[0], modulus + np.abs(rise) * shape[-max(n_rows // 20, 1) :].mean()
        best = np.maximum(best, np.where(last > np.maximum(-first, rival), statistic - handicap, -np.inf))
    return best


def assess_slowing(model: SteadyModel, rng: np.random.Generator, *, blurred: bool = False) -> Slowing:
    """Compare the evidence with that of steady surrogates, made by flipping the signs of the innovations.

    `blurred` says that the series is known to hold error of measurement whose share falls.
    """
    ways = routes(model)
    if model.innovations.std() < _NOISELESS * np.nanstd(model.values):  # nothing disturbs it, so nothing recovers
        return Slowing(1.0, ways[0], stricter=False)
    found = evidence(model, model.values[None], ways)[0]
    most = np.clip(_VALUES_IN_ALL // len(model.values), _FEWEST, _MOST)
    route, shocks = ways[int(np.argmax(found))], model.shocks
    observed = found.max() / np.sqrt(_overdispersion(model, route))
    null = np.empty(0)
    while len(null) < most and (null >= observed).sum() < min(_ENOUGH, 10 + len(null) // 10):
        count = min(most - len(null), 64, max(1, _VALUES_AT_ONCE // len(shocks)))
        signs = 2 * rng.integers(2, size=(count, len(shocks)), dtype=np.int8) - 1
        null = np.append(null, evidence(model, model.simulate(signs * shocks), ways).max(axis=1))
    p_value = _tail_probability(observed, null)
    if blurred or error_suspected(model, fold=route.kind == "fold"):
        return Slowing(max(p_value, p_value_past_error(model, oscillating=route.kind == "hopf")), route, stricter=True)
    return Slowing(p_value, route, stricter=False)


def _shapes(model: SteadyModel) -> np.ndarray:
    """(shapes, rows), each with a mean of zero."""
    shapes = ((model.rows - model.rows[0]) / (model.rows[-1] - model.rows[0])) ** np.array(_SHAPES)[:, None]
    return shapes - shapes.mean(axis=1, keepdims=True)


def _overdispersion(model: SteadyModel, route: Route) -> float:
    """How much more the evidence varies than the model says, where that is plain, and otherwise 1.

    Counts and other skewed data persist more in some spells than in others, without any trend. Surrogates do not.
    """
    mode = route.direction @ model.lags[1:]
    changing = np.vstack([model.lags[1:], mode * _shapes(model)]).T
    errors = model.lags[0] - changing @ least_squares(changing, model.lags[0])
    ratio = long_run_sum(mode * errors, _NEIGHBOURS) / (mode @ mode * errors.var() + 1e-300) / _USUAL_DISPERSION
    return ratio if ratio > _PLAIN_DISPERSION else 1


def _tail_probability(observed: float, null: np.ndarray) -> float:
    """The share of surrogates that reach `observed`; beyond the last few of them, a normal tail."""
    beaten = int((null >= observed).sum())
    if beaten >= _TAIL:
        return (beaten + 1) / (len(null) + 1)
    share = (_TAIL + 1) / (len(null) + 1)
    edge = np.sort(null)[-_TAIL]
    return max(float(np.exp(log_ndtr(ndtri(share) - (observed - edge) / _TAIL_SPREAD))), 1e-6)
