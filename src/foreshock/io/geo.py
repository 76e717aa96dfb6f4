"""The Gene Expression Omnibus: series matrices, SOFT data sets and platform tables."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from foreshock.errors import InputError, listing
from foreshock.io.cells import is_text_file, split_cells
from foreshock.io.files import is_path, read_text, reading
from foreshock.io.labels import named
from foreshock.io.matrix import Expression
from foreshock.io.numeric import measured, to_numbers
from foreshock.io.tables import as_frame

_SYMBOLS = ("genesymbol", "symbol", "genesymbols", "ilmngene", "genename", "gene", "geneassignment", "preferredname")
_OTHER_IDS = ("geneid", "entrezgeneid", "entrezid", "entrez", "ensembl", "ensemblid", "orf")


def is_geo(text: str) -> bool:
    """Whether `text` starts as GEO's files do."""
    return bool(re.match(r'\s*"?(![Ss]eries_|!Sample_|\^(DATABASE|DATASET|SERIES|PLATFORM|Annotation))', text))


def has_empty_table(text: str) -> bool:
    """Whether a series matrix has a header row and no values."""
    return bool(re.search(r'!series_matrix_table_begin\s+"?ID_REF[^\n]*\s+!series_matrix_table_end', text))


def from_geo(text: str, notes: list[str]) -> Expression:
    """A series matrix or a curated data set (GDS), by probe, with its samples' characteristics."""
    sheet = geo_sheet(text)
    kind = "dataset" if "!dataset_table_begin" in text else "series_matrix"
    if has_empty_table(text):
        files = listing(url.rpartition("/")[2] for url in header_values(text, "Series_supplementary_file"))
        raise InputError(
            f"its table is empty, as for most sequencing studies. The values are in the series' supplementary files "
            f"({files or 'see its GEO page'}): give the counts as the expression, and this file as --samples."
        )
    cells = _table(text, kind, notes)
    samples = cells.columns.isin(sheet.index)
    annotation = cells.loc[:, ~samples].astype(object).set_index(cells.columns[0])
    annotation = annotation.rename(columns={"IDENTIFIER": "symbol"})
    values = measured(to_numbers(cells.loc[:, samples]), notes)
    return Expression(values, annotation, sheet.loc[cells.columns[samples]])


def geo_sheet(text: str) -> pd.DataFrame:
    """What a series matrix or a data set says about its samples, as text, indexed by accession."""
    if not re.search(r"!\w+_table_end", text[-1000:]):
        raise InputError("it is cut short: it does not close with the end of a table. Download it again.")
    header = re.split(r"!\w+_table_begin", text, maxsplit=1)[0]
    columns = _subsets(header) if "^SUBSET" in header else _characteristics(header)
    if not columns:
        raise InputError(
            "it has no table of samples. Give a series matrix (GSE..._series_matrix.txt.gz) or a data set "
            "(GDS....soft.gz); a platform table belongs after --platform."
        )
    return pd.DataFrame(columns).fillna("").astype(pd.ArrowDtype(pa.string())).rename_axis("sample")


def header_values(text: str, tag: str) -> list[str]:
    """The value of each header line that starts with `tag`."""
    return re.findall(rf'^!{tag}(?:\t| = )"?([^"\r\n\t]*)', text[: text.find("_table_begin")], re.MULTILINE)


def _characteristics(header: str) -> dict[str, dict[str, str]]:
    """A sample that lacks one key has its later cells moved up a line, so each cell is read by its own key."""
    found = re.findall(r"^!Sample_(\w+)\t(.*)", header, re.MULTILINE)
    lines = [(tag, next(csv.reader([cells.replace("\r", " ").rstrip()], delimiter="\t"), [])) for tag, cells in found]
    samples = dict(lines).get("geo_accession", [])
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for tag, cells in lines:
        channel = " (channel 2)" if tag.endswith("_ch2") else ""
        for sample, cell in zip(samples, cells, strict=False):
            if tag.startswith("characteristics") and cell.strip():
                key, value = cell.split(":", 1) if ":" in cell else ("characteristics", cell)
            elif tag == "title" or tag.startswith("source_name"):
                key, value = tag.partition("_")[0], cell
            else:
                continue
            column = columns[key.strip() + channel]
            column[sample] = f"{column[sample]}; {value.strip()}" if sample in column else value.strip()
    return columns


def _subsets(header: str) -> dict[str, dict[str, str]]:
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    columns["title"] = dict(re.findall(r"^#(GSM\d+) = (?:Value for GSM\d+: )?([^;\r\n]*)", header, re.MULTILINE))
    for block in header.split("^SUBSET")[1:]:
        fields = defaultdict(str, re.findall(r"^!subset_(\w+) = ([^\r\n]*)", block, re.MULTILINE))
        columns[fields["type"]] |= dict.fromkeys(fields["sample_id"].split(","), fields["description"])
    return columns


def _table(text: str, kind: str, notes: list[str]) -> pd.DataFrame:
    begin, end = (text.find(f"!{kind}_table_{mark}") for mark in ("begin", "end"))
    if begin < 0 or end < 0:
        raise InputError(f"it has no whole {kind} table. If it is the right file, it was cut short: download it again.")
    start = text.index("\n", begin) + 1
    return split_cells(
        text[start:end], notes, delimiter="\t", first_row=text.count("\n", 0, start) + 1, matrix=kind != "platform"
    )


def by_gene(expression: Expression, platform: Any, notes: list[str]) -> Expression:
    """Rename probes to their genes. A probe of no gene or of several gets an empty name."""
    with reading(platform, "The platform table"):
        genes = read_platform(platform, notes).reindex(expression.genes.map(str))
        if genes.notna().mean() < 0.05:
            raise InputError(
                f"it lists {genes.count():,} of the {len(genes):,} probes, such as {listing(genes.index, 3)}. "
                "Give the table of the platform that the study used."
            )
    notes.append("Probes were named by the platform table; those of no gene or of several have no name.")
    return replace(expression, annotation=expression.annotation.set_axis(genes.fillna("").to_numpy()))


def read_platform(source: Any, notes: list[str]) -> pd.Series:
    """Each probe's gene, or "" if it has none or several."""
    if isinstance(source, dict | pd.Series):
        table = pd.Series(source).rename("gene").reset_index()
    elif is_path(source) and is_text_file(source):
        text = read_text(Path(source), notes)
        # GEO's own download of a full table starts with a comment line for each column.
        table = _table(text, "platform", notes) if is_geo(text) else split_cells(text, notes)
    else:
        table = as_frame(source, notes)
        table = table if is_path(source) or table.index.dtype.kind == "i" else table.reset_index()
    table = table.loc[:, ~table.columns.duplicated()]
    name = named(table.columns[1:], _SYMBOLS + _OTHER_IDS) or (table.columns[1] if table.shape[1] == 2 else None)
    if name is None:
        raise InputError(f"none of its columns names genes: {listing(table.columns, 12)}. Call one 'Gene symbol'.")
    genes = pd.Series(
        [_only_gene(cell) for cell in table[name].fillna("").tolist()], table.iloc[:, 0].map(str).tolist()
    )
    return genes[~genes.index.duplicated()]


def _only_gene(cell: object) -> str:
    """The gene in "A", "A /// A" or Affymetrix's "NM_1 // A // its title"; nothing for "A /// B" or "---"."""
    entries = [entry.split("//") for entry in str(cell).split("///")]
    genes = {fields[min(1, len(fields) - 1)].strip() for fields in entries} - {"", "---"}
    return genes.pop() if len(genes) == 1 else ""
