"""Watch a series as it grows, with one false-alarm rate for the whole watch."""

import json
import math
import os
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_alpha, check_format_version, check_whole, listing
from foreshock.io import read_series
from foreshock.io.series import Columns
from foreshock.io.values import decode, encode
from foreshock.parallel import tracked
from foreshock.provenance import Provenance
from foreshock.result import Result
from foreshock.series.record import MIN_POINTS, clean, lay_out, leading_jump
from foreshock.series.result import RESEMBLES, p_text
from foreshock.series.timeline import in_order, runs_backwards, show
from foreshock.series.verdict import Season, judge
from foreshock.staging import staged_file

FORMAT_VERSION = 1
_GROWTH = 1.08  # of the record between looks; closer looks would see nearly the same
_HALF_SPENT = 2.0  # half of an open-ended watch's alpha is spent once the record has grown by e to this power


class _Look(NamedTuple):
    time: Any
    n_points: int
    p_value: float
    threshold: float
    status: str  # "quiet", "alarm", "jump" or "untested"
    kind: str | None
    jump_time: Any


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MonitorResult(Result):
    warning: bool
    """Whether there has been an alarm."""
    alarm_time: Any
    """The time of the first alarm, if there has been one."""
    kind: str | None
    """What the data resembled at the alarm: "fold", "hopf" or "flip"."""
    alpha: float
    """The accepted chance of any false alarm in the whole watch."""
    n_points: int
    """How many have been seen."""
    next_look: int | None
    """The number of points at which the next test is due, or None once the horizon is reached."""
    jump_times: tuple[Any, ...]
    """When the record jumped, and the watch began afresh."""
    looks: pd.DataFrame
    """A row for each test so far: its `p_value`, the `threshold` that it had to reach, and its `status`."""
    record: pd.DataFrame
    """The values seen so far."""

    @property
    def headline(self) -> str:
        rate = f"A steady series raises an alarm in at most {100 * self.alpha:g}% of whole watches."
        jumps = f" The series jumped at {listing(map(show, self.jump_times))}." if self.jump_times else ""
        if self.warning:
            p = p_text(self.looks.loc[self.alarm_time, "p_value"])
            return (
                f"Alarm at {show(self.alarm_time)}: recovery from disturbance was slowing ({p}), as it does before "
                f"{RESEMBLES[str(self.kind)]}. {rate}{jumps}"
            )
        due = f"The next look is at {self.next_look:,} points." if self.next_look else "The watch is over."
        return f"No alarm in {self.n_points:,} points.{jumps} {due}"


@dataclass(frozen=True)
class _Plan:
    alpha: float
    start: int
    horizon: int | None
    backwards: bool | None
    season: Season
    log: bool | None
    seed: int

    def looks(self, n_points: int) -> list[tuple[int, float]]:
        """The size and threshold of each look, up to the first that `n_points` do not reach.

        The thresholds add up to no more than alpha however long the watch lasts.
        """
        last, sizes = self.horizon or math.inf, [self.start]
        while sizes[-1] <= n_points and sizes[-1] < last:
            sizes.append(int(min(math.ceil(sizes[-1] * _GROWTH), last)))
        spent = [0, *map(self._spent, sizes)]
        total = self._spent(self.horizon) if self.horizon else 1
        return list(zip(sizes, (self.alpha * np.diff(spent) / total).tolist(), strict=True))

    def _spent(self, n_points: int) -> float:
        growth = (math.log(n_points * _GROWTH**2 / self.start) / _HALF_SPENT) ** 2
        return growth / (1 + growth)


@dataclass
class _Progress:
    looks: list[_Look] = field(default_factory=list)
    first_row: int = 0  # testing starts afresh after a jump


