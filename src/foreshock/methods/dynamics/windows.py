"""Windows over a series: sums inside them in linear time, and Kendall's trend across them."""

from dataclasses import dataclass

import numpy as np
from numba import njit


@dataclass(frozen=True)
class Windows:
    starts: np.ndarray
    stops: np.ndarray  # one past the last point

    @classmethod
    def over(cls, n_points: int, width: int, *, expanding: bool = False) -> "Windows":
        """A window ending at every point from `width` on; expanding ones all start at the first point."""
        stops = np.arange(width, n_points + 1)
        return cls(np.zeros_like(stops) if expanding else stops - width, stops)

    def __len__(self) -> int:
        return len(self.stops)

    def __getitem__(self, chosen: np.ndarray) -> "Windows":
        return Windows(self.starts[chosen], self.stops[chosen])

    def spaced(self, most: int) -> np.ndarray:
        """The places of at most `most` evenly spaced windows, with the first and the last."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int)

    @property
    def fewest(self) -> np.ndarray:
        """The observations that each window needs to give a value."""
        return np.maximum((self.stops - self.starts) // 8, 4)

    def sums(self, values: np.ndarray, lag: int = 0) -> np.ndarray:
        """Sum the last axis in each window, without its last `lag` points."""
        flat = np.ascontiguousarray(values, float).reshape(-1, values.shape[-1])
        sums = _window_sums(flat, np.minimum(self.starts, flat.shape[1]), np.maximum(self.stops - lag, 0))
        return sums.reshape(*values.shape[:-1], len(self))


def kendall_trend(curves: np.ndarray) -> np.ndarray:
    """Kendall's tau-b of the last axis against time, over the values that are not missing."""
    flat = np.ascontiguousarray(curves, float).reshape(-1, curves.shape[-1])
    return _kendall(flat, np.argsort(flat, axis=1)).reshape(curves.shape[:-1])


@njit(nogil=True, cache=True)
def _window_sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    # Running totals carry their rounding error, so a huge early value does not blur later windows.
    sums = np.empty((len(values), len(starts)))
    totals, errors = np.zeros(values.shape[1] + 1), np.zeros(values.shape[1] + 1)
    for lane in range(len(values)):
        total = error = 0.0
        for point in range(values.shape[1]):
            value = values[lane, point]
            updated = total + value
            added = updated - total
            error += (total - (updated - added)) + (value - added)
            total = updated
            totals[point + 1], errors[point + 1] = total, error
        for window in range(len(starts)):
            start, stop = starts[window], stops[window]
            sums[lane, window] = (totals[stop] - totals[start]) + (errors[stop] - errors[start])
    return sums


@njit(nogil=True, cache=True)
def _kendall(curves: np.ndarray, orders: np.ndarray) -> np.ndarray:
    # Visit the values from the smallest up; a Fenwick tree counts the smaller ones that came earlier.
    n_lanes, n_points = curves.shape
    taus = np.empty(n_lanes)
    for lane in range(n_lanes):
        curve, order = curves[lane], orders[lane]
        tree = np.zeros(n_points + 1, np.int64)
        done = balance = untied = 0
        while done < n_points and not np.isnan(curve[order[done]]):
            end = done
            while end < n_points and curve[order[end]] == curve[order[done]]:
                node = order[end]
                while node > 0:
                    balance += 2 * tree[node]
                    node -= node & -node
                balance -= done
                untied += done
                end += 1
            for place in range(done, end):
                node = order[place] + 1
                while node <= n_points:
                    tree[node] += 1
                    node += node & -node
            done = end
        taus[lane] = balance / np.sqrt(untied * (done * (done - 1) / 2)) if untied else np.nan
    return taus
