"""The paper's comparison of models: trained on half of the tumours, and judged on that half and on the other."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.genome.calls import Settings, arguments, likeliest_states, posteriors, train
from foreshock.genome.layout import Layout
from foreshock.io import read_expression
from foreshock.io.genes import match_genes
from foreshock.io.samples import match_names
from foreshock.parallel import Jobs, run_blocks

ORDERS, AR_ORDERS, FOLDS = range(5), range(6), (2, 3, 4)
HALVES = ("training", "unseen")
MOST_VALUES = 700_000  # in each half
FALSE_POSITIVES = np.unique(np.r_[np.linspace(0, 0.1, 21), np.linspace(0.1, 1, 19)].round(3))
DISTANCE_SCALED = "distance-scaled HMM"
STARTS = [
    {"changed": changed, "switching": switching, "start_means": means, "start_sds": sds}
    for (changed, switching), means, sds in product([(0.05, 0.01), (0.2, 0.1)], (0.75, 1, 1.5), (0.5, 2))
]
PRIORS = [
    {"prior_means": means, "prior_weights": weight} for means, weight in product((0.8, 1, 1.25), (0.25, 0.5, 2, 4))
]


@dataclass(frozen=True, eq=False)
class Comparison:
    models: pd.DataFrame
    """A row for each model: its unseen log-likelihood per value and, given copy number, the gains that it finds."""
    sensitivity: pd.DataFrame
    """The chosen model again, from 12 other starting values and with 12 other priors."""
    roc: pd.DataFrame | None
    """Given copy number: for each model, half and fold, the share of gains found at each false positive rate."""


def model_name(settings: Settings) -> str:
    return f"AR({settings.ar_order})-HMM({settings.order})"


def true_positives(truth: np.ndarray, score: np.ndarray, false_positives: Any) -> np.ndarray:
    """The share of true cases found at each false positive rate. Tied scores are split evenly."""
    if truth.all() or not truth.any():
        return np.full(np.shape(false_positives), np.nan)
    cases, others = np.sort(score[truth]), np.sort(score[~truth])
    cuts = np.unique(cases)[::-1]
    corners = [
        np.r_[
            0,
            np.column_stack([1 - np.searchsorted(part, cuts, side) / len(part) for side in ("right", "left")]).ravel(),
            1,
        ]
        for part in (others, cases)
    ]
    return np.interp(false_positives, *corners)


def read_copy_number(source: Any, genes: pd.Index, samples: pd.Index, notes: list[str]) -> np.ndarray:
    """Measured log2 copy ratios for `genes` x `samples`, NaN where there are none."""
    copies = read_expression(source)
    values = copies.block(0, len(copies.samples))
    if copies.scale != "log-ratio" and not np.nanmin(values) < 0:
        raise InputError("The copy numbers are never negative. Give them as log2 ratios: log2(copies / 2).")
    columns = match_names(samples.tolist(), copies.samples.tolist())
    if (columns >= 0).sum() < 2:
        raise InputError(
            f"The copy number table must share two or more tumours with the matrix, but it has "
            f"{listing(copies.samples, 3)} and the matrix has {listing(samples, 3)}. Use the same names in both."
        )
    lookup = match_genes(copies.genes, genes, "the copy number table", notes)
    rows = pd.Series(copies.genes.get_indexer(list(lookup)), list(lookup.values())).groupby(level=0).first()
    padded = np.pad(values.astype(np.float32), [(0, 1), (0, 1)], constant_values=np.nan)
    return padded[np.ix_(rows.reindex(genes, fill_value=-1), columns)]


@dataclass(frozen=True, eq=False)
class _Trial:
    """Trains one model on the first half, and judges it on both."""

    layout: Layout
    values: tuple[np.ndarray, ...]
    copies: tuple[np.ndarray, ...] | None

    def __call__(self, task: tuple[Settings, bool]) -> tuple[dict[str, Any], dict[Any, np.ndarray], np.ndarray]:
        settings, scaled = task
        # The closer two genes lie, the less likely it is that the state changes between them.
        mobility = 1 - 0.8 * np.exp(-self.layout.gaps / (np.median(self.layout.gaps) or 1)) if scaled else None
        model = train(settings, self.values[0], self.layout, mobility=mobility)
        unseen = self.values[1]
        likelihood = model.score(**arguments(model, unseen, self.layout, mobility)) / np.isfinite(unseen).sum()
        found = [posteriors(model, half, self.layout, mobility) for half in self.values]
        states = likeliest_states(found[1])[np.isfinite(unseen)].astype(np.int8)
        row = {"log_likelihood": likelihood, "share_called": float(np.mean(states != 0))}
        return row, self.curves([posterior[2] for posterior in found]), states

    def curves(self, scores: list[np.ndarray]) -> dict[Any, np.ndarray]:
        curves = {}
        for half, copies, values, score in zip(HALVES, self.copies or (), self.values, scores, strict=False):
            known = np.isfinite(copies) & np.isfinite(values)
            for fold in FOLDS:
                curves[half, fold] = true_positives(copies[known] >= np.log2(fold), score[known], FALSE_POSITIVES)
        return curves


def _rates(curves: dict[Any, np.ndarray]) -> dict[str, float]:
    found = {f"found_{fold}x_{half}": np.interp(0.05, FALSE_POSITIVES, curve) for (half, fold), curve in curves.items()}
    areas = {f"auc_{fold}x_{half}": np.trapezoid(curve, FALSE_POSITIVES) for (half, fold), curve in curves.items()}
    return found | areas


def compare_models(
    settings: Settings,
    layout: Layout,
    values: np.ndarray,
    others: dict[str, np.ndarray],
    copies: np.ndarray | None,
    seed: int,
    jobs: Jobs,
) -> Comparison:
    """Compare on `values` (genes x samples). `others` are scores of that shape that need no training."""
    usable = np.arange(values.shape[1]) if copies is None else np.flatnonzero(np.isfinite(copies).any(axis=0))
    if len(usable) < 2:
        raise InputError("Comparing models needs two or more tumours: one half to train on, and one to judge by.")
    shuffled = np.random.default_rng(seed).permutation(usable)
    halves = [np.sort(half[: max(1, MOST_VALUES // len(values))]) for half in np.array_split(shuffled, 2)]
    split_copies = None if copies is None else tuple(copies[:, half] for half in halves)
    trial = _Trial(layout, tuple(values[:, half] for half in halves), split_copies)

    grid = [replace(settings, order=order, ar_order=lags) for order, lags in product(ORDERS, AR_ORDERS)]
    tasks = {model_name(variant): (variant, False) for variant in (*grid, settings)}
    tasks[DISTANCE_SCALED] = (replace(settings, order=1, ar_order=0), True)
    varied = [(replace(settings, **changes), False) for changes in (*STARTS, *PRIORS)]  # type: ignore[arg-type]
    outcomes = list(run_blocks(trial, [*tasks.values(), *varied], jobs=jobs, label="Comparing models"))

    rows, curves = {}, {}
    for (name, (variant, _)), (row, curve, _) in zip(tasks.items(), outcomes, strict=False):
        rows[name], curves[name] = {"order": variant.order, "ar_order": variant.ar_order} | row | _rates(curve), curve
    for name, score in others.items():
        curves[name] = trial.curves([score[:, half] for half in halves])
        rows[name] = _rates(curves[name])
    models = pd.DataFrame.from_dict(rows, orient="index").astype({"order": "Int64", "ar_order": "Int64"})

    chosen = outcomes[list(tasks).index(model_name(settings))][2]
    sensitivity = [
        {
            "varied": "start" if changes in STARTS else "prior",
            "setting": ", ".join(f"{k}={v}" for k, v in changes.items()),
        }
        | {"same_calls": float(np.mean(states == chosen))}
        | row
        | _rates(curve)
        for changes, (row, curve, states) in zip((*STARTS, *PRIORS), outcomes[len(tasks) :], strict=True)
    ]
    return Comparison(models.rename_axis("model"), pd.DataFrame(sensitivity), None if copies is None else _roc(curves))


def _roc(curves: dict[str, dict[Any, np.ndarray]]) -> pd.DataFrame:
    parts = {
        (name, *key): pd.DataFrame({"false_positives": FALSE_POSITIVES, "true_positives": curve})
        for name, found in curves.items()
        for key, curve in found.items()
    }
    return pd.concat(parts, names=["model", "half", "fold", None]).droplevel(-1).reset_index()
