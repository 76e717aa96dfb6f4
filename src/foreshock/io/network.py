"""Gene networks: edge lists, Cytoscape's SIF, and STRING's own files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreshock.errors import InputError, listing
from foreshock.io.cells import is_text_file, split_cells, stream_cells
from foreshock.io.files import extension, is_path, peek, read_text, reading
from foreshock.io.genes import gene_lookup, match_genes
from foreshock.io.labels import as_names, keyword, named
from foreshock.io.numeric import holds_numbers, numeric_columns, to_numbers
from foreshock.io.tables import as_frame, with_header
from foreshock.paths import file_of

STRING_MIN_SCORE = 700
"""What STRING calls high confidence. Its files go down to 150, where nearly everything is linked."""

_NODES = ("gene", "symbol", "genesymbol", "preferredname", "officialsymbolinteractor", "node", "protein", "interactor")
LINK_ENDS = [(node + a, node + b) for node in _NODES for a, b in ("12", "ab")]
LINK_ENDS += [("source", "target"), ("from", "to"), ("tf", "target"), ("regulator", "target")]
_SCORES = ("combinedscore", "score", "weight", "confidence")


def read_network(
    source: Any, genes: Any = None, *, min_score: float | None = None, notes: list[str] | None = None
) -> pd.DataFrame:
    """Undirected links, each once and none from a gene to itself: `gene1`, `gene2` and `score` (NaN if there is none).

    `source` is a path, a DataFrame, a list of pairs or a networkx graph. Given the measured `genes` (an
    Index or an Expression), only links between them are kept, under their own identifiers, and it is
    an error if almost none match. STRING's own files are cut at a score of 700 unless `min_score` is given.
    """
    notes = [] if notes is None else notes
    with reading(source, "The network"):
        if is_path(source) and is_string_file(Path(source)):
            links = _read_string(file_of(source), genes, STRING_MIN_SCORE if min_score is None else min_score, notes)
        elif is_path(source) and extension(source) == ".sif":
            links = _read_edges(_sif_pairs(read_text(source, notes)), min_score, notes)
        else:
            links = _read_edges(list(source.edges()) if hasattr(source, "edges") else source, min_score, notes)
        codes, labels = pd.factorize(pd.concat([links["gene1"], links["gene2"]]), use_na_sentinel=False)
        names: list[Any] = [name or None for name in as_names(labels)]
        if genes is not None:
            names = list(map(match_genes(filter(None, names), genes, "the network", notes).get, names))
        numbers, nodes = pd.factorize(np.array(names, object))
        ends = numbers[codes].reshape(2, -1)
        low, high = ends.min(axis=0), ends.max(axis=0)
        kept = (low >= 0) & (low != high) & ~pd.Index(low * (len(nodes) + 1) + high).duplicated()
        if not kept.any():
            raise InputError("no row of it links two different genes of the data. Check its two columns of genes.")
        first, second = nodes[ends[:, kept]]
        return pd.DataFrame({"gene1": first, "gene2": second, "score": links["score"].to_numpy(float)[kept]})


def _read_edges(source: Any, min_score: float | None, notes: list[str]) -> pd.DataFrame:
    table = as_frame(source, notes, header=False)
    if is_path(source):
        table = with_header(table, [*(word for pair in LINK_ENDS for word in pair), *_SCORES])
    table = table.loc[:, ~table.columns.duplicated()]
    if table.shape[1] < 2:
        raise InputError("it has one column. Give a row for each link, with a gene in each of two columns.")
    is_square = table.shape[1] > 3 and abs(table.shape[1] - len(table)) <= 1
    if is_square and numeric_columns(table)[1:].all():
        raise InputError("it looks like a matrix of genes x genes. Give a row for each link, with two genes in it.")
    words = {keyword(name): name for name in table.columns}
    ends = next(([words[a], words[b]] for a, b in LINK_ENDS if a in words and b in words), None)
    score = named(table.columns, _SCORES)
    if ends is None:
        text = list(table.columns[~numeric_columns(table)])
        ends = text[:2] if len(text) > 1 else list(table.columns[:2])
        if score is None and table.shape[1] == 3:
            score = next((name for name in table.columns if name not in ends + text), None)
            if score is not None and not holds_numbers(table[score].iloc[:1]):
                table = table.iloc[1:]  # A header in words of the user's own.
    links = pd.DataFrame({"gene1": table[ends[0]].array, "gene2": table[ends[1]].array})
    links["score"] = np.nan if score is None else to_numbers(table[[score]])[:, 0]
    if min_score is None:
        return links
    if score is None:
        raise InputError(f"it has no scores to cut at {min_score:g}, only {listing(table.columns)}. Call one 'score'.")
    if not (strong := links["score"] >= min_score).any():
        raise InputError(
            f"no link has a score of {min_score:g}; the highest is {links['score'].max():g}. Lower the cut."
        )
    return links[strong]


def _sif_pairs(text: str) -> list[tuple[str, str]]:
    """A row holds a gene, the kind of link, and any number of partners."""
    rows = [line.split("\t" if "\t" in text else None) for line in text.splitlines()]
    return [(row[0], partner) for row in rows for partner in row[2:]]


def is_string_file(path: Path) -> bool:
    """Whether a file is one of STRING's own lists of links."""
    if not is_text_file(path):
        return False
    return bool(re.match(rb"protein1 protein2 [^\n]*combined_score\r?\n\d+\.", peek(path)))


def _read_string(path: Path, genes: Any, min_score: float, notes: list[str]) -> pd.DataFrame:
    """Stream the links, of which most are too weak to keep, and name their proteins."""
    types = {"protein1": pa.string(), "protein2": pa.string(), "combined_score": pa.int16()}
    batches = stream_cells(path, " ", types, notes)
    strong = pa.Table.from_batches(batch.filter(pc.field("combined_score") >= min_score) for batch in batches)
    if not len(strong):
        raise InputError(f"no link has a score of {min_score:g}. STRING's scores run from 150 to 999.")
    notes.append(f"STRING links with a combined score under {min_score:g} were left out.")
    links = strong.rename_columns(["gene1", "gene2", "score"]).to_pandas(strings_to_categorical=True)
    names = _protein_names(path, [*links["gene1"].cat.categories, *links["gene2"].cat.categories], genes, notes)
    return links.assign(gene1=links["gene1"].map(names).astype(object), gene2=links["gene2"].map(names).astype(object))


def _protein_names(path: Path, proteins: list[str], genes: Any, notes: list[str]) -> dict[str, str]:
    """Gene names from the protein.info file beside the links, unless the data use the proteins' own ids."""
    taxon = proteins[0].partition(".")[0]
    names = {protein: protein.partition(".")[2] for protein in proteins}
    measured = {} if genes is None else gene_lookup(names.values(), genes)
    if info := sorted(path.parent.glob(f"{taxon}.protein.info*.txt*")):
        with reading(info[-1], "The protein names"):
            table = split_cells(read_text(info[-1], notes).replace('"', ""), notes, delimiter="\t")
            preferred = dict(zip(table.iloc[:, 0].tolist(), table.iloc[:, 1].tolist(), strict=True))
        return {protein: name if name in measured else preferred.get(protein, name) for protein, name in names.items()}
    if genes is not None and not measured:
        raise InputError(
            f"it names proteins ({proteins[0]}), not genes. Put STRING's {taxon}.protein.info file in the same "
            f"folder, or get both with: foreshock fetch string --species {taxon}"
        )
    return names
