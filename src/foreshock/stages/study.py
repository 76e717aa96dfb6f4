"""From an expression matrix to the fluctuations that every score works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io import Expression
from foreshock.methods.copies import repeated_samples
from foreshock.methods.markers import unit_rows
from foreshock.methods.residuals import TINY, Residuals, basis_of, normalise, residuals
from foreshock.stages.design import Design, read_design
from foreshock.stages.options import Options
from foreshock.stages.values import WHOLE_TRANSCRIPTOME, on_log_scale, responses, without_false_zeros

MOST_VALUES = 25_000_000  # held densely
MOST_MISSING = 0.5
NEARLY_EMPTY = 0.1  # of the values that a typical sample has
RARE = 0.05  # a gene must leave its lowest value in this share of the samples
FEWEST_FREEDOM = 4
DOMINANT = (0.75, 0.9)  # the share of a variance past which one sample, or two, carry it
LARGEST_VALUE = 1e12
FAINTEST_RESPONSE = 0.2  # the least share of a fluctuation that must show
# On or off by sex: a stage with both sexes would seem to fluctuate more than stages with one.
SEX_GENES = "XIST|TSIX|RPS4Y[12]|DDX3Y|KDM5D|EIF1AY|EIF2S3Y|UTY|USP9Y|ZFY|TXLNGY|NLGN4Y|PRKY|TMSB4Y|TTTY1[045]"
DESCRIBED_SAMPLES = 200  # of a stage, for the scores that stand beside the test


@dataclass(frozen=True, eq=False)
class Study:
    design: Design
    genes: pd.Index
    values: np.ndarray
    """Log2 expression, genes x the design's samples, with NaN where missing."""
    terms: np.ndarray
    """Samples x the effects that were removed."""
    residuals: Residuals
    reference: pd.DataFrame
    """Log2 expression of the reference samples, if any."""
    parts: tuple[slice, ...] = (slice(None),)
    """The rows to search on their own: genes, then any moments, which would otherwise crowd the genes out."""

    def columns(self, stage: int, *, control: bool = False) -> np.ndarray:
        """The samples of one stage and arm, or an even selection of very many."""
        return thinned(np.flatnonzero((self.design.stage == stage) & (self.design.case != control)))

    def carriers(self, level: np.ndarray, columns: np.ndarray) -> str:
        """The one or two samples (or donors) that hold nearly all the variance of `level` in `columns`, if any do."""
        samples = self.design.samples.iloc[columns]
        names = samples["subject"].to_numpy() if self.design.cells else samples.index.to_numpy()
        energy = pd.Series(np.square(level - np.median(level))).groupby(names).sum().sort_values(ascending=False)
        for count, share in enumerate(DOMINANT, 1):
            if len(energy) > 2 * count and energy.iloc[:count].sum() > share * energy.sum():
                return " and ".join(energy.index[:count])
        return ""

    @cached_property
    def standardised(self) -> np.ndarray:
        """Residuals in units of each gene's usual SD."""
        scale = np.sqrt(self.residuals.freedom.sum())
        return normalise(self.residuals.plain) * scale


def thinned(columns: np.ndarray) -> np.ndarray:
    return columns[np.linspace(0, len(columns) - 1, min(len(columns), DESCRIBED_SAMPLES)).astype(int)]


def prepare(expression: Expression, options: Options, reference: pd.Index, notes: list[str]) -> Study:
    """Choose samples and genes, put the values on a log scale, and remove the design's effects."""
    said: list[str] = []
    study = _prepare(expression, options, reference, expression.samples[:0], said)
    design = study.design
    copies = design.samples.index[:0]
    if not design.cells:
        means = np.nanmean(study.values, axis=1)
        copies = design.samples.index[repeated_samples(study.residuals.plain, means, design.groups)]
    if len(copies):
        said = [
            f"{len(copies):,} samples are all but copies of another at their stage, as technical replicates are, and "
            f"were left out: {listing(copies)}. To average them instead, name each specimen with --subject."
        ]
        try:
            study = _prepare(expression, options, reference, copies, said)
        except InputError as error:
            raise InputError(f"{error} {said[0]}") from None
    notes += said
    return study


def _prepare(
    expression: Expression, options: Options, reference: pd.Index, without: pd.Index, notes: list[str]
) -> Study:
    design, expression = _chosen(expression, options, reference, without, notes)
    logs, technical = on_log_scale(expression.values, expression.scale, notes)
    if expression.scale == "log" and options.scale is None:
        logs = without_false_zeros(logs, notes)
    kept = _informative(logs, expression.genes, notes)
    values = logs[kept].toarray() if hasattr(logs, "toarray") else logs[kept]
    genes = expression.genes[kept].rename("gene")
    if (absurd := (np.abs(values) > LARGEST_VALUE).any(axis=1)).any():
        raise InputError(
            f"{listing(genes[absurd])}: a value is past {LARGEST_VALUE:g}. If it means missing, leave it empty."
        )
    places = expression.samples.get_indexer(design.samples.index)
    response = responses(values[:, places], design.groups, expression.scale)
    if logs.shape[0] >= WHOLE_TRANSCRIPTOME and expression.scale != "counts" and not technical:
        values -= _offsets(values)
        notes.append("Each sample's median shift over all genes was removed.")

    known = pd.DataFrame(values[:, expression.samples.get_indexer(reference)], genes, reference)
    for name, names in design.averaged.items():
        repeats = pd.DataFrame(values[:, expression.samples.get_indexer(names)])
        values[:, expression.samples.get_loc(name)] = repeats.mean(axis=1)
    values = values.take(places, axis=1)

    terms = design.terms([measure[places] for measure in technical])
    basis = basis_of(terms[design.case])
    if (freedom := len(basis) - basis.shape[1]) < FEWEST_FREEDOM:
        raise InputError(
            f"{len(basis)} samples leave {freedom} degrees of freedom once stages, subjects, batches and covariates "
            f"are fitted, and {FEWEST_FREEDOM} are needed. Add samples, or leave out a covariate."
        )
    usable = _usable(values, response, design, genes, notes)
    values = values if usable.all() else values[usable]
    found = residuals(values, terms, design.groups)
    found = replace(found, unevenness=found.unevenness / response[usable].clip(FAINTEST_RESPONSE))
    return Study(design, genes[usable], values, terms, found, known[usable])


