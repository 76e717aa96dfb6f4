"""What a finding consists of: its genes, how firmly each belongs, and how large the change is."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from foreshock.methods.markers import marker_index
from foreshock.methods.modules import core_members, smallest_module
from foreshock.methods.residuals import TINY
from foreshock.stages.study import Study, thinned
from foreshock.stages.verdict import Finding, Verdict

SCORED_GENES, OUTSIDE_GENES = 100, 300
JACKKNIFE_GROUPS = 12
STABILITY_ROUNDS, STABILITY_SHARE = 50, 0.8


def members_of(study: Study, verdict: Verdict, found: Finding, seed: int) -> pd.DataFrame:
    """The module's genes that fluctuate more at its stage than elsewhere, strongest first."""
    during, elsewhere = _periods(study, found)
    rows, correlation, belongs = core_members(study.residuals, verdict.modules, found.module, _subsets(study, seed))
    least = smallest_module(len(study.genes))
    table = pd.DataFrame(
        {
            "correlation": correlation[0],
            "sd_ratio": _spread(study, rows, during) / (_spread(study, rows, elsewhere) + TINY),
            "stability": belongs[1:].mean(axis=0),
        },
        index=study.genes[rows],
        dtype=float,
    )
    chosen = table[belongs[0] & (table["sd_ratio"] > 1)]
    return (chosen if len(chosen) >= least else table[:least]).sort_values("correlation", key=abs, ascending=False)


def rise_in_spread(study: Study, verdict: Verdict, found: Finding) -> float:
    """The SD of the module's level at its stage, over that at the stages outside its span."""
    level, freedom = verdict.levels[found.module], study.residuals.freedom
    during, elsewhere = (np.square(level[part]).sum() / freedom[part].sum() for part in _periods(study, found))
    return float(np.sqrt(during / (elsewhere + TINY)))


def scored_rows(study: Study, members: pd.Index, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The module's strongest genes followed by a random few of the others, and where the former are among them."""
    rows = study.genes.get_indexer(members)
    others = np.random.default_rng(seed).permutation(np.delete(np.arange(len(study.genes)), rows))
    return np.r_[rows[:SCORED_GENES], others[:OUTSIDE_GENES]], np.arange(min(len(rows), SCORED_GENES))


def effect_sizes(study: Study, found: Finding, members: pd.Index, seed: int) -> pd.DataFrame:
    """The three conditions of a network marker at the stage and elsewhere, with 95% jackknife intervals.

    Elsewhere is averaged over sets of as many samples as the stage has, since small sets inflate correlations.
    """
    rows, inside = scored_rows(study, members, seed)
    during, elsewhere = _periods(study, found)
    during = thinned(during)
    elsewhere = np.random.default_rng(seed).permutation(elsewhere)
    sets = [during, *np.array_split(elsewhere[: 6 * len(during)], np.clip(len(elsewhere) // len(during), 1, 6))]
    values = study.standardised[rows] / np.sqrt(study.residuals.freedom)
    donors = study.design.codes("subject")
    turns = [
        np.unique(donors[part], return_inverse=True)[1] if study.design.cells else np.arange(len(part)) for part in sets
    ]
    groups = min(turns[0].max() + 1, JACKKNIFE_GROUPS)

    def measure(left_out: int) -> np.ndarray:
        kept = (part[turn % groups != left_out] for part, turn in zip(sets, turns, strict=True))
        parts = np.array([marker_index(values[:, part], inside)[:3] for part in kept if len(part) > 1])
        return np.array([parts[0], parts[1:].mean(axis=0)])

    def change(both: np.ndarray) -> np.ndarray:
        return np.r_[np.log((both[0, 0] + TINY) / (both[1, 0] + TINY)), both[0, 1:] - both[1, 1:]]

    both, margin = measure(-1), np.full(3, np.nan)
    if min(map(len, sets)) > 3:
        changes = np.array([change(measure(group)) for group in range(groups)])
        margin = stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * changes.var(axis=0))
    estimates = change(both) + np.outer([0, -1, 1], margin)
    estimates[0] = change(both)
    estimates[:, 0], estimates[:, 1:] = np.exp(estimates[:, 0]), estimates[:, 1:].clip(-1, 1)
    index = pd.Index(["sd", "pcc_in", "pcc_out"], name="measure")
    table = pd.DataFrame(np.vstack([both, estimates]).T, index, ["at_stage", "elsewhere", "change", "low", "high"])
    if len(inside) == len(rows):
        table.loc["pcc_out"] = np.nan
    return table


def _periods(study: Study, found: Finding) -> tuple[np.ndarray, np.ndarray]:
    stage, case = study.design.stage, study.design.case
    outside = (stage < found.first) | (stage > found.last)
    return np.flatnonzero(case & (stage == found.stage)), np.flatnonzero(case & outside)


def _spread(study: Study, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    residuals = study.residuals
    return np.sqrt(np.square(residuals.plain[np.ix_(rows, columns)]).sum(axis=1) / residuals.freedom[columns].sum())


def _subsets(study: Study, seed: int) -> np.ndarray:
    """A row for all the samples, then rows that each leave out a fifth of the samples, or of the subjects."""
    design, rng = study.design, np.random.default_rng(seed)
    units = design.codes("subject") if design.samples["subject"].nunique() > 1 else np.arange(len(design.stage))
    count = units.max() + 1
    kept = np.tile(np.arange(count) < min(count - 1, STABILITY_SHARE * count), (STABILITY_ROUNDS, 1))
    return np.vstack([np.ones(count, bool), rng.permuted(kept, axis=1)])[:, units]
