"""The options of the indicators, checked once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from foreshock.errors import InputError, check_choice, check_whole
from foreshock.methods.dynamics.detrend import METHODS
from foreshock.methods.moments import MAX_ORDER

EACH = ("variance", "sd", "cv", "ac1", "skewness", "kurtosis", "return_rate", "dfa", "spectral_peak", "reddening")
JOINT = ("eigenvalue", "eigenvalue_share", "cross_correlation", "maf_max", "maf_min", "marker_index")
_USUAL = ("variance", "ac1", "skewness", "eigenvalue", "cross_correlation", "marker_index")
_OF_MOMENTS = ("sd", "ac1", "skewness", "marker_index")  # those of Liu et al. 2015
_SHORTEST = 5
_MOST_SURROGATES = 100_000


@dataclass(frozen=True)
class Settings:
    indicators: str | Sequence[str] | None = None
    window: float = 0.25
    expanding: bool = False
    detrend: str = "gaussian"
    bandwidth: float = 0.2
    moments: int = 2
    moment_window: int = 10
    surrogates: int = 99

    def __post_init__(self) -> None:
        check_choice("detrending", self.detrend, METHODS)
        for name, size in (("window", self.window), ("bandwidth", self.bandwidth)):
            if not isinstance(size, Real) or not 0 < size < float("inf"):
                raise InputError(f"The {name} is {size!r}. Give a share of the series up to 1, or a number of points.")
        check_whole("moments", self.moments, 0, MAX_ORDER)
        check_whole("moment_window", self.moment_window, 2, 10_000)
        check_whole("surrogates", self.surrogates, 0, _MOST_SURROGATES)
        for name in self.names():
            if not lag_of(name):
                check_choice("indicator", name, EACH + JOINT)

    def names(self, *, of_moments: bool = False) -> list[str]:
        """The indicators asked for. Names may be joined by commas; "all" and "none" stand for what they say."""
        if self.indicators is None:
            return list(_OF_MOMENTS if of_moments else _USUAL)
        text = self.indicators if isinstance(self.indicators, str) else ",".join(map(str, self.indicators))
        words = re.findall(r"[^,\s]+", text.casefold().replace("-", "_"))
        groups = {"all": EACH + JOINT, "none": ()}
        return list(dict.fromkeys(name for word in words for name in groups.get(word, (word,))))

    def width(self, n_points: int) -> int:
        """The window in points."""
        if self.window > n_points:
            raise InputError(f"A window of {self.window:g} points is longer than the series of {n_points:,}.")
        return max(int(in_points(self.window, n_points)), _SHORTEST)


def in_points(size: float, n_points: int) -> float:
    """Sizes up to 1 are shares of the series."""
    return size * n_points if size <= 1 else min(size, 10 * n_points)


def lag_of(name: str) -> int:
    """3 for "ac3", and 0 for an indicator that is no autocorrelation."""
    return int(name[2:]) if re.fullmatch(r"ac[0-9]+", name) else 0