def _chosen(
    expression: Expression, options: Options, reference: pd.Index, without: pd.Index, notes: list[str]
) -> tuple[Design, Expression]:
    """The design and its samples. Only those are read, so an empty one is found late and the design drawn up again."""

    def attempt(left_out: pd.Index) -> tuple[Design, Expression, list[str]]:
        said: list[str] = []
        design = read_design(expression.sheet, options, left_out, said)
        merged = [name for names in design.averaged.values() for name in names]
        wanted = expression.samples.isin([*design.samples.index, *merged, *reference])
        return design, expression if wanted.all() else expression.select(wanted), said

    design, part, said = attempt(without)
    values = part.values
    filled = np.ravel((values != 0 if hasattr(values, "toarray") else np.abs(values) > 0).sum(axis=0))
    if len(empty := part.samples[filled < NEARLY_EMPTY * np.median(filled)]):
        notes.append(f"Samples with next to no values but zeros and gaps were left out: {listing(empty)}.")
        design, part, said = attempt(without.append(empty))
    notes += said
    return design, part


def _informative(logs: Any, genes: pd.Index, notes: list[str]) -> np.ndarray:
    """The genes that are seen often enough, and no more of them than can be held densely."""
    size = logs.shape[1]
    sparse = hasattr(logs, "toarray")
    seen = np.asarray((logs != 0 if sparse else logs > np.fmin.reduce(logs, axis=1, keepdims=True)).sum(axis=1)).ravel()
    kept = np.flatnonzero(seen >= max(3, RARE * min(size, 1000)))
    if len(kept) < len(genes):
        rare = genes.delete(kept)
        notes.append(f"{len(rare):,} genes are constant or hardly ever detected, and were left out: {listing(rare)}.")
    if len(kept) * size > MOST_VALUES:
        part = logs[kept]
        mean, square = (
            (part.mean(1), part.power(2).mean(1)) if sparse else (np.nanmean(part, 1), np.nanmean(part**2, 1))
        )
        variance = pd.Series(np.ravel(square) - np.ravel(mean) ** 2).iloc[np.argsort(np.ravel(mean))]
        excess = variance - variance.rolling(101, center=True, min_periods=1).median()
        notes.append(f"Of {len(kept):,} genes, the {MOST_VALUES // size:,} that vary most for their mean were used.")
        kept = np.sort(kept[excess.nlargest(MOST_VALUES // size).index])
    _require_genes(len(kept))
    return kept


def _offsets(values: np.ndarray) -> np.ndarray:
    part = values[:: 1 + len(values) // 5000]
    shifts = pd.DataFrame(part - np.nanmean(part, axis=1, keepdims=True))
    return shifts.median().fillna(0).to_numpy()


def _usable(values: np.ndarray, response: np.ndarray, design: Design, genes: pd.Index, notes: list[str]) -> np.ndarray:
    """Which genes are complete enough, vary within some stage, and are no copy of an earlier one."""
    missing = np.isnan(values)
    gappy = missing.mean(axis=1) > MOST_MISSING
    parts = (values[:, design.groups == group] for group in np.unique(design.groups[design.case]))
    flat = ~gappy & ~np.any([np.fmax.reduce(part, axis=1) > np.fmin.reduce(part, axis=1) for part in parts], axis=0)
    probes = np.random.default_rng(0).standard_normal((values.shape[1], 3)).astype(values.dtype)
    slabs = np.array_split(values, 1 + values.size // 2**20)
    prints = np.abs(np.vstack([unit_rows(np.nan_to_num(slab, nan=TINY)) @ probes for slab in slabs])).round(4)
    copies = pd.DataFrame(prints).duplicated().to_numpy() & ~gappy & ~flat
    shown = np.quantile(response[:, np.unique(design.groups[design.case])], 0.5, axis=1, method="lower")
    reasons = {
        f"miss more than {MOST_MISSING:.0%} of their values": gappy,
        "do not vary within any stage": flat,
        "repeat another gene's values": copies,
        "are off at most stages, where no fluctuation could show,": ~flat & (shown < FAINTEST_RESPONSE),
        "only tell a sample's sex": np.asarray(genes.str.fullmatch(SEX_GENES, case=False), bool),
    }
    notes += [
        f"{drop.sum():,} genes {why} and were left out: {listing(genes[drop])}."
        for why, drop in reasons.items()
        if drop.any()
    ]
    usable = ~np.any(list(reasons.values()), axis=0)
    _require_genes(usable.sum())
    if gaps := missing[usable].sum():
        notes.append(f"{gaps:,} missing values were taken to add nothing to their gene's fluctuation.")
    return usable


def _require_genes(count: int) -> None:
    if count < 3:
        raise InputError(
            f"A module needs 3 genes that vary and are at most {MOST_MISSING:.0%} missing; the data have {count}. "
            "Check the matrix with foreshock inspect. For one or two variables over time, use foreshock series."
        )
