"""What `scan_series` returns, for one series and for many."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foreshock.errors import listing, suggestion
from foreshock.result import Result
from foreshock.series.timeline import show

RESEMBLES = {
    "fold": "a fold, where the level shifts abruptly",
    "hopf": "a growing oscillation (a Hopf bifurcation)",
    "flip": "period doubling, where high and low values alternate",
}


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SeriesResult(Result):
    warning: bool
    """Whether recovery from disturbance is slowing, at the false-alarm rate `alpha`."""
    p_value: float
    """Corrected for the search over modes, variables and kinds of bifurcation."""
    alpha: float
    """The accepted chance of a false alarm."""
    kind: str | None
    """With a warning, what the data resemble: "fold", "hopf" or "flip"."""
    period: float | None
    """Of the oscillation that is growing, in `time_unit`."""
    dominant_group: tuple[Any, ...]
    """With a warning from many variables, those that lead it, closest first."""
    variance_rising: bool
    """Reported by itself: larger fluctuations alone are no warning."""
    variance_p_value: float
    """Of a rise in fluctuations."""
    jump_time: Any
    """When the record jumps, if it does. Only what came before is analysed."""
    start: Any
    """The first time that was analysed."""
    end: Any
    """The last."""
    n_points: int
    """How many times were analysed."""
    step: float
    """Their spacing, in `time_unit`."""
    time_unit: str
    """What rates and periods are measured in, such as "year"."""
    marker_groups: dict[str, tuple[str, ...]]
    """The group that the marker index scores, among the "values" and among the "moments"."""
    record: pd.DataFrame
    """The values as analysed, and any after the jump."""
    baseline: pd.DataFrame
    """The drift, cycles and level shifts that the verdict allows for."""
    recovery: pd.DataFrame
    """The leading mode's `rate` of recovery per `time_unit` in each window, and its 95% interval `low` to `high`."""
    indicators: pd.DataFrame
    """A column for each indicator, by the time at which its window ends."""
    moment_indicators: pd.DataFrame
    """The same, of the moment-expanded series."""
    trends: pd.DataFrame
    """Kendall's `tau` and a two-sided surrogate `p_value` for each indicator."""
    sensitivity: pd.DataFrame
    """Kendall's tau for other windows and bandwidths."""
    variables: pd.DataFrame
    """For each variable, its part in the leading mode and what was done to it."""

    @property
    def wanders(self) -> bool:
        """Whether the leading mode is, nearly throughout, too close to a random walk to show any recovery."""
        lows = self.recovery["low"].dropna()
        return bool(len(lows) and (lows <= 0).mean() > 0.8)

    @property
    def headline(self) -> str:
        p = p_text(self.p_value)
        if self.warning:
            answer = f"Recovery from disturbance is slowing ({p}), as it does before {RESEMBLES[str(self.kind)]}"
            answer += f", with a period of about {self.period:.3g} {self.time_unit}s." if self.period else "."
            answer += f" It is led by {listing(self.dominant_group)}." if self.dominant_group else ""
        else:
            answer = f"No sign that recovery from disturbance is slowing ({p})."
            if self.wanders:
                answer += " The series cannot be told from a random walk, which has no recovery to slow."
            if self.variance_rising:
                answer += f" Fluctuations are growing ({p_text(self.variance_p_value)}), which alone is no warning."
        if self.jump_time is None:
            return answer
        return (
            f"The series has already jumped, at {show(self.jump_time)}: too late for a warning. Before that: {answer}"
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SeriesCollection(Result):
    """Many series from one long table. `collection[key]` is the result of one of them."""

    warning: bool
    """Whether any series warns once the false discovery rate is held at `alpha`."""
    p_value: float
    """The smallest q-value: the evidence that any series is slowing."""
    alpha: float
    """The accepted false discovery rate."""
    table: pd.DataFrame
    """A row for each series. Its `warning` goes by `q_value`; `problem` says why a series could not be analysed."""
    results: dict[Any, SeriesResult]
    """Each series' own result, by key."""

    def __getitem__(self, key: Any) -> SeriesResult:
        if key not in self.results:
            raise KeyError(f"There is no result for {key!r}. {suggestion(key, self.results)}")
        return self.results[key]

    def __getattr__(self, name: str) -> Any:
        hint = f" Each series has its own: collection[key].{name}" * (name in SeriesResult.__dataclass_fields__)
        raise AttributeError(f"A collection of series has no {name!r}.{hint}")

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @property
    def headline(self) -> str:
        warned, rate = self.table.index[self.table["warning"]], f"at a false discovery rate of {100 * self.alpha:g}%"
        answer = f"None of {len(self):,} series shows recovery from disturbance slowing, {rate}."
        if self.warning:
            names = listing(map(series_name, warned), 4)
            answer = (
                f"Recovery from disturbance is slowing in {len(warned):,} of {len(self):,} series, {rate}: {names}."
            )
        if jumped := sum(result.jump_time is not None for result in self.results.values()):
            answer += f" In {jumped:,} that had already jumped, only what came before was tested."
        skipped = len(self.table) - len(self)
        return answer + (f" {skipped:,} more could not be analysed." if skipped else "")


def series_name(key: Any) -> str:
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)
