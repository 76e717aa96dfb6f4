"""Where genes lie, from GTF, GFF3, BED, inferCNV's gene order file or a table."""

import re
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.errors import InputError, listing
from foreshock.io.cells import stream_cells
from foreshock.io.files import extension, is_path, reading
from foreshock.io.genes import GENE_COLUMNS, gene_lookup, match_genes
from foreshock.io.labels import as_names, keyword, named
from foreshock.io.numeric import MISSING, holds_numbers, numeric_columns, to_numbers
from foreshock.io.tables import as_frame, with_header

GTF_EXTENSIONS = (".gtf", ".gff", ".gff3")
PLACE_COLUMNS = {
    "chromosome": ("chromosome", "chrom", "chr", "chromosomename", "chromosomescaffoldname", "seqname", "seqnames"),
    "position": ("position", "pos"),
    "start": ("start", "chromstart", "startposition", "genestart", "genestartbp", "txstart"),
    "end": ("end", "stop", "chromend", "endposition", "geneend", "geneendbp", "txend"),
}


def read_positions(source: Any, genes: Any = None, *, notes: list[str] | None = None) -> pd.DataFrame:
    """A frame indexed by gene, with `chromosome` (text without "chr"), `start` and `end` (1-based, closed).

    Given the measured `genes` (an Index or an Expression), it holds those that the file places, under
    their own identifiers, and it is an error if almost none are. A gene listed twice on a chromosome
    spans both entries; one on several chromosomes keeps the first.
    """
    notes = [] if notes is None else notes
    with reading(source, "The position table"):
        is_gtf = is_path(source) and extension(source) in GTF_EXTENSIONS
        given = _read_gtf(source, notes) if is_gtf else _read_table(source, notes)
        table = with_places(given)
        aliases = [name for name in table.columns if keyword(name) in GENE_COLUMNS]
        if not aliases or "chromosome" not in table or "position" not in table:
            raise InputError(
                f"it needs the columns gene, chromosome and start, but has {listing(given.columns, 12)}. "
                "Rename them, or give a GTF or BED file."
            )
        names = [as_names(table[alias]) for alias in aliases]
        chosen = names[0] if genes is None else max(names, key=lambda listed: len(gene_lookup(listed, genes)))
        start = table.get("start", table["position"])
        places = pd.DataFrame({"chromosome": table["chromosome"], "start": start, "end": table.get("end", start)})
        places = places.set_axis(pd.Index(chosen, name="gene")).drop("", errors="ignore")
        places = places.assign(end=places["end"].fillna(places["start"])).dropna()
        if places.empty:
            raise InputError("no gene in it has both a chromosome and a position.")
        if (fractions := places["start"] % 1 != 0).any():
            gene = fractions.idxmax()
            raise InputError(f"the position of {gene} is not a whole number. Give positions in base pairs.")
        if genes is not None:
            lookup = match_genes(places.index, genes, "the position file", notes)
            places = places[places.index.isin(lookup)].rename(index=lookup)
        places[["start", "end"]] = np.sort(places[["start", "end"]].to_numpy(np.int64), axis=1)
        spans = places.groupby(["gene", "chromosome"], sort=False).agg({"start": "min", "end": "max"})
        spans = spans.reset_index("chromosome")
        if len(twice := spans.index[spans.index.duplicated()].unique()):
            notes.append(f"{len(twice):,} genes are on several chromosomes and keep the first: {listing(twice)}.")
        return spans[~spans.index.duplicated()]


def chromosome_name(label: object) -> str | None:
    """One spelling for a chromosome: "1" for "chr1" or 1.0, "X" for "chrx", "MT" for "chrM"; None if missing."""
    name = re.sub(r"(?i)^chr(om(osome)?)?[ _]?|^0+(?=\d)", "", as_names([label])[0].partition(";")[0])
    if name.lower() in MISSING:
        return None
    return {"m": "MT", "mt": "MT", "x": "X", "y": "Y"}.get(name.lower(), name)


