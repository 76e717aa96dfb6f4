"""What a finding means, as in Chen and Li's figures: the network at each stage, and clusters of changed genes."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pandas as pd

from foreshock.methods.consistence import correlation_links, top_genes
from foreshock.methods.markers import unit_rows
from foreshock.stages.scores import changes_at, links_among
from foreshock.stages.study import Study, thinned

DRAWN_MARKERS, DRAWN_OTHERS, DRAWN_NEIGHBOURS = 40, 40, 8
CLUSTERS, CLUSTERED_GENES = 10, 500


def network_by_stage(
    study: Study, members: pd.Index, links: np.ndarray | None, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The module's strongest genes and some others: each one's fluctuation, and each link's correlation, by stage.

    A few of the others are neighbours in the user's network, whose links are marked `known`. The remaining
    links join each gene to those that it follows most closely over the whole study.
    """
    module = study.genes.get_indexer(members)
    drawn = module[:DRAWN_MARKERS]
    others = np.random.default_rng(seed).permutation(np.delete(np.arange(len(study.genes)), module))
    if links is not None:
        touching = links[np.isin(links, drawn).any(axis=1)]
        degree = np.bincount(touching.ravel(), minlength=len(study.genes))[others]
        others = pd.unique(np.r_[others[np.argsort(-degree, kind="stable")[:DRAWN_NEIGHBOURS]], others])
    rows = np.r_[drawn, others[:DRAWN_OTHERS]]
    values = study.standardised[rows] / np.sqrt(study.residuals.freedom)
    known = np.empty((0, 2), int) if links is None else np.sort(links_among(links, rows), axis=1)
    inferred = correlation_links(values[:, thinned(np.flatnonzero(study.design.case))], neighbours=3)
    pairs, first = np.unique(np.vstack([known, inferred]), axis=0, return_index=True)

    labels, names = study.design.labels, study.genes[rows].to_numpy()
    stages = [values[:, study.columns(stage)] for stage in range(len(labels))]
    nodes = {
        "stage": pd.Index(labels).repeat(len(rows)),
        "gene": np.tile(names, len(labels)),
        "in_module": np.tile(np.arange(len(rows)) < len(drawn), len(labels)),
        "fluctuation": np.concatenate([np.sqrt(np.square(part).mean(axis=1)) for part in stages], dtype=float),
    }
    edges = {
        "stage": pd.Index(labels).repeat(len(pairs)),
        "gene1": np.tile(names[pairs[:, 0]], len(labels)),
        "gene2": np.tile(names[pairs[:, 1]], len(labels)),
        "in_module": np.tile(pairs[:, 1] < len(drawn), len(labels)),
        "known": np.tile(first < len(known), len(labels)),
        "correlation": np.concatenate(
            [unit_rows(part)[pairs].prod(axis=1).sum(axis=1) for part in stages], dtype=float
        ),
    }
    return pd.DataFrame(nodes), pd.DataFrame(edges)


def gene_clusters(study: Study, stage: int) -> pd.DataFrame:
    """Cluster the most changed genes by their correlation, at `stage` and at an early stage to compare it with."""
    from scipy.cluster.hierarchy import fcluster, linkage

    earliest = int(study.design.case.all())  # without controls, the first stage is the reference
    rows = []
    for at in sorted({earliest, max(stage, earliest)}):
        change, p_values = changes_at(study, at)
        genes = top_genes(np.nan_to_num(p_values, nan=1))[:CLUSTERED_GENES]
        unit = unit_rows(study.standardised[np.ix_(genes, study.columns(at))])
        distances = (1 - unit @ unit.T)[np.triu_indices(len(genes), 1)].clip(0)
        clusters = fcluster(linkage(distances, "average"), min(CLUSTERS, 1 + len(genes) // 3), "maxclust")
        for number, cluster in enumerate(pd.unique(clusters), 1):
            part = genes[clusters == cluster]
            fold = 2 ** min(float(np.abs(np.nan_to_num(change[part])).mean()), 100)
            p_value = np.median(np.nan_to_num(p_values[part], nan=1))
            rows.append((study.design.labels[at], number, len(part), fold, p_value, ", ".join(study.genes[part])))
    return pd.DataFrame(rows, columns=["stage", "cluster", "size", "fold_change", "p_value", "genes"])


def graphml(nodes: pd.DataFrame, links: pd.DataFrame) -> str:
    """The tables of `network_by_stage` as one graph for Cytoscape, with an attribute for each stage."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph = Element("graph", edgedefault="undirected")
    ids = {gene: f"n{number}" for number, gene in enumerate(nodes["gene"].unique())}
    for kind, table, keys, measure in (
        ("node", nodes.assign(name=nodes["gene"]), ["gene"], "fluctuation"),
        ("edge", links, ["gene1", "gene2"], "correlation"),
    ):
        wide = table.drop_duplicates(keys).drop(columns=["stage", measure])
        for stage, part in table.groupby("stage", sort=False):
            wide[f"{measure} at {stage}"] = part[measure].to_numpy()
        attributes = wide.drop(columns=keys)
        for number, (name, column) in enumerate(attributes.items()):
            kinds = {"b": "boolean", "f": "double"}
            described = {
                "for": kind,
                "attr.name": _printable(name),
                "attr.type": kinds.get(column.dtype.kind, "string"),
            }
            SubElement(root, "key", described, id=f"{kind}{number}")
        for ends, values in zip(wide[keys].to_numpy(), attributes.itertuples(index=False, name=None), strict=True):
            places = ("id",) if kind == "node" else ("source", "target")
            element = SubElement(graph, kind, {place: ids[end] for place, end in zip(places, ends, strict=True)})
            for number, value in enumerate(values):
                text = str(value).lower() if isinstance(value, bool) else _printable(value)
                SubElement(element, "data", key=f"{kind}{number}").text = text
    root.append(graph)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _printable(value: object) -> str:
    return "".join(filter(str.isprintable, str(value)))
