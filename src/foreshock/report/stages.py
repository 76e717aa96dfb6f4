"""The report on a staged study."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import listing
from foreshock.plot import stages as plot
from foreshock.plot import stages_meaning as meaning
from foreshock.report.page import CHEN_2016, LIU_2015, Figure, Page, Picker, Section, Table
from foreshock.stages import StagesResult

MOST_NETWORKS, MOST_PEOPLE = 4, 200
HALF = (4, 3.4)
MEASURES = {
    "sd": "SD of its genes (change is a ratio)",
    "pcc_in": "|Correlation| inside it",
    "pcc_out": "|Correlation| with other genes",
}


def describe(result: StagesResult) -> Page:
    found, best = result.tipping_stage is not None, next(result.modules.itertuples())
    facts = {"Corrected p-value": f"{result.p_value:.2g}"}
    if found:
        facts |= {"Marker genes": f"{best.genes:,}", "Rise in fluctuation": f"{best.sd_ratio:.1f}×"}
    elif np.isfinite(result.detectable_rise or np.inf):
        facts["Rise that could be seen"] = f"{result.detectable_rise:.1f}×"
    facts |= {"Stages": f"{len(result.scores)}", "Samples": f"{len(result.samples):,}"}
    sections = [_evidence(result), _module(result), _published(result), _individuals(result), _quality(result)]
    return Page(
        title=result.verdict,
        answer=result.explanation,
        facts=facts,
        sections=[section for section in sections if section],
        methods=_methods(result),
        citations=[LIU_2015, CHEN_2016],
        tone="found" if found else "quiet",
    )


def _figure(result: StagesResult, draw: Callable[..., Any], title: str, how: str, **size: Any) -> Figure:
    return Figure.of(draw.__name__, title, how, draw, result, **size)


def _evidence(result: StagesResult) -> Section:
    figure, alpha = partial(_figure, result), result.provenance.parameters["alpha"]
    if result.tipping_stage is None:
        text = (
            f"{result.n_modules} modules of genes that move together were tested at every stage, and none is "
            f"significant. The figures show the one that came closest, at {result.name(result.leading_stage)}. "
            "The best of many always stands out somewhat, so do not read it as a finding."
        )
    else:
        text = (
            f"{result.n_modules} modules of genes that move together were tested at every stage. Near a tipping point "
            "one of them should spread out and its genes fall into step. Subjects or cells that pass through a change "
            "at different times look the same, and no test on snapshots can tell the two apart."
        )
    items: list[Figure | Table] = [
        figure(
            plot.module_levels,
            "How much the module fluctuates",
            "Each dot is a sample's combined expression of the module's genes, about its stage's mean. "
            "A tipping stage is a column whose dots spread wider, and not through one or two alone.",
        ),
        figure(
            plot.stage_p_values,
            "Evidence for each stage",
            f"Higher is stronger. Above the dashed line is significant at {alpha:g}, for the whole search. "
            "Stages in one shaded run share its p-value."
            + (" Only candidates were compared with the controls." if result.samples["control"].any() else ""),
            size=HALF,
        ),
        figure(
            plot.marker_conditions,
            "The three signs of a network marker",
            "At a tipping stage SD and correlation inside rise, while correlation outside does not.",
            size=HALF,
        ),
        Table(
            "Effect sizes",
            result.effects.rename(index=MEASURES),
            "Low and high bound the change, by a 95% jackknife interval. The genes were chosen on these same samples, "
            "so expect a smaller change in a new study.",
        ),
        Table(
            "Significant modules" if result.tipping_stage is not None else "The closest candidate",
            _modules(result),
            "The SD ratio is of the module's combined level, which is less noisy than any one gene.",
        ),
    ]
    return Section("The evidence", text, items)


def _modules(result: StagesResult) -> pd.DataFrame:
    unused = [] if result.samples["control"].any() else ["stages_p_value", "control_p_value"]
    return result.modules.drop(columns=unused + ([] if result.modules["rests_on"].any() else ["rests_on"]))


def _module(result: StagesResult) -> Section:
    figure, found = partial(_figure, result), result.tipping_stage is not None
    note = (
        "Correlation is with the module's other genes. Stability is how "
        "often the gene stays when a fifth of the samples or subjects is left out."
    )
    tables = {
        f"{number}, at {result.name(result.modules['stage'][number])}": Table(
            "Marker genes" if found else "Genes of the closest candidate",
            genes.drop(columns="module").set_index("gene"),
            note,
        )
        for number, genes in result.members.groupby("module")
    }
    items: list[Figure | Table | Picker] = [
        Picker("Module", tables) if len(tables) > 1 else next(iter(tables.values()))
    ]
    text = ""
    if result.enrichment is not None and len(result.enrichment):
        how = "Sets past the dashed line are enriched among the markers. In brackets: markers / measured genes."
        items += [figure(meaning.marker_pathways, "Pathways", how), Table("Gene sets", result.enrichment)]
    elif result.enrichment is not None:
        text = "No gene set holds a marker." if found else "With no markers, no gene sets were tested."
    items += [
        Picker("Stage", _networks(result)),
        figure(
            plot.link_correlations,
            "Link correlations by stage",
            "Sideways histograms of the links drawn above. At a tipping stage the module's links crowd towards 1.",
        ),
    ]
    return Section("The genes that lead" if found else "The closest candidate's genes", text, items)


def _networks(result: StagesResult) -> dict[str, Figure | Table]:
    """The leading stage first, then the first stage and the nearest others."""
    stages = result.scores.index.tolist()
    leading = stages.index(result.leading_stage)
    nearest = sorted(range(len(stages)), key=lambda place: abs(place - leading) if place else 0.5)[:MOST_NETWORKS]
    source = "Blue links are from your network; grey ones" if result.links["known"].any() else "Links"
    how = (
        f"Redder genes fluctuate more, and thicker links are more correlated. {source} join each gene to the three "
        "that it follows most closely. network.graphml holds every stage, for Cytoscape."
    )
    return {
        result.name(stages[place]): Figure.of(
            f"stage_network_{place + 1}",
            f"The network at {result.name(stages[place])}",
            how,
            meaning.stage_network,
            result,
            stages[place],
            size=(8, 4.4),
        )
        for place in sorted(nearest, key=lambda place: (place != leading, place))
    }


def _published(result: StagesResult) -> Section:
    figure = partial(_figure, result)
    items: list[Figure | Table] = [
        figure(
            plot.marker_index_by_stage,
            "Network-marker index (Liu 2015)",
            "SD × correlation inside ÷ correlation outside. It peaks at a tipping stage, or a small or noisy one.",
        )
    ]
    if len(result.c_curves):
        how = (
            "The probability that a stage's network follows from the stages before it; a sharp dip marks a break. "
            "Each curve uses the genes that change most at one candidate stage. The first two stages have no score."
        )
        items.append(figure(plot.c_score_curves, "Consistence score (Chen and Li 2016)", how))
    against = "the controls" if result.samples["control"].any() else "the first stage"
    how = f"Each bubble is a cluster of the genes that differ most from {against}; area shows its size."
    items += [figure(meaning.gene_clusters, "Clusters of changed genes", how), Table("Scores by stage", result.scores)]
    text = "These describe every stage and always have a peak or a dip somewhere. They carry no test of their own."
    return Section("The published scores", text, items)


def _individuals(result: StagesResult) -> Section | None:
    if result.individuals is None or result.visits is None:
        return None
    alarmed = (result.individuals["alarms"] > 0).groupby(result.individuals["control"])
    who = "subjects" if result.provenance.parameters["subject"] else "samples"
    counts = [f"{arm.sum()} of {len(arm)} {'controls' if control else who}" for control, arm in alarmed]
    text = (
        f"{' and '.join(counts)} raised an alarm. The threshold is set so that about "
        f"{result.provenance.parameters['alpha']:.0%} of people who stay like the reference would, over all their "
        "visits. An alarm says that a sample has moved away from the reference, not that it is about to tip."
    )
    how = "Each sample is scored against the reference samples of other people. Lines join one person's visits."
    people = list(result.visits.groupby("subject", sort=False))[:MOST_PEOPLE]
    tables = {
        str(name): Table(f"Visits of {name}", visits.drop(columns=["subject", "control"])) for name, visits in people
    }
    items: list[Figure | Table | Picker] = [
        _figure(result, plot.individual_curves, "Single-sample scores", how),
        Table("First alarms", result.individuals),
    ]
    return Section(
        "One person at a time", text, items + ([Picker("Subject", tables)] if len(people) < len(result.visits) else [])
    )


def _quality(result: StagesResult) -> Section:
    sizes, outliers = result.scores["samples"], result.samples.index[result.samples["outlier"]]
    spread = f"{sizes.min():,}" if sizes.nunique() == 1 else f"{sizes.min():,} to {sizes.max():,}"
    text = f"{result.n_genes:,} genes were used, and each stage has {spread} samples. "
    text += f"Far noisier than their stage: {listing(outliers)}." if len(outliers) else "No sample is an outlier."
    how = "A noisy sample is weighted down, and a stage that is noisier in all genes does not count as tipping."
    samples = result.samples.sort_values("noise", ascending=False)
    samples = samples if samples["control"].any() else samples.drop(columns="control")
    noise = _figure(result, plot.sample_noise, "Noise of each sample", how)
    return Section("Quality checks", text, [noise, Table("Samples, noisiest first", samples)])


def _methods(result: StagesResult) -> str:
    given = result.provenance.parameters
    effects = ["stage means", *filter(None, [given["subject"], given["batch"], *given["covariates"]])]
    rule = "equation 5 as published" if given["preset"] == "published" else "a jackknife test of each link's Fisher z"
    sentences: list[Any] = [
        f"Expression of {result.n_genes:,} genes in {len(result.samples):,} samples at {len(result.scores)} stages was "
        f"analysed with foreshock {result.provenance.version}.",
        f"After adjusting for {listing(effects, 20)}, sample noise and the mean-variance trend, {result.n_modules} "
        "co-expression modules were found by sparse factor analysis of the residuals, blind to stage.",
        given["moments"] and f"Moments up to order {given['moments']} were searched along with the genes.",
        "Each module was tested for a greater variance at each stage or short run of stages, both absolutely and "
        f"relative to its genes' own noise, by {given['resamples']:,} permutations"
        f"{' that respected subjects' if given['subject'] else ''} (seed {result.provenance.seed}), with the "
        f"family-wise error over modules and stages held at {given['alpha']:g} by the maximum statistic.",
        given["control"] and "A module also had to vary more than in the control arm.",
        "The dynamical network marker index (Liu et al. 2015) and the consistence score (Chen and Li 2016), with "
        f"{rule}, were computed for every stage.",
        result.enrichment is not None
        and "Gene sets were tested against the measured genes (hypergeometric test, Benjamini-Hochberg rates).",
        result.visits is not None and "Each sample was also scored against the other subjects' reference samples.",
    ]
    return " ".join(filter(None, sentences))