def with_places(table: pd.DataFrame) -> pd.DataFrame:
    """A copy of a table about genes, with its coordinates under standard names. `position` defaults to `start`."""
    if not table.shape[1]:
        return table
    table = table.loc[:, ~table.columns.duplicated()]
    found = {name: role for role, words in PLACE_COLUMNS.items() if (name := named(table.columns, words)) is not None}
    table = table.rename(columns=found)
    for role in found.values():
        if role == "chromosome":
            codes, labels = pd.factorize(table[role])
            table[role] = np.array([*map(chromosome_name, labels), None], object)[codes]
        elif holds_numbers(column := _outer_exon(table[role], role)):
            numbers = to_numbers(column.to_frame(), whole=True)[:, 0]
            table[role] = (
                numbers.astype(np.int64) if np.isfinite(numbers).all() and not (numbers % 1).any() else numbers
            )
        else:
            table = table.rename(columns={role: f"{role} (text)"})
    if "start" in table and "position" not in table:
        table["position"] = table["start"]
    return table.astype({name: object for name, dtype in table.dtypes.items() if isinstance(dtype, pd.ArrowDtype)})


def _outer_exon(column: pd.Series, role: str) -> pd.Series:
    """featureCounts lists every exon, as "100;250;400"."""
    if column.dtype.kind in "iuf":
        return column
    return column.map(lambda cell: str(cell).split(";")[-1 if role == "end" else 0]).astype(object)


def _read_table(source: Any, notes: list[str]) -> pd.DataFrame:
    table = as_frame(source, notes, header=False)
    if not is_path(source):
        return table if table.index.dtype.kind == "i" else table.rename_axis("gene").reset_index(allow_duplicates=True)
    table = with_header(table, PLACE_COLUMNS["chromosome"])
    if named(table.columns, PLACE_COLUMNS["chromosome"]) is None:
        numeric = numeric_columns(table.iloc[:, :4]).tolist()
        if extension(source) == ".bed" or numeric[1:] == [True, True, False]:
            if len(numeric) < 4:
                raise InputError("it has no gene names. A BED file needs them in its fourth column.")
            table = table.iloc[:, :4].set_axis(["chrom", "chromStart", "chromEnd", "gene"], axis=1)
        elif numeric[2:] and all(numeric[2:]):
            table = table.iloc[:, :4].set_axis(["gene", "chromosome", "start", "end"][: len(numeric)], axis=1)
        else:
            table = table.set_axis(table.iloc[0].tolist(), axis=1)
    start = named(table.columns, PLACE_COLUMNS["start"])
    if start is not None and (extension(source) == ".bed" or keyword(start) in ("chromstart", "txstart")):
        table[start] = to_numbers(table[[start]], whole=True)[:, 0] + 1
    return table if named(table.columns, GENE_COLUMNS) else table.rename(columns={"": "gene"})


def _read_gtf(path: str | PathLike[str], notes: list[str]) -> pd.DataFrame:
    """Stream the file, which is mostly exons, and keep the extent of each gene."""
    fields = ["chromosome", "source", "feature", "start", "end", "score", "strand", "frame", "attributes"]
    types = dict.fromkeys(("chromosome", "feature", "attributes"), pa.string()) | {
        "start": pa.int64(),
        "end": pa.int64(),
    }
    genes, parts = [], []
    for batch in stream_cells(path, "\t", types, notes, fields):
        if len(rows := batch.filter(pc.match_substring_regex(batch["feature"], "gene$"))):
            genes.append(_extents(rows))
        elif not genes:  # UCSC's files have no rows for whole genes.
            parts.append(_extents(batch))
    if not genes and not parts:
        raise InputError("it lists no genes. Download it again.")
    return pd.concat(genes or parts, ignore_index=True)


def _extents(rows: pa.RecordBatch) -> pd.DataFrame:
    def attribute(keys: str) -> pa.Array:
        found = pc.extract_regex(rows["attributes"], f'(?:^|; ?)(?:{keys})[ =]"?(?:gene:)?(?P<value>[^";]+)')
        return pc.struct_field(found, "value")

    identifier = attribute("gene_id|ID")
    names = {"symbol": pc.coalesce(attribute("gene_name|Name|gene"), identifier), "gene_id": identifier}
    table = pa.table(names | {name: rows[name] for name in ("chromosome", "start", "end")}).to_pandas()
    return table.groupby([*names, "chromosome"], sort=False, as_index=False).agg({"start": "min", "end": "max"})
