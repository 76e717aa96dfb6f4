"""The reports of `scan_series`, for one series or many, and of a monitor."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from foreshock.errors import listing
from foreshock.plot import series as plot
from foreshock.report.page import LIU_2015, Figure, Page, Picker, Section, Table
from foreshock.series import MonitorResult, SeriesCollection, SeriesResult
from foreshock.series.result import p_text, series_name
from foreshock.series.timeline import show

_PICKED = 8
_HALF = (4, 2.5)
_KINDS = {"fold": "Fold", "hopf": "Growing oscillation", "flip": "Period doubling"}
_RECORD = (
    "The blue line is the data. A dark line, if any, is the drift, cycles and level shifts that the test allows for."
)
_RECOVERY = (
    "How fast a disturbance dies away, in the window that ends at each time. A fall towards zero is slowing down. "
    "The band holds for each window by itself; the p-value weighs the whole record. A flat top is recovery too quick "
    "for the sampling to measure."
)
_READINGS = {
    "variance": "Rises as recovery slows, but also when the noise grows.",
    "sd": "Rises as recovery slows, but also when the noise grows.",
    "cv": "The spread relative to the mean. It also rises when the mean falls.",
    "ac": "The series' memory. At lag 1 it rises before a fold and falls towards −1 before period doubling.",
    "skewness": "Moves away from zero, towards the side on which the system may tip.",
    "kurtosis": "Rises when large excursions grow more common.",
    "return_rate": "The share of a disturbance that is gone a step later. It falls before a fold.",
    "dfa": "Long memory: 0.5 is white noise and 1.5 a random walk. It rises before a fold.",
    "spectral_peak": "The power at the strongest frequency. It rises on every route, and with the noise.",
    "reddening": "Slow against fast fluctuations. It rises before a fold.",
    "eigenvalue": "The variance along the direction that varies most. It rises as that direction slows.",
    "eigenvalue_share": "Rises when one direction comes to dominate the fluctuations.",
    "cross_correlation": "Rises as the variables come to move together.",
    "maf_max": "The memory of the slowest combination of variables. It rises before a fold.",
    "maf_min": "The memory of the quickest combination. It falls before period doubling.",
    "marker_index": "Rises when the group fluctuates more, together, and apart from the rest.",
}
_TEST = (
    "Each series was modelled as an autoregression of order 1 to 7 around a smooth baseline, with order and "
    "flexibility chosen by penalised likelihood, and robust weights for the local size of the noise. We tested whether "
    "one of its roots moved towards the unit circle (a fold, Hopf or flip bifurcation) against up to 999 "
    "wild-bootstrap surrogates with the same baseline and gaps. With several variables, the three most predictable "
    "combinations and each single variable were tested, with a weighted Bonferroni correction. No values were "
    "interpolated."
)


def describe(result: SeriesResult | SeriesCollection | MonitorResult) -> Page:
    if isinstance(result, SeriesResult):
        return _one(result)
    return _many(result) if isinstance(result, SeriesCollection) else _watch(result)


def _one(result: SeriesResult) -> Page:
    title = "Recovery is slowing" if result.warning else "No sign of slowing down"
    if result.jump_time is not None:
        title = "Recovery slowed before the jump" if result.warning else "No sign of slowing before the jump"
    rates = result.recovery["rate"].dropna()
    facts = {"Slowing down": p_text(result.p_value)} | ({"Resembles": _KINDS[result.kind]} if result.kind else {})
    if len(rates):
        facts[f"Recovery per {result.time_unit}, first → last"] = f"{rates.iloc[0]:.2g} → {rates.iloc[-1]:.2g}"
    facts |= {"Growing fluctuations": p_text(result.variance_p_value), "Points analysed": f"{result.n_points:,}"}
    sections = [_evidence(result), _indicators(result, "values"), _indicators(result, "moments"), _quality(result)]
    return Page(
        title=title,
        answer=result.headline,
        facts=facts,
        sections=[section for section in sections if section.items],
        methods=_methods(result, f"{result.n_points:,} points from {show(result.start)} to {show(result.end)}"),
        citations=[LIU_2015],
        tone="found" if result.warning else "quiet",
    )


def _evidence(result: SeriesResult) -> Section:
    many = len(result.variables) > 1
    record = _RECORD + (" The variables closest to the leading mode are shown, each on its own scale." if many else "")
    items = [
        Figure.of("record", "The record", record, plot.series_record, result, size=(8, 4 if many else 3)),
        Figure.of("recovery", "Rate of recovery", _RECOVERY, plot.recovery_rate, result, size=(8, 2.8)),
    ]
    if many:
        meaning = "Orange bars are the dominant group." if result.warning else "Without a warning, no group is named."
        reading = f"The leading mode is the combination of variables with the most evidence of slowing. {meaning}"
        size = _bar_size(len(result.variables))
        items.append(Figure.of("variables", "Which variables lead", reading, plot.leading_variables, result, size=size))
    text = (
        "Near a tipping point a system takes ever longer to recover from small knocks. The test looks for that alone. "
        "A warning does not say when the system will tip, or that it must, and a system can tip without one."
    )
    return Section("The evidence", text, items)


def _indicators(result: SeriesResult, of: str) -> Section:
    trends = result.trends[result.trends["of"] == of].dropna(subset="tau")
    figures = {}
    for name in trends["indicator"].iloc[:_PICKED]:
        title, reading = plot.indicator_title(name), _READINGS.get(name, _READINGS["ac"])
        size = _HALF if of == "values" else (8, 2.6)
        figures[title] = Figure.of(f"{of}-{name}", title, reading, plot.indicator_curve, result, name, of=of, size=size)
    items: list[Figure | Table | Picker] = list(figures.values())
    if figures and of == "moments":
        items = [Picker("Indicator", figures)]
    if len(trends) > _PICKED:
        items.append(Table("All trends", trends.drop(columns="of").set_index("indicator").rename(plot.indicator_title)))
    group = result.marker_groups.get(of)
    scored = f" The network-marker index scores {listing(group)}." if group else ""
    if of == "values":
        text = (
            "These describe the series and do not decide the verdict. τ is the trend, from −1 to 1, and p is how often "
            "steady series trend as much, up or down, with no correction for looking at several."
        )
        averaged = " Indicators of one variable are averaged over the variables." if len(result.variables) > 1 else ""
        return Section("Classic indicators", text + averaged + scored, items)
    window = result.provenance.parameters["moment_window"]
    text = (
        f"Liu et al. (2015) replace the values by their moments over {window} points to damp big noise. Overlapping "
        "windows create autocorrelation, so the surrogates were expanded in the same way."
    )
    return Section("Indicators of the moments", text + scored, items)


def _quality(result: SeriesResult) -> Section:
    reading = "Kendall's τ under other settings. A trend to trust keeps its colour across the map."
    maps = [
        Figure.of(
            f"sensitivity-{name}", f"Trend in {title}", reading, plot.indicator_sensitivity, result, name, size=(4, 3)
        )
        for name, title in (("ac1", "autocorrelation"), ("variance", "variance"))
    ]
    note = (
        f"The spacing of points is {result.step:.4g} and cycles are given by their period, both in {result.time_unit}s."
    )
    return Section("Quality checks", "", [*maps, Table("What was done to each variable", result.variables, note)])


def _many(result: SeriesCollection) -> Page:
    table = result.table
    ranked = table.dropna(subset="p_value").sort_values("p_value", kind="stable").index[:_PICKED]

    def picker(name: str, title: str, reading: str, draw: Callable[..., Any]) -> Picker:
        options = {
            f"{series_name(key)} (q = {table.loc[key, 'q_value']:.2g})": Figure.of(
                f"{name}-{rank}", title, reading, draw, result[key], size=(8, 2.8)
            )
            for rank, key in enumerate(ranked, 1)
        }
        return Picker("Series", options)

    reading = "Bars that pass the dashed line are warnings, once the number of series is allowed for."
    ranking = Figure.of(
        "ranking", "Strongest evidence", reading, plot.series_ranking, result, size=_bar_size(len(result))
    )
    notes = [(series_name(key), note) for key, one in result.results.items() for note in one.notes]
    warned = int(table["warning"].sum())
    closer = [
        picker("record", "The record", _RECORD, plot.series_record),
        picker("recovery", "Rate of recovery", _RECOVERY, plot.recovery_rate),
    ]
    done = Table("What was dropped or assumed", pd.DataFrame(notes, columns=["series", "note"]))
    return Page(
        title=f"Recovery is slowing in {warned:,} of {len(result):,} series" if warned else "No sign of slowing down",
        answer=result.headline,
        facts={"Series analysed": f"{len(result):,}", "Warnings": f"{warned:,}", "Smallest q": f"{result.p_value:.2g}"},
        sections=[
            Section(
                "All series", "", [ranking, Table("Verdicts", table.sort_values("p_value").dropna(axis=1, how="all"))]
            ),
            Section("A closer look", f"The {len(ranked)} series with the smallest p-values.", closer),
            *([Section("Quality checks", "", [done])] if notes else []),
        ],
        methods=_methods(result, f"{len(result):,} series")
        + " P-values were adjusted by Benjamini and Hochberg's method.",
        citations=[LIU_2015],
        tone="found" if warned else "quiet",
    )


def _watch(result: MonitorResult) -> Page:
    reading = "Each look uses only the points up to it. The alarm is the first p-value above the dashed line."
    items: list[Figure | Table] = [
        Figure.of("record", "The record", "The values that the monitor has been given.", plot.series_record, result),
        Figure.of("looks", "The looks", reading, plot.monitor_looks, result),
        Table("Every look", result.looks),
    ]
    methods = (
        f"The series was monitored with foreshock {result.provenance.version}, first at "
        f"{result.provenance.parameters['start']} points and then each time it had grown by 8%, on the points up to "
        f"then. The thresholds of all looks add up to at most {result.alpha:g}. {_TEST}"
    )
    return Page(
        title=f"Alarm at {show(result.alarm_time)}" if result.warning else "No alarm",
        answer=result.headline,
        facts={
            "Points": f"{result.n_points:,}",
            "Looks": f"{len(result.looks):,}",
            "Next look": f"{result.next_look:,} points" if result.next_look else "None",
        },
        sections=[Section("The watch", "", items if len(result.looks) else items[:1])],
        methods=methods,
        citations=[],
        tone="found" if result.warning else "quiet",
    )


def _methods(result: SeriesResult | SeriesCollection, data: str) -> str:
    used = result.provenance.parameters

    def size(name: str) -> str:
        return f"{used[name]:.0%} of the series" if used[name] <= 1 else f"{used[name]:g} points"

    detrending = {
        "gaussian": f"Gaussian detrending (bandwidth {size('bandwidth')})",
        "lowess": f"Lowess detrending (span {size('bandwidth')})",
        "linear": "linear detrending",
        "difference": "differencing",
        "none": "no detrending",
    }[used["detrend"]]
    windows = f"{'expanding windows from' if used['expanding'] else 'rolling windows of'} {size('window')}"
    text = (
        f"We analysed {data} with foreshock {result.provenance.version} (seed {result.provenance.seed}, "
        f"alpha {result.alpha:g}). {_TEST} Indicators were computed in {windows} after {detrending}, and their "
        f"Kendall's τ was compared with {used['surrogates']} stationary autoregressive surrogates."
    )
    expansion = f"moments up to order {used['moments']} over {used['moment_window']} points (Liu et al. 2015)"
    return f"{text} The same was done for {expansion}." if used["moments"] else text


def _bar_size(count: int) -> tuple[float, float]:
    return 8, 1.1 + 0.17 * min(count, 20)
