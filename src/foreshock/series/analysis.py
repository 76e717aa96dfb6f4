"""The whole analysis of one series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import listing
from foreshock.methods.dynamics.modes import slow_modes
from foreshock.methods.dynamics.recovery import recovery_rates, slowest_route
from foreshock.methods.dynamics.spread import variance_p_value
from foreshock.methods.dynamics.steady import SteadyModel
from foreshock.methods.dynamics.windows import Windows, kendall_trend
from foreshock.methods.moments import most_variables
from foreshock.parallel import Jobs
from foreshock.provenance import Provenance
from foreshock.series.indicators import Gauge, sensitivity, trend_p_values
from foreshock.series.record import Record, before_jump, clean, lay_out
from foreshock.series.result import SeriesResult
from foreshock.series.settings import JOINT, Settings
from foreshock.series.timeline import show
from foreshock.series.verdict import Season, Verdict, judge

_MOST_MOMENTS = 44  # eight variables at second order
_RECOVERY_POINTS = 20
_SHORT = 150


@dataclass(frozen=True)
class Analysis:
    """Everything but the data, so that many series can share it."""

    settings: Settings
    alpha: float
    season: Season
    log: bool | None
    keep_jump: bool
    seed: int
    provenance: Provenance

    def run(self, frame: pd.DataFrame, notes: list[str], jobs: Jobs) -> SeriesResult:
        """Analyse a table whose rows are in order of time."""
        whole = clean(lay_out(frame, notes), self.log, notes)
        record, jump_time = (whole, None) if self.keep_jump else before_jump(whole, notes)
        verdict = judge(record, self.season, self.seed)
        models = verdict.models
        variables = _describe(record, verdict, notes)
        route, warning, rising = verdict.slowing.route, verdict.p_value <= self.alpha, variance_p_value(models)
        if len(record.cells) < _SHORT and not warning:
            notes.append(
                f"With {len(record.cells)} points only strong slowing can be seen: no warning is no all-clear."
            )
        start, end, jump_time = (_plain(time) for time in (record.times[0], record.times[-1], jump_time))
        return SeriesResult(
            warning=bool(warning),
            p_value=float(verdict.p_value),
            alpha=self.alpha,
            kind=route.kind if warning else None,
            period=float(2 * np.pi / route.angle * record.step) if warning and route.kind == "hopf" else None,
            dominant_group=tuple(record.names[i] for i in verdict.members) if warning and len(models) > 1 else (),
            variance_rising=bool(rising <= self.alpha),
            variance_p_value=rising,
            jump_time=jump_time,
            start=start,
            end=end,
            n_points=len(record.cells),
            step=record.step,
            time_unit=record.unit,
            record=whole.frame(whole.values),
            baseline=record.frame(np.array([model.baseline for model in models])),
            recovery=self._recovery(record, verdict),
            variables=variables,
            **self._indicators(record, verdict, notes, jobs),
            notes=tuple(notes),
            provenance=self.provenance,
        )

    def _recovery(self, record: Record, verdict: Verdict) -> pd.DataFrame:
        n_cells = record.values.shape[1]
        width = max(self.settings.width(n_cells), _RECOVERY_POINTS)
        late = record.cells >= width - 1
        windows = Windows.over(n_cells, width)[record.cells[late] - width + 1]
        route = verdict.slowing.route if verdict.p_value <= self.alpha else slowest_route(verdict.leader)
        rates = recovery_rates(verdict.leader, route, windows) / record.step
        return pd.DataFrame(rates.T, record.times[late], ["rate", "low", "high"])

    def _indicators(self, record: Record, verdict: Verdict, notes: list[str], jobs: Jobs) -> dict[str, Any]:
        settings, models = self.settings, verdict.models
        values = record.values - [model.cycles for model in models]
        gauges = {"values": Gauge.of(record, values, settings, group=np.sort(verdict.members))}
        if (gauges["values"].scales != 1).any():
            notes.append("The variables differ widely in spread, so for the indicators each was divided by its own.")
        if settings.moments and settings.names():
            gauges["moments"] = Gauge.of(record, values, settings, expand=self._to_expand(record, models, notes))
        tables = {of: gauge.table(record, values) for of, gauge in gauges.items()}
        trends = pd.DataFrame(
            {
                "indicator": [name for gauge in gauges.values() for name in gauge.names],
                "of": [of for of, gauge in gauges.items() for _ in gauge.names],
                "tau": np.hstack([kendall_trend(table.to_numpy().T) for table in tables.values()]),
            }
        )
        trends["p_value"] = trend_p_values([*gauges.values()], values, models, self.seed, jobs) if len(trends) else []
        if len(failed := trends[trends["tau"].isna()]):
            names = listing(failed["indicator"] + " of the " + failed["of"])
            notes.append(f"The windows hold too few points without a gap for: {names}.")
        if len(models) == 1 and settings.indicators not in (None, "all") and set(settings.names()) & set(JOINT):
            notes.append("Indicators of many variables were left out for the values, which are a single variable.")
        return {
            "indicators": tables["values"],
            "moment_indicators": tables.get("moments", tables["values"].iloc[:, :0]),
            "trends": trends,
            "sensitivity": sensitivity(values, gauges["values"]),
            "marker_groups": {
                of: tuple(np.array(gauge.labels(record), object)[gauge.group])
                for of, gauge in gauges.items()
                if "marker_index" in gauge.names
            },
        }

    def _to_expand(self, record: Record, models: list[SteadyModel], notes: list[str]) -> np.ndarray:
        """All the variables, or, since moments multiply so fast, those that weigh most in the slowest modes."""
        most = most_variables(_MOST_MOMENTS, self.settings.moments)
        if len(models) <= most:
            return np.arange(len(models))
        whole_windows = np.isfinite(record.values).mean(axis=1) ** self.settings.moment_window
        modes = slow_modes(models, 3)
        weights = ([4, 2, 1][: len(modes)] @ modes**2 + 1e-3) * whole_windows
        chosen = np.sort(np.argsort(-weights, kind="stable")[:most])
        names = listing((record.names[i] for i in chosen), most)
        notes.append(f"Moments were expanded for the {most} variables that weigh most in the slowest modes: {names}.")
        return chosen


def _describe(record: Record, verdict: Verdict, notes: list[str]) -> pd.DataFrame:
    """A row for each variable, and notes on what the verdict allowed for."""
    models, points = verdict.models, np.isfinite(record.values).sum(axis=1)
    spikes = points - [np.isfinite(model.values).sum() for model in models]
    cycles = [[f"{period * record.step:.4g}" for period in model.periods] for model in models]
    shifts = [[show(record.times[record.row_of(cell)]) for cell in sorted(model.shifts)] for model in models]
    if verdict.slowing.stricter:
        notes.append(
            "The data seem to hold error of measurement, which can mimic slowing, so a stricter test was used."
        )
    if spikes.any():
        notes.append(f"The verdict leaves out spikes and short bursts: {spikes.sum():,} of {points.sum():,} values.")
    if any(cycles):
        longest = listing(dict.fromkeys(f"{max(map(float, found)):.3g}" for found in cycles if found), 4)
        notes.append(f"Seasons or other fixed cycles were taken out, with periods, in {record.unit}s, of {longest}.")
    if any(shifts):
        times = listing(dict.fromkeys(time for found in shifts for time in found), 4)
        notes.append(f"The verdict allows for small shifts of level at {times}.")
    columns = {
        "correlation_with_leader": verdict.correlations,
        "points": points,
        "spikes": spikes,
        "logged": [name in record.logged for name in record.names],
        "ar_order": [len(model.coefficients) for model in models],
        "drift_curves": [model.n_curves for model in models],
        "cycles": [", ".join(found) or "none" for found in cycles],
        "shifts": [", ".join(found) or "none" for found in shifts],
    }
    return pd.DataFrame(columns, pd.Index(record.names, name="variable"))


def _plain(time: Any) -> Any:
    return time.item() if isinstance(time, np.generic) else time
