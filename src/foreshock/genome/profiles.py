"""From expression on any scale to log2 ratios against a reference, a block of samples at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing, suggestion
from foreshock.genome.assemblies import unversioned
from foreshock.genome.baseline import Baseline, as_log2, column_medians, learn_baseline
from foreshock.genome.layout import FEWEST_GENES, Layout
from foreshock.io import Expression, matching_rows
from foreshock.methods.scale import shared_variance

BLOCK = 64  # samples
PANEL, REFERENCES = 400, 1000  # the most samples from which anything is learnt
# Besides all of Y: the genes that silence one X, and those that escape them most strongly.
SEX_GENES = ["XIST", "TSIX", "JPX", "KDM6A", "KDM5C", "DDX3X", "EIF1AX", "EIF2S3", "RPS4X", "ZFX", "PUDP", "HDHD1"]
SEX_GENES += ["STS", "PNPLA4", "ENSG00000229807", "ENSMUSG00000086503", "7503"]


@dataclass(frozen=True, eq=False)
class Profiles:
    """The samples' log2 ratios in genome order. It is small enough to send to a worker when the matrix is on disk."""

    expression: Expression
    layout: Layout
    baseline: Baseline
    normals: np.ndarray
    """Which samples are the reference."""
    centred: bool
    """Whether each sample's median is taken off."""
    sexless: bool
    """Whether differences between the sexes are taken off."""

    @property
    def blocks(self) -> list[slice]:
        count = len(self.expression.samples)
        return [slice(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK)]

    def read(self, samples: slice | np.ndarray) -> np.ndarray:
        """Genes x `samples`, as float32."""
        return self.from_values(read_values(self.expression, samples))

    def from_values(self, values: np.ndarray) -> np.ndarray:
        baseline = self.baseline
        ratios = as_log2(values, self._rows, baseline.scale, baseline.depth, baseline.unit)
        ratios -= baseline.level[:, None]
        if self.centred and not baseline.single_cells:
            ratios -= column_medians(ratios[baseline.expressed]) * baseline.expressed[:, None]
        if self.sexless:
            self._remove_sex(ratios)
        return ratios

    @cached_property
    def sex_genes(self) -> np.ndarray:
        """The genes that are held at no change."""
        biased = self.layout.on("X").copy()
        biased[biased] = unversioned(self.layout.genes.index[biased]).str.upper().isin(SEX_GENES)
        return (self.layout.on("Y") | biased) & self.sexless

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.expression.genes.get_indexer(self.layout.genes.index)

    @cached_property
    def _x_genes(self) -> np.ndarray:
        return np.flatnonzero(self.layout.on("X") & self.baseline.expressed & ~self.sex_genes)

    def _remove_sex(self, ratios: np.ndarray) -> None:
        """Take off the shift that all thirds of X share, which leaves a change of part of X as it is."""
        ratios[self.sex_genes] -= ratios[self.sex_genes]
        if len(self._x_genes) >= 3 and not self.baseline.single_cells:
            thirds = [column_medians(ratios[third]) for third in np.array_split(self._x_genes, 3)]
            ratios[self._x_genes] -= np.clip(0, np.min(thirds, axis=0), np.max(thirds, axis=0))


def read_values(expression: Expression, samples: slice | np.ndarray) -> np.ndarray:
    if isinstance(samples, slice):
        return expression.block(samples.start, samples.stop)
    return expression.select(samples).block(0, len(samples))


def without_flat_samples(expression: Expression, notes: list[str]) -> Expression:
    """Leave out the samples of a dense matrix that have one value for all genes: they measured nothing."""
    if not isinstance(values := expression.matrix, np.ndarray):
        return expression
    flat = np.fmin.reduce(values) == np.fmax.reduce(values)
    if flat.all() or not flat.any():
        return expression
    notes.append(f"Samples with one value for all genes were left out: {listing(expression.samples[flat])}.")
    return expression.select(~flat)


