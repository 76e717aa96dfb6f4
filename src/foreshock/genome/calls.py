"""Gene calls: the settings of the autoregressive higher-order HMM, its training and its posteriors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foreshock.errors import InputError
from foreshock.genome.layout import Layout
from foreshock.methods.hmm import AutoregressiveHMM, GaussianPrior
from foreshock.parallel import Jobs

TRAINING_VALUES = 400_000  # more than this changes the default model too little to be worth the time
CHANGE = 3.2  # how many spreads from zero a changed gene is expected to lie
REACH = 1.75  # times that; values are clipped there
# The paper's prior weights, for its 229,030 values. The default keeps them in this proportion to the data.
PUBLISHED_WEIGHTS, PUBLISHED_VALUES = np.array([15_000, 1_000, 15_000]), 229_030
REGIONAL_LOG_ODDS = 4.0  # of over-expression, for each doubling of a region
SCALE_TOLERANCE = 2.0
SMALL_COHORT = 30


@dataclass(frozen=True)
class Settings:
    """How a model is set up. The last six fields scale starting values and priors, to test how much they matter."""

    published: bool = False
    order: int = 2
    ar_order: int = 2
    changed: float = 0.1
    """The starting share of each changed state."""
    switching: float = 0.05
    start_means: float = 1.0
    start_sds: float = 1.0
    prior_means: float = 1.0
    prior_weights: float = 1.0

    def model(self, values: np.ndarray, jobs: Jobs = None) -> AutoregressiveHMM:
        """The untrained model for `values`. Its states are under-expressed, unchanged and over-expressed."""
        start = np.array([self.changed, 1 - 2 * self.changed, self.changed])
        transitions = np.where(np.eye(3), 1 - self.switching / start[:, None], self.switching / (2 * start[:, None]))
        if self.published:
            change, sds, size = 2.0, np.array([0.3, 0.5, 0.3]), 1.0
            rate, tolerance, restraint = 1e-4, 1e-3, np.zeros(3)
        else:
            spread, size = spread_of(values), np.isfinite(values).sum() / PUBLISHED_VALUES
            change, sds = CHANGE * spread, np.full(3, spread)
            # Left free, the rare states' coefficients can mimic the unchanged state's, and hide whole gains.
            rate, tolerance, restraint = 10 * spread**2, 0.02 * size, np.array([1, 0, 1])
        means, weights = np.array([-change, 0, change]), PUBLISHED_WEIGHTS * size * self.prior_weights
        return AutoregressiveHMM(
            3,
            order=self.order,
            ar_order=self.ar_order,
            start=start,
            transitions=transitions,
            means=means * self.start_means,
            sds=sds * self.start_sds,
            prior=GaussianPrior(means * self.prior_means, weights, 10, rate, coefficient_weight=restraint * weights),
            missing="drop" if self.published else "marginalise",
            tol=tolerance,
            jobs=jobs,
        )


def spread_of(values: np.ndarray) -> float:
    """The SD of the bulk of values around zero."""
    some = values.ravel()[:: values.size // 100_000 | 1]
    return max(float(np.nanquantile(np.abs(some), 0.75)) / 1.1503, 1e-3)


def without_middle(values: np.ndarray) -> np.ndarray:
    """In a small cohort, hide each gene's two values nearest its median. They made it, and understate the noise."""
    if values.shape[1] > SMALL_COHORT:
        return values
    return np.where(np.abs(values).argsort(axis=1).argsort(axis=1) < 2, np.nan, values)


