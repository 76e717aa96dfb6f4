"""The bundled assemblies: gene positions by any common identifier, and cytobands."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

ASSEMBLIES = {"GRCh38": "hg38", "GRCh37": "hg19", "GRCm38": "mm10"}
HUMAN = ("GRCh38", "GRCh37")
DATA = Path(__file__).parent / "data"


def assembly_named(name: object) -> str | None:
    """The bundled assembly that `name` means, if any."""
    spellings = {spelling.lower(): own for own, other in ASSEMBLIES.items() for spelling in (own, other)}
    return (spellings | {"human": "GRCh38", "mouse": "GRCm38"}).get(name.lower()) if isinstance(name, str) else None


def unversioned(genes: pd.Index) -> pd.Index:
    return genes.str.replace(r"^(ENS[A-Z]*\d+)\.\d+$", r"\1", regex=True)


def locate(genes: pd.Index, assembly: str) -> pd.DataFrame:
    """The chromosome, start and end of each of `genes`; missing for those that the assembly lacks."""
    wanted = unversioned(genes).str.upper()
    names = _names(assembly)
    names = names[names.isin(wanted.tolist())].drop_duplicates()
    rows = pd.Series(names.index, names.tolist()).reindex(wanted.tolist())
    places = _genes(assembly)[["chromosome", "start", "end"]].astype({"start": float, "end": float}).reindex(rows)
    return places.assign(chromosome=places["chromosome"].to_numpy(object, na_value=None)).set_axis(genes)


def likeliest_species(genes: pd.Index) -> str:
    """The newest assembly of the species that has most of the genes, or else spells them so: TP53, or Trp53."""

    def matches(assembly: str) -> int:
        table = _genes(assembly)
        return max(table[column].isin(names).sum() for column in ("symbol", "ensembl", "entrez"))

    names = unversioned(genes).tolist()
    human = matches("GRCh38")
    if human > 0.9 * len(genes):
        return "GRCh38"
    lead = locate(genes, "GRCh38")["start"].count() - locate(genes, "GRCm38")["start"].count()
    return "GRCh38" if (lead if abs(lead) > 0.03 * len(genes) else human - matches("GRCm38")) >= 0 else "GRCm38"


def assembly_of(places: pd.DataFrame) -> str | None:
    """The human assembly on which the user's own coordinates lie, if the genes are known and agree with one."""
    some = places.iloc[:: len(places) // 1000 or 1]

    def agreement(assembly: str) -> float:
        known = locate(some.index, assembly)
        inside = some["start"].between(known["start"] - 5000, known["end"] + 5000)
        return float((inside & (known["chromosome"] == some["chromosome"])).mean())

    return next((assembly for assembly in HUMAN if agreement(assembly) > 0.4), None)


def cytobands(places: pd.DataFrame, assembly: str) -> pd.Series:
    """The band, such as "p36.33", in which each gene starts. It is empty off the main chromosomes."""
    bands = np.full(len(places), "", object)
    chromosomes, starts = places["chromosome"].to_numpy(), places["start"].to_numpy()
    for chromosome, known in pd.read_parquet(DATA / f"{assembly}.bands.parquet").groupby("chromosome"):
        here = chromosomes == chromosome
        found = np.searchsorted(known["end"], starts[here]).clip(max=len(known) - 1)
        bands[here] = known["band"].to_numpy()[found]
    return pd.Series(bands, places.index).astype(str)


@cache
def _genes(assembly: str) -> pd.DataFrame:
    return pd.read_parquet(DATA / f"{assembly}.genes.parquet", dtype_backend="pyarrow")


@cache
def _names(assembly: str) -> pd.Series:
    """Identifiers by row. Current names come first, so they win; a previous name of two genes is left out."""
    table = _genes(assembly)
    entrez, previous = (_spelling(table[name]).dropna().str.split(",").explode() for name in ("entrez", "previous"))
    current = [table[name].dropna() for name in ("ensembl", "symbol", "approved")]
    return pd.concat(map(_spelling, [*current, entrez, previous.drop_duplicates(keep=False)]))


def _spelling(names: pd.Series) -> pd.Series:
    return names.astype(pd.ArrowDtype(pa.string())).str.upper()
