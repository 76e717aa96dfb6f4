"""Guess what a file is for, from its name and its columns. Only `inspect` guesses; the analyses are told."""

from contextlib import suppress
from pathlib import Path

from foreshock.errors import InputError
from foreshock.io.cells import is_text_file, read_cells
from foreshock.io.clock import TIME_WORDS
from foreshock.io.files import extension, peek, read_text
from foreshock.io.genes import GENE_COLUMNS
from foreshock.io.geo import has_empty_table, is_geo
from foreshock.io.labels import keyword, named
from foreshock.io.network import LINK_ENDS, is_string_file
from foreshock.io.numeric import numeric_columns
from foreshock.io.positions import GTF_EXTENSIONS, PLACE_COLUMNS, read_positions
from foreshock.io.samples import SAMPLE_COLUMNS
from foreshock.io.times import holds_dates


def geo_text(path: Path) -> str:
    """The text of a file from GEO, or nothing for any other file."""
    from_geo = path.is_file() and is_text_file(path) and is_geo(peek(path).decode("latin-1"))
    return read_text(path, []) if from_geo else ""


def guess_kind(path: Path) -> str:
    """One of expression, samples, series, network, gene-sets, positions and platform."""
    by_extension = dict.fromkeys((*GTF_EXTENSIONS, ".bed"), "positions") | {".gmt": "gene-sets", ".sif": "network"}
    by_extension |= dict.fromkeys((".h5ad", ".h5", ".mtx", ".gct"), "expression")
    if path.is_dir() or extension(path) in by_extension:
        return by_extension.get(extension(path), "expression")
    if is_string_file(path):
        return "network"
    if text := geo_text(path):
        return "platform" if "!platform_table_begin" in text else "samples" if has_empty_table(text) else "expression"
    return _kind_of_table(path)


def _kind_of_table(path: Path) -> str:
    cells = read_cells(path, []).iloc[:, :200]
    words, numeric = [keyword(name) for name in cells.columns], numeric_columns(cells)
    has_genes = words[0] in GENE_COLUMNS or bool({*words} & {*GENE_COLUMNS} - {"id", "name"})
    if words[0] not in SAMPLE_COLUMNS and any(a in words and b in words for a, b in LINK_ENDS):
        return "network"
    if words[:2] == ["stringproteinid", "preferredname"]:
        return "platform"
    places = {word for spellings in PLACE_COLUMNS.values() for word in spellings}
    if all(word in places or word.isdigit() for word, is_number in zip(words, numeric, strict=True) if is_number):
        with suppress(InputError):
            if read_positions(path)["chromosome"].nunique() < max(30, len(cells) / 10):
                return "positions"
    if words[0] in SAMPLE_COLUMNS and not has_genes:
        return "samples" if numeric.sum() < 10 or numeric.mean() < 0.7 else "expression"
    first = cells.iloc[:, 0]
    if len(words) in (2, 3) and not numeric[:2].any() and {cells.columns[1], *cells.iloc[:, 1]} & {*first}:
        return "network"
    has_time = named(cells.columns, TIME_WORDS) is not None or holds_dates(first)
    if not has_genes and (numeric[0] or holds_dates(first) or (has_time and not first.is_unique)) and numeric.any():
        return "series"
    return "expression" if numeric.mean() >= 0.5 or (has_genes and numeric.any()) else "samples"
