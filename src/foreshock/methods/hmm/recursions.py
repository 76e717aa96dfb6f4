"""The forward-backward and Viterbi recursions. They see log densities, and know nothing of emission families.

A history is the last `order` states, as a number in base K whose lowest digit is the newest state. Only the K
moves out of each history are visited. Forward-backward runs WIDTH sequences at once, as one SIMD value.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

WIDTH = 16
intrinsic: Any = extending.intrinsic  # its own annotations take no account of the hidden first argument


# A numba type for WIDTH floats. It lives here because numba's cache only notices changes to a kernel's own file.
class _Lanes(types.Type):
    pass


_LANES, _VECTOR = _Lanes("foreshock.lanes"), ir.VectorType(ir.DoubleType(), WIDTH)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, args[0])
    parts = zip(cgutils.unpack_tuple(builder, args[1]), index_kinds, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, array, index), _VECTOR.as_pointer())


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH floats that start at array[index]."""
    return _LANES(array, index), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, index, lanes), emit


@intrinsic
def filled(_: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda context, builder, signature, args: _widen(builder, args[0])


def _elementwise(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach `function` to take lanes, or lanes and a float."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        signature = _LANES(*(_LANES if kind == _LANES else types.float64 for kind in (a, b)))
        return signature, lambda context, builder, _, args: emit(builder, *(_widen(builder, arg) for arg in args))

    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_elementwise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_elementwise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@njit(inline="always")
def _exp(x: Any) -> Any:
    """exp(x) for x <= 0, as exp(x / 1024) ** 1024. It is good to 13 digits where that matters, and never 0."""
    x = max(x, -300.0) * (1 / 1024)
    y = 1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        y = y * y
    return y


def forward_backward(
    density: np.ndarray, tables: np.ndarray, mobility: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Turn log densities (states x positions x lanes) into state posteriors, in place.

    Position t is entered by tables[min(t, last)] with probability mobility[t], and otherwise the state stays.
    `before` (histories x lanes) holds the histories' probabilities before the first position, and is left with
    those after the last. `after` does the same for the backward message, in the other direction.
    Returns each lane's log-likelihood and the expected number of moves, shaped like `tables`.
    """
    # A tuple's length is known when the kernel is compiled, so the loops of the commonest model get unrolled.
    unrolled = (0,) * 3 if tables.shape[1:] == (3, 3) else ()
    return _forward_backward(density, tables, mobility, before, after, unrolled)


@njit(nogil=True, cache=True, error_model="numpy")
def _forward_backward(
    density: np.ndarray,
    tables: np.ndarray,
    mobility: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    unrolled: tuple[int, ...],
) -> tuple[np.ndarray, np.ndarray]:
    _, length, lanes = density.shape
    n_tables, histories, states = tables.shape
    if len(unrolled):
        histories = states = len(unrolled)
    stems = histories // states
    newest = np.empty(histories, np.int64)
    for h in range(histories):
        newest[h] = h % states
    alpha, inverse = np.empty((length + 1, histories, WIDTH)), np.empty((length, WIDTH))
    beta, ahead, growth = np.empty((histories, WIDTH)), np.empty((histories, WIDTH)), np.empty((1, WIDTH))
    log_likelihood, moves = np.zeros(lanes), np.zeros((n_tables, histories, states, WIDTH))

    for lane in range(0, lanes, WIDTH):
        for h in range(histories):
            store(alpha, (0, h, 0), load(before, (h, lane)))
        # alpha[t] is stored unscaled, and sums to 1 / inverse[t].
        scale, product, peaks = filled(1.0), filled(1.0), filled(0.0)
        for t in range(length):
            table = min(t, n_tables - 1)
            peak = load(density, (0, t, lane))
            for k in range(1, states):
                peak = max(peak, load(density, (k, t, lane)))
            peaks = peaks + peak
            for k in range(states):
                store(density, (k, t, lane), _exp(load(density, (k, t, lane)) - peak))
            moving = load(mobility, (t, lane)) * scale
            staying, total = scale - moving, filled(0.0)
            for stem in range(stems):
                for k in range(states):
                    moved, stayed = filled(0.0), filled(0.0)
                    for oldest in range(states):
                        h = oldest * stems + stem
                        mass = load(alpha, (t, h, 0))
                        moved = moved + mass * tables[table, h, k]
                        if newest[h] == k:
                            stayed = stayed + mass
                    mass = (moved * moving + stayed * staying) * load(density, (k, t, lane))
                    store(alpha, (t + 1, stem * states + k, 0), mass)
                    total = total + mass
            store(inverse, (t, 0), scale)
            scale = 1.0 / total
            product = product * scale
            store(growth, (0, 0), product)
            large = False
            for w in range(WIDTH):
                large |= growth[0, w] > 1e200
            if large or t == length - 1:  # logs are slow, so take them only before the product overflows
                for w in range(WIDTH):
                    log_likelihood[lane + w] -= math.log(growth[0, w])
                product = filled(1.0)
        store(log_likelihood, (lane,), load(log_likelihood, (lane,)) + peaks)

        total = filled(0.0)
        for h in range(histories):
            store(before, (h, lane), load(alpha, (length, h, 0)) * scale)
            total = total + load(alpha, (length, h, 0)) * load(after, (h, lane))
        for h in range(histories):
            store(beta, (h, 0), load(after, (h, lane)) / total)
        for t in range(length - 1, -1, -1):
            table = min(t, n_tables - 1)
            for k in range(states):
                posterior, emitted = filled(0.0), load(density, (k, t, lane))
                for stem in range(stems):
                    h = stem * states + k
                    posterior = posterior + load(alpha, (t + 1, h, 0)) * load(beta, (h, 0))
                    store(ahead, (h, 0), load(beta, (h, 0)) * emitted)
                store(density, (k, t, lane), posterior)
            scale = load(inverse, (t, 0))
            moving = load(mobility, (t, lane)) * scale
            staying = scale - moving
            for oldest in range(states):
                for stem in range(stems):
                    h = oldest * stems + stem
                    leaving, moved = load(alpha, (t, h, 0)) * moving, filled(0.0)
                    for k in range(states):
                        move = load(ahead, (stem * states + k, 0)) * tables[table, h, k]
                        moved = moved + move
                        store(moves, (table, h, k, 0), load(moves, (table, h, k, 0)) + leaving * move)
                    store(beta, (h, 0), moved * moving + load(ahead, (stem * states + newest[h], 0)) * staying)
        for h in range(histories):
            store(after, (h, lane), load(beta, (h, 0)))
    return log_likelihood, moves


@njit(nogil=True, cache=True, error_model="numpy")
def viterbi(log_density: np.ndarray, tables: np.ndarray, mobility: np.ndarray, path: np.ndarray) -> float:
    """Fill `path` with the likeliest states of one sequence (positions x states), and return its log probability."""
    length, states = log_density.shape
    n_tables, histories, _ = tables.shape
    stems = histories // states
    log_moves, known = np.empty((histories, states)), -1.0
    best, following = np.empty(histories), np.empty(histories)
    for h in range(histories):
        best[h] = -np.inf if h else 0.0
    dropped = np.zeros((length, histories), np.int16)
    for t in range(length):
        if t < n_tables or mobility[t] != known:
            known = mobility[t]
            for h in range(histories):
                for k in range(states):
                    stay = 1 - known if h % states == k else 0.0
                    log_moves[h, k] = math.log(known * tables[min(t, n_tables - 1), h, k] + stay)
        for stem in range(stems):
            for k in range(states):
                top = -np.inf
                for oldest in range(states):
                    score = best[oldest * stems + stem] + log_moves[oldest * stems + stem, k]
                    if score > top:
                        top, dropped[t, stem * states + k] = score, oldest
                following[stem * states + k] = top + log_density[t, k]
        best, following = following, best
    h = 0
    for other in range(histories):
        if best[other] > best[h]:
            h = other
    log_probability = best[h]
    for t in range(length - 1, -1, -1):
        path[t] = h % states
        h = dropped[t, h] * stems + h // states
    return log_probability
