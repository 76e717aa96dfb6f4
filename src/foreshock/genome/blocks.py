"""Apply what was learnt to every sample, a block at a time. Threads and Dask workers run the same function."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.genome.calls import doubt_wrong_sign, is_published, likeliest_states, posteriors, weigh_by_region
from foreshock.genome.dosage import DosageModel, Regions
from foreshock.genome.layout import Layout
from foreshock.genome.profiles import BLOCK, Profiles
from foreshock.genome.segments import call_arms, find_segments
from foreshock.genome.store import MATRICES, StoredFrame, create_store, write_block
from foreshock.methods.hmm import AutoregressiveHMM
from foreshock.parallel import Jobs, run_blocks
from foreshock.staging import staged_folder

EVENTS = ("under", "over", "lost", "gained")


@dataclass(frozen=True, eq=False)
class DosageReader:
    """Gives the dosage of every gene. One that the model does not use takes that of the next one that it does."""

    profiles: Profiles
    model: DosageModel

    def __call__(self, samples: slice) -> np.ndarray:
        ratios = self.profiles.read(samples)
        return self.on_all_genes(self.model.dosage(self.model.estimate(self.of_used_genes(ratios))))

    @cached_property
    def used(self) -> np.ndarray:
        return self.profiles.layout.genes.index.get_indexer(self.model.genes.index)

    def of_used_genes(self, values: np.ndarray) -> np.ndarray:
        return values if len(values) == len(self.used) else values[self.used]

    def on_all_genes(self, values: np.ndarray) -> np.ndarray:
        """Spread values from the used genes to all. A chromosome with no used gene gets zeros."""
        if len(values) == len(self._nearest):
            return values
        spread = values[self._nearest]
        spread[self._nearest < 0] = 0
        return spread

    @cached_property
    def _nearest(self) -> np.ndarray:
        chromosomes = self.profiles.layout.genes["chromosome"].to_numpy()
        numbers = pd.Series(np.arange(len(self.used)), self.used).reindex(range(len(chromosomes)))
        return numbers.groupby(chromosomes).bfill().groupby(chromosomes).ffill().fillna(-1).to_numpy(int)


@dataclass(frozen=True, eq=False)
class Findings:
    """What some samples showed."""

    matrices: dict[str, Any]
    samples: pd.DataFrame
    segments: pd.DataFrame
    arms: np.ndarray
    arm_dosage: np.ndarray
    counts: np.ndarray
    """Genes x (each of EVENTS, and measured): in how many tumours."""
    sums: np.ndarray
    """(p_under, p_over, dosage) x genes x groups."""


@dataclass(frozen=True, eq=False)
class Caller:
    dosage: DosageReader
    model: AutoregressiveHMM
    groups: np.ndarray
    """Each sample's group by number, or -1 for one that is in none."""
    store: Path | None = None

    @cached_property
    def _chains(self) -> list[tuple[np.ndarray, Layout]]:
        """Expressed genes are each other's neighbours, as in training; silent ones must not come between them."""
        layout, expressed = self.dosage.profiles.layout, self.dosage.profiles.baseline.expressed
        return [(np.flatnonzero(kept), layout.select(kept)) for kept in (expressed, ~expressed) if kept.any()]

    def matrices(self, ratios: np.ndarray) -> tuple[dict[str, np.ndarray], Regions]:
        reader, profiles = self.dosage, self.dosage.profiles
        regions = reader.model.estimate(reader.of_used_genes(ratios))
        if is_published(self.model):
            posterior = posteriors(self.model, ratios, profiles.layout)
        else:
            posterior, damped = np.empty((3, *ratios.shape), np.float32), ratios / profiles.baseline.damping
            for rows, layout in self._chains:
                posterior[:, rows] = posteriors(self.model, damped[rows], layout)
            weigh_by_region(posterior, reader.on_all_genes(regions.broad[reader.model.bin_of]))
            doubt_wrong_sign(posterior, self.model, damped)
        dosage = reader.on_all_genes(reader.model.dosage(regions))
        found = (ratios, likeliest_states(posterior), posterior[0], posterior[2], dosage)
        return dict(zip(MATRICES, found, strict=True)), regions

    def __call__(self, samples: slice) -> Findings:
        reader, profiles = self.dosage, self.dosage.profiles
        matrices, regions = self.matrices(profiles.read(samples))
        ratios, states, p_under, p_over, dosage = matrices.values()
        labels, segments = find_segments(reader.model, regions)
        labels = reader.on_all_genes(labels)
        if self.store:
            write_block(self.store, samples, matrices)

        events, measured = [states < 0, states > 0, labels < 0, labels > 0], ratios == ratios
        seen = np.count_nonzero(measured, axis=0)
        totals = [seen.clip(min=1)] * 2 + [len(labels)] * 2
        shares = {
            f"share_{name}": np.count_nonzero(event, axis=0) / total
            for name, event, total in zip(EVENTS, events, totals, strict=True)
        }
        tumours = (~profiles.normals[samples]).astype(np.float32)
        members = (self.groups[samples, None] == np.arange(self.groups.max() + 1)).astype(np.float32)
        return Findings(
            {} if self.store else matrices,
            pd.DataFrame({"share_missing": 1 - seen / len(ratios), "noise": regions.scales.astype(float), **shares}),
            segments.assign(
                sample=segments["sample"] + samples.start,
                first=reader.used[segments["first"]],
                last=reader.used[segments["last"]],
            ),
            *call_arms(profiles.layout, labels, dosage),
            np.column_stack([event.astype(np.float32) @ tumours for event in (*events, measured)]).astype(np.int64),
            np.stack([np.fmax(p_under, 0) @ members, np.fmax(p_over, 0) @ members, dosage @ members]),
        )


def call_all(caller: Caller, store: Path | None, jobs: Jobs) -> Findings:
    """The findings of all samples. Their matrices are DataFrames, or lie in `store`, written whole or not at all."""
    profiles = caller.dosage.profiles
    genes, samples = profiles.layout.genes.index, profiles.expression.samples
    if store is None:
        matrices = {name: np.empty((len(genes), len(samples)), np.float32) for name in MATRICES}
        frames = {name: pd.DataFrame(values, genes, samples, copy=False) for name, values in matrices.items()}
        return _joined(
            run_blocks(caller, profiles.blocks, jobs=jobs, label="Calling"), profiles.blocks, matrices, frames
        )
    stored = {name: StoredFrame(name, genes, samples, store) for name in MATRICES}
    with staged_folder(store) as staging:
        create_store(staging, genes, samples, BLOCK)
        writer = replace(caller, store=staging)
        return _joined(run_blocks(writer, profiles.blocks, jobs=jobs, label="Calling"), profiles.blocks, {}, stored)


def _joined(
    parts: Iterator[Findings], blocks: list[slice], matrices: dict[str, np.ndarray], frames: dict[str, Any]
) -> Findings:
    rows: list[tuple[Any, ...]] = []
    counts: Any = 0
    sums: Any = 0
    for part, block in zip(parts, blocks, strict=True):
        for name, values in part.matrices.items():
            matrices[name][:, block] = values
        rows.append((part.samples, part.segments, part.arms, part.arm_dosage))
        counts, sums = counts + part.counts, sums + part.sums.astype(float)
    samples, segments, arms, arm_dosage = zip(*rows, strict=True)
    tables = (pd.concat(samples, ignore_index=True), pd.concat(segments, ignore_index=True))
    return Findings(frames, *tables, np.vstack(arms), np.vstack(arm_dosage), counts, sums)
