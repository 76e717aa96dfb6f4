"""Take out of a study all that is not fluctuation: means, known effects, and uneven noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NOISE_PRIOR = 10  # a sample's noise level starts from this many imaginary typical genes
TREND_POINTS = 100  # gene-by-group variances behind each point of the mean-variance trend
ORDINARY = 2.0  # robust SDs, beyond which a value has less and less say in a fit
TINY = 1e-12


@dataclass(frozen=True)
class Residuals:
    """Genes x samples, float32. Missing values are zero."""

    even: np.ndarray
    """Every gene, sample and expression level has the same noise. Rows have unit length."""
    plain: np.ndarray
    """In the input's units."""
    observed: np.ndarray | None
    noise: np.ndarray
    """Each sample's noise level, 1 being typical."""
    unevenness: np.ndarray
    """Genes x groups: multiplies `even` to give the size of the fluctuations in the group as a whole."""
    basis: np.ndarray
    """Samples x the effects that were removed, orthonormal."""

    @cached_property
    def freedom(self) -> np.ndarray:
        """Each sample's share of the residual degrees of freedom."""
        return freedom_of(self.basis)

    def part(self, rows: slice) -> "Residuals":
        observed = None if self.observed is None else self.observed[rows]
        return Residuals(self.even[rows], self.plain[rows], observed, self.noise, self.unevenness[rows], self.basis)


def basis_of(design: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span those of `design`, which may be redundant."""
    vectors, strengths, _ = np.linalg.svd(design, full_matrices=False)
    return np.ascontiguousarray(vectors[:, strengths > 1e-8 * strengths.max(initial=0)], dtype=np.float32)


def project_out(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Least-squares residuals along the last axis."""
    return values - (values @ basis) @ basis.T


def freedom_of(basis: np.ndarray) -> np.ndarray:
    """One minus each sample's leverage."""
    return np.maximum(1 - np.square(basis).sum(axis=1), 1e-4)


def normalise(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, without centring it."""
    return rows / (np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None] + TINY)


def indicators(codes: np.ndarray) -> np.ndarray:
    """Samples x levels, for codes 0, 1, 2, ..."""
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)


def exchangeable(residuals: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Least-squares residuals, refitted so that they can be shuffled.

    Least squares spreads one outlier over all of its stage, which no shuffle would match. A robust fit leaves it in
    one place. The ordinary part of each residual is then scaled up by what the fit took from it.
    """
    limit = ORDINARY * 1.48 * np.median(np.abs(residuals), axis=-1, keepdims=True) + TINY

    def ordinary(values: np.ndarray, bound: np.ndarray, decay: int) -> np.ndarray:
        return values / np.maximum(1, np.abs(values) / bound) ** decay

    # Huber's fit, tightening from least squares, is unique. The last steps ignore far outliers altogether.
    widest = np.abs(residuals).max(axis=-1, keepdims=True)
    for step in range(20):
        pull = ordinary(residuals, np.maximum(limit, widest * 0.5**step), 1 if step < 12 else 2)
        residuals = residuals - (pull @ basis) @ basis.T
    return residuals + ordinary(residuals, limit, 2) * (1 / np.sqrt(freedom_of(basis)) - 1)


def residuals(values: np.ndarray, design: np.ndarray, groups: np.ndarray) -> Residuals:
    """Fit `design` (samples x terms, spanning the `groups`) to each gene, with noisy samples weighted down."""
    observed = ~np.isnan(values) if np.isnan(values).any() else None
    level = np.nanmean(values, axis=1, keepdims=True) if observed is not None else values.mean(axis=1, keepdims=True)
    centred = (values - level).astype(np.float32)
    basis, member = basis_of(design), indicators(groups)
    freedom = freedom_of(basis)
    if observed is not None:
        centred = _filled(centred, observed, basis)
    plain = project_out(centred, basis)
    seen = np.ones((1, len(groups)), np.float32) if observed is None else observed.astype(np.float32)
    noise, trend = np.ones(len(groups), np.float32), np.ones((1, member.shape[1]), np.float32)
    for turn in range(4):
        weighted = basis_of(design / noise[:, None])
        even = project_out(centred / noise, weighted) * (seen * np.sqrt(freedom / freedom_of(weighted)))
        if turn == 2:  # by now a bad sample no longer drags its group's mean
            weights = member / noise[:, None] ** 2
            trend = _trend(level + centred @ weights / weights.sum(axis=0), even**2 @ member, (seen * freedom) @ member)
        even = normalise(even / trend[:, groups])
        change = _noise_levels(even, seen, freedom)
        noise *= change
    noise /= np.median(noise)
    typical = np.array([np.median(noise[groups == group]) for group in range(member.shape[1])])
    return Residuals(normalise(even / change), plain * seen, observed, noise, trend * typical, basis)


def _filled(centred: np.ndarray, observed: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Replace missing values by their fitted ones, so that they leave no residual."""
    filled = np.where(observed, centred, 0)
    gappy = ~observed.all(axis=1)
    rows, known = filled[gappy], observed[gappy]
    for _ in range(30):
        rows = np.where(known, rows, (rows @ basis) @ basis.T)
    filled[gappy] = rows
    return filled


def _noise_levels(even: np.ndarray, seen: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """From absolute values, which one wild module moves less than it would squares."""
    genes = np.broadcast_to(seen, even.shape).sum(axis=0)
    totals = np.abs(even).sum(axis=0) / np.sqrt(freedom)
    typical = np.median(totals / np.maximum(genes, 1)) + TINY
    return (totals / typical + NOISE_PRIOR) / (genes + NOISE_PRIOR)


def _trend(means: np.ndarray, squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Genes x groups: the spread to expect at each group's mean, relative to the gene's average."""
    bins = min(20, means.size // TREND_POINTS)
    if bins < 3:
        return np.ones(means.shape, np.float32)
    spread = np.sqrt(squares / np.maximum(freedom, 0.5)).ravel()
    parts = np.array_split(np.argsort(means, axis=None), bins)
    expected = np.interp(means, [means.ravel()[part].mean() for part in parts], [spread[part].mean() for part in parts])
    return np.clip(expected / (expected.mean(axis=1, keepdims=True) + TINY), 0.25, None).astype(np.float32)
