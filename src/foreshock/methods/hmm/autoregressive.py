"""The autoregressive higher-order HMM of Seifert et al. 2014: starting values, state order, saving and loading."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from foreshock.errors import InputError, check_format_version, check_whole
from foreshock.methods.hmm.chain import MarkovChain, check_size
from foreshock.methods.hmm.em import Convergence
from foreshock.methods.hmm.gaussian import RIDGE, Gaussian, GaussianPrior
from foreshock.methods.hmm.model import HMM, Missing
from foreshock.methods.hmm.sequences import Layout, Sequences
from foreshock.parallel import Jobs
from foreshock.staging import staged_file

FORMAT_VERSION = 1
MAX_AR_ORDER = 8
STARTING_SAMPLE = 20_000


class AutoregressiveHMM(HMM):
    """An HMM whose next state depends on the last `order` states, and whose mean on the last `ar_order` values.

    `order=0` is a mixture, and `order=1, ar_order=0` the ordinary Gaussian HMM. See `HMM` for the methods.

    `start`, `transitions` (first order), `means`, `sds` and `coefficients` are where training starts; those left
    out come from the data. Given `means` and `sds`, the model works without training, and states keep the order of
    `means`. Otherwise they are sorted by the mean of their values. `pseudocount` is the Dirichlet prior's.

    >>> truth = AutoregressiveHMM(2, order=1, ar_order=0, means=[-2, 2], sds=[1, 1])
    >>> X, states = truth.sample(5000, seed=0)
    >>> AutoregressiveHMM(2, order=1, ar_order=0).fit(X).means_.round().tolist()
    [-2.0, 2.0]
    """

    emission: Gaussian

    def __init__(
        self,
        n_states: int = 3,
        *,
        order: int = 1,
        ar_order: int = 0,
        n_iter: int = 1000,
        tol: float | None = 1e-3,
        start: ArrayLike | None = None,
        transitions: ArrayLike | None = None,
        means: ArrayLike | None = None,
        sds: ArrayLike | None = None,
        coefficients: ArrayLike | None = None,
        prior: GaussianPrior | None = None,
        pseudocount: float = 1.0,
        missing: Missing = "marginalise",
        jobs: Jobs = None,
    ) -> None:
        check_size(n_states, order)
        check_whole("ar_order", ar_order, 0, MAX_AR_ORDER)
        self._configure(n_iter, tol, missing, jobs)
        self.n_states, self.order, self.ar_order = n_states, order, ar_order
        self._given = {"means": means, "sds": sds, "coefficients": coefficients}
        self._prior = prior or GaussianPrior()
        start = self._per_state("start", 1 / n_states if start is None else start)
        transitions = 0.9 * np.eye(n_states) + 0.1 * start if transitions is None else transitions
        self.chain = self._first_chain = MarkovChain.of(start, transitions, order, pseudocount)
        if means is not None and sds is not None:
            self.emission = self._first_emission(self._per_state("means", means))

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None) -> Self:
        """Find the posterior mode, always from the starting values. `convergence` then says how that went."""
        sequences = Sequences(X, lengths, mobility, drop_missing=self.missing == "drop")
        observed = sequences.values[~np.isnan(sequences.values)]
        if len(observed) > STARTING_SAMPLE:
            observed = observed[np.random.default_rng(0).integers(len(observed), size=STARTING_SAMPLE)]
        self.chain, self.emission = self._first_chain, self._first_emission(observed)
        products = self._train(Layout(sequences, self.ar_order, self.chain.tables.shape[1]))
        if products is not None and self._given["means"] is None and self._prior.means is None:
            states = np.argsort(products[:, 0, -1] / products[:, 0, 0].clip(1e-300), kind="stable")
            self.chain, self.emission = self.chain.reordered(states), self.emission.reordered(states)
        return self

    @property
    def startprob_(self) -> np.ndarray:
        return self.chain.matrices[0][0]

    @property
    def transmat_(self) -> np.ndarray:
        """A row for each history of `order` states, oldest first, and a column for the next state."""
        return self.chain.matrices[-1]

    @property
    def means_(self) -> np.ndarray:
        """Each state's mean when the earlier values are zero."""
        return self.emission.means

    @property
    def sds_(self) -> np.ndarray:
        return self.emission.sds

    @property
    def coefficients_(self) -> np.ndarray:
        """states x lags, the nearest lag first."""
        return self.emission.coefficients

    def __getattr__(self, name: str) -> Any:
        if name == "emission":
            raise InputError("This model has no parameters yet. Call fit first, or give it means and sds.")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        state = "untrained"
        if self.convergence:
            state = (
                f"{'converged in' if self.convergence.converged else 'stopped after'} {self.convergence.steps} steps"
            )
        return f"<AR({self.ar_order})-HMM({self.order}) with {self.n_states} states, {state}>"

    def to_dict(self) -> dict[str, Any]:
        """The whole model as JSON data."""
        first = self._first_chain.matrices
        settings = {name: getattr(self, name) for name in ("n_states", "order", "ar_order", "n_iter", "tol", "missing")}
        settings |= self._given | {"start": first[0][0], "transitions": first[1] if self.order else None}
        model = {
            "format_version": FORMAT_VERSION,
            "settings": settings | {"pseudocount": self.chain.pseudocount},
            "prior": asdict(self._prior),
            "matrices": self.chain.matrices,
            "emission": asdict(self.emission),
            "convergence": self.convergence and asdict(self.convergence),
        }
        return json.loads(json.dumps(model, default=lambda value: np.asarray(value).tolist()))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        check_format_version(data.get("format_version"), FORMAT_VERSION, "This model")
        model = cls(**data["settings"], prior=GaussianPrior(**data["prior"]))
        saved = zip(data["matrices"], model.chain.matrices, strict=True)
        model.chain = MarkovChain(tuple(np.reshape(rows, like.shape) for rows, like in saved), model.chain.pseudocount)
        parts = dict(data["emission"])
        scalars = {name: float(parts.pop(name)) for name in ("centre", "spread")}
        lags = np.array(parts.pop("coefficients"), float).reshape(model.n_states, model.ar_order)
        arrays = {name: model._per_state(name, values) for name, values in parts.items()}
        model.emission = Gaussian(coefficients=lags, **arrays, **scalars)  # type: ignore[arg-type]
        if run := data["convergence"]:
            model.convergence = Convergence(run["converged"], run["steps"], tuple(run["log_posterior"]))
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON."""
        with staged_file(path) as staging:
            staging.write_text(json.dumps(self.to_dict(), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_dict(json.loads(Path(path).expanduser().read_bytes()))
        except (OSError, InputError) as error:
            raise InputError(f"Cannot load a model from {path}: {error}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is not a model that foreshock saved ({error}).") from error

    def _first_emission(self, values: np.ndarray) -> Gaussian:
        given, prior = self._given, self._prior
        spread = float(values.std()) if np.ptp(values) else 1.0
        means = given["means"] if given["means"] is not None else prior.means
        means = self._per_state("means", _cluster(values, self.n_states, spread) if means is None else means)
        scatter = max(np.sqrt(np.mean((values - means[_nearest(values, means)]) ** 2)), spread / 100)
        lags = np.array(0.0 if given["coefficients"] is None else given["coefficients"], float)
        if lags.shape not in ((), (self.ar_order,), (self.n_states, self.ar_order)) or not np.isfinite(lags).all():
            raise InputError(f"coefficients must be finite, {self.n_states} states x {self.ar_order} lags.")
        return Gaussian(
            means=means,
            coefficients=lags * np.ones((self.n_states, self.ar_order)),
            sds=self._per_state("sds", scatter if given["sds"] is None else given["sds"], above=0),
            prior_means=self._per_state("The prior's means", means if prior.means is None else prior.means),
            prior_weights=self._per_state("The prior's weight", prior.weight, above=0),
            prior_shapes=self._per_state("The prior's shape", prior.shape, above=0.5),
            prior_rates=self._per_state("The prior's rate", spread**2 / 1000 if prior.rate is None else prior.rate, 0),
            prior_ridges=self._per_state("The prior's coefficient_weight", np.add(prior.coefficient_weight, RIDGE), 0),
            centre=float(values.mean()),
            spread=spread,
        )

    def _per_state(self, name: str, given: ArrayLike, above: float = -np.inf) -> np.ndarray:
        values = np.array(given, float).ravel()
        if values.size not in (1, self.n_states) or not (np.isfinite(values) & (values > above)).all():
            bound = f" above {above:g}" if np.isfinite(above) else ""
            raise InputError(f"{name} must be one finite number{bound}, or one for each of {self.n_states} states.")
        return values * np.ones(self.n_states)


def _nearest(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    order = np.argsort(centres)
    return order[np.searchsorted((centres[order][1:] + centres[order][:-1]) / 2, values)]


def _cluster(values: np.ndarray, count: int, spread: float) -> np.ndarray:
    """The centres of k-means, started evenly over the bulk of the values so that rare states get one too."""
    low, high = np.quantile(values, [0.005, 0.995])
    values = np.sort(values).clip(low, high)
    sums = np.r_[0, np.cumsum(values)]
    centres = low + (high - low or spread) * (np.arange(count) + 0.5) / count
    for _ in range(20):
        edges = np.r_[0, np.searchsorted(values, (centres[1:] + centres[:-1]) / 2), len(values)]
        sizes = np.diff(edges)
        centres = np.where(sizes, np.diff(sums[edges]) / sizes.clip(1), centres)
    return centres
