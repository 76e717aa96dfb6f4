"""Results in other tools' layouts: SEG and BED for IGV, and AnnData for infercnvpy."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.genome.layout import Layout
from foreshock.io.tsv import as_text

COLOURS = {"loss": "0,114,178", "gain": "213,94,0", "amplification": "128,0,0"}
STEP = 10  # genes for each column of obsm, as in infercnvpy
SAMPLES_AT_ONCE = 1024


def as_seg(segments: pd.DataFrame) -> str:
    """1-based and closed. The value comes last, where IGV looks for it."""
    table = segments[["sample", "chromosome", "start", "end", "n_genes", "dosage"]].assign(
        sample=_fields(segments["sample"]), chromosome=_chromosomes(segments)
    )
    return _lines(table, "ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean")


def as_bed(segments: pd.DataFrame) -> str:
    """0-based and half-open, coloured by kind, with the confidence as a score out of 1000."""
    start, end = (segments["start"] - 1).clip(lower=0), segments["end"]
    name = [
        f"{sample}:{kind}".replace(" ", "_")
        for sample, kind in zip(_fields(segments["sample"]), segments["kind"], strict=True)
    ]
    score = (1000 * segments["confidence"]).round().astype(int)
    columns = [_chromosomes(segments), start, end, name, score, ".", start, end, segments["kind"].map(COLOURS)]
    return _lines(pd.DataFrame(dict(enumerate(columns))), 'track name="foreshock segments" itemRgb="On"')


def _fields(labels: pd.Series) -> list[str]:
    return [as_text(" ".join(label.split())) for label in labels]


def _chromosomes(segments: pd.DataFrame) -> list[str]:
    return [f"chr{name}" if len(name) <= 2 else name for name in _fields(segments["chromosome"])]


def _lines(table: pd.DataFrame, header: str) -> str:
    rows = ("\t".join(map(str, row)) for row in table.itertuples(index=False, name=None))
    return "\n".join([header, *rows]) + "\n"


def annotated(adata: Any, key: str, dosage: Any, genes: pd.DataFrame, samples: pd.DataFrame) -> Any:
    from anndata import AnnData
    from scipy.sparse import csr_matrix

    cells = samples.index.get_indexer(adata.obs_names)
    if (cells < 0).any():
        absent = listing(adata.obs_names[cells < 0], 3)
        raise InputError(f"The result lacks the cells {absent}. Give the AnnData that was scanned, or a part of it.")
    bounds = Layout(genes).chromosomes
    rows = np.concatenate([np.arange(start, stop, STEP) for start, stop in pairwise(bounds)])
    blocks = np.array_split(cells, -(-len(cells) // SAMPLES_AT_ONCE))
    copy = (
        AnnData(obs=adata.obs.copy(), var=adata.var.copy(), obsm=dict(adata.obsm)).copy()
        if adata.isbacked
        else adata.copy()
    )
    copy.obsm[f"X_{key}"] = csr_matrix(np.vstack([dosage.iloc[rows, block].to_numpy().T for block in blocks]))
    starts = zip(genes["chromosome"].iloc[bounds[:-1]], np.searchsorted(rows, bounds[:-1]).tolist(), strict=True)
    copy.uns[key] = {"chr_pos": {f"chr{name}": column for name, column in starts}}
    for name in ("share_lost", "share_gained", "share_under", "share_over"):
        copy.obs[f"{key}_{name}"] = samples[name].to_numpy()[cells]
    return copy
