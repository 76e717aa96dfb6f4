"""What a cohort shows as a whole: autocorrelation, hotspots, each group's top genes and their pathways."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from foreshock.genome.blocks import EVENTS
from foreshock.genome.layout import Layout
from foreshock.genome.segments import spans
from foreshock.methods.enrichment import enrich, fdr

LAGS, SHUFFLES, AUTOCORRELATED_SAMPLES = 10, 8, 32
FDR, LEAST_HOTSPOT = 0.05, 0.1  # in a large cohort, a merely noisy gene passes any FDR
TOPS, SHARED_TOP = range(100, 601, 100), 300
DIRECTIONS = EVENTS[:2]
ANY_SET = "(any gene set)"


def autocorrelation(tumours: np.ndarray, normals: np.ndarray | None, layout: Layout, seed: int) -> pd.DataFrame:
    """By lag in genes: the mean over chromosomes and samples, in tumours, in normals, and with genes shuffled."""
    rng = np.random.default_rng(seed)
    tumours = tumours[:, :: -(-tumours.shape[1] // AUTOCORRELATED_SAMPLES)]
    shuffled = [_autocorrelation(rng.permutation(tumours), layout) for _ in range(SHUFFLES)]
    table = {"tumours": _autocorrelation(tumours, layout)}
    if normals is not None:
        table["normals"] = _autocorrelation(normals, layout)
    table |= {"shuffled": np.mean(shuffled, axis=0), "shuffled_sd": np.std(shuffled, axis=0, ddof=1)}
    return pd.DataFrame(table, pd.Index(np.arange(1, LAGS + 1), name="lag"), dtype=float)


def _autocorrelation(values: np.ndarray, layout: Layout) -> np.ndarray:
    curves = [np.empty((LAGS, 0))]
    for part in np.split(values, layout.chromosomes[1:-1]):
        if len(part) > 2 * LAGS:
            seen = part == part
            part = np.where(seen, part, 0)
            part = (part - part.sum(axis=0) / seen.sum(axis=0, dtype=part.dtype).clip(min=1)) * seen
            products = np.array([np.einsum("gs,gs->s", part[lag:], part[: len(part) - lag]) for lag in range(LAGS + 1)])
            curves.append(products[1:, products[0] > 0] / products[0, products[0] > 0])
    found = np.hstack(curves)
    return found.mean(axis=1) if found.size else np.full(LAGS, np.nan)


def gene_table(layout: Layout, counts: np.ndarray, tumours: int) -> pd.DataFrame:
    """For each gene and event, the share of tumours that have it, and the FDR of so many.

    The null scatters each tumour's events evenly over its genes. A binomial with the tumours' mean rate has a
    heavier tail than that, so it errs on the safe side.
    """
    table = layout.genes.copy()
    for column, event in enumerate(EVENTS):
        trials = counts[:, -1] if event in DIRECTIONS else np.full(len(counts), tumours)
        hits = counts[:, column]
        table[f"share_{event}"] = hits / trials.clip(min=1)
        table[f"fdr_{event}"] = fdr(
            np.where(hits > 1, bdtrc((hits - 1).clip(min=0), trials, hits.sum() / trials.sum()), 1)
        )
    return table


def hotspots(genes: pd.DataFrame) -> pd.DataFrame:
    """The genes that more tumours under- or over-express than chance allows, and a tenth at least."""
    parts = [
        genes[["chromosome", "start", "cytoband"]].assign(
            direction=direction, share=genes[f"share_{direction}"], fdr=genes[f"fdr_{direction}"]
        )
        for direction in DIRECTIONS
    ]
    table = pd.concat(parts)
    return table[(table["fdr"] < FDR) & (table["share"] >= LEAST_HOTSPOT)].sort_values("fdr", kind="stable")


def recurrent_regions(genes: pd.DataFrame) -> pd.DataFrame:
    """The stretches that more tumours lose or gain than chance allows, with the share and FDR at their peak."""
    layout, parts = Layout(genes), []
    for event, kind in (("lost", "loss"), ("gained", "gain")):
        rows = genes[[f"share_{event}", f"fdr_{event}"]].set_axis(["share", "fdr"], axis=1).reset_index(drop=True)
        significant = rows["fdr"] < FDR
        run = (significant.ne(significant.shift()) | rows.index.isin(layout.chromosomes)).cumsum()
        runs = rows.assign(row=rows.index)[significant].groupby(run[significant])
        table = spans(layout, runs["row"].min().to_numpy(), runs["row"].max().to_numpy())
        parts.append(table.assign(kind=kind, share=runs["share"].max().to_numpy(), fdr=runs["fdr"].min().to_numpy()))
    order = ["kind", "chromosome", "start", "end", "cytoband", "share", "fdr", "n_genes", "first_gene", "last_gene"]
    return pd.concat(parts)[order].sort_values("fdr", kind="stable", ignore_index=True)


def rankings(sums: np.ndarray, genes: pd.Index, groups: Mapping[str, int]) -> pd.DataFrame:
    """Each group's top genes in each direction, by summed posterior. `groups` gives the groups' sizes."""
    parts = []
    for column, (group, size) in enumerate(groups.items()):
        for direction, scores in (("over", sums[1, :, column]), ("under", sums[0, :, column])):
            top = np.argsort(-scores, kind="stable")[: min(TOPS[-1], len(genes) // 2)]
            ranks = {"group": group, "direction": direction, "rank": np.arange(1, len(top) + 1), "gene": genes[top]}
            parts.append(pd.DataFrame(ranks | {"summed_posterior": scores[top], "mean_posterior": scores[top] / size}))
    return pd.concat(parts, ignore_index=True)


def shared_genes(ranked: pd.DataFrame) -> pd.DataFrame:
    """The genes in the top 300 of any group, with the groups that have them there; the most widely shared first."""
    genes = ranked[ranked["rank"] <= SHARED_TOP].groupby(["direction", "gene"], sort=False)
    table = genes.agg(n_groups=("group", "size"), groups=("group", ", ".join), mean_rank=("rank", "mean"))
    return table.reset_index().sort_values(["n_groups", "mean_rank"], ascending=[False, True], ignore_index=True)


def pathway_overlap(ranked: pd.DataFrame, genes: pd.Index, gene_sets: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """How many of each group's top 100 to 600 genes are in each set, and in any, against what chance gives."""
    measured = set(genes)
    sets = {name: measured.intersection(members) for name, members in gene_sets.items()}
    sets[ANY_SET] = set().union(*sets.values())
    parts = {
        (group, direction, top): enrich(part["gene"].iloc[:top], measured, sets)
        for (group, direction), part in ranked.groupby(["group", "direction"], sort=False)
        for top in [top for top in TOPS if top <= len(part)] or [len(part)]
    }
    return pd.concat(parts, names=["group", "direction", "top"]).reset_index()
