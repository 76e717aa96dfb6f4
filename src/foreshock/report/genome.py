"""The report of a genome result."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreshock.genome import Comparison, GenomeResult
from foreshock.genome.cohort import ANY_SET, DIRECTIONS, FDR, SHARED_TOP
from foreshock.genome.comparison import FOLDS, HALVES
from foreshock.plot import genome as along
from foreshock.plot import genome_cohort as plots
from foreshock.report.page import SEIFERT_2014, Browser, Figure, Page, Picker, Section, Table

MOST_SETS, MOST_GROUPS = 1, 12
MOST_PROFILES, PROFILE_VALUES = 300, 3_000_000  # a value adds about a byte to the page
HALF_WIDTH = (4, 3.2)


def describe(result: GenomeResult) -> Page:
    word, count = result.sample_word, result.n_tumours
    altered = result.n_with_segments
    if not altered:
        title = "No gained or lost regions found"
    else:
        title = "Gained or lost regions" + (f" in {altered:,} of {count:,} {word}s" if count > 1 else " found")
    references = int(result.samples["reference"].sum())
    against = {"normals": f"{references:,} normal {word}{'s' * (references > 1)}", "cohort": "the cohort"}
    if not references:  # they came with a saved model
        against["normals"] = "earlier normals"
    facts = {
        f"{word.capitalize()}s": f"{count:,}",
        "Genes": f"{result.n_genes:,}",
        "Compared with": against.get(result.reference, "their own reference"),
        "Segments": f"{result.samples.loc[result.tumours, 'n_segments'].sum():,}",
        "Genes called": f"{result.share_under + result.share_over:.1%}",
    }
    sections = [_regions(result), _profiles(result), _genes(result)]
    sections += [_pathways(result, result.pathways)] if result.pathways is not None else []
    sections += [_models(result, result.comparison)] if result.comparison else []
    tone: Any = "found" if altered else "quiet"
    return Page(title, result.headline, facts, [*sections, _quality(result)], _methods(result), [SEIFERT_2014], tone)


def _regions(result: GenomeResult) -> Section:
    word, rows = result.sample_word, len(result.samples)
    items: list[Any] = [
        Figure.of(
            "dosage",
            "Dosage along the genome",
            f"A row is a {word}. Red is gained and blue is lost; similar {word}s are side by side.",
            along.dosage_heatmap,
            result,
            size=(8, min(1.6 + 0.13 * rows, 7.2) if rows <= along.MOST_NAMES else 5.5),
        )
    ]
    if result.n_tumours > 1 and result.n_with_segments:
        how = f"The share of {word}s with a segment over each gene. Solid colour is beyond chance (FDR {FDR:.0%})."
        items.append(Figure.of("frequencies", "Gains and losses", how, along.change_frequencies, result, size=(8, 2.8)))
    arms = result.arms.loc[result.tumours]
    shares = pd.DataFrame({"gained_%": 100 * (arms > 0).mean(), "lost_%": 100 * (arms < 0).mean()}).round(1)
    shares["mean_dosage"] = result.arm_dosage.loc[result.tumours].mean().astype(float).round(2)
    tables = {
        "Segments": Table(
            "Segments",
            _rounded(result.segments.drop(columns="genes", errors="ignore")),
            "Confidence is the mean probability of the change over the segment. segments.seg opens in IGV.",
        ),
        "Recurrent regions": Table(
            "Recurrent regions", _rounded(result.recurrent_regions), "The share and the FDR are those of the peak."
        ),
        "Arms": Table(
            "Whole arms" if result.genes["cytoband"].any() else "Whole chromosomes",
            shares.loc[(arms != 0).mean().sort_values(ascending=False, kind="stable").index],
            f"arms.tsv has each {word}'s calls.",
        ),
    }
    items.append(Picker("Table", {name: table for name, table in tables.items() if len(table.frame)}))
    text = (
        "Dosage is the log2 copy ratio that a region's expression suggests. It is not a measurement of DNA: normal "
        "cells in a sample dilute it, and a cluster of genes that are regulated together can mimic a small change."
    )
    return Section("Regions", text, items)


def _profiles(result: GenomeResult) -> Section:
    samples, word, genes = result.samples, result.sample_word, result.genes
    altered = (samples["share_lost"] + samples["share_gained"]).sort_values(ascending=False, kind="stable")
    turn = altered.groupby(samples["group"]).cumcount()  # each group's most altered sample, then each one's second
    chosen = turn.sort_values(kind="stable").index[: max(1, min(MOST_PROFILES, PROFILE_VALUES // len(genes)))]
    names = samples.index[samples.index.isin(chosen)]
    found = result.segments[result.segments["sample"].isin(names)]
    marks = np.zeros((len(genes), len(names)), np.int8)
    ends = (genes.index.get_indexer(found[end]) for end in ("first_gene", "last_gene"))
    for first, last, column, kind in zip(*ends, names.get_indexer(found["sample"]), found["kind"], strict=True):
        marks[first : last + 1, column] = -1 if kind == "loss" else 1
    how = (
        "A dot is a gene: blue if it is called under-expressed, orange if over-expressed. The line is the dosage, "
        "and the bars beneath are the segments. Point at a gene to name it, and click to see its chromosome."
    )
    still = Figure.of("profile", "Profile", how, along.sample_profile, result, chosen[0], size=(8, 3))
    ratios, dosage, states = (matrix[names] for matrix in (result.log_ratios, result.dosage, result.states))
    browser = Browser(word.capitalize(), chosen[0], still, genes, ratios, dosage, states, marks)
    text = ""
    if len(names) < len(samples):
        text = (
            f"These are the {len(names)} most altered {word}s{', group by group' * (samples['group'].nunique() > 1)}. "
            "foreshock.plot.sample_profile(result, name) draws any other."
        )
    return Section(f"Single {word}s", text, [browser])


def _genes(result: GenomeResult) -> Section:
    items: list[Any] = []
    if len(result.hotspots):
        note = f"Genes called in a tenth of the {result.sample_word}s or more, and beyond chance (FDR {FDR:.0%})."
        items.append(Table("Hotspots", _rounded(result.hotspots), note))
    top = result.rankings[result.rankings["rank"] <= 100]
    rankings = {
        f"{group}, {direction}-expressed": Table(
            "Top 100 genes", _rounded(rows.set_index("rank").iloc[:, 2:]), "rankings.tsv has the top 600."
        )
        for (group, direction), rows in list(top.groupby(["group", "direction"], sort=False))[: 2 * MOST_GROUPS]
    }
    items.append(Picker("Group", rankings))
    if result.shared_genes is not None:
        how = f"Each of the groups' top {SHARED_TOP} genes counts once, under the groups that have it."
        height = 1.2 + 0.34 * min(result.shared_genes["groups"].nunique(), plots.MOST_BARS)
        items.append(Figure.of("shared", "Genes that groups share", how, plots.gene_sharing, result, size=(8, height)))
        items.append(Table("Shared genes", _rounded(result.shared_genes[result.shared_genes["n_groups"] > 1])))
    text = "Genes are ranked by their probability of being over- or under-expressed, summed over each group."
    if result.baseline.single_cells:
        text += " One gene in one cell tells little, so few are called; trust the regions more."
    elif result.n_tumours > 1 and not len(result.hotspots):
        text += " No gene is a hotspot, called in many samples."
    return Section("Genes", text, items)


def _pathways(result: GenomeResult, pathways: pd.DataFrame) -> Section:
    if pathways.empty:
        return Section("Pathways", "None of the top genes is in a gene set.")
    rows = pathways[pathways["top"] == min(SHARED_TOP, pathways["top"].max())].sort_values("p_value", kind="stable")
    how = "A line above the dashed one is a group whose top genes are in the set more often than chance."
    figure = partial(Figure.of, "pathways", "Overlap with the top genes", how, plots.pathway_overlap, result)
    options = {}
    for direction in reversed(DIRECTIONS):
        names = rows.loc[rows["direction"] == direction, "gene_set"].drop_duplicates()
        for name in [*names[names != ANY_SET][:MOST_SETS], *names[names == ANY_SET]]:
            options[f"{name}, {direction}-expressed"] = figure(name, direction=direction)
    enriched = rows[rows["fdr"] < FDR]
    text = (
        f"{enriched['gene_set'].nunique():,} gene sets are enriched among a group's top {rows['top'].max()} genes, "
        f"at an FDR of {FDR:.0%}. The test takes genes as independent, which neighbours in one region are not."
    )
    table = Table("Enriched gene sets", _rounded(enriched.drop(columns="top").reset_index(drop=True)))
    return Section("Pathways", text, [Picker("Gene set", options), *([table] if len(enriched) else [])])


def _models(result: GenomeResult, comparison: Comparison) -> Section:
    models = comparison.models
    orders = partial(Figure.of, "orders", "Models of both orders")
    options = {"Likelihood": orders("Higher predicts unseen tumours better.", plots.model_orders, result)}
    folds = [fold for fold in FOLDS if f"found_{fold}x_unseen" in models and models[f"found_{fold}x_unseen"].count()]
    for fold, half in ((fold, half) for fold in folds for half in reversed(HALVES)):
        how = "The share of measured gains that a model's posterior finds at 5% false positives."
        options[f"{fold}-fold gains, {half} half"] = orders(how, plots.model_orders, result, f"found_{fold}x_{half}")
    items: list[Any] = [Picker("Measure", options)]
    if folds:
        how = "Higher is better. The upright line marks 5% false positives."
        curves = {f"{fold}-fold": Figure.of("roc", "Gains found", how, plots.model_roc, result, fold) for fold in folds}
        items.append(Picker("Gains", curves))
    brief = partial(pd.DataFrame.filter, regex="^(?!auc)")
    items.append(Table("Models", _rounded(brief(models)), "log_ratios, p_over and dosage are this result's matrices."))
    items.append(Table("Other starting values and priors", _rounded(brief(comparison.sensitivity))))
    same = comparison.sensitivity.groupby("varied")["same_calls"].min()
    text = (
        f"Each model was trained on half of the tumours. {models['log_likelihood'].idxmax()} predicts the other half "
        f"best. Other starting values leave at least {same['start']:.1%} of the chosen model's calls as they are, and "
        f"other priors {same['prior']:.1%}."
    )
    return Section("Model comparison", text, items)


def _quality(result: GenomeResult) -> Section:
    samples, word, run = result.samples, result.sample_word, result.model.convergence
    outliers = int(samples["outlier"].sum())
    text = f"Much noisier than the rest: {outliers or 'none'} of the {len(samples):,} {word}s." * (len(samples) > 2)
    if run:
        text += f" Training {'converged in' if run.converged else 'was stopped after'} {run.steps} steps."
    if references := int(samples["reference"].sum()):
        changed = int((samples["n_segments"][samples["reference"]] > 0).sum())
        text += f" Reference {word}s with a segment, which would be a false one: {changed:,} of {references:,}."
    items: list[Any] = [
        Figure.of(
            "autocorrelation",
            "Neighbouring genes",
            "Regional changes lift the tumours' curve. If it lies on the shuffled one, check the positions.",
            plots.gene_autocorrelation,
            result,
            size=HALF_WIDTH,
        ),
        Figure.of(
            "noise",
            "Noise and calls",
            f"A {word} far to the right owes many of its gene calls to noise.",
            plots.noise_and_calls,
            result,
            size=HALF_WIDTH,
        ),
    ]
    if samples["group"].nunique() > 1:
        groups = samples.groupby("group", sort=False)
        sizes = groups[["noise", "share_lost", "share_gained"]].mean()
        sizes.insert(0, f"{word}s", groups.size())
        items.append(Table("Groups", _rounded(sizes), "Means over each group."))
    items.append(Table(f"{word.capitalize()}s", _rounded(samples)))
    return Section("Quality checks", text.strip(), items)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Three digits are enough to read; the TSV files keep all. Columns with nothing in them are left out."""
    shown = table.drop(columns=[name for name, column in table.items() if len(column) and column.isin([""]).all()])
    numbers = shown.select_dtypes("floating").drop(columns=["log_likelihood", "same_calls"], errors="ignore")
    return shown.assign(**{name: [float(f"{value:.3g}") for value in column] for name, column in numbers.items()})


