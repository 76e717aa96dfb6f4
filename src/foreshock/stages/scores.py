"""The papers' two scores for every stage: the network-marker index and the consistence score."""

from functools import partial

import numpy as np
import pandas as pd

from foreshock.methods.consistence import consistence_curve, correlation_links, differential_expression, top_genes
from foreshock.methods.markers import dominant_group, marker_index
from foreshock.methods.residuals import TINY
from foreshock.parallel import Jobs, run_blocks
from foreshock.stages.study import Study, thinned

FEWEST_LINKS, MOST_LINKS = 10, 5000
MOST_CANDIDATES = 20  # past this, a candidate's curve covers only the stages that lead up to it


def dominant_groups(study: Study, reach: int, jobs: Jobs) -> pd.DataFrame:
    """Each stage's dominant group and its index, over the replicates of the stages within `reach` of it."""
    stages = range(len(study.design.labels))
    near = ([study.columns(other) for other in stages if abs(other - stage) <= reach] for stage in stages)
    columns = [thinned(np.concatenate(parts)) for parts in near]
    groups = run_blocks(_dominant, (study.standardised[:, part] for part in columns), jobs=jobs)
    rows = [
        (index, size, study.carriers(level, part)) for (index, size, level), part in zip(groups, columns, strict=True)
    ]
    return pd.DataFrame(rows, columns=["dnm_index", "dnm_genes", "dnm_rests_on"])


def _dominant(values: np.ndarray) -> tuple[float, int, np.ndarray]:
    group = dominant_group(values, min_size=int(np.clip(len(values) // 10, 2, 10)))
    return marker_index(values, group).score, len(group), np.linalg.svd(values[group], full_matrices=False)[2][0]


def changes_at(study: Study, stage: int) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's log2 fold change and p-value, against that stage's controls, all controls, or the first stage."""
    design = study.design
    if design.case.all():
        reference = study.columns(0)
    elif not len(reference := study.columns(stage, control=True)):
        reference = thinned(np.flatnonzero(~design.case))
    return differential_expression(
        _complete(study.values[:, study.columns(stage)]), _complete(study.values[:, reference])
    )


def consistence_curves(
    study: Study, links: np.ndarray | None, published: bool, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The C-score on the network of each candidate's most changed genes: at the candidate itself, and as curves."""
    count = len(study.design.labels)
    curves, sizes = np.full((count, count), np.nan), np.zeros(count, int)
    columns = [study.columns(stage) for stage in range(count)]
    known: dict[bytes, np.ndarray] = {}
    unlinked = 0
    for candidate in range(2, count):
        genes = np.sort(top_genes(np.nan_to_num(changes_at(study, candidate)[1], nan=1)))
        values = study.standardised[genes]
        network = np.empty((0, 2), int) if links is None else links_among(links, genes)
        if len(network) < min(FEWEST_LINKS, len(genes) - 1):
            network = correlation_links(values[:, thinned(np.concatenate(columns))])
            unlinked += links is not None
        network = network[:: 1 + len(network) // MOST_LINKS]
        span = slice(None) if count <= MOST_CANDIDATES else slice(max(0, candidate - 7), candidate + 1)
        if (key := genes.tobytes() + repr(span).encode()) not in known:
            known[key] = consistence_curve([values[:, part] for part in columns[span]], network, published=published)
        curves[candidate, span], sizes[candidate] = known[key], len(network)
    if unlinked:
        notes.append(f"At {unlinked} stages the network has too few links among the top genes; correlations stood in.")
    labels, (candidates, stages) = pd.Index(study.design.labels), np.nonzero(~np.isnan(curves))
    points = {"candidate": labels[candidates], "stage": labels[stages], "c_score": curves[candidates, stages]}
    return pd.DataFrame({"c_score": curves.diagonal(), "c_links": sizes}), pd.DataFrame(points)


def links_among(links: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """The links with both ends among the rows `genes`, as places in `genes`."""
    places = pd.Index(genes).get_indexer(links.ravel()).reshape(-1, 2)
    return places[(places >= 0).all(axis=1)]


def module_by_stage(study: Study, rows: np.ndarray, inside: np.ndarray) -> pd.DataFrame:
    """Equation 1 and its parts for one module, at every stage and in each arm."""
    values, stages = study.standardised[rows] / np.sqrt(study.residuals.freedom), range(len(study.design.labels))
    measure = partial(_parts, values, inside)
    names = ["module_sd", "module_pcc_in", "module_pcc_out", "module_index"]
    table = pd.DataFrame([measure(study.columns(stage)) for stage in stages], columns=names)
    if not study.design.case.all():
        table["control_index"] = [measure(study.columns(stage, control=True))[-1] for stage in stages]
    return table


def _parts(values: np.ndarray, inside: np.ndarray, columns: np.ndarray) -> tuple[float, ...]:
    return marker_index(values[:, columns], inside) if len(columns) else (np.nan,) * 4


def _complete(values: np.ndarray) -> np.ndarray:
    """Fill each gene's gaps with its mean. A gene with no value stays missing."""
    if not (missing := np.isnan(values)).any():
        return values
    seen = (~missing).sum(axis=1, keepdims=True)
    return np.where(missing & (seen > 0), np.nansum(values, axis=1, keepdims=True) / (seen + TINY), values)
