"""Find a transition that has already happened: a large, abrupt and lasting change of level."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

_UNUSUAL = 4.5  # in robust standard deviations of the changes over the same span
_ABRUPT = 3.0  # times the change over the span before
_LARGE = 4.0  # in standard deviations of the fluctuations before it
_VERY_LARGE = 8.0  # for a change that is not seen to last to the end, and so might be one slow swing
_LASTING = 0.6  # the share of the change that must remain
_BEYOND_DRIFT = 2.5  # in standard deviations of all the wandering before it
_SUDDEN, _UNMISTAKABLE = 2, 9.0  # so quick and so unusual a change is a jump whatever the drift
_CANDIDATES = 4


class Jump(NamedTuple):
    onset: int  # the first point that is no longer at the old level
    middle: int  # the first point nearer to the new level than to the old
    end: int  # the first point that has settled


def find_jump(values: np.ndarray) -> Jump | None:
    """The clearest jump, of any duration up to an eighth of the series."""
    points = np.flatnonzero(np.isfinite(values))
    series = values[points]
    spans = 2 ** np.arange(int(np.log2(max(len(series) / 8, 1))) + 1)
    found = [candidate for span in spans if (candidate := _clearest(series, int(span)))]
    if not found:
        return None
    jump = max(found)[1]
    return Jump(*points[np.minimum(jump, len(points) - 1)].tolist())


def _clearest(series: np.ndarray, span: int) -> tuple[float, Jump] | None:
    """The clearest jump that takes about `span` points, with how unusual it is."""
    half = max(3, span // 4)
    levels = median_filter(series, 2 * half + 1, mode="mirror")
    reach = span + 2 * half
    changes = levels[reach:] - levels[:-reach]
    if len(changes) < 10:
        return None
    usual, floor = np.median(changes), 0.2 * np.abs(np.diff(series)).mean() + 1e-300
    spread = max(1.48 * np.median(np.abs(changes - usual)), floor)
    earlier = np.r_[np.zeros(reach), changes][: len(changes)]
    sizes = np.abs(changes - usual) * (np.abs(changes) >= _ABRUPT * earlier * np.sign(changes)) * (changes != 0)
    for _ in range(_CANDIDATES):
        start = int(np.argmax(sizes))
        # A long transition widens the spread of the whole series, but not that of a long stretch before it.
        calm = changes[: start - reach].std() if start > 4 * reach + 20 else spread
        unusual = sizes[start] > _UNUSUAL * min(spread, max(1.3 * calm, floor))
        unmistakable = span <= _SUDDEN and sizes[start] > _UNMISTAKABLE * spread
        if unusual and (jump := _confirmed(series, levels[start], changes[start], start, start + reach, unmistakable)):
            return float(sizes[start] / spread), jump
        sizes[max(start - reach, 0) : start + reach] = 0
    return None


def _confirmed(
    series: np.ndarray, level: float, change: float, start: int, stop: int, unmistakable: bool
) -> Jump | None:
    """Check a change from `level` between two points against what came before and after."""
    progress = (series - level) / change
    context = max(20, 2 * (stop - start), len(series) // 10)
    before, after = progress[max(start - context, 0) : start + 1], progress[stop : stop + context]
    if len(before) < 5 or np.quantile(after, 0.25) < _LASTING or np.quantile(before, 0.9) > 1 - _LASTING:
        return None
    scatter, tail = _scatter(before), max(20, len(series) // 10)
    if unmistakable:
        confirmed = _LARGE * scatter <= 1
    elif len(after) < tail:
        confirmed = _VERY_LARGE * max(scatter, _scatter(after)) <= 1
    else:
        stays = np.quantile(progress[-tail:], 0.25) >= _LASTING
        confirmed = (_LARGE if stays else _VERY_LARGE) * scatter <= 1 and (stays or 2 * (stop - start) <= tail)
    if not confirmed or (not unmistakable and _BEYOND_DRIFT * progress[: start + 1].std() > 1):
        return None
    middle = start + int(np.argmin(np.cumsum(np.r_[0, np.sign(progress[start : stop + 1] - 0.5)])))
    # Going back to the old level keeps the start of the jump from passing for slow recovery.
    onset = int(np.flatnonzero(progress[:middle] <= 0).max(initial=0)) + 1
    end = middle + int(np.argmax(np.r_[progress[middle:stop] >= 1, True]))
    return Jump(onset, middle, end)


def _scatter(values: np.ndarray) -> float:
    """The standard deviation around a straight line."""
    time = np.arange(len(values))
    return float(np.std(values - np.polyval(np.polyfit(time, values, 1), time))) if len(values) > 2 else 0
