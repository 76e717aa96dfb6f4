"""Put the measured genes in their order along the genome."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.genome.assemblies import (
    ASSEMBLIES,
    HUMAN,
    assembly_named,
    assembly_of,
    cytobands,
    likeliest_species,
    locate,
)
from foreshock.io import Expression, identifier_kind, read_positions
from foreshock.io.genes import GENE_COLUMNS
from foreshock.io.labels import as_names, keyword
from foreshock.paths import file_of

FEWEST_GENES = 50


@dataclass(frozen=True, eq=False)
class Layout:
    """Genes in genome order, with their chromosome, start, end, arm and cytoband.

    Without a known human assembly, a gene's arm is its whole chromosome and its cytoband is empty.
    """

    genes: pd.DataFrame

    @cached_property
    def chromosomes(self) -> np.ndarray:
        """The row at which each chromosome starts, and then the number of genes."""
        return _bounds(self.genes["chromosome"])

    @cached_property
    def arms(self) -> np.ndarray:
        """The same for arms."""
        return _bounds(self.genes["arm"])

    @cached_property
    def gaps(self) -> np.ndarray:
        """Each gene's distance from the one before, relative to the mean distance; 0 where a chromosome starts."""
        gaps = np.diff(self.genes["start"].to_numpy(float), prepend=0)
        gaps[self.chromosomes[:-1]] = 0
        return gaps / (gaps.mean() or 1)

    def on(self, chromosome: str) -> np.ndarray:
        return (self.genes["chromosome"] == chromosome).to_numpy()

    def select(self, kept: np.ndarray) -> "Layout":
        return Layout(self.genes[kept])


def _bounds(labels: pd.Series) -> np.ndarray:
    return np.r_[np.flatnonzero(~labels.duplicated()), len(labels)]


def place_genes(
    expression: Expression, positions: Any, assembly: str | None, notes: list[str]
) -> tuple[Layout, str | None]:
    """The layout and its assembly, from `positions`, or else the matrix's own columns, or else the bundled tables."""
    if assembly is not None and not assembly_named(assembly):
        raise InputError(f"There is no bundled assembly '{assembly}'. The choices are {listing(ASSEMBLIES)}.")
    assembly, annotation = assembly_named(positions) or assembly_named(assembly), expression.annotation
    if positions is not None and not assembly_named(positions):
        if isinstance(positions, str) and not file_of(positions).exists():
            raise InputError(f"positions is '{positions}', which is neither a file nor one of {listing(ASSEMBLIES)}.")
        places = read_positions(positions, expression, notes=notes).reindex(expression.genes)
    elif positions is None and {"chromosome", "position"} <= set(annotation):
        start = annotation.get("start", annotation["position"])
        places = annotation[["chromosome"]].assign(start=start, end=annotation.get("end", start).fillna(start))
    else:
        places, assembly = _from_assembly(expression, assembly, notes)
    places = _in_order(places, notes)
    assembly = assembly or assembly_of(places)
    if assembly in HUMAN:
        bands = cytobands(places, assembly)
        cytoband = (places["chromosome"] + bands).where(bands != "", "")
        return Layout(places.assign(arm=places["chromosome"] + bands.str[:1], cytoband=cytoband)), assembly
    if assembly is None:
        notes.append(
            "The positions were not recognised as GRCh38 or GRCh37, so there are no cytobands, and whole chromosomes "
            "stand in for arms. If they are on one of those, name it with --assembly."
        )
    return Layout(places.assign(arm=places["chromosome"], cytoband="")), assembly


def _from_assembly(expression: Expression, assembly: str | None, notes: list[str]) -> tuple[pd.DataFrame, str]:
    """Places by the genes' identifiers, or by whichever other column of gene names finds more of them."""
    genes = expression.genes
    columns = [column for name, column in expression.annotation.items() if keyword(name) in GENE_COLUMNS]
    spellings = [genes, *(pd.Index(as_names(column)) for column in columns)]
    if np.mean(genes.str.contains(r"\||ENS\w+_")) > 0.5:  # as in TP53|7157 and ENSG00000141510_TP53
        spellings += [genes.str.split(r"[|_]").str[part] for part in (0, -1)]
    found, names, species = 0, genes, "GRCh38"
    for spelling in spellings:
        if identifier_kind(spelling) != "row numbers":
            likeliest = likeliest_species(spelling)
            if (count := locate(spelling, likeliest)["start"].count()) > found:
                found, names, species = count, spelling, likeliest
    if found < 0.1 * len(genes):
        raise InputError(
            f"Only {found:,} of the {len(genes):,} genes are in {assembly or 'the bundled tables'}. They are "
            f"{identifier_kind(genes)} ({listing(genes[:3])}); symbols, Ensembl ids and Entrez ids are known. Give "
            "--positions a GTF, BED or gene order file, or turn probes into genes with --platform. "
            "If those are samples, transpose the table."
        )
    assembly = assembly or species
    if (assembly in HUMAN) != (species in HUMAN):
        raise InputError(
            f"The genes ({listing(names[:3])}) are spelt like those of {species}, which is of another species than "
            f"{assembly}. Use --positions {species}, or give a position file."
        )
    places = locate(names, assembly).set_axis(genes)
    notes.append(
        f"Positions are from the bundled {assembly}, which has {places['start'].count():,} of the {len(genes):,} genes."
    )
    return places, assembly


def _in_order(places: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    placed = places.notna().all(axis=1)
    if not placed.all():
        notes.append(f"Genes without a position were left out ({(~placed).sum():,}): {listing(places.index[~placed])}.")
    if (mitochondrial := placed & (places["chromosome"] == "MT")).any():
        notes.append(f"Mitochondrial genes were left out ({mitochondrial.sum():,}).")
    places = places[placed & ~mitochondrial].astype({"chromosome": str, "start": np.int64, "end": np.int64})
    if len(places) < FEWEST_GENES:
        raise InputError(f"Only {len(places)} genes have a position, and a profile needs at least {FEWEST_GENES}.")
    names = set(places["chromosome"].unique())
    if "23" in names and not names & {"X", "25"}:
        notes.append("Chromosome 23 was read as X, and 24 as Y.")
        places["chromosome"] = places["chromosome"].replace({"23": "X", "24": "Y"})
    ranks = {name: rank for rank, name in enumerate(sorted(places["chromosome"].unique(), key=_natural))}
    return places.iloc[np.lexsort([places["start"], places["chromosome"].map(ranks)])]


def _natural(name: str) -> tuple[float, bool, str]:
    number = re.fullmatch(r"(\d+)[A-Za-z]?", name)
    return int(number[1]) if number else np.inf, name not in ("X", "Y"), name
