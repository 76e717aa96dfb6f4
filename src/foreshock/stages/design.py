"""From a sample sheet to a design: who is in which stage and arm, and what counts as a replicate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io import find_column, matching_rows
from foreshock.methods.residuals import indicators
from foreshock.stages.options import Options
from foreshock.stages.order import MOST_STAGES, binned, ordered_stages

FEWEST_SAMPLES, FEWEST_DONORS = 3, 2
FEWEST_CELLS = 10  # a subject with this many samples in a stage is a donor of cells
MOST_SAMPLES, MOST_TERMS = 10_000, 1_000
DEFAULT_BINS = 8


@dataclass(frozen=True, eq=False)
class Design:
    labels: list[Any]
    samples: pd.DataFrame
    """A row for each sample that is used. `stage` is a place in `labels`, or -1 for a control at none of them."""
    covariates: pd.DataFrame
    cells: bool
    """Whether the samples are cells, and the replicates their donors."""
    averaged: dict[str, list[str]]
    """The samples that stand behind each name, where one subject gave a few at one stage."""

    @cached_property
    def stage(self) -> np.ndarray:
        return self.samples["stage"].to_numpy()

    @cached_property
    def case(self) -> np.ndarray:
        return ~self.samples["control"].to_numpy(bool)

    @cached_property
    def groups(self) -> np.ndarray:
        """Samples of one arm and stage share a mean."""
        return self.codes("control", "label")

    def codes(self, *columns: str) -> np.ndarray:
        """Number the combinations of some columns of `samples`."""
        return self.samples.groupby(list(columns), dropna=False).ngroup().to_numpy()

    @cached_property
    def visitors(self) -> np.ndarray:
        """Number the subjects seen at several stages from 1. All others are 0."""
        subjects = self.codes("control", "subject")
        visits = pd.Series(self.groups).groupby(subjects).transform("nunique").to_numpy()
        return np.where((visits > 1) & self.samples["subject"].notna().to_numpy(), subjects + 1, 0)

    @cached_property
    def strata(self) -> np.ndarray:
        """Labels are shuffled within subjects, or else within batches if each spans several stages."""
        batches = self.codes("batch")
        crossed = pd.Series(self.stage[self.case]).groupby(batches[self.case]).nunique().min() > 1
        return self.visitors if self.visitors.any() or not crossed else batches

    def terms(self, technical: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Samples x effects to remove from every gene."""
        parts = [indicators(self.codes("control", "label", "subject") if self.cells else self.groups)]
        # With two visits, removing a subject's mean would leave mirror images, equally spread by construction.
        if self.visitors.any() and not self.cells and len(self.labels) > 2:
            parts.append(indicators(np.unique(self.visitors, return_inverse=True)[1]))
        parts.append(indicators(self.codes("batch")))
        numbers = [*technical]
        for _, column in self.covariates.items():
            if pd.api.types.is_numeric_dtype(column):
                numbers.append(column.astype(float).fillna(column.astype(float).mean()).fillna(0).to_numpy())
            else:
                parts.append(indicators(pd.factorize(column, use_na_sentinel=False)[0]))
        parts += [((number - number.mean()) / number.std())[:, None] for number in numbers if np.ptp(number) > 0]
        if (rank := self.samples["rank"].to_numpy()).any():  # drift along pseudotime is no fluctuation
            degree = int(np.clip(np.bincount(self.groups).min() // 10, 1, 3))
            parts += [indicators(self.groups) * rank[:, None] ** (power + 1) for power in range(degree)]
        if (count := sum(part.shape[1] for part in parts)) > MOST_TERMS:
            raise InputError(
                f"Stages, subjects, batches and covariates make {count:,} effects, and the limit is {MOST_TERMS:,}. "
                "Leave out a covariate with many levels, or pick fewer subjects with --where."
            )
        return np.hstack(parts, dtype=np.float32)


def read_design(sheet: pd.DataFrame, options: Options, without: pd.Index, notes: list[str]) -> Design:
    """Choose the samples to use, and say why others are left out."""
    column = find_column(sheet, options.stage)
    if column in [find_column(sheet, name) for name in (options.subject, options.batch, *options.covariates) if name]:
        raise InputError(f"Column '{column}' holds the stages, so it cannot also be the subject, batch or a covariate.")
    control = matching_rows(sheet, options.control) if options.control else np.zeros(len(sheet), bool)
    case = matching_rows(sheet, options.where or ()) & ~control
    if not case.any():
        raise InputError(
            "No sample is left to study. A sample must meet every --where, and be no --control; "
            "for either of two labels, write COLUMN=a,b."
        )
    if (staged := sheet[column].notna().to_numpy() | ~case).sum() < len(sheet):
        notes.append(f"Samples with no '{column}' were left out: {listing(sheet.index[~staged])}.")
    used = (case | control) & staged & ~sheet.index.isin(without)
    sheet, control = sheet[used], control[used]

    samples = pd.DataFrame({"control": control, "rank": 0.0}, index=sheet.index)
    labels = _place(samples, sheet, column, options, notes)
    for role, name in (("subject", options.subject), ("batch", options.batch)):
        samples[role] = np.nan if name is None else _text(sheet[find_column(sheet, name)])
    samples = samples[(samples["stage"] >= 0) | samples["control"]].sort_index()  # their order must not matter
    samples, cells, averaged = _replicates(samples, options, notes)
    samples, labels = _large_enough(samples, labels, cells, column, notes)
    samples = _thinned(samples, options.seed, notes)

    covariates = sheet.loc[samples.index, [find_column(sheet, name) for name in options.covariates]]
    covariates = pd.DataFrame({name: _as_covariate(column) for name, column in covariates.items()}, samples.index)
    if gaps := [name for name, values in covariates.items() if values.isna().any()]:
        notes.append(f"Missing values of {listing(gaps)} count as the mean, or as a level of their own.")
    design = Design(labels, samples, covariates, cells, averaged)
    if design.visitors.any():
        notes.append("Each subject was compared with itself: stages were shuffled within subjects.")
    elif options.batch and samples["batch"].nunique() > 1 and not design.strata.any():
        notes.append("Some batches hold one stage only, so a batch that fluctuates more would pass for that stage.")
    return design


def _as_covariate(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds()
    return column.mask(np.isinf(column.astype(float))) if column.dtype.kind == "f" else column


def _text(column: pd.Series) -> pd.Series:
    return column.astype(str).astype(object).where(column.notna())


def _place(samples: pd.DataFrame, sheet: pd.DataFrame, column: Any, options: Options, notes: list[str]) -> list[Any]:
    """Fill in each sample's stage, and return the stages' labels."""
    values, control = sheet[column], samples["control"].to_numpy()
    continuous = values.dtype.kind == "f" and values.nunique() > max(MOST_STAGES, len(values) / 2)
    if options.bins or continuous:
        if options.stage_order is not None:
            raise InputError("Bins are in the order of their numbers. Leave out --stage-order.")
        labels, places = binned(values, options.bins or DEFAULT_BINS, notes)
        samples["stage"] = samples["label"] = places
        samples["rank"] = (2 * values.groupby(places).rank(pct=True) - 1).fillna(0).to_numpy(float)
        return labels
    labels, places = ordered_stages(sheet[~control], column, options.stage_order, notes)
    known = dict(zip(values[~control].tolist(), places, strict=True))
    samples["stage"] = np.array([known.get(value, -1) for value in values.tolist()], int)
    samples["label"] = np.where(samples["stage"] >= 0, samples["stage"], -2 - pd.factorize(values)[0])
    return labels


def _replicates(samples: pd.DataFrame, options: Options, notes: list[str]) -> tuple[pd.DataFrame, bool, dict]:
    """Samples of one subject at one stage are not independent: average a few, or treat many as a donor's cells."""
    if options.subject is None:
        return samples, False, {}
    if (unknown := samples["subject"].isna()).any():
        notes.append(f"Samples with no '{options.subject}' were left out: {listing(samples.index[unknown])}.")
    samples = samples[~unknown]
    visits = samples.groupby(["control", "label", "subject"])
    size = visits["stage"].transform("size")
    if size.median() >= FEWEST_CELLS:
        notes.append(
            "The samples were taken as cells: spread is measured within donors, and donors are the replicates."
        )
        if few := (size < FEWEST_CELLS).sum():
            notes.append(f"{few:,} cells were left out, as their donor has under {FEWEST_CELLS} at their stage.")
        return samples[size >= FEWEST_CELLS], True, {}
    averaged = {names[0]: names.tolist() for names in visits.groups.values() if len(names) > 1}
    if averaged:
        notes.append(f"Samples of one subject at one stage were averaged, under the first's name: {listing(averaged)}.")
    return samples[visits.cumcount() == 0], False, averaged


def _large_enough(
    samples: pd.DataFrame, labels: list[Any], cells: bool, column: Any, notes: list[str]
) -> tuple[pd.DataFrame, list[Any]]:
    least, kind = (FEWEST_DONORS, "donors") if cells else (FEWEST_SAMPLES, "samples")
    groups = samples.groupby(["control", "label"])
    size = groups["subject"].transform("nunique") if cells else groups["stage"].transform("size")
    control, small = samples["control"], size < least
    kept = np.unique(samples["stage"][~control & ~small])
    if len(kept) < 2:
        advice = "Cells of one donor are not replicates; without --subject" if cells else "With --bins"
        outcome = "the answer is about these donors only" if cells else "a numeric column is cut into stages"
        raise InputError(
            f"At least 2 stages with {least} {kind} each are needed, and column '{column}' has {len(kept)}: its "
            f"largest has {max(size[~control], default=0)}. Check --stage and --where. {advice}, {outcome}."
        )
    if dropped := [label for place, label in enumerate(labels) if place not in kept]:
        notes.append(f"Stages with fewer than {least} {kind} were left out: {listing(dropped, 20)}.")
    if (control & small).any():
        if not (control & ~small).any():
            raise InputError(f"The control arm has no stage with {least} {kind}. Check --control, or leave it out.")
        notes.append(f"Controls at stages with under {least} were left out: {listing(samples.index[control & small])}.")
    samples = samples[~small]
    return samples.assign(stage=pd.Index(kept).get_indexer(samples["stage"])), [labels[place] for place in kept]


def _thinned(samples: pd.DataFrame, seed: int, notes: list[str]) -> pd.DataFrame:
    """Keep a random part of a very large study, taking cells from the largest groups first."""
    if len(samples) <= MOST_SAMPLES:
        return samples
    notes.append(f"A random {MOST_SAMPLES:,} of the {len(samples):,} samples were used, spread evenly over the groups.")
    order = np.random.default_rng(seed).permutation(len(samples))
    turn = samples.iloc[order].groupby(["control", "label", "subject"], dropna=False).cumcount().to_numpy()
    return samples.iloc[np.sort(order[np.argsort(turn, kind="stable")[:MOST_SAMPLES]])]
