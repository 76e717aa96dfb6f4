"""The rate at which a fitted series recovers from disturbance, window by window."""

import numpy as np

from foreshock.methods.dynamics.slowing import Route, routes
from foreshock.methods.dynamics.steady import SteadyModel
from foreshock.methods.dynamics.windows import Windows

_FASTEST = 0.02  # a disturbance that shrinks more than this in one step is gone between observations


def recovery_rates(model: SteadyModel, route: Route, windows: Windows) -> np.ndarray:
    """(3, windows): the decay per step of the route's mode, and the two ends of its 95% interval."""
    mode, error = route.direction @ model.lags[1:], model.innovations * model.root_weights
    # The baseline takes up slow fluctuations, which makes recovery look faster. This gives them back.
    settling = max(1 - model.coefficients.sum(), 2 * model.basis.shape[1] / len(mode))
    absorbed = (model.basis**2).sum(axis=1) * error.var() * route.direction.sum() / settling
    terms = np.zeros((5, len(model.values)))
    terms[:, model.rows] = np.ones(len(mode)), mode**2, mode * error, (mode * error) ** 2, absorbed
    count, information, score, spread, restored = windows.sums(terms)
    information[(count < windows.fewest) | (information <= 0)] = np.nan
    margin = 1.96 * np.sqrt(np.abs(spread))
    # A baseline chosen to fit takes up more than a fixed one would, so the interval reaches further on the slow side.
    changes = np.array([0 * margin, margin + np.maximum(restored, 0), -margin])
    modulus = route.modulus + (score + restored + changes) / information
    return -np.log(np.maximum(modulus, _FASTEST))


def slowest_route(model: SteadyModel) -> Route:
    return max(routes(model), key=lambda route: route.modulus)
