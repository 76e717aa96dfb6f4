"""Expression programs: patterns over genes that samples share, and that are noise to a search for regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MOST_PROFILES, COMPONENTS = 200, 24
RIDGE = 0.5
SAME_SAMPLE = 0.9  # a profile that correlates this well with a sample was made from that sample


@dataclass(frozen=True, eq=False)
class Programs:
    """Profiles (genes x programs) on which a sample is regressed.

    The regression sees only the steps between neighbouring genes, which a regional change hardly touches.
    """

    profiles: np.ndarray

    def explained(self, values: np.ndarray) -> np.ndarray:
        """The part of `values` (genes x samples, none missing) that the profiles of other samples predict."""
        steps, lengths, inverse = self._regression
        own_steps = np.diff(values, axis=0)
        overlap = steps.T @ own_steps
        weights = inverse @ overlap
        likeness = overlap / lengths[:, None] / np.sqrt(np.einsum("gs,gs->s", own_steps, own_steps) + 1e-9)
        samples = np.flatnonzero(likeness.max(axis=0, initial=0) > SAME_SAMPLE)
        for sample in samples:  # the same regression, with the weights of the sample's own profiles held at zero
            own = np.flatnonzero(likeness[:, sample] > SAME_SAMPLE)
            weights[:, sample] -= inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], weights[own, sample])
        return self.profiles @ weights.astype(np.float32)

    @cached_property
    def _regression(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        steps = np.diff(self.profiles, axis=0)
        products = (steps.T @ steps).astype(float)
        squares = np.diag(products) + 1e-9
        return steps, np.sqrt(squares), np.linalg.inv(products + RIDGE * np.diag(squares))


def shared_profiles(residuals: np.ndarray, bounds: np.ndarray, width: int) -> np.ndarray:
    """The samples' residuals, or the leading components of many, without anything broader than `width` genes.

    A change of a whole arm that goes with a subtype is thus never explained away. `bounds` delimit chromosomes.
    """
    if residuals.shape[1] > MOST_PROFILES:
        steps = np.diff(residuals, axis=0)
        residuals = residuals @ np.linalg.eigh(steps.T @ steps)[1][:, -COMPONENTS:]
    return residuals - local_means(residuals, bounds, width)


def local_means(values: np.ndarray, bounds: np.ndarray, width: int) -> np.ndarray:
    """The moving average over `width` rows, within each stretch that `bounds` delimit."""
    genes = np.arange(len(values))
    chromosome = np.searchsorted(bounds, genes, side="right")
    low = np.maximum(genes - width // 2, bounds[chromosome - 1])
    high = np.minimum(genes + width // 2 + 1, bounds[chromosome])
    sums = np.zeros((len(values) + 1, values.shape[1]), np.float32)
    np.cumsum(values, axis=0, out=sums[1:])
    return (sums[high] - sums[low]) / (high - low)[:, None].astype(np.float32)
