"""Figures about the genes behind a verdict: their network, their clusters and their pathways."""

from typing import TYPE_CHECKING, Any

import numpy as np

from foreshock.errors import InputError
from foreshock.io import find_label
from foreshock.plot.style import BLUE, GREY, INK, ORANGE, VERMILION, axes, label, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from foreshock.stages import StagesResult

__all__ = ["gene_clusters", "marker_pathways", "stage_network"]

MOST_PATHWAYS = 12


def stage_network(result: "StagesResult", stage: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """The network at one stage, by default the leading one: colour for fluctuation, link width for correlation."""
    from matplotlib.collections import LineCollection

    ax = axes(ax, (8, 4.4))
    stage = result.leading_stage if stage is None else find_label(result.scores.index, stage, result.stage_column)
    nodes = result.nodes[result.nodes["stage"] == stage].set_index("gene")
    links, inside = result.links[result.links["stage"] == stage], nodes["in_module"].to_numpy()
    angles = np.concatenate(
        [np.linspace(0, 2 * np.pi, count, endpoint=False) for count in (inside.sum(), (~inside).sum())]
    )
    points = np.exp(1j * angles) * np.where(inside, 1, 0.8) + np.where(inside, 0, 2.7)
    points = np.column_stack([points.real, points.imag])

    ends = np.column_stack([nodes.index.get_indexer(links[end]) for end in ("gene1", "gene2")])
    strength = links["correlation"].abs().clip(upper=1).to_numpy()
    colours = np.where(links["known"], BLUE, GREY).tolist()
    lines = LineCollection(list(points[ends]), colors=colours, linewidths=0.1 + 1.9 * strength**3, zorder=1)
    lines.set_alpha(0.12 + 0.55 * strength**3)
    ax.add_collection(lines)
    top = max(1.5, result.nodes["fluctuation"].quantile(0.99))
    dots = ax.scatter(
        points[:, 0],
        points[:, 1],
        c=nodes["fluctuation"],
        cmap="YlOrRd",
        vmin=0,
        vmax=top,
        s=55,
        edgecolors=INK,
        lw=0.4,
    )
    for gene, angle in zip(nodes.index[inside], np.degrees(angles), strict=False):
        left = 90 < angle < 270
        place = 1.08 * np.cos(np.radians(angle)), 1.08 * np.sin(np.radians(angle))
        turn = {"rotation": angle - 180 * left, "rotation_mode": "anchor", "ha": "right" if left else "left"}
        ax.text(*place, label(gene, 11), size=7, va="center", **turn)
    ax.text(0, 1.66, "Module", ha="center", weight="bold")
    ax.text(2.7, 1.66, "Other genes" if (~inside).any() else "", ha="center", weight="bold")
    ax.figure.colorbar(dots, ax=ax, shrink=0.6, label="Fluctuation (usual = 1)")
    ax.set(xlim=(-1.65, 3.6), ylim=(-1.6, 1.8), aspect="equal")
    ax.set_axis_off()
    return ax


def gene_clusters(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """Clusters of the most changed genes by fold change and p-value, at the leading stage and at an early one."""
    ax = axes(ax)
    stages, largest = result.clusters.groupby("stage", sort=False), result.clusters["size"].max()
    for (stage, clusters), colour, marker in zip(list(stages)[::-1], (ORANGE, BLUE), "os", strict=False):
        x, y = clusters["fold_change"], -np.log10(clusters["p_value"].clip(lower=1e-300))
        style: Any = {"color": colour, "marker": marker, "alpha": 0.6, "linewidths": 0}
        ax.scatter(x, y, s=20 + 500 * clusters["size"] / largest, **style)
        ax.scatter([], [], s=50, label=label(result.name(stage)), **style)
    ax.set(xlabel="Fold change, up or down", ylabel="−log10 p-value (median gene)")
    ax.margins(0.1, 0.15)
    return legend_above(ax)


def marker_pathways(result: "StagesResult", *, ax: "Axes | None" = None) -> "Axes":
    """The gene sets that the markers overlap most, by false discovery rate."""
    if result.enrichment is None:
        raise InputError("This result has no enrichment. Scan again with gene_sets=, such as a GMT file.")
    ax = axes(ax)
    best, alpha = result.enrichment.head(MOST_PATHWAYS)[::-1], result.provenance.parameters["alpha"]
    rates = best["fdr"].to_numpy(float).clip(1e-300)
    ax.barh(range(len(best)), -np.log10(rates), color=np.where(rates <= alpha, VERMILION, GREY).tolist())
    ax.axvline(-np.log10(alpha), color=INK, linestyle="--", linewidth=1, zorder=0)
    names = [f"{label(row.Index, 40)} ({row.overlap}/{row.size})" for row in best.itertuples()]
    ax.set_yticks(range(len(best)), names, size=8.5)
    ax.set_xlabel("−log10 false discovery rate")
    return ax
