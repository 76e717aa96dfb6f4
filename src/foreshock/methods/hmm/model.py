"""A hidden Markov model: a chain, an emission family, and what can be done with the two."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from foreshock.errors import InputError, check_whole
from foreshock.methods.hmm.chain import MarkovChain
from foreshock.methods.hmm.em import Convergence, maximise
from foreshock.methods.hmm.emissions import Emission
from foreshock.methods.hmm.inference import likeliest_path, sweep
from foreshock.methods.hmm.sequences import Layout, Sequences
from foreshock.parallel import Jobs, thread_count

Missing = Literal["marginalise", "drop"]


class HMM:
    """A hidden Markov model with any emission family, trained by Bayesian Baum-Welch.

    Methods take data as hmmlearn's do: `X` holds all sequences end to end, and `lengths` says how long each is.
    NaN is a missing value. `mobility` gives each value the probability m that the chain moves at all on reaching
    it, so that its transition matrix there is m A + (1 - m) I.

    Training stops when an EM step gains less than `tol` in log-posterior, or after `n_iter` steps. With `tol=None`
    it takes exactly `n_iter` plain steps. `missing="drop"` removes missing values and joins their neighbours.
    """

    chain: MarkovChain
    emission: Emission
    convergence: Convergence | None = None

    def __init__(
        self,
        chain: MarkovChain,
        emission: Emission,
        *,
        n_iter: int = 1000,
        tol: float | None = 1e-3,
        missing: Missing = "marginalise",
        jobs: Jobs = None,
    ) -> None:
        self.chain, self.emission = chain, emission
        self._configure(n_iter, tol, missing, jobs)

    def _configure(self, n_iter: int, tol: float | None, missing: Missing, jobs: Jobs) -> None:
        check_whole("n_iter", n_iter, 0)
        if missing not in ("marginalise", "drop"):
            raise InputError(f"missing must be 'marginalise' or 'drop', not {missing!r}.")
        self.n_iter, self.tol, self.missing, self.jobs = n_iter, tol, missing, jobs

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None) -> Self:
        """Find the posterior mode from the present parameters. `convergence` then says how that went."""
        self._train(self._layout(X, lengths, mobility))
        return self

    def predict_proba(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None
    ) -> np.ndarray:
        """Each state's posterior probability, values x states. A dropped value has a row of NaN."""
        return self.score_samples(X, lengths, mobility=mobility)[1]

    def score_samples(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None
    ) -> tuple[float, np.ndarray]:
        """The log-likelihood and the posteriors."""
        layout = self._layout(X, lengths, mobility)
        rows = np.empty((len(layout.sequences.values), self.chain.n_states))
        log_likelihood, _, _ = sweep(
            self.chain, self.emission, layout, lambda block, found: layout.unpack(block, found, rows), self._threads
        )
        return log_likelihood, layout.sequences.restore(rows.clip(max=1, out=rows), np.nan)

    def predict(
        self,
        X: ArrayLike,
        lengths: ArrayLike | None = None,
        *,
        mobility: ArrayLike | None = None,
        algorithm: Literal["viterbi", "posterior"] = "viterbi",
    ) -> np.ndarray:
        """The likeliest path, or with "posterior" each value's likeliest state. A dropped value has state -1."""
        if algorithm not in ("viterbi", "posterior"):
            raise InputError(f"algorithm must be 'viterbi' or 'posterior', not {algorithm!r}.")
        if algorithm == "viterbi":
            return self.decode(X, lengths, mobility=mobility)[1]
        posterior = self.predict_proba(X, lengths, mobility=mobility)
        return np.where(np.isnan(posterior[:, 0]), -1, posterior.argmax(axis=1))

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None
    ) -> tuple[float, np.ndarray]:
        """The log probability of the likeliest path, and that path."""
        layout = self._layout(X, lengths, mobility)
        log_probability, path = likeliest_path(self.chain, self.emission, layout, self._threads)
        return log_probability, layout.sequences.restore(path, -1)

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None) -> float:
        """The log-likelihood."""
        return sweep(self.chain, self.emission, self._layout(X, lengths, mobility), lambda *_: None, self._threads)[0]

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None, *, mobility: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        log_likelihood = self.score(X, lengths, mobility=mobility)
        observed = np.ma.masked_invalid(np.ma.asarray(X, float)).count()
        return float((self.chain.n_parameters + self.emission.n_parameters) * np.log(observed) - 2 * log_likelihood)

    def sample(self, n_samples: int, seed: int | np.random.Generator | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw one sequence: its values, as a column, and its states."""
        check_whole("n_samples", n_samples, 1)
        rng = np.random.default_rng(seed)
        states = self.chain.sample(n_samples, rng)
        return self.emission.sample(states, rng)[:, None], states

    @property
    def _threads(self) -> int:
        return thread_count(self.jobs)

    def _layout(self, X: ArrayLike, lengths: ArrayLike | None, mobility: ArrayLike | None) -> Layout:
        sequences = Sequences(X, lengths, mobility, drop_missing=self.missing == "drop")
        return Layout(sequences, self.emission.lags, self.chain.tables.shape[1])

    def _train(self, layout: Layout) -> np.ndarray | None:
        """Run EM, and return the emission statistics of its last step."""
        split, statistics = self.chain.to_vector().size, None

        def unpacked(vector: np.ndarray) -> tuple[MarkovChain, Emission]:
            return self.chain.from_vector(vector[:split]), self.emission.from_vector(vector[split:])

        def step(vector: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal statistics
            chain, emission = unpacked(vector)
            log_likelihood, moves, parts = sweep(chain, emission, layout, emission.statistics, self._threads)
            statistics = np.sum(parts, axis=0)
            following = np.r_[chain.maximised(moves).to_vector(), emission.maximised(statistics).to_vector()]
            return log_likelihood + chain.log_prior() + emission.log_prior(), following

        start = np.r_[self.chain.to_vector(), self.emission.to_vector()]
        best, self.convergence = maximise(step, start, self.n_iter, self.tol)
        self.chain, self.emission = unpacked(best)
        return statistics