class Monitor:
    """Feed it a series in one piece or in many, and it gives the same first alarm.

    Each time the record has grown by 8%, it runs the test of `scan_series` on the points so far and nothing later.

    Args:
        alpha: The chance of any false alarm, however long the watch lasts.
        start: The number of points at the first look.
        horizon: The number of points at which the watch ends. Knowing it makes every look more sensitive.
        backwards, season, log, seed: As for `scan_series`.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        start: int = 60,
        horizon: int | None = None,
        backwards: bool | None = None,
        season: Season = None,
        log: bool | None = None,
        seed: int = 0,
    ) -> None:
        check_alpha(alpha)
        check_whole("start", start, MIN_POINTS, 10**9)
        check_whole("horizon", start if horizon is None else horizon, start, 10**9)
        check_whole("seed", seed, 0, 2**63)
        self._plan = _Plan(alpha, start, horizon, backwards, season, log, seed)
        self._progress = _Progress()
        self._history: pd.DataFrame | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self._plan)

    def update(self, table: Any, *, time: Hashable = None, value: Columns = None) -> MonitorResult:
        """Take in new rows and make the looks that are due. Rows seen before may come again, unchanged."""
        notes: list[str] = []
        known = self._history
        if known is not None and value is None:
            value = list(known.columns)
        frame = read_series(table, time=time, values=value, notes=notes)
        plan = self._plan
        if plan.backwards is None:
            plan = _Plan(**self.settings | {"backwards": runs_backwards(frame.index, notes)})
        if frame.index.has_duplicates:
            notes.append("Of rows with the same time, the first was kept.")
        frame = in_order(frame[~frame.index.duplicated()], bool(plan.backwards), notes)
        history = frame if known is None else _extended(known, frame, bool(plan.backwards))
        progress = _Progress(list(self._progress.looks), self._progress.first_row)
        schedule = plan.looks(len(history))
        due = [look for look in schedule[len(progress.looks) :] if look[0] <= len(history)]
        for size, threshold in tracked(due, "Looks", len(due)):
            _look(history.iloc[:size], threshold, plan, progress, notes)
        self._plan, self._progress, self._history = plan, progress, history

        looks = (
            pd.DataFrame(progress.looks, columns=_Look._fields)
            .fillna({"kind": ""})
            .set_index("time")
            .rename_axis(history.index.name)
        )
        alarm = next((look for look in progress.looks if look.status == "alarm"), None)
        return MonitorResult(
            warning=alarm is not None,
            alarm_time=alarm.time if alarm else None,
            kind=alarm.kind if alarm else None,
            alpha=plan.alpha,
            n_points=len(history),
            next_look=schedule[-1][0] if schedule[-1][0] > len(history) else None,
            jump_times=tuple(look.jump_time for look in progress.looks if look.status == "jump"),
            looks=looks.drop(columns="jump_time").astype(
                {"n_points": int, "p_value": float, "threshold": float, "kind": str}
            ),
            record=history.copy(),
            notes=tuple(dict.fromkeys(notes)),
            provenance=Provenance.of(self.settings, {"record": history}, plan.seed),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor as JSON, whole or not at all."""
        history = self._history
        record = None if history is None else history.to_dict("split") | {"time": history.index.name}
        state = {"settings": self.settings, "progress": asdict(self._progress), "record": record}
        document = {"format_version": FORMAT_VERSION, "monitor": encode(state)}
        with staged_file(path) as staging:
            staging.write_text(json.dumps(document, allow_nan=False), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Monitor":
        try:
            document = json.loads(Path(path).expanduser().read_text(encoding="utf-8"))
            check_format_version(document.get("format_version"), FORMAT_VERSION, path)
            state = decode(document["monitor"])
            monitor = cls(**state["settings"])
            monitor._progress = _Progress(
                [_Look(*look) for look in state["progress"]["looks"]], state["progress"]["first_row"]
            )
            if record := state["record"]:
                times = pd.Index(record["index"], name=record["time"])
                monitor._history = pd.DataFrame(record["data"], times, record["columns"], float)
        except InputError:
            raise
        except (OSError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} cannot be loaded as a monitor: {error}") from error
        return monitor


def _extended(history: pd.DataFrame, frame: pd.DataFrame, backwards: bool) -> pd.DataFrame:
    """The history with the new rows of `frame`. What has been judged cannot be rewritten."""
    if history.empty:
        return frame
    if set(frame.columns) != set(history.columns):
        raise InputError(f"The monitor watches {listing(history.columns)}, and was given {listing(frame.columns)}.")
    if isinstance(frame.index, pd.DatetimeIndex) != isinstance(history.index, pd.DatetimeIndex):
        raise InputError(f"The monitor's times are like {show(history.index[-1])}, and the new ones are not.")
    frame, last = frame[history.columns], history.index[-1]
    new = frame.index < last if backwards else frame.index > last
    old = frame[~new]
    changed = ~np.isclose(old, history.reindex(old.index), rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
    if changed.any():
        raise InputError(
            f"The row at {show(old.index[changed][0])} differs from what the monitor has seen, up to {show(last)}. "
            "Give new rows later times, or start a new monitor to judge a corrected record."
        )
    return pd.concat([history, frame[new]]).rename_axis(history.index.name) if new.any() else history


def _look(frame: pd.DataFrame, threshold: float, plan: _Plan, progress: _Progress, notes: list[str]) -> None:
    """Test the points so far, and add the outcome to `progress`."""
    p_value, kind, jump_time = math.nan, None, None
    try:
        record = clean(lay_out(frame.iloc[progress.first_row :], []), plan.log, [])
        if jump := leading_jump(record):
            status, jump_time = "jump", record.times[jump.middle : jump.middle + 1].tolist()[0]
            progress.first_row = int(frame.index.get_loc(record.times[jump.end]))
        else:
            verdict = judge(record, plan.season, plan.seed + len(frame))
            p_value, status = float(verdict.p_value), "alarm" if verdict.p_value <= threshold else "quiet"
            kind = verdict.slowing.route.kind if status == "alarm" else None
    except InputError as error:
        status = "untested"
        notes.append(f"The look at {show(frame.index[-1])} could not be made. {error}")
    progress.looks.append(_Look(frame.index[-1:].tolist()[0], len(frame), p_value, threshold, status, kind, jump_time))
