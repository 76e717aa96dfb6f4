"""Early-warning indicators of each variable, in windows. Arrays are (..., points); results are (..., windows)."""

from functools import cached_property

import numpy as np
from numba import njit
from scipy.fft import rfft

from foreshock.methods.dynamics.windows import Windows

_SEGMENT = 40  # Welch's method: points in each half-overlapping segment
_DFA_SCALES = 20
_DFA_SMALLEST = 4


class Fluctuations:
    """Residuals seen through windows. Missing points are left out, and so are pairs and segments that hold one."""

    def __init__(self, residuals: np.ndarray, levels: np.ndarray, windows: Windows) -> None:
        self.residuals, self.levels, self.windows = residuals, levels, windows
        self.seen = np.isfinite(residuals)
        self.complete = bool(self.seen.all())
        filled = residuals if self.complete else np.where(self.seen, residuals, 0)
        centre = filled.sum(axis=-1, keepdims=True) / np.maximum(self.seen.sum(axis=-1, keepdims=True), 1)
        self.centred = filled - centre if self.complete else (filled - centre) * self.seen

    def variance(self) -> np.ndarray:
        return self._second * self._count / (self._count - 1)

    def sd(self) -> np.ndarray:
        return np.sqrt(self.variance())

    def cv(self) -> np.ndarray:
        return self.sd() * self._count / self.windows.sums(np.where(self.seen, self.levels, 0))

    def skewness(self) -> np.ndarray:
        n, mean = self._count, self._mean
        third = self._power(3) - mean * (3 * self._second + mean * mean)
        return np.sqrt(n * (n - 1)) / (n - 2) * third / (self._spread * np.sqrt(self._spread))

    def kurtosis(self) -> np.ndarray:
        n, mean = self._count, self._mean
        fourth = self._power(4) - mean * (4 * self._power(3) - mean * (6 * self._second + 3 * mean * mean))
        return (n - 1) / ((n - 2) * (n - 3)) * ((n + 1) * fourth / self._spread**2 - 3 * (n - 1))

    def autocorrelation(self, lag: int) -> np.ndarray:
        covariance, before, after = self._pairs(lag)
        return covariance / np.sqrt(before * after)

    def return_rate(self) -> np.ndarray:
        """The share of a disturbance that is gone one step later."""
        covariance, before, _ = self._pairs(1)
        return 1 - covariance / before

    def dfa(self) -> np.ndarray:
        """The exponent of detrended fluctuation analysis: 0.5 for white noise, 1.5 for a random walk."""
        flat = np.where(self.seen, self.centred, np.nan).reshape(-1, self.seen.shape[-1])
        exponents = np.full((len(flat), len(self.windows)), np.nan)
        for place, (start, stop) in enumerate(zip(self.windows.starts, self.windows.stops, strict=True)):
            largest = max((stop - start) // 2, _DFA_SMALLEST + 1)
            scales = np.unique(np.geomspace(_DFA_SMALLEST, largest, _DFA_SCALES).round().astype(int))
            sizes = 0.5 * np.log(_profile_errors(flat, start, stop, scales))
            known = np.isfinite(sizes)
            logs = np.log(scales) - (known @ np.log(scales) / known.sum(axis=1))[:, None]
            slopes = (logs * np.where(known, sizes, 0)).sum(axis=1) / (logs**2 * known).sum(axis=1)
            exponents[:, place] = np.where(known.sum(axis=1) >= 3, slopes, np.nan)
        return exponents.reshape(*self.seen.shape[:-1], -1)

    def spectral_peak(self) -> np.ndarray:
        return self._spectra.max(axis=-1)

    def reddening(self) -> np.ndarray:
        """The power in the lowest fifth of frequencies over that in the highest fifth."""
        fifth = max(1, self._spectra.shape[-1] // 5)
        return self._spectra[..., 1 : fifth + 1].sum(axis=-1) / self._spectra[..., -fifth:].sum(axis=-1)

    def _counted(self, seen: np.ndarray, lag: int = 0) -> np.ndarray:
        windows = self.windows
        count = windows.stops - windows.starts - lag if self.complete else windows.sums(seen, lag)
        return np.where(count >= windows.fewest, count, np.nan)

    @cached_property
    def _count(self) -> np.ndarray:
        return self._counted(self.seen)

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.centred * self.centred

    def _power(self, power: int) -> np.ndarray:
        return self.windows.sums(self._squares * (self.centred if power == 3 else self._squares)) / self._count

    @cached_property
    def _mean(self) -> np.ndarray:
        return self.windows.sums(self.centred) / self._count

    @cached_property
    def _second(self) -> np.ndarray:
        return _beyond_rounding(self.windows.sums(self._squares) / self._count, self._mean)

    @cached_property
    def _spread(self) -> np.ndarray:
        return np.where(self._second > 0, self._second, np.nan)

    def _pairs(self, lag: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The covariance of points `lag` apart, and the variances of the earlier and the later ones."""
        both = self.seen[..., :-lag] & self.seen[..., lag:]
        x, y = self.centred[..., :-lag], self.centred[..., lag:]
        x, y = (x, y) if self.complete else (x * both, y * both)
        count = self._counted(both, lag)
        mean_x, mean_y, xx, yy, xy = (self.windows.sums(part, lag) / count for part in (x, y, x * x, y * y, x * y))
        before, after = _beyond_rounding(xx, mean_x), _beyond_rounding(yy, mean_y)
        return np.where(before * after > 0, xy - mean_x * mean_y, np.nan), before, after

    @cached_property
    def _spectra(self) -> np.ndarray:
        """(..., windows, frequencies): Welch's two-sided power spectrum, with a Hann taper."""
        length = min(_SEGMENT, int((self.windows.stops - self.windows.starts).min()))
        taper = np.hanning(length + 1)[:-1]
        segments = np.lib.stride_tricks.sliding_window_view(self.residuals, length, axis=-1)
        spectra = []
        for start, stop in zip(self.windows.starts, self.windows.stops, strict=True):
            inside = segments[..., start : stop - length + 1 : length - length // 2, :]
            waves = rfft((inside - inside.mean(axis=-1, keepdims=True)) * (taper / taper.sum()))
            power = waves.real**2 + waves.imag**2
            spectra.append(np.nansum(power, axis=-2) / np.isfinite(power[..., :1]).sum(axis=-2))
        return np.stack(spectra, axis=-2)


def _beyond_rounding(mean_square: np.ndarray, mean: np.ndarray) -> np.ndarray:
    variance = mean_square - mean * mean
    return variance * (variance > 1e-14 * mean_square)


@njit(nogil=True, cache=True)
def _profile_errors(series: np.ndarray, start: int, stop: int, scales: np.ndarray) -> np.ndarray:
    """(series, scales): the mean square of the running sum around a line, over the whole segments of each length."""
    errors = np.empty((len(series), len(scales)))
    for lane in range(len(series)):
        for place in range(len(scales)):
            scale = scales[place]
            total, segments = 0.0, 0
            for first in range(start, stop - scale + 1, scale):
                profile = y = yy = xy = 0.0
                for offset in range(scale):
                    profile += series[lane, first + offset]
                    y += profile
                    yy += profile * profile
                    xy += profile * (offset - (scale - 1) / 2)
                if not np.isnan(profile):
                    total += yy - y * y / scale - xy * xy * 12 / (scale * (scale * scale - 1.0))
                    segments += 1
            errors[lane, place] = total / (segments * scale) if segments > 1 else np.nan
    return errors
