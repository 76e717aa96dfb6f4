"""Early-warning indicators of many variables together. Arrays are (series, variables, points)."""

from functools import cached_property

import numpy as np

from foreshock.methods.dynamics.indicators import Fluctuations
from foreshock.methods.markers import index_from_parts


class JointFluctuations(Fluctuations):
    """Adds the indicators that rest on the covariance matrix of each window. They give (series, windows)."""

    def eigenvalue(self) -> np.ndarray:
        return self._blanked(self._eigenvalues[..., -1])

    def eigenvalue_share(self) -> np.ndarray:
        return self.eigenvalue() / self._eigenvalues.sum(axis=-1)

    def cross_correlation(self) -> np.ndarray:
        """The mean absolute correlation between two variables."""
        first, second = np.triu_indices(self.seen.shape[1], 1)
        return self._blanked(self._correlations[..., first, second].mean(axis=-1))

    def maf_max(self) -> np.ndarray:
        """The highest lag-1 autocorrelation of any combination of the variables."""
        return self._factors[..., 0]

    def maf_min(self) -> np.ndarray:
        return self._factors[..., -1]

    def marker_index(self, group: np.ndarray) -> np.ndarray:
        """Equation 1 of Liu et al. 2015 for a fixed group, as `markers.marker_index` gives it for one window."""
        rest = np.setdiff1d(np.arange(self.seen.shape[1]), group)
        rows = self._correlations[..., group, :]
        first, second = np.triu_indices(len(group), 1)
        inside = rows[..., first, group[second]].mean(axis=-1)
        outside = rows[..., rest].mean(axis=(-2, -1)) if len(rest) else 1
        return self._blanked(index_from_parts(self._sds[..., group].mean(axis=-1), inside, outside))

    def _blanked(self, values: np.ndarray) -> np.ndarray:
        return values if self.complete else np.where(np.isfinite(self._count).mean(axis=1) >= 0.5, values, np.nan)

    def _covariances_of(self, values: np.ndarray, seen: np.ndarray, lag: int = 0) -> np.ndarray:
        """(series, windows, variables, variables), each pair over the points that it shares."""
        gaps = seen[0].astype(float)  # the series of a stack share their gaps
        matrices = np.empty((len(values), len(self.windows), len(gaps), len(gaps)))
        for place, (start, stop) in enumerate(zip(self.windows.starts, self.windows.stops - lag, strict=True)):
            part, present = values[..., start:stop], gaps[:, start:stop]
            part = (part - part.sum(axis=-1, keepdims=True) / np.maximum(present.sum(axis=1), 1)[:, None]) * present
            matrices[:, place] = part @ part.swapaxes(1, 2) / np.maximum(present @ present.T - 1, 1)
        return matrices

    @cached_property
    def _covariances(self) -> np.ndarray:
        return self._covariances_of(self.centred, self.seen)

    @cached_property
    def _eigenvalues(self) -> np.ndarray:
        return np.linalg.eigvalsh(self._covariances)

    @cached_property
    def _sds(self) -> np.ndarray:
        return np.sqrt(np.diagonal(self._covariances, axis1=-2, axis2=-1))

    @cached_property
    def _correlations(self) -> np.ndarray:
        scales = np.where(self._sds > 0, 1 / self._sds, 0)
        correlations = np.abs(self._covariances)
        correlations *= scales[..., None]
        correlations *= scales[..., None, :]
        return np.minimum(correlations, 1, out=correlations)

    @cached_property
    def _factors(self) -> np.ndarray:
        """The autocorrelations of the min/max autocorrelation factors, highest first, from whole pairs of points."""
        whole = np.broadcast_to(self.seen.all(axis=1, keepdims=True), self.seen.shape)
        both = whole[..., 1:] & whole[..., :-1]
        variances, axes = np.linalg.eigh(self._covariances_of(self.centred * whole, whole))
        varies = variances > 1e-10 * variances[..., -1:]
        axes *= np.where(varies, np.abs(variances) ** -0.5, 0)[..., None, :]
        steps = axes.swapaxes(-2, -1) @ self._covariances_of(np.diff(self.centred) * both, both, 1) @ axes
        # A direction without variance takes the others' mean, and so is neither the highest nor the lowest.
        typical = np.trace(steps, axis1=-2, axis2=-1) / np.maximum(varies.sum(axis=-1), 1)
        steps += (~varies * typical[..., None])[..., None] * np.eye(whole.shape[1])
        enough = self.windows.sums(both[0, 0], 1) >= 2 * whole.shape[1]
        return np.where(enough[:, None], 1 - np.linalg.eigvalsh(steps) / 2, np.nan)