def some(mask: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The positions of up to `most` of the true entries, in order."""
    return np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(mask))[:most])


def learn_profiles(
    expression: Expression, layout: Layout, reference: Any, *, plain: bool, sexless: bool, seed: int, notes: list[str]
) -> tuple[Profiles, np.ndarray]:
    """Settle the scale and the reference. Also return the ratios of a panel of tumours to learn from."""
    normals = _normals(expression, reference)
    tumours = read_values(expression, some(~normals, PANEL, seed))
    scale = expression.scale
    against = "normals" if normals.any() else "none" if reference is None and scale == "log-ratio" else "cohort"
    if against == "cohort" and len(normals) < 3:
        raise InputError(
            "A cohort needs three samples, or there is nothing to compare them with. Name normals with --reference, "
            "or give --model the folder of an earlier cohort. If these are ratios, give --scale log-ratio alone."
        )
    references = read_values(expression, some(normals, REFERENCES, seed)) if normals.any() else None
    rows = expression.genes.get_indexer(layout.genes.index)
    baseline = learn_baseline(tumours, references, rows, layout.genes.index, scale, against, notes)
    notes.append(_REFERENCE_NOTES[against].format(count=min(normals.sum(), REFERENCES), centre=baseline.centre))
    if against == "none" and len(normals) > 2 and (shared_variance(tumours) or 0) > 0.5:
        notes.append(
            "The samples differ from their reference more than from each other. If it is not their normal tissue, "
            "but a pool of cell lines for example, give --reference cohort."
        )
    if (~normals).sum() > PANEL:
        notes.append(f"The models were learnt from {PANEL} samples picked at random, and applied to all.")
    profiles = Profiles(expression, layout, baseline, normals, centred=not plain, sexless=sexless)
    if sexless and (layout.on("X") | layout.on("Y")).any():
        notes.append(
            "So that sex is not taken for a change, Y and the sex-biased genes of X are held at no change, and a shift "
            "of all of X is not called. For samples of one sex, --keep-sex-chromosomes calls them too."
        )
        profiles = replace(profiles, baseline=baseline.without(profiles.sex_genes))
        if profiles.baseline.expressed.sum() < FEWEST_GENES / 2:
            raise InputError("Almost all of the expressed genes are on Y. To call them, give --keep-sex-chromosomes.")
    return profiles, profiles.from_values(tumours)


_REFERENCE_NOTES = {
    "normals": "Each gene was compared with its {centre} in {count:,} reference samples.",
    "cohort": "Each gene was compared with its usual level in the cohort, so a change shared by most samples is "
    "invisible, and may show as the opposite change in the others.",
    "none": "The values were taken as log2 ratios to their own reference.",
}


def _normals(expression: Expression, reference: Any) -> np.ndarray:
    samples = expression.samples
    if reference is None or (isinstance(reference, str) and reference.casefold() == "cohort"):
        return np.zeros(len(samples), bool)
    if isinstance(reference, dict) or (isinstance(reference, str) and "=" in reference and reference not in samples):
        normals = matching_rows(expression.sheet, reference)
    elif np.asarray(reference).dtype == bool and np.size(reference) == len(samples):
        named = isinstance(reference, pd.Series) and reference.index.dtype.kind != "i"
        normals = samples.isin(reference.index[reference]) if named else np.asarray(reference)
    else:
        if isinstance(reference, str):
            reference = [reference] if reference in samples else reference.split(",")
        names = pd.Index([str(name).strip() for name in reference])
        if len(unknown := names.difference(samples)):
            conditions = [
                f"{name}={unknown[0]}" for name, column in expression.sheet.items() if unknown[0] in {*column}
            ]
            hint = f"Did you mean '{conditions[0]}'?" if conditions else suggestion(unknown[0], ["cohort", *samples])
            raise InputError(
                f"The reference names {listing(unknown, 3)}, which the matrix lacks. {hint} "
                "A reference is 'cohort', a list of samples, or COLUMN=VALUE."
            )
        normals = samples.isin(names)
    if normals.all() or not normals.any():
        raise InputError(
            f"The reference picks {normals.sum():,} of the {len(samples):,} samples. It must pick some and leave some; "
            "to compare all samples with each other, use 'cohort'."
        )
    return normals