def train(
    settings: Settings, values: np.ndarray, layout: Layout, *, mobility: np.ndarray | None = None, jobs: Jobs = None
) -> AutoregressiveHMM:
    """Fit the model to `values` (genes x samples). `mobility`, for each gene, makes it the distance-scaled HMM."""
    if not settings.published:
        values = values[:, :: -(-values.size // TRAINING_VALUES)]
    model = settings.model(values, jobs)
    return _meant_for(model.fit(**arguments(model, values, layout, mobility)), values)


def arguments(
    model: AutoregressiveHMM, values: np.ndarray, layout: Layout, mobility: np.ndarray | None = None
) -> dict[str, Any]:
    """Genes x samples as the model's methods take them: each chromosome of each sample, end to end.

    Unless the model is the published one, values are clipped. An extreme one would otherwise go to whichever
    changed state is wider, whatever its sign.
    """
    if not is_published(model):
        values = values.clip(*(REACH * model.emission.prior_means[[0, 2]]).astype(values.dtype))
    samples = values.shape[1]
    return {
        "X": values.T.astype(float, order="C").ravel(),
        "lengths": np.tile(np.diff(layout.chromosomes), samples),
        "mobility": None if mobility is None else np.tile(mobility, samples),
    }


def is_published(model: AutoregressiveHMM) -> bool:
    return model.missing == "drop"


def _meant_for(model: AutoregressiveHMM, values: np.ndarray) -> AutoregressiveHMM:
    """Record the size of the values that the model suits, for `check_fits`."""
    model.emission = replace(model.emission, spread=float(np.nanstd(values)))
    return model


def train_on_average(settings: Settings, values: np.ndarray, layout: Layout, jobs: Jobs = None) -> AutoregressiveHMM:
    """Fit the model to the samples' mean profile. By default that is widened to the spread of single samples."""
    seen = np.isfinite(values).sum(axis=1, keepdims=True)
    average = np.nansum(values, axis=1, keepdims=True) / np.where(seen, seen, np.nan)
    if not settings.published:
        average *= spread_of(values) / spread_of(average)
    model = train(settings, average, layout, jobs=jobs)
    if model.sds_.min() < model.sds_[1] / 10:
        raise InputError(
            "The average profile has too few strongly changed genes to train on, as the tumours share few changes. "
            "Train on the samples instead."
        )
    return _meant_for(model, values)


def posteriors(
    model: AutoregressiveHMM, values: np.ndarray, layout: Layout, mobility: np.ndarray | None = None
) -> np.ndarray:
    """States x genes x samples, as float32; NaN where `values` are."""
    missing = np.isnan(values)
    if missing.all():
        return np.full((3, *values.shape), np.nan, np.float32)
    rows = model.predict_proba(**arguments(model, values, layout, mobility))
    found = rows.reshape(values.shape[1], -1, 3).T.astype(np.float32, order="C")
    found[:, missing] = np.nan
    return found


def weigh_by_region(posterior: np.ndarray, dosage: np.ndarray) -> None:
    """Tilt the posteriors, in place, by the prior odds that a gene's region gives it.

    The lags take a broad change for the unchanged state's own drift, so the HMM alone knows nothing of it.
    """
    odds = np.exp(REGIONAL_LOG_ODDS * dosage.clip(-1, 1))
    posterior[0] /= odds
    posterior[2] *= odds
    posterior /= posterior.sum(axis=0)


def doubt_wrong_sign(posterior: np.ndarray, model: AutoregressiveHMM, values: np.ndarray) -> None:
    """See to it, in place, that no gene is called against its own value, however its neighbours lie.

    The chance of a change in the other direction is halved at zero, and fades with the value. The rest goes to the
    unchanged state or, for a value as far out as a changed gene's, to the change that it shows.
    """
    size = np.abs(values) * (CHANGE / float(model.emission.prior_means[2]))  # in spreads
    doubt, stands_out = 1 - 0.5 * np.exp(-0.5 * size**2), 1 / (1 + np.exp(CHANGE * (CHANGE - size)))
    for state, wrong in ((0, values >= 0), (2, values <= 0)):
        moved = posterior[state] * doubt * wrong
        posterior[state] -= moved
        posterior[1] += moved * (1 - stands_out)
        posterior[2 - state] += moved * stands_out


def likeliest_states(posterior: np.ndarray) -> np.ndarray:
    """-1, 0 or 1, and NaN where the posteriors are."""
    under, unchanged, over = posterior
    return np.sign(over - under) * (np.maximum(under, over) > unchanged) + np.float32(0)  # adding 0 turns -0 into 0


def check_fits(model: AutoregressiveHMM, values: np.ndarray) -> None:
    """Refuse a saved model that is not one of gene calls, or was trained on values of another size."""
    if model.n_states != 3 or not model.means_[0] < 0 < model.means_[2]:
        raise InputError("The model needs three states: under-expressed, unchanged and over-expressed, in that order.")
    trained, found = model.emission.spread, float(np.nanstd(values))
    if model.convergence and not 1 / SCALE_TOLERANCE < found / trained < SCALE_TOLERANCE:
        raise InputError(
            f"These data are on another scale than the model's: their log-ratios have SD {found:.2g}, and it was "
            f"trained on SD {trained:.2g}. Bring them to log2, or leave out --model to train a new one."
        )
