"""Carry what was learnt from one cohort over to new samples."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from foreshock.errors import InputError, listing
from foreshock.genome.baseline import as_log2
from foreshock.genome.layout import Layout
from foreshock.genome.profiles import PANEL, Profiles, read_values, some
from foreshock.genome.result import GenomeResult
from foreshock.io import Expression
from foreshock.methods.hmm import AutoregressiveHMM
from foreshock.methods.scale import SCALES, row_means
from foreshock.result import load

LEVEL_TOLERANCE = 1.25


def load_model(source: Any) -> tuple[AutoregressiveHMM | None, GenomeResult | None]:
    """The HMM that `source` is or holds, and the earlier result if it is one."""
    if isinstance(source, str | os.PathLike):
        source = load(source) if Path(source).expanduser().is_dir() else AutoregressiveHMM.load(source)
    if isinstance(source, GenomeResult):
        return source.model, source
    if source is None or isinstance(source, AutoregressiveHMM):
        return source, None
    raise InputError(
        f"model must be an earlier genome result, its folder or its model.json, not {type(source).__name__}."
    )


def reuse_profiles(
    expression: Expression, earlier: GenomeResult, seed: int, notes: list[str]
) -> tuple[Profiles, np.ndarray]:
    """Like `learn_profiles`, but with the genes and the reference of an earlier result."""
    baseline, layout = earlier.baseline, Layout(earlier.genes[["chromosome", "start", "end", "arm", "cytoband"]])
    rows = expression.genes.get_indexer(layout.genes.index)
    if (shared := np.count_nonzero(rows >= 0)) < len(rows) / 2:
        raise InputError(
            f"Only {shared:,} of the model's {len(rows):,} genes ({listing(layout.genes.index[:3])}) are in these data "
            f"({listing(expression.genes[:3])}). Use the same identifiers, or give its model.json alone."
        )
    normals = np.zeros(len(expression.samples), bool)
    values = read_values(expression, some(~normals, PANEL, seed))
    if (scale := expression.scale) != baseline.scale:
        raise InputError(
            f"These data are on another scale than the model's: they look like {SCALES[scale]}, and it was "
            f"trained on {SCALES[baseline.scale]}. Process them alike, or leave out --model."
        )
    if scale != "log-ratio" and not baseline.single_cells:
        means, counts = row_means(as_log2(values, rows, scale, baseline.depth, baseline.unit))
        known = baseline.expressed & (counts > 0)
        ratio = means[known].std() / baseline.level[known].std()
        if not 1 / LEVEL_TOLERANCE < ratio < LEVEL_TOLERANCE:
            raise InputError(
                f"These data are on another scale than the model's: their genes' levels spread {ratio:.2f} times as "
                "widely, as with another platform or base of logarithm. Process them alike, or leave out --model."
            )
    notes.append(
        f"The reference, the genes' noise and the models are those of an earlier result on {earlier.n_tumours:,} "
        f"{earlier.sample_word}s. {shared:,} of its {len(rows):,} genes were measured here."
    )
    sexless = not earlier.provenance.parameters["keep_sex_chromosomes"] and earlier.preset != "published"
    profiles = Profiles(expression, layout, baseline, normals, earlier.preset != "published", sexless)
    return profiles, profiles.from_values(values)
