"""Posteriors, expected statistics and likeliest paths of whole data sets, block by block on threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foreshock.errors import InputError
from foreshock.methods.hmm.chain import LEAST_MOBILITY, MarkovChain
from foreshock.methods.hmm.emissions import Emission
from foreshock.methods.hmm.recursions import WIDTH, forward_backward, viterbi
from foreshock.methods.hmm.sequences import BLOCK_POINTS, Block, Layout
from foreshock.parallel import run_blocks


def smooth(
    chain: MarkovChain, log_density: np.ndarray, mobility: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """State posteriors of equally long sequences, from any log densities (states x positions x lanes).

    A missing value has log density 0 in every state. `mobility` is for each position, or positions x lanes.
    Returns the posteriors, shaped like the densities, and each lane's log-likelihood. A C-ordered float64 array
    with a multiple of WIDTH lanes is overwritten rather than copied; 16 to 64 lanes are fastest.
    """
    states, length, lanes = log_density.shape
    if states != chain.n_states or not length:
        raise InputError(f"log_density must be {chain.n_states} states x positions x lanes, not {log_density.shape}.")
    padded = np.pad(log_density, [(0, 0), (0, 0), (0, -lanes % WIDTH)]) if lanes % WIDTH else log_density
    density = np.require(padded, float, ["C", "W"])
    weights = np.ones(density.shape[1:])
    if mobility is not None:
        weights[1:, :lanes] = np.reshape(mobility, (length, -1))[1:].clip(LEAST_MOBILITY, 1)
    log_likelihood, _ = forward_backward(density, chain.tables, weights, *_open_ends(chain, density.shape[2]))
    return density[..., :lanes], log_likelihood[:lanes]


def sweep(
    chain: MarkovChain, emission: Emission, layout: Layout, use: Callable[[Block, np.ndarray], Any], threads: int
) -> tuple[float, np.ndarray, list[Any]]:
    """Run forward-backward on every block. Return the log-likelihood, expected moves, and each `use(block, posterior)`.

    The pieces of a cut sequence run side by side from guessed messages, and again with their neighbours' messages
    until those stop changing. A chain forgets its start, so two rounds are usual; one for each piece is the most.
    """
    before, after = _open_ends(chain, len(layout.starts))
    resumed = np.flatnonzero(layout.resumes)
    tables = chain.tables
    threads = threads if len(layout.sequences.values) > BLOCK_POINTS else 1  # starting them would take longer

    def run(block: Block) -> tuple[float, np.ndarray, Any]:
        used, first = len(block.pieces), chain.order if block.resumes else 0
        forward, backward = _open_ends(chain, block.mobility.shape[1])
        if resumed.size:
            forward[:, :used], backward[:, :used] = before[:, block.pieces], after[:, block.pieces]
        density = emission.log_density(block)
        log_likelihood, lane_moves = forward_backward(density, tables[first:], block.mobility, forward, backward)
        if resumed.size:
            sent[0][:, block.pieces], sent[1][:, block.pieces] = forward[:, :used], backward[:, :used]
        moves = np.zeros(tables.shape)
        moves[first:] = lane_moves.sum(axis=3)
        return log_likelihood.sum(), moves, use(block, density)

    # A block takes a fraction of a millisecond, so handing them out one at a time would keep the threads waiting.
    count = min(len(layout.blocks), 2 * threads)
    batches = [layout.blocks[first::count] for first in range(count)]
    sent = np.empty((2, *before.shape))
    for _ in range(resumed.size + 1):
        done = list(run_blocks(lambda batch: [*map(run, batch)], batches, jobs=threads))
        in_order = (done[place % count][place // count] for place in range(len(layout.blocks)))
        log_likelihoods, moves, uses = zip(*in_order, strict=True)
        forward, backward = sent[0][:, resumed - 1], sent[1][:, resumed] / sent[1][:, resumed].max(axis=0)
        if _settled(before[:, resumed], forward) and _settled(after[:, resumed - 1], backward):
            break
        before[:, resumed], after[:, resumed - 1] = forward, backward
    return float(sum(log_likelihoods)), np.sum(moves, axis=0), list(uses)


def likeliest_path(chain: MarkovChain, emission: Emission, layout: Layout, threads: int) -> tuple[float, np.ndarray]:
    """The Viterbi path of every sequence, and the sum of their log probabilities."""
    sequences = layout.sequences
    density, path = np.empty((len(sequences.values), chain.n_states)), np.empty(len(sequences.values), np.int64)
    mobility = np.broadcast_to(sequences.mobility, path.shape).copy()
    for block in layout.blocks:
        layout.unpack(block, emission.log_density(block), density)

    def decode(spans: np.ndarray) -> float:
        return sum(viterbi(density[a:b], chain.tables, mobility[a:b], path[a:b]) for a, b in spans)

    batches = np.array_split(np.column_stack([sequences.bounds[:-1], sequences.bounds[1:]]), len(layout.blocks))
    return sum(run_blocks(decode, batches, jobs=threads)), path


def _open_ends(chain: MarkovChain, lanes: int) -> tuple[np.ndarray, np.ndarray]:
    """The messages at the two ends of whole sequences."""
    before = np.zeros((chain.tables.shape[1], lanes))
    before[0] = 1
    return before, np.ones(before.shape)


def _settled(old: np.ndarray, new: np.ndarray) -> bool:
    return bool((abs(old - new) <= 1e-11 * new).all())