def _methods(result: GenomeResult) -> str:
    model, dosage, word = result.model, result.dosage_model, result.sample_word
    ratios = {
        "normals": f"log2 ratios to each gene's {result.baseline.centre} in the normal {word}s",
        "cohort": f"log2 ratios to each gene's {result.baseline.centre} in the cohort",
        "none": "log2 ratios",
    }[result.reference]
    if result.preset == "published":
        priors = "with the published starting values and priors"
    else:
        priors = (
            "with priors scaled to the size and spread of the data, after damping genes noisier than the median; "
            "the posteriors were then weighted by the dosage of each gene's region"
        )
    shared = "" if dosage.single_cells else " and shared expression programs"
    text = (
        f"Expression of {result.n_genes:,} genes in {result.n_tumours:,} {word}{'s' * (result.n_tumours > 1)} was "
        f"analysed with foreshock {result.provenance.version} as {ratios}, in chromosomal order"
        f"{f' ({result.assembly})' if result.assembly else ''}. Genes were called under-expressed, unchanged or "
        f"over-expressed by posterior decoding of a hidden Markov model of order {model.order} with autoregressive "
        f"emissions of order {model.ar_order} (Seifert et al. 2014), trained by Bayesian Baum-Welch {priors}. "
        "Regional dosage is the posterior mean of a hidden Markov model over log2 copy ratios with Student-t "
        f"emissions, on bins of {dosage.bin_size} gene{'s' * (dosage.bin_size > 1)}, allowing for each gene's noise "
        f"and sensitivity to dosage, and for waves of gene density{shared}. Segments are runs of genes more "
        "likely changed than not, with a mean dosage beyond 0.2 that passes a multiscale threshold. Hotspots and "
        "recurrent regions were tested against a binomial null, at a Benjamini-Hochberg false discovery rate of 5%."
    )
    if result.pathways is not None:
        text += " The top 100 to 600 genes by summed posterior were compared with gene sets by a hypergeometric test."
    return text
