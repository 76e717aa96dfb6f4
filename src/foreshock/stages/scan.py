"""The whole analysis of a staged study, from the user's data to a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import listing
from foreshock.io import find_column, read_expression, read_gene_sets, read_network
from foreshock.io.labels import Condition, as_list
from foreshock.methods.enrichment import enrich
from foreshock.parallel import Jobs, thread_count
from foreshock.provenance import Provenance
from foreshock.stages.effects import effect_sizes, members_of, rise_in_spread, scored_rows
from foreshock.stages.expansion import expanded
from foreshock.stages.individuals import follow_individuals, reference_people
from foreshock.stages.meaning import gene_clusters, network_by_stage
from foreshock.stages.options import Options
from foreshock.stages.result import StagesResult
from foreshock.stages.scores import consistence_curves, dominant_groups, module_by_stage
from foreshock.stages.study import Study, prepare
from foreshock.stages.verdict import Verdict, judge

OUTLIER_NOISE, OUTLIER_DEVIATIONS = 1.5, 4


def scan_stages(
    expression: Any,
    samples: Any = None,
    *,
    stage: str,
    stage_order: str | Sequence[Any] | None = None,
    bins: int | None = None,
    subject: str | None = None,
    batch: str | None = None,
    covariates: str | Sequence[str] = (),
    where: Condition | None = None,
    control: Condition | None = None,
    reference: Condition | None = None,
    network: Any = None,
    min_score: float | None = None,
    gene_sets: Any = None,
    moments: int | None = None,
    preset: str | None = None,
    platform: Any = None,
    layer: str | None = None,
    scale: str | None = None,
    alpha: float = 0.05,
    resamples: int = 999,
    seed: int = 0,
    jobs: Jobs = None,
) -> StagesResult:
    """Name the stage at which a module of genes fluctuates strongly and in step, or say that there is none.

    Args:
        expression: Genes x samples as a DataFrame or a file, or an AnnData. Counts, intensities or logs.
        samples: The sample sheet, unless `expression` carries its own.
        stage: The sheet's column of stages: labels, times, clusters or pseudotime.
        stage_order: The stages in order, where their labels do not say. Others are left out.
        bins: Cut a numeric `stage` column into this many stages.
        subject: The column that says who gave each sample, for repeated measurements or donors of cells.
        batch: The column of batches.
        covariates: Further columns whose effects are removed.
        where: Study only these samples, such as "group=treated".
        control: The control arm, such as "group=placebo". A rise must also exceed the controls'.
        reference: Healthy samples, such as "time=0", against which every sample gets a score of its own.
        network: Links between genes, for the C-score and the figures. Without it, correlations give the links.
        min_score: Keep only the links with at least this score.
        gene_sets: A GMT file or a mapping, to test the markers for enrichment.
        moments: Also search the genes' moments up to this order, over replicates and neighbouring stages.
        preset: "published" computes the C-score with the paper's equation 5. The verdict does not change.
        platform: A table from probes to genes.
        layer: The AnnData layer to use.
        scale: "counts", "linear", "log", "ratio" (fold changes) or "log-ratio". By default the values decide.
        alpha: The chance of a false alarm that is accepted.
        resamples: How many times the stages are shuffled.
        seed: The same seed gives the same result.
        jobs: A number of threads, or a Dask client. By default, every core.
    """
    options = Options(
        stage=stage,
        stage_order=stage_order,
        bins=bins,
        subject=subject,
        batch=batch,
        covariates=as_list(covariates),
        where=where,
        control=control,
        reference=reference,
        moments=moments,
        scale=scale,
        preset=preset or "default",
        alpha=alpha,
        resamples=resamples,
        seed=seed,
    )
    notes: list[str] = []
    design = [stage, subject, batch, *options.covariates]
    data = read_expression(expression, samples, platform=platform, layer=layer, scale=scale, design=design, notes=notes)
    people = reference_people(data.sheet, options)
    pairs = None if network is None else read_network(network, data, min_score=min_score, notes=notes)
    sets = None if gene_sets is None else read_gene_sets(gene_sets, data, notes=notes)
    measured = prepare(data, options, people.index, notes)
    study = expanded(measured, moments, notes) if moments else measured
    links = None if pairs is None else _as_rows(pairs, study.genes)
    visits, individuals, threshold = follow_individuals(measured, people, alpha) if len(people) else (None,) * 3

    verdict = judge(study, options, jobs)
    best = verdict.findings[0]
    found = best.p_value <= alpha
    members = [members_of(study, verdict, finding, seed) for finding in verdict.findings]
    leaders = members[0].index
    consistence, curves = consistence_curves(measured, links, preset == "published", notes)
    scores = _scores(study, verdict, leaders, consistence, options, jobs, notes)
    nodes, edges = network_by_stage(study, leaders, links, seed)

    settings = vars(options) | {"min_score": min_score, "layer": layer}
    inputs = {
        "expression": expression,
        "samples": samples,
        "network": network,
        "gene_sets": gene_sets,
        "platform": platform,
    }
    return StagesResult(
        tipping_stage=study.design.labels[best.stage] if found else None,
        p_value=float(best.p_value),
        detectable_rise=verdict.detectable_rise,
        alarm_threshold=threshold,
        stage_column=str(find_column(data.sheet, stage)),
        n_genes=len(measured.genes),
        n_modules=len(verdict.levels),
        scores=scores,
        modules=_modules(study, verdict, members),
        markers=members[0] if found else members[0].iloc[:0],
        members=pd.concat(dict(enumerate(members, 1)), names=["module"]).reset_index(),
        effects=effect_sizes(study, best, leaders, seed),
        samples=_samples(study, verdict, notes).loc[data.samples.intersection(study.design.samples.index, sort=False)],
        c_curves=curves,
        nodes=nodes,
        links=edges,
        clusters=gene_clusters(measured, best.stage),
        enrichment=None if sets is None else enrich(leaders if found else [], measured.genes, sets),
        visits=visits,
        individuals=individuals,
        notes=tuple(notes),
        provenance=Provenance.of({name: value for name, value in settings.items() if name != "seed"}, inputs, seed),
    )


def _as_rows(pairs: pd.DataFrame, genes: pd.Index) -> np.ndarray:
    ends = np.column_stack([genes.get_indexer(pairs["gene1"]), genes.get_indexer(pairs["gene2"])])
    return ends[(ends >= 0).all(axis=1)]


def _scores(
    study: Study,
    verdict: Verdict,
    leaders: pd.Index,
    consistence: pd.DataFrame,
    options: Options,
    jobs: Jobs,
    notes: list[str],
) -> pd.DataFrame:
    design = study.design
    parts = [
        pd.DataFrame({"samples": np.bincount(design.stage[design.case]), "p_value": verdict.stage_p_values}),
        consistence,
        dominant_groups(study, 1 if options.moments else 0, thread_count(jobs)),
        module_by_stage(study, *scored_rows(study, leaders, options.seed)),
    ]
    scores = pd.concat(parts, axis=1).set_axis(pd.Index(design.labels, name="stage"))
    peak = scores["dnm_index"].idxmax()
    if carriers := scores["dnm_rests_on"][peak]:
        notes.append(f"The network-marker index peaks at {peak}, but the group of genes behind it rests on {carriers}.")
    return scores


def _modules(study: Study, verdict: Verdict, members: list[pd.DataFrame]) -> pd.DataFrame:
    labels = study.design.labels
    rows = [
        {
            "stage": labels[found.stage],
            "first_stage": labels[found.first],
            "last_stage": labels[found.last],
            "p_value": found.p_value,
            "stages_p_value": found.stages_p_value,
            "control_p_value": found.control_p_value,
            "sd_ratio": rise_in_spread(study, verdict, found),
            "genes": len(genes),
            "rests_on": study.carriers(verdict.levels[found.module, columns], columns),
            "top_genes": ", ".join(genes.index[:8]),
        }
        for found, genes in zip(verdict.findings, members, strict=True)
        for columns in [study.columns(found.stage)]
    ]
    return pd.DataFrame(rows, index=pd.Index(np.arange(1, len(rows) + 1), name="module"))


def _samples(study: Study, verdict: Verdict, notes: list[str]) -> pd.DataFrame:
    design, noise = study.design, np.log(study.residuals.noise, dtype=float)
    level = verdict.levels[verdict.findings[0].module].astype(float)
    excess = noise - pd.Series(noise).groupby(design.groups).transform("median").to_numpy()
    outlier = excess > max(np.log(OUTLIER_NOISE), OUTLIER_DEVIATIONS * 1.48 * np.median(np.abs(excess)))
    if outlier.any():
        names = listing(design.samples.index[outlier])
        notes.append(f"Samples that are far noisier than the rest of their stage were weighted down: {names}.")
    table = {
        "stage": pd.Series([*design.labels, None], dtype=object).to_numpy()[design.stage],
        "subject": design.samples["subject"],
        "control": design.samples["control"],
        "noise": np.exp(noise),
        "outlier": outlier,
        "module_level": level / (level.std() or 1),
    }
    return pd.DataFrame(table).infer_objects().dropna(axis=1, how="all")
