"""Tumour expression with known copy-number changes, in bulk and in single cells. The genome is made up."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foreshock.errors import InputError

MEGABASES = np.linspace(250, 50, 22).round()
# The changes that go with each subtype: chromosome, first and last share of its length, and log2 copy ratio.
SUBTYPES = {
    "A": [("7", 0.0, 1.0, 0.58), ("10", 0.0, 1.0, -0.8), ("12", 0.4, 0.45, 2.0)],
    "B": [("1", 0.0, 0.5, -0.8), ("19", 0.45, 1.0, -0.8)],
    "C": [("8", 0.35, 1.0, 0.58), ("17", 0.0, 0.35, -0.8)],
}
PROGRAMS, SINGLE_GENE_CHANGE = 4, 3.0


class SimulatedTumours(NamedTuple):
    expression: pd.DataFrame
    """Genes x samples as log2, after the columns `chromosome` and `position`."""
    samples: pd.DataFrame
    """With the columns `type` (tumour or normal) and `subtype`."""
    truth: dict[str, Any]
    """`segments`, each with sample, chromosome, start, end and dosage; and `over` and `under`: genes by sample."""

    def dosage(self) -> pd.DataFrame:
        """The true log2 copy ratios, genes x samples."""
        return _dosage(self.expression, self.samples.index, self.truth["segments"])


def tumour_cohort(
    *,
    tumours: int = 24,
    normals: int = 6,
    genes: int = 8000,
    changes: bool = True,
    noise: float = 0.4,
    autocorrelation: float = 0.2,
    seed: int = 0,
) -> SimulatedTumours:
    """Tumours of three subtypes. Each has most of its subtype's changes, up to three of its own, and changed genes.

    Genes differ in level, noise and sensitivity to dosage; samples share expression programs; and the noise of
    neighbouring genes has the given `autocorrelation`. Without `changes`, there is nothing but that.
    """
    if tumours < 1 or normals < 0 or noise <= 0 or not -1 < autocorrelation < 1:
        raise InputError("Give at least one tumour, noise above 0, and an autocorrelation between -1 and 1.")
    rng = np.random.default_rng(seed)
    places, count = _genome(genes, rng), tumours + normals
    names = [f"tumour{i + 1:02}" for i in range(tumours)] + [f"normal{i + 1:02}" for i in range(normals)]
    subtypes = [*np.resize(list(SUBTYPES), tumours).tolist(), *["normal"] * normals]
    sheet = pd.DataFrame(
        {"type": ["tumour"] * tumours + ["normal"] * normals, "subtype": subtypes}, pd.Index(names, name="sample")
    )
    segments, shifts = [], np.zeros((genes, count))
    if changes:
        markers = {subtype: rng.choice([-1, 0, 1], genes, p=[0.003, 0.994, 0.003]) for subtype in SUBTYPES}
        for column, (name, subtype) in enumerate(zip(names[:tumours], subtypes, strict=False)):
            segments += _segments(name, subtype, rng)
            own = rng.choice([-1, 0, 1], genes, p=[0.003, 0.994, 0.003])
            shifts[:, column] = np.sign(own + markers[subtype] * (rng.random(genes) < 0.7))

    scatter = rng.normal(size=(genes, count))
    for row in range(1, genes):
        scatter[row] = autocorrelation * scatter[row - 1] + np.sqrt(1 - autocorrelation**2) * scatter[row]
    scatter += rng.normal(size=(genes, PROGRAMS)) @ rng.normal(0, 0.25, (PROGRAMS, count))
    values = rng.normal(8, 1.5, (genes, 1)) + noise * rng.lognormal(0, 0.25, (genes, 1)) * scatter
    values += rng.uniform(0.6, 1.4, (genes, 1)) * _dosage(places, sheet.index, segments).to_numpy()
    values += SINGLE_GENE_CHANGE * shifts
    truth: dict[str, Any] = {"segments": segments}
    for direction, sign in (("under", -1), ("over", 1)):
        truth[direction] = {name: places.index[shifts[:, at] == sign].tolist() for at, name in enumerate(names)}
    return SimulatedTumours(places.join(pd.DataFrame(values.round(3), places.index, names)), sheet, truth)


def tumour_cells(
    *, cells: int = 1000, genes: int = 10_000, depth: int = 5000, changes: bool = True, seed: int = 0
) -> Any:
    """An AnnData of sparse counts: a quarter normal cells, and a clone with each subtype's changes.

    `obs` has `type` and `clone`, `var` has chromosome, start and end, and `varm["dosage"]` each clone's true dosage.
    """
    from anndata import AnnData
    from scipy.sparse import csr_matrix, vstack

    if cells < 1 or depth < 1:
        raise InputError("Give at least one cell, and a depth of at least one count.")
    rng = np.random.default_rng(seed)
    places, clones = _genome(genes, rng), pd.Index(["normal", *SUBTYPES])
    planted = [_segment(clone, *change) for clone in SUBTYPES for change in SUBTYPES[clone] if changes]
    dosage = _dosage(places, clones, planted)
    rates = rng.lognormal(0, 1.4, (genes, 1)) * 2 ** (dosage.to_numpy() + rng.normal(0, 0.2, dosage.shape))
    rates = (rates / rates.sum(axis=0)).T
    members, depths = np.arange(cells) % len(clones), depth * rng.lognormal(0, 0.35, (cells, 1))
    blocks = np.array_split(np.arange(cells), -(-cells // 500))
    counts = vstack([csr_matrix(rng.poisson(rates[members[at]] * depths[at]).astype(np.float32)) for at in blocks])
    obs = {"type": np.where(members == 0, "normal", "tumour"), "clone": clones[members]}
    var = {"chromosome": "chr" + places["chromosome"], "start": places["position"], "end": places["position"] + 999}
    names = [f"cell{i + 1}" for i in range(cells)]
    return AnnData(counts, pd.DataFrame(obs, names, dtype="category"), pd.DataFrame(var), varm={"dosage": dosage})


def _genome(genes: int, rng: np.random.Generator) -> pd.DataFrame:
    if genes < 100:
        raise InputError(f"A genome needs at least 100 genes, not {genes}.")
    ends = np.cumsum(MEGABASES) * 1e6
    along = np.sort(rng.uniform(0, ends[-1], genes))
    chromosome = np.searchsorted(ends, along)
    position = (along - np.r_[0, ends][chromosome]).astype(int) + 1
    names = pd.Index([f"gene{i + 1}" for i in range(genes)], name="gene")
    return pd.DataFrame({"chromosome": (chromosome + 1).astype(str), "position": position}, names)


def _segments(sample: str, subtype: str, rng: np.random.Generator) -> list[dict[str, Any]]:
    changes = [change for change in SUBTYPES[subtype] if rng.random() < 0.85]
    free = sorted(set(range(1, len(MEGABASES) + 1)) - {int(change[0]) for change in SUBTYPES[subtype]})
    for chromosome in rng.choice(free, rng.integers(4), replace=False):
        first = rng.uniform(0, 0.5)
        changes.append((str(chromosome), first, first + rng.uniform(0.25, 0.5), float(rng.choice([-0.8, 0.58]))))
    return [_segment(sample, *change) for change in changes]


def _segment(sample: str, chromosome: str, first: float, last: float, dosage: float) -> dict[str, Any]:
    length = MEGABASES[int(chromosome) - 1] * 1e6
    place = {"chromosome": chromosome, "start": int(first * length) + 1, "end": int(last * length)}
    return {"sample": sample, **place, "dosage": dosage}


def _dosage(places: pd.DataFrame, samples: pd.Index, segments: list[dict[str, Any]]) -> pd.DataFrame:
    dosage = np.zeros((len(places), len(samples)))
    on = places.groupby("chromosome").indices
    for segment in segments:
        rows = on.get(segment["chromosome"], np.array([], int))
        inside = places["position"].iloc[rows].between(segment["start"], segment["end"])
        dosage[rows[inside], samples.get_loc(segment["sample"])] = segment["dosage"]
    return pd.DataFrame(dosage, places.index, samples)
