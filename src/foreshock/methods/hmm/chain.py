"""The hidden Markov chain, of any order, with a Dirichlet prior."""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from foreshock.errors import InputError, check_whole

MAX_ORDER, MAX_HISTORIES = 5, 4096
# No move is quite impossible, which keeps the scaled recursions finite whatever the data.
LEAST_PROBABILITY, LEAST_MOBILITY = 1e-30, 1e-12


def check_size(n_states: int, order: int) -> None:
    check_whole("n_states", n_states, 1, MAX_HISTORIES)
    check_whole("order", order, 0, MAX_ORDER)
    if n_states**order > MAX_HISTORIES:
        raise InputError(
            f"{n_states} states at order {order} make {n_states**order:,} histories, and the limit is "
            f"{MAX_HISTORIES:,}. Lower the order or the number of states."
        )


@dataclass(frozen=True, eq=False)
class MarkovChain:
    """`matrices[l]` (K^l x K) gives the next state after l states; its row is those states as a number in base K.

    `matrices[0]` starts a sequence, and the last serves from there on. At order 0 they are one: a mixture's weights.
    """

    matrices: tuple[np.ndarray, ...]
    pseudocount: float = 1.0

    @classmethod
    def of(cls, start: ArrayLike, transitions: ArrayLike, order: int = 1, pseudocount: float = 1.0) -> "MarkovChain":
        """A chain of the given order that, until it is trained, moves by a first-order matrix."""
        first, matrix = np.array(start, float).reshape(1, -1), np.array(transitions, float)
        states = first.size
        check_size(states, order)
        if matrix.shape != (states, states):
            raise InputError(f"{states} states need a {states} x {states} transition matrix, not {matrix.shape}.")
        rows = np.vstack([first, matrix])
        if (rows < 0).any() or not np.allclose(rows.sum(axis=1), 1):
            raise InputError("The start probabilities, and each row of transitions, must be at least 0 and sum to 1.")
        if not pseudocount >= 0:
            raise InputError(f"pseudocount must be at least 0, not {pseudocount}.")
        return cls((first, *(np.tile(matrix, (states**depth, 1)) for depth in range(order))), pseudocount)

    @property
    def n_states(self) -> int:
        return self.matrices[0].size

    @property
    def order(self) -> int:
        return len(self.matrices) - 1

    @property
    def n_parameters(self) -> int:
        return sum(matrix.size - len(matrix) for matrix in self.matrices)

    @cached_property
    def tables(self) -> np.ndarray:
        """The matrices as the recursions take them: each repeated to a row per history."""
        histories = self.n_states ** max(self.order, 1)
        tables = [np.tile(matrix, (histories // len(matrix), 1)) for matrix in self.matrices]
        return np.maximum(tables, LEAST_PROBABILITY)

    def maximised(self, moves: np.ndarray) -> "MarkovChain":
        """The posterior mode, given expected moves shaped like `tables`. A history never seen keeps its row."""
        counts = [
            seen.reshape(-1, *matrix.shape).sum(axis=0) + self.pseudocount + LEAST_PROBABILITY * matrix
            for seen, matrix in zip(moves, self.matrices, strict=True)
        ]
        return replace(self, matrices=tuple(count / count.sum(axis=1, keepdims=True) for count in counts))

    def log_prior(self) -> float:
        return self.pseudocount * float(self.to_vector().sum())

    def to_vector(self) -> np.ndarray:
        return np.log(np.maximum(np.concatenate(self.matrices), LEAST_PROBABILITY)).ravel()

    def from_vector(self, vector: np.ndarray) -> "MarkovChain":
        rows = softmax(vector.reshape(-1, self.n_states))
        return replace(self, matrices=tuple(np.split(rows, np.cumsum([len(m) for m in self.matrices])[:-1])))

    def reordered(self, states: np.ndarray) -> "MarkovChain":
        """The same chain with old state `states[i]` as state i."""
        matrices = (
            matrix.reshape([self.n_states] * (depth + 1))[np.ix_(*[states] * (depth + 1))].reshape(matrix.shape)
            for depth, matrix in enumerate(self.matrices)
        )
        return replace(self, matrices=tuple(matrices))

    def sample(self, length: int, rng: np.random.Generator) -> np.ndarray:
        cuts, (_, histories, states) = self.tables.cumsum(axis=2)[..., :-1].tolist(), self.tables.shape
        path, history, order = [], 0, self.order
        for position, draw in enumerate(rng.random(length).tolist()):
            path.append(bisect(cuts[min(position, order)][history], draw))
            history = (history * states + path[-1]) % histories
        return np.array(path, int)


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
