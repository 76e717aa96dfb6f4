"""Figures with the stages along the x axis: the evidence for a verdict."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.plot.style import BLUE, FAINT, GREEN, GREY, INK, ORANGE, VERMILION, axes, label, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from foreshock.stages import StagesResult

__all__ = [
    "c_score_curves",
    "individual_curves",
    "link_correlations",
    "marker_conditions",
    "marker_index_by_stage",
    "module_levels",
    "sample_noise",
    "stage_p_values",
]

MOST_DOTS = 3000
LETTERS_PER_INCH = 11


def module_levels(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """The leading module's level in each sample, about its stage's mean."""
    ax = _stage_axes(result, ax, "Module level (SD)")
    ax.axhline(0, color=FAINT, linewidth=1, zorder=1)
    carriers = result.samples.index.isin(result.modules["rests_on"].iloc[0].split(" and "))
    _dots(result, ax, "module_level", named=carriers)
    return ax


def sample_noise(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """Each sample's noise over all genes, with outliers named."""
    ax = _stage_axes(result, ax, "Noise (typical = 1)", shade=False)
    ax.axhline(1, color=FAINT, linewidth=1, zorder=1)
    _dots(result, ax, "noise", named=result.samples["outlier"].to_numpy())
    ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    return ax


def stage_p_values(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """Each stage's corrected p-value, with stronger evidence higher up."""
    ax = _stage_axes(result, ax, "Corrected p-value")
    p_values, alpha = result.scores["p_value"].to_numpy(), result.provenance.parameters["alpha"]
    places, colours = np.arange(len(p_values)), np.where(p_values <= alpha, VERMILION, BLUE).tolist()
    ax.vlines(places, 1, np.nan_to_num(p_values, nan=1), colors=colours)
    ax.scatter(places, p_values, c=colours, s=24, zorder=3)
    ax.axhline(alpha, color=INK, linestyle="--", linewidth=1)
    ax.set(yscale="log", ylim=(1.3, min(np.nanmin(p_values), alpha / 5) / 2))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    return ax


def marker_index_by_stage(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """Liu's index for each stage's own dominant group, and for the leading module."""
    ax = _stage_axes(result, ax, "Network-marker index")
    lines = {
        "module_index": ("This module", VERMILION, "o-"),
        "dnm_index": ("Each stage's best group", BLUE, "s--"),
        "control_index": ("This module, in controls", GREY, "^:"),
    }
    return _lines(result, ax, lines)


def marker_conditions(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """The three parts of the index for the leading module."""
    ax = _stage_axes(result, ax, "SD, or |correlation|")
    lines = {
        "module_sd": ("SD (usual = 1)", VERMILION, "o-"),
        "module_pcc_in": ("Correlation inside", BLUE, "s--"),
        "module_pcc_out": ("Correlation outside", GREEN, "^:"),
    }
    return _lines(result, ax, lines)


def c_score_curves(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """The C-score curve of each candidate stage's genes, with each stage's value on its own curve marked."""
    ax = _stage_axes(result, ax, "C-score")
    own = result.scores["c_score"]
    lowest = own.idxmin() if own.notna().any() else None
    for candidate, curve in result.c_curves.groupby("candidate", sort=False):
        chosen = {"color": VERMILION, "zorder": 3, "label": f"Genes of {label(result.name(candidate))}"}
        style: Any = chosen if candidate == lowest else {"color": GREY, "alpha": 0.5, "linewidth": 0.8}
        ax.plot(_places(result, curve["stage"]), curve["c_score"], **style)
    ax.plot(own.to_numpy(), "o", color=INK, markersize=4, zorder=4, label="Each stage on its own curve")
    ax.set_ylim(-0.03, 1.05)
    return legend_above(ax)


def link_correlations(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """The distribution of the network's link correlations at each stage: inside the module, and the others."""
    ax = _stage_axes(result, ax, "|Correlation| of links")
    edges = np.linspace(0, 1, 11)
    for inside, side, colour, name in ((False, -1, GREY, "Other links"), (True, 1, VERMILION, "Inside the module")):
        links = result.links[result.links["in_module"] == inside]
        if len(links):
            stages = links.groupby("stage", sort=False)["correlation"]
            counts = np.array([np.histogram(values.abs().clip(upper=1), edges)[0] for _, values in stages])
            for place, widths in enumerate(0.47 * side * counts / counts.max()):
                shape: Any = {"orientation": "horizontal", "fill": True, "label": None if place else name}
                ax.stairs(place + widths, edges, baseline=place, color=colour, **shape)
    ax.set_ylim(0, 1)
    return legend_above(ax)


def individual_curves(result: "StagesResult", subject: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Each person's single-sample score over the stages, with first alarms marked. `subject` picks out one."""
    if result.visits is None or result.alarm_threshold is None:
        raise InputError("This result has no single-sample scores. Scan again with reference=, such as 'time=0'.")
    ax = _stage_axes(result, ax, "Single-sample score", shade=False)
    visits = result.visits.assign(place=_places(result, result.visits["stage"]))
    visits = visits if subject is None else visits[visits["subject"] == subject]
    for control, arm in visits.groupby("control"):
        curves = arm.pivot_table("score", "place", "subject").interpolate(limit_area="inside")
        style: Any = {"color": GREY, "linestyle": "--"} if control else {"color": BLUE}
        lines = ax.plot(curves.index, curves.to_numpy(), marker=".", markersize=3, linewidth=0.9, alpha=0.8, **style)
        lines[0].set_label("Controls" if control else "Subjects")
    first = visits[visits["alarm"]].drop_duplicates("subject")
    ax.scatter(first["place"], first["score"], color=VERMILION, marker="^", zorder=3, label="First alarm")
    ax.axhline(result.alarm_threshold, color=INK, linestyle=":", linewidth=1.2, label="Threshold")
    ax.set_ylim(bottom=0)
    return legend_above(ax)


def _stage_axes(result: "StagesResult", ax: "Axes | None", measure: str, shade: bool = True) -> "Axes":
    """Axes with a tick for each stage, as far as there is room, and the significant span shaded."""
    ax = axes(ax)
    names = [
        label(result.name(stage) if isinstance(stage, pd.Timestamp) else stage, 26) for stage in result.scores.index
    ]
    room = ax.bbox.width / ax.figure.dpi * LETTERS_PER_INCH
    style: dict[str, Any] = {}
    letters = max(map(len, names)) + 1
    if len(names) * letters > room and letters > 5:
        wrapped = [re.sub(r"(?<=[_ ])(?=.{4})", "\n", name) for name in names]
        if len(names) * max(len(line) for name in wrapped for line in name.splitlines()) <= room:
            names, letters = wrapped, 1
        else:
            names, letters = [label(stage, 16) for stage in result.scores.index], 3
            style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    step = int(np.ceil(len(names) * letters / room))
    ax.set_xticks(range(0, len(names), step), names[::step], **style)
    ax.set(xlabel=label(result.stage_column), ylabel=measure, xlim=(-0.6, len(names) - 0.4))
    if shade and result.tipping_stage is not None:
        first, last = _places(result, result.modules.iloc[0][["first_stage", "last_stage"]])
        ax.axvspan(first - 0.5, last + 0.5, color=ORANGE, alpha=0.15, linewidth=0, zorder=0)
    return ax


def _places(result: "StagesResult", stages: pd.Series) -> np.ndarray:
    return result.scores.index.get_indexer(stages.tolist())


def _dots(result: "StagesResult", ax: "Axes", column: str, named: np.ndarray) -> None:
    samples, control = result.samples, result.samples["control"].to_numpy()
    places = _places(result, samples["stage"])
    scatter = (np.arange(len(samples)) * 0.618 % 1 - 0.5) * (0.3 if control.any() else 0.5)
    x, y = places + scatter + np.where(control, 0.2, -0.2) * control.any(), samples[column].to_numpy()
    shown = (places >= 0) & (np.arange(len(samples)) % (1 + len(samples) // MOST_DOTS) == 0)
    style: dict[str, Any] = {"s": np.clip(4000 / len(samples), 4, 22), "linewidths": 0, "alpha": 0.8}
    ax.scatter(x[shown & ~control], y[shown & ~control], color=BLUE, label="Samples", **style)
    if (shown & control).any():
        ax.scatter(x[shown & control], y[shown & control], color=GREY, marker="s", label="Controls", **style)
        legend_above(ax)
    marked = np.flatnonzero(named & (places >= 0))
    ax.scatter(x[marked], y[marked], color=VERMILION, marker="D", s=style["s"])
    for turn, at in enumerate(marked[np.argsort(-np.abs(y[marked]))][:4]):
        side = {"xytext": (-5, 0), "ha": "right"} if turn % 2 else {"xytext": (5, 0)}
        ax.annotate(
            label(samples.index[at], 16), (x[at], y[at]), textcoords="offset points", size=8, va="center", **side
        )


def _lines(result: "StagesResult", ax: "Axes", lines: dict[str, tuple[str, str, str]]) -> "Axes":
    for column, (name, colour, style) in lines.items():
        if column in result.scores:
            ax.plot(result.scores[column].to_numpy(), style, color=colour, markersize=3.5, linewidth=1.3, label=name)
    ax.set_ylim(bottom=0)
    return legend_above(ax)
