"""Find a transition that has already happened: a large, abrupt and lasting change of level."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

_UNUSUAL = 6.5  # in robust standard deviations of the changes over the same span
_ABRUPT = 3.0  # times the change over the span before
_LARGE = 4.0  # in standard deviations of the fluctuations before it
_LASTING = 0.6  # the share of the change that must remain


class Jump(NamedTuple):
    onset: int  # the first point that is no longer at the old level
    middle: int  # the first point nearer to the new level than to the old
    end: int  # the first point that has settled
    size: float


def find_jump(values: np.ndarray) -> Jump | None:
    """The clearest jump, of any duration up to an eighth of the series."""
    points = np.flatnonzero(np.isfinite(values))
    series = values[points]
    spans = 2 ** np.arange(int(np.log2(max(len(series) / 8, 1))) + 1)
    found = [candidate for span in spans if (candidate := _clearest(series, int(span)))]
    if not found:
        return None
    jump = max(found)[1]
    return Jump(*(int(points[min(place, len(points) - 1)]) for place in jump[:3]), jump.size)


def _clearest(series: np.ndarray, span: int) -> tuple[float, Jump] | None:
    """The clearest jump that takes about `span` points, with how unusual it is."""
    half = max(3, span // 4)
    levels = median_filter(series, 2 * half + 1, mode="mirror")
    reach = span + 2 * half
    changes = levels[reach:] - levels[:-reach]
    if len(changes) < 10:
        return None
    excess = changes - np.median(changes)
    scores = np.abs(excess) / max(1.48 * np.median(np.abs(excess)), 0.2 * np.abs(np.diff(series)).mean(), 1e-300)
    earlier = np.r_[np.zeros(reach), changes][: len(changes)]
    scores[np.abs(changes) < _ABRUPT * earlier * np.sign(changes)] = 0
    for _ in range(4):
        start = int(np.argmax(scores))
        if scores[start] < _UNUSUAL:
            break
        if jump := _confirmed(series, levels[start], changes[start], start, start + reach):
            return float(scores[start]), jump
        scores[max(start - reach, 0) : start + reach] = 0
    return None


def _confirmed(series: np.ndarray, level: float, change: float, start: int, stop: int) -> Jump | None:
    """Check a change from `level` between two points against what came before and after."""
    progress = (series - level) / change
    context = max(20, 2 * (stop - start), len(series) // 10)
    before, after = progress[max(start - context, 0) : start + 1], progress[stop : stop + context]
    if len(before) < 5 or np.quantile(after, 0.25) < _LASTING or np.quantile(before, 0.9) > 1 - _LASTING:
        return None
    time = np.arange(len(before))
    if _LARGE * np.std(before - np.polyval(np.polyfit(time, before, 1), time)) > 1:
        return None
    middle = start + int(np.argmin(np.cumsum(np.r_[0, np.sign(progress[start : stop + 1] - 0.5)])))
    # Going back to the old level keeps the start of the jump from passing for slow recovery.
    onset = int(np.flatnonzero(progress[:middle] <= 0).max(initial=0)) + 1
    return Jump(onset, middle, stop, float(change))
