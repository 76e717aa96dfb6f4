"""Sequences of unequal length, laid side by side in blocks so that the recursions can run many at once."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from foreshock.errors import InputError
from foreshock.methods.hmm.chain import LEAST_MOBILITY
from foreshock.methods.hmm.recursions import WIDTH

BLOCK_POINTS = 40_000  # enough to hide Python's overhead, few enough to stay in cache
MOST_FORWARD_VALUES = 2**22  # positions x histories in one lane
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Block:
    """Pieces of sequences of similar length, one to a lane."""

    pieces: np.ndarray
    """Their numbers in `Sequences`."""
    resumes: bool
    """Whether they continue other pieces, rather than open sequences."""
    values: np.ndarray
    """(lags + positions) x lanes. Zeros come before a sequence, and a missing value repeats the one before it."""
    observed: np.ndarray
    """positions x lanes: False for missing values and padding."""
    mobility: np.ndarray
    """positions x lanes: 0 for padding."""


class Sequences:
    """Checked observations, in hmmlearn's layout: all sequences end to end, with their lengths."""

    def __init__(self, X: ArrayLike, lengths: ArrayLike | None, mobility: ArrayLike | None, drop_missing: bool) -> None:
        values = _column(X, "X")
        self.size = len(values)
        self.kept: np.ndarray | slice = slice(None)
        """Which of the caller's values are here."""
        sizes = np.asarray([self.size] if lengths is None else lengths)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or (sizes < 0).any() or sizes.sum() != self.size:
            raise InputError(f"lengths must be whole numbers that add up to the {self.size:,} values of X.")
        missing = np.isnan(values)
        if missing.all():
            raise InputError("X holds no observed value.")
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > LARGEST_VALUE:
            raise InputError("X holds infinite or enormous values, perhaps logs of zero. Use NaN for a missing value.")
        weights = np.ones(1) if mobility is None else _column(mobility, "mobility")
        if mobility is not None and (len(weights) != self.size or not ((weights >= 0) & (weights <= 1)).all()):
            raise InputError("mobility must hold a number from 0 to 1 for each value of X.")
        bounds = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
        if drop_missing:
            self.kept = np.flatnonzero(~missing)
            values, bounds = values[self.kept], np.searchsorted(self.kept, bounds)
            weights = weights if mobility is None else weights[self.kept]
        self.values, self.bounds = values.view(), np.unique(bounds)
        self.values.flags.writeable = False  # so that numba compiles for one kind of array
        self.mobility = np.maximum(weights, LEAST_MOBILITY)
        """For each value, or a single 1 for all."""
        self.mobility[self.bounds[:-1] if mobility is not None else 0] = 1

    def restore(self, rows: np.ndarray, filler: float) -> np.ndarray:
        """`rows` in the caller's layout, with `filler` for dropped values."""
        if len(rows) == self.size:
            return rows
        restored = np.full((self.size, *rows.shape[1:]), filler, rows.dtype)
        restored[self.kept] = rows
        return restored


class Layout:
    """`Sequences` packed into blocks. A sequence too long to share the lanes with others is cut into pieces."""

    def __init__(self, sequences: Sequences, lags: int, histories: int) -> None:
        self.sequences = sequences
        bounds, total, longest = sequences.bounds, len(sequences.values), MOST_FORWARD_VALUES // histories
        piece = min(max(512, total // (8 * WIDTH)), longest)
        too_long = np.flatnonzero(np.diff(bounds) > min(max(4096, total // WIDTH), longest))
        cuts = np.concatenate([bounds, *(np.arange(bounds[i], bounds[i + 1], piece) for i in too_long)])
        cuts = np.unique(cuts)
        self.starts, self.lengths = cuts[:-1], np.diff(cuts)
        self.origins = bounds[np.searchsorted(bounds, self.starts, side="right") - 1]
        self.resumes = self.starts != self.origins
        # A piece that hands on a message must fill its lane, so such pieces, all of one length, keep together.
        kinds = 2 * self.resumes + np.r_[self.resumes[1:], False]
        self.blocks = [
            self._pack(pieces, lags)
            for kind in np.unique(kinds)
            for pieces in self._group(np.flatnonzero(kinds == kind))
        ]

    def _group(self, pieces: np.ndarray) -> list[np.ndarray]:
        pieces, groups = pieces[np.argsort(-self.lengths[pieces], kind="stable")], []
        while len(pieces):
            lengths = self.lengths[pieces[:BLOCK_POINTS]]
            lanes = min(BLOCK_POINTS // lengths[0], np.count_nonzero(lengths > lengths[0] // 2) + WIDTH - 1)
            lanes = max(WIDTH, lanes - lanes % WIDTH)
            groups.append(pieces[:lanes])
            pieces = pieces[lanes:]
        return groups

    def _pack(self, pieces: np.ndarray, lags: int) -> Block:
        length, lanes = self.lengths[pieces[0]], -(-len(pieces) // WIDTH) * WIDTH
        arrays = np.zeros((lags + length, lanes)), np.zeros((length, lanes), bool), np.zeros((length, lanes))
        places = self.origins[pieces], self.starts[pieces], self.lengths[pieces]
        _gather(self.sequences.values, self.sequences.mobility, *places, *arrays)
        return Block(pieces, bool(self.resumes[pieces[0]]), *arrays)

    def unpack(self, block: Block, packed: np.ndarray, rows: np.ndarray) -> None:
        """Copy `packed` (states x positions x lanes) to its place in `rows` (values x states)."""
        _scatter(packed, self.starts[block.pieces], self.lengths[block.pieces], rows)


def _column(data: ArrayLike, name: str) -> np.ndarray:
    try:
        values: np.ndarray = np.asarray(np.ma.filled(np.ma.asarray(data, float), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(
            f"{name} must have one column, not shape {values.shape}. Put sequences end to end, with lengths."
        )
    return np.ascontiguousarray(values).reshape(-1)


@njit(nogil=True, cache=True)
def _gather(
    source: np.ndarray,
    weights: np.ndarray,
    origins: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    values: np.ndarray,
    observed: np.ndarray,
    mobility: np.ndarray,
) -> None:
    lags = len(values) - len(observed)
    for lane in range(len(starts)):
        first, latest = max(origins[lane], starts[lane] - lags), 0.0
        for i in range(first, origins[lane] - 1, -1):
            if not np.isnan(source[i]):
                latest = source[i]
                break
        for i in range(first, starts[lane] + lengths[lane]):
            t, seen = i - starts[lane], not np.isnan(source[i])
            latest = source[i] if seen else latest
            values[lags + t, lane] = latest
            if t >= 0:
                observed[t, lane], mobility[t, lane] = seen, weights[min(i, len(weights) - 1)]


@njit(nogil=True, cache=True)
def _scatter(packed: np.ndarray, starts: np.ndarray, lengths: np.ndarray, rows: np.ndarray) -> None:
    for lane in range(len(starts)):
        for t in range(lengths[lane]):
            for state in range(len(packed)):
                rows[starts[lane] + t, state] = packed[state, t, lane]
