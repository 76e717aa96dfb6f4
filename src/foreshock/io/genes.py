"""Gene identifiers: what kind they are, merging repeats, and matching them across files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, listing
from foreshock.io.labels import keyword
from foreshock.io.matrix import Expression

GENE_COLUMNS = (
    *("gene", "genes", "geneid", "geneids", "symbol", "genesymbol", "hgncsymbol", "hugosymbol", "genename", "name"),
    *("externalgenename", "ensembl", "ensemblid", "ensemblgeneid", "genestableid", "entrez", "entrezid"),
    *("entrezgeneid", "probe", "probeid", "probeset", "probesetid", "idref", "id", "feature", "featureid"),
)
_KINDS = {
    "Ensembl gene ids": r"ENS[A-Z]*G\d+(\.\d+)?(_PAR_Y)?",
    "Ensembl transcript ids": r"ENS[A-Z]*T\d+(\.\d+)?",
    "Ensembl protein ids": r"ENS[A-Z]*P\d+(\.\d+)?",
    "RefSeq ids": r"[NX][MR]_\d+(\.\d+)?",
    "probe ids": r".+_(at|st)|ILMN_\d+|A_\d+_P\d+|IMAGE:\d+",
    "numbers (Entrez or probe ids)": r"\d+",
    "gene symbols": r"[A-Za-z][\w.@-]*",
}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = rf"(?i:\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d+)"
_SUMMARIES = {"total", "Total", "TOTAL", "Sum", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
_SUMMARIES |= {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}
_VERSION = re.compile(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+$")


def identifier_kind(genes: pd.Index) -> str:
    """What most of the identifiers look like, in words: "Ensembl gene ids", "gene symbols" and so on."""
    if len(genes) > 20 and genes[:20].tolist() in ([str(at + first) for at in range(20)] for first in (0, 1)):
        return "row numbers"
    some = genes[:: len(genes) // 500 or 1]
    return next((kind for kind, form in _KINDS.items() if np.mean(some.str.fullmatch(form)) > 0.5), "other names")


@dataclass(frozen=True)
class _Merge:
    """Adds up or averages the rows of each gene; `members` is genes x rows."""

    members: Any
    add: bool

    def __call__(self, values: Any) -> Any:
        members = self.members.astype(values.dtype)
        if not isinstance(values, np.ndarray):
            weights = members if self.add else members.multiply(1 / members.sum(axis=1)[:, None])
            return (weights @ values).tocsc()
        present = ~np.isnan(values)
        sums, counts = members @ np.where(present, values, 0), members @ present.astype(values.dtype)
        return np.where(counts > 0, sums if self.add else sums / counts.clip(min=1), np.nan)


def one_row_per_gene(expression: Expression, notes: list[str]) -> Expression:
    """Leave out rows that are not genes, and merge repeats: counts are added, other values averaged."""
    genes = expression.genes
    repeated = genes.duplicated(keep=False)
    dates = np.asarray(genes.str.fullmatch(_DATE), bool)
    unnamed, summaries = genes.isin(["", "---"]), genes.isin(_SUMMARIES)
    if dates.any():
        notes.append(
            f"{dates.sum():,} genes look like dates, which a spreadsheet makes of symbols such as MARCH1 and SEPT2: "
            f"{listing(genes[dates].unique())}. They were not renamed, and any that repeat were left out."
        )
    if unnamed.any():
        notes.append(f"{unnamed.sum():,} rows without a gene name were left out.")
    if summaries.any():
        notes.append(f"Rows of totals were left out: {listing(genes[summaries])}.")
    kept = ~(unnamed | summaries | (dates & repeated))
    if not kept.any():
        raise InputError("none of its rows has a gene name. Put the genes' names in the first column.")
    if kept.all() and not repeated.any():
        return expression

    from scipy.sparse import csr_array

    codes, unique = pd.factorize(genes[kept])
    members = csr_array((np.ones(len(codes)), (codes, np.flatnonzero(kept))), shape=(len(unique), len(genes)))
    merge = _Merge(members, add=expression.scale == "counts")
    if len(merged := genes[kept & repeated].unique()):
        rule = "adding their counts" if merge.add else "averaging"
        notes.append(f"{len(merged):,} genes have several rows, which were merged by {rule}: {listing(merged)}.")
    matrix = replace(expression.matrix, merge=merge) if expression.on_disk else merge(expression.matrix)
    return replace(expression, matrix=matrix, annotation=expression.annotation[kept & ~genes.duplicated()])


def _loosely(name: object) -> str:
    return _VERSION.sub(r"\1", str(name).upper())


def gene_lookup(names: Iterable[str], genes: Any) -> dict[str, str]:
    """For each of `names` that is among the measured `genes`, that gene's own identifier.

    Letter case and Ensembl versions do not matter. If `genes` is an Expression, the other
    identifiers in its annotation, such as a column of symbols, are matched too.
    """
    own = list(genes.genes if isinstance(genes, Expression) else genes)
    spellings = [own]
    if isinstance(genes, Expression):
        spellings += [column.tolist() for name, column in genes.annotation.items() if keyword(name) in GENE_COLUMNS]
    loose: dict[str, str] = {}
    for aliases in spellings:
        for alias, gene in zip(aliases, own, strict=True):
            loose.setdefault(_loosely(alias), gene)
    exact = set(own)
    found = {name: name if name in exact else loose.get(_loosely(name)) for name in names}
    return {name: gene for name, gene in found.items() if gene is not None}


def match_genes(names: Iterable[str], genes: Any, what: str, notes: list[str]) -> dict[str, str]:
    """`gene_lookup`, with a note of how many matched, and an error if almost none did."""
    listed = pd.Index(list(dict.fromkeys(names)), dtype=object)
    own = genes.genes if isinstance(genes, Expression) else pd.Index(genes)
    lookup = gene_lookup(listed, genes)
    matched = len(set(lookup.values()))
    if matched < max(1, 0.05 * min(len(own), len(listed))):
        count = f"only {matched:,}" if matched else "none"
        raise InputError(
            f"{count} of its {len(listed):,} genes are among the {len(own):,} measured ones. It has "
            f"{identifier_kind(listed)} ({listing(listed[:3])}), and the data have {identifier_kind(own.map(str))} "
            f"({listing(own[:3])}). Use the same species and kind of identifier in both; --platform renames probes."
        )
    notes.append(f"{matched:,} of the {len(own):,} measured genes are in {what}.")
    return lookup
