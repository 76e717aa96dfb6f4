"""What the engine asks of an emission family, and the families for counts."""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from foreshock.errors import InputError
from foreshock.methods.hmm.chain import LEAST_PROBABILITY, softmax
from foreshock.methods.hmm.sequences import Block


class Emission(Protocol):
    """The parameters of every state, with their prior. It is immutable."""

    @property
    def lags(self) -> int:
        """How many earlier values the density reads."""

    @property
    def n_parameters(self) -> int: ...

    def log_density(self, block: Block) -> np.ndarray:
        """A new array, states x positions x lanes, that is 0 where nothing was observed."""

    def statistics(self, block: Block, posterior: np.ndarray) -> np.ndarray:
        """Sufficient statistics, to be summed over blocks."""

    def maximised(self, statistics: np.ndarray) -> Self:
        """The posterior mode."""

    def log_prior(self) -> float: ...

    def to_vector(self) -> np.ndarray:
        """The parameters, transformed so that any real vector is valid."""

    def from_vector(self, vector: np.ndarray) -> Self: ...

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts from 0 to m, each with its own probability in each state, under a Dirichlet prior."""

    probabilities: np.ndarray
    """states x (m + 1)."""
    pseudocounts: np.ndarray | float = 1.0
    """Added to the expected counts. As an array, states x (m + 1), they also fix which state is which."""
    lags: ClassVar[int] = 0

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size - len(self.probabilities)

    def log_density(self, block: Block) -> np.ndarray:
        counts, most = block.values.astype(np.intp), self.probabilities.shape[1] - 1
        if (counts != block.values).any() or counts.min() < 0 or counts.max() > most:
            raise InputError(f"X must hold whole numbers from 0 to {most}.")
        return self._logs().take(counts, axis=1) * block.observed

    def statistics(self, block: Block, posterior: np.ndarray) -> np.ndarray:
        counts = block.values[block.observed].astype(np.intp)
        return np.array(
            [np.bincount(counts, state[block.observed], self.probabilities.shape[1]) for state in posterior]
        )

    def maximised(self, statistics: np.ndarray) -> Self:
        counts = statistics + self.pseudocounts + LEAST_PROBABILITY * self.probabilities
        return replace(self, probabilities=counts / counts.sum(axis=1, keepdims=True))

    def log_prior(self) -> float:
        return float((self.pseudocounts * self._logs()).sum())

    def to_vector(self) -> np.ndarray:
        return self._logs().ravel()

    def from_vector(self, vector: np.ndarray) -> Self:
        return replace(self, probabilities=softmax(vector.reshape(self.probabilities.shape)))

    def sample(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.multinomial(1, self.probabilities[states]).argmax(axis=1)

    def _logs(self) -> np.ndarray:
        return np.log(np.maximum(self.probabilities, np.finfo(float).tiny))
