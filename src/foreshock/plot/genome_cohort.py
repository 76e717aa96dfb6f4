"""Figures of a genome result's cohort, models and quality."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_choice, suggestion
from foreshock.genome import GenomeResult
from foreshock.genome.cohort import ANY_SET, SHARED_TOP
from foreshock.genome.comparison import DISTANCE_SCALED
from foreshock.plot.style import BLUE, GREEN, GREY, INK, VERMILION, axes, label, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["gene_autocorrelation", "gene_sharing", "model_orders", "model_roc", "noise_and_calls", "pathway_overlap"]

MARKERS = "os^DvPX"
MOST_GROUPS, MOST_BARS, MOST_POINTS = len(MARKERS), 12, 5000


def gene_autocorrelation(result: GenomeResult, *, ax: "Axes | None" = None) -> "Axes":
    """How alike the log-ratios of nearby genes are: in tumours, in normals, and with the genes shuffled."""
    ax, table = axes(ax, (4, 3.4)), result.autocorrelation
    for name, colour, marker in (("tumours", VERMILION, "o"), ("normals", GREEN, "s")):
        if name in table:
            ax.plot(table.index, table[name], color=colour, marker=marker, ms=4, label=name)
    ax.errorbar(table.index, table["shuffled"], table["shuffled_sd"], color=GREY, label="genes shuffled")
    ax.set(xlabel="Distance in genes", ylabel="Autocorrelation", xticks=table.index)
    ax.legend(frameon=False)
    return ax


def noise_and_calls(result: GenomeResult, *, ax: "Axes | None" = None) -> "Axes":
    """Each sample's noise against its share of genes called. Of many samples, some are shown."""
    ax, samples = axes(ax, (4, 3.4)), result.samples
    samples = samples.iloc[:: -(-len(samples) // MOST_POINTS)]
    called, many = 100 * (samples["share_under"] + samples["share_over"]), len(samples) > 500
    kinds = np.select([samples["outlier"], samples["reference"]], ["outlier", "reference"], result.sample_word)
    for kind, colour, marker in (
        (result.sample_word, BLUE, "o"),
        ("reference", GREEN, "s"),
        ("outlier", VERMILION, "^"),
    ):
        if (here := kinds == kind).any():
            points = samples["noise"][here], called[here]
            ax.plot(*points, marker, color=colour, ms=1.5 if many else 4, alpha=0.7, label=kind, rasterized=many)
    ax.set(xlabel="Noise (1 is typical)", ylabel="Genes called (%)")
    ax.set_ylim(bottom=0)
    ax.legend(markerscale=3 if many else 1, frameon=False)
    return ax


def pathway_overlap(
    result: GenomeResult, gene_set: str = ANY_SET, *, direction: str = "over", ax: "Axes | None" = None
) -> "Axes":
    """How many of each group's top 100 to 600 genes are in a gene set, against chance."""
    if result.pathways is None:
        raise InputError("This result has no pathways. Scan again with gene_sets.")
    rows = result.pathways[(result.pathways["gene_set"] == gene_set) & (result.pathways["direction"] == direction)]
    if rows.empty:
        hint = suggestion(gene_set, result.pathways["gene_set"])
        raise InputError(f"No top '{direction}' genes are in a set '{gene_set}'. {hint}")
    ax = axes(ax)
    counts = rows.pivot(index="top", columns="group", values="overlap").reindex(np.unique(result.pathways["top"]))
    for marker, group in zip(MARKERS, counts.sum().nlargest(MOST_GROUPS).index.sort_values(), strict=False):
        ax.plot(counts.index, counts[group].fillna(0), marker=marker, ms=4, label=label(group))
    ax.plot(counts.index, counts.index * (rows["expected"] / rows["top"]).iloc[0], "--", color=GREY, label="chance")
    ax.set(xlabel=f"Top {direction}-expressed genes", ylabel="Of those, in the set", xticks=counts.index)
    ax.set_ylim(bottom=0)
    ax.locator_params("y", integer=True)
    ax.set_title(label(gene_set, 70), loc="left")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def gene_sharing(result: GenomeResult, *, ax: "Axes | None" = None) -> "Axes":
    """How many of the groups' top 300 genes belong to each combination of groups."""
    if result.shared_genes is None:
        raise InputError("This result has one group. Scan again with group= naming a column of the sample sheet.")
    ax = axes(ax)
    counts = pd.crosstab(result.shared_genes["groups"], result.shared_genes["direction"])
    counts = counts.loc[counts.sum(axis=1).nlargest(MOST_BARS).index]
    rows = np.arange(len(counts))
    everyone = result.shared_genes.groupby("groups")["n_groups"].first() == result.group_dosage.shape[1]
    for direction, shift, colour in (("over", -0.2, VERMILION), ("under", 0.2, BLUE)):
        bars = ax.barh(rows + shift, counts[direction], 0.4, color=colour, label=f"{direction}-expressed")
        ax.bar_label(bars, padding=2, fontsize=7.5)
    ax.set_yticks(rows, ["all groups" if everyone[groups] else label(groups, 48) for groups in counts.index])
    ax.set(xlabel=f"Genes in the top {SHARED_TOP} of just these groups", ylim=(len(rows) - 0.4, -0.6))
    return legend_above(ax)


def model_orders(result: GenomeResult, measure: str = "log_likelihood", *, ax: "Axes | None" = None) -> "Axes":
    """A column of `comparison.models`, such as "found_3x_unseen", over both orders."""
    if result.comparison is None:
        raise InputError("This result compares no models. Scan again with compare=True or copy_number.")
    ax, models = axes(ax), result.comparison.models
    check_choice("measure", measure, models.columns)
    kind, *rest = measure.split("_")
    values = models[measure] * (100 if kind == "found" else 1)
    grid = models.drop(DISTANCE_SCALED).dropna(subset="order")
    for marker, (lags, rows) in zip(MARKERS, grid.groupby("ar_order"), strict=False):
        ax.plot(rows["order"].astype(int), values[rows.index], marker=marker, ms=4, label=f"AR({lags})")
    ax.plot(1, values[DISTANCE_SCALED], "*", color=INK, ms=9, label="distance-scaled")
    if kind == "found":
        ax.set_ylabel(f"{rest[0][:-1]}-fold gains found (%)\n{rest[1]} half")
    else:
        ax.set_ylabel("Unseen log-likelihood per value" if measure == "log_likelihood" else measure)
    ax.set(xlabel="Markov order (0 is a mixture)", xticks=grid["order"].unique().astype(int))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def model_roc(result: GenomeResult, fold: int = 3, *, half: str = "unseen", ax: "Axes | None" = None) -> "Axes":
    """The share of `fold`-fold gains found against false positives, for the chosen model and its rivals."""
    roc = result.comparison.roc if result.comparison else None
    if roc is None or (rows := roc[(roc["fold"] == fold) & (roc["half"] == half)]).empty:
        raise InputError(
            "An ROC needs a scan with copy_number, a fold of 2, 3 or 4, and the 'training' or 'unseen' half."
        )
    ax, chosen = axes(ax), f"AR({result.model.ar_order})-HMM({result.model.order})"
    names = {"dosage": "dosage", "p_over": "p_over", chosen: f"{chosen} alone", DISTANCE_SCALED: DISTANCE_SCALED}
    names |= {"AR(0)-HMM(0)": "mixture", "log_ratios": "log-ratio"}
    for (model, name), style in zip(names.items(), ("-", "-", "--", "-.", ":", (0, (5, 1))), strict=False):
        curve = rows[rows["model"] == model]
        ax.plot(100 * curve["false_positives"], 100 * curve["true_positives"], linestyle=style, label=name)
    ax.axvline(5, color=GREY, lw=0.6)
    ax.set(
        xlabel="False positives (%)", ylabel=f"{fold}-fold gains found (%)\n{half} half", xlim=(0, 30), ylim=(0, 101)
    )
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
