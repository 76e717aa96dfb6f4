"""Figures of a genome result along the chromosomes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreshock.errors import check_choice
from foreshock.genome import GenomeResult
from foreshock.genome.cohort import FDR
from foreshock.genome.layout import Layout
from foreshock.io import chromosome_name
from foreshock.plot.style import BLUE, DIVERGING, FAINT, GREY, INK, VERMILION, axes, label, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["change_frequencies", "dosage_heatmap", "sample_profile"]

MOST_ROWS, MOST_COLUMNS, MOST_NAMES = 300, 1000, 45


def sample_profile(
    result: GenomeResult, sample: str, *, chromosome: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """One sample's log-ratios with its gene calls, dosage and segments, over the genome or one chromosome."""
    sample, genes, shown = str(sample), result.genes, np.ones(result.n_genes, bool)
    check_choice("sample", sample, result.samples.index)
    if chromosome is not None:
        chromosome = str(chromosome_name(chromosome))
        check_choice("chromosome", chromosome, genes["chromosome"].unique())
        shown = Layout(genes).on(chromosome)
    ax = axes(ax)
    along = np.arange(len(genes)) + 0.5 if chromosome is None else genes["start"].to_numpy() / 1e6
    ratios, states, dosage = (matrix[sample].to_numpy() for matrix in (result.log_ratios, result.states, result.dosage))
    reach = max(1.0, 1.1 * np.quantile(np.abs(np.nan_to_num(ratios)), 0.998))
    for state, colour, name in ((0, FAINT, None), (-1, BLUE, "under-expressed"), (1, VERMILION, "over-expressed")):
        here = shown & (states == state)
        size = 2.6 if state or chromosome else 1.6
        ax.plot(along[here], ratios[here].clip(-reach, reach), ".", color=colour, ms=size, label=name, rasterized=True)
    ax.plot(along[shown], dosage[shown], color=INK, lw=0.9, label="dosage", rasterized=True)
    segments = result.segments[result.segments["sample"] == sample]
    first, last = (genes.index.get_indexer(segments[end]) for end in ("first_gene", "last_gene"))
    colours = np.where(segments["kind"] == "loss", BLUE, VERMILION)[shown[first]]
    spans = along[first][shown[first]], along[last][shown[first]]
    ax.hlines(np.full(len(colours), -1.1 * reach), *spans, colors=list(colours), lw=5)
    ax.set(ylim=(-1.17 * reach, 1.05 * reach), ylabel="log2 ratio")
    ax.set_title(label(sample, 36), loc="left")
    legend_above(ax, markerscale=3, handletextpad=0.4)
    if chromosome is None:
        _mark_chromosomes(ax, genes)
    else:
        ax.set_xlabel(f"Position on chromosome {label(chromosome)} (Mb)")
    return ax


def dosage_heatmap(result: GenomeResult, *, ax: "Axes | None" = None) -> "Axes":
    """The dosage of up to 300 samples along the genome: group by group, with like samples side by side."""
    ax, groups = axes(ax, (8, 5)), _heatmap_samples(result)
    names = [name for members in groups.values() for name in members]
    step = -(-result.n_genes // MOST_COLUMNS)
    starts = np.arange(0, result.n_genes, step)
    values = np.add.reduceat(result.dosage[names].to_numpy(), starts) / np.diff(starts, append=result.n_genes)[:, None]
    reach = float(np.clip(np.quantile(np.abs(values), 0.995), 0.5, 1.5))
    extent = (0, step * len(starts), len(names), 0)
    image = ax.imshow(
        values.T, DIVERGING, vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest", extent=extent
    )
    height = 0.09 / ax.figure.get_figheight() / ax.get_position().height  # type: ignore[union-attr]
    key = ax.inset_axes((0.65, 1 + 1.5 * height, 0.35, height))
    ax.figure.colorbar(image, key, location="top", extend="both").ax.tick_params(labelsize=7.5, length=2, pad=1)
    key.text(-0.08, 0, "Dosage (log2 copy ratio)", ha="right", transform=key.transAxes, fontsize=8.5)
    _mark_chromosomes(ax, result.genes)
    if len(names) <= MOST_NAMES:
        ax.set_yticks(np.arange(len(names)) + 0.5, [label(name, 22) for name in names], fontsize=7.5)
    else:
        total = len(result.samples)
        count = f"{len(names)} of {total:,}" if len(names) < total else f"{total}"
        ax.set(yticks=[], ylabel=f"{count} {result.sample_word}s")
    if len(groups) > 1:
        edges = np.cumsum([0, *map(len, groups.values())])
        ax.hlines(edges[1:-1], 0, result.n_genes, color=INK, lw=0.7)
        middles, named = (edges[1:] + edges[:-1]) / 2, np.diff(edges) >= len(names) / MOST_NAMES
        side = ax.secondary_yaxis("right")
        side.set_yticks(
            middles[named], np.array([label(group or "no group", 20) for group in groups])[named], fontsize=8
        )
        side.tick_params(length=0)
        side.spines["right"].set_visible(False)
    return ax


def _heatmap_samples(result: GenomeResult) -> dict[str, pd.Index]:
    from scipy.cluster.hierarchy import leaves_list, linkage

    samples, groups = result.samples, {}
    share = min(1, MOST_ROWS / len(samples))
    for group, members in samples.sort_values("reference", kind="stable").groupby("group", sort=False):
        names = members.sample(int(np.ceil(share * len(members))), random_state=0).index
        groups[group] = names[leaves_list(linkage(result.arm_dosage.loc[names], "ward"))] if len(names) > 1 else names
    return groups


def change_frequencies(result: GenomeResult, *, ax: "Axes | None" = None) -> "Axes":
    """The share of tumours with a gain (up) or a loss (down) at each gene; darker where that is beyond chance."""
    ax, genes = axes(ax), result.genes
    along = np.arange(len(genes)) + 0.5
    for event, sign, colour in (("gained", 100, VERMILION), ("lost", -100, BLUE)):
        share = sign * genes[f"share_{event}"]
        style: dict[str, Any] = {"step": "mid", "color": colour, "lw": 0, "rasterized": True}
        ax.fill_between(along, share, alpha=0.35, **style)
        ax.fill_between(along, share * (genes[f"fdr_{event}"] < FDR), **style)
    reach = max(10, 108 * genes[["share_gained", "share_lost"]].to_numpy().max())
    ax.axhline(0, color=GREY, lw=0.6)
    ax.set(ylim=(-reach, reach), ylabel=f"% of {result.sample_word}s\n← lost      gained →")
    ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    _mark_chromosomes(ax, genes)
    return ax


def _mark_chromosomes(ax: "Axes", genes: pd.DataFrame) -> None:
    """Make the x axis the genes in order, with as many chromosomes named as there is room for."""
    bounds = Layout(genes).chromosomes
    ticks: dict[float, str] = {}
    free = -np.inf
    for middle, name in zip((bounds[1:] + bounds[:-1]) / 2, genes["chromosome"].iloc[bounds[:-1]], strict=True):
        half_width = (0.002 + 0.0065 * len(label(name, 10))) * len(genes)
        if middle - half_width >= free:
            ticks[middle], free = label(name, 10), middle + half_width
    ax.vlines(bounds[1:-1], 0, 1, transform=ax.get_xaxis_transform(), color=GREY, lw=0.4)
    ax.set_xticks(list(ticks), list(ticks.values()), fontsize=7.5)
    ax.tick_params(axis="x", length=0)
    ax.set(xlim=(0, len(genes)), xlabel="Chromosome (genes in order)")
