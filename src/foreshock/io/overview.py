"""What a file holds, as foreshock understands it, and what to do with it next."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import check_choice, listing
from foreshock.io.expression import read_expression
from foreshock.io.files import reading
from foreshock.io.gene_sets import read_gene_sets
from foreshock.io.genes import identifier_kind
from foreshock.io.geo import header_values, read_platform
from foreshock.io.kinds import geo_text, guess_kind
from foreshock.io.labels import folded, keyword, named
from foreshock.io.layout import STAGE_COLUMNS, SUBJECT_COLUMNS
from foreshock.io.network import read_network
from foreshock.io.positions import read_positions
from foreshock.io.samples import Sheet, has_sheet_of_samples
from foreshock.io.series import series_and_keys
from foreshock.io.tables import read_table, with_labels
from foreshock.methods.scale import SCALES
from foreshock.paths import file_of

_NORMAL = ("normal", "healthy", "nontumor", "nontumour", "solidtissuenormal", "adjacentnormal")
_GLANCE = 500  # Samples looked at in a sparse or stored matrix.


@dataclass
class Overview:
    """What was understood of a file. Each of `commands` can be pasted once its words in capitals are filled in."""

    path: Path
    kind: str
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    def suggest(self, *words: object) -> None:
        """Add a command to run next."""
        self.commands.append(shlex.join(["foreshock", *map(str, words)]))

    def __str__(self) -> str:
        width = max(map(len, self.facts), default=0)
        parts = {
            f"{self.path}: {self.kind}": [f"{name:<{width}}  {fact}" for name, fact in self.facts.items()],
            "Notes": self.notes,
            "Next": self.commands,
        }
        return "\n\n".join("\n  ".join([title, *lines]) for title, lines in parts.items() if lines)


def inspect_file(
    path: str | PathLike[str], *, kind: str | None = None, samples: Any = None, platform: Any = None, layer: Any = None
) -> Overview:
    """Read a file as the analyses would, and describe it. `kind` overrules the guess of what it holds."""
    path = Path(path).expanduser()
    given = {"samples": samples, "platform": platform, "layer": layer}
    options = {name: value for name, value in given.items() if value is not None}
    with reading(path, "The file"):
        kind = kind or ("expression" if options else guess_kind(path))
    check_choice("kind of file", kind, ["expression", *_DESCRIBERS])
    overview = Overview(path, kind)
    if kind == "expression":
        _expression(overview, options)
    else:
        _DESCRIBERS[kind](overview)
    return overview


def _expression(overview: Overview, options: dict[str, Any]) -> None:
    if "samples" not in options and has_sheet_of_samples(overview.path):
        options = {"samples": file_of(overview.path)} | options
    data = read_expression(overview.path, **options, notes=overview.notes)
    values = data.matrix if isinstance(data.matrix, np.ndarray) else data.block(0, _GLANCE)
    scope = f" in the first {_GLANCE} samples" if values.shape[1] < len(data.samples) else ""
    identifiers = identifier_kind(data.genes)
    overview.facts |= {
        "Shape": f"{len(data.genes):,} genes x {len(data.samples):,} samples",
        "Scale": f"{SCALES[data.scale]}, from {np.nanmin(values):,.6g} to {np.nanmax(values):,.6g}{scope}",
        "Genes": f"{identifiers}: {listing(data.genes, 3)}",
        "Samples": listing(data.samples, 3),
        "Missing": _missing(np.isnan(values).sum(), values.size) + scope,
    }
    if data.annotation.shape[1]:
        overview.facts["About genes"] = listing(data.annotation.columns, 8)
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    if "platform" not in options:
        flags += _platform_flags(overview)
    design, normals = _design(overview, data.sheet), _normals(data.sheet)
    if len(data.samples) >= 6:
        sheet = [] if design or "samples" in options else ["--samples", "SHEET"]
        overview.suggest("stages", overview.path, *flags, *sheet, *(design or ["--stage", "COLUMN"]), "-o", "stages")
    known = identifiers not in ("probe ids", "row numbers") or "--platform" in flags
    if "chromosome" in data.annotation or (len(data.genes) >= 1000 and known):
        overview.suggest("genome", overview.path, *flags, *normals, "-o", "genome")
        if "chromosome" in data.annotation and (normals or not design):
            overview.commands.reverse()


def _normals(sheet: pd.DataFrame) -> list[str]:
    """The option that picks the samples labelled as normal, if there are any."""
    labels = ((name, label) for name, column in sheet.items() for label in column.unique()[:100])
    return next((["--reference", f"{name}={label}"] for name, label in labels if keyword(label) in _NORMAL), [])


def _platform_flags(overview: Overview) -> list[Any]:
    """A GEO file names its platform, whose table `fetch` leaves beside it."""
    text = geo_text(overview.path)
    for name in header_values(text, "Sample_platform_id") + header_values(text, "dataset_platform"):
        overview.facts["Platform"] = name
        if (table := overview.path.with_name(f"{keyword(name).upper()}.annot.gz")).is_file():
            return ["--platform", table]
        overview.notes.append(f"To turn probes into genes, run 'foreshock fetch {name}' and give it as --platform.")
    return []


def _design(overview: Overview, sheet: pd.DataFrame) -> list[Any]:
    """List the columns that could be stages, and give the options for the likeliest."""
    sizes = {name: counts[counts > 0] for name, column in sheet.items() for counts in [column.value_counts(sort=False)]}
    subject = named(sheet.columns, SUBJECT_COLUMNS)
    groups = [name for name in sizes if 2 <= len(sizes[name]) <= 50 and sizes[name].median() >= 3 and name != subject]
    groups.sort(key=lambda name: (not any(word in folded(name) for word in STAGE_COLUMNS), len(sizes[name]) < 3))
    if sheet.shape[1]:
        overview.facts["About samples"] = listing(sheet.columns, 12)
    for name in groups[:6]:
        overview.facts[f"Stages by {name}"] = listing(f"{label} (n={n:,})" for label, n in sizes[name].items())
    repeats = subject is not None and sizes[subject].max() > 1
    return ["--stage", groups[0], *(["--subject", subject] if repeats else [])] if groups else []


def _missing(count: int, total: int) -> str:
    return f"{count:,} values ({count / total:.1%})" if count else "none"


def _samples(overview: Overview) -> None:
    table = with_labels(Sheet.read(overview.path, overview.notes).table, overview.notes)
    overview.facts["Samples"] = f"{len(table):,}: {listing(table.iloc[:, 0], 3)}"
    design = _design(overview, table.iloc[:, 1:]) or ["--stage", "COLUMN"]
    if text := geo_text(overview.path):
        urls = header_values(text, "Series_supplementary_file")
        overview.facts["Values are in"] = listing(url.rpartition("/")[2] for url in urls) or "no supplementary file"
    overview.suggest("stages", "EXPRESSION", "--samples", overview.path, *design, "-o", "stages")


def _series(overview: Overview) -> None:
    series, by = series_and_keys(overview.path, None, None, None, overview.notes)
    times, table = series.index, read_table(overview.path)
    ends = [str(time).removesuffix(" 00:00:00") for time in (times.min(), times.max())]
    overview.facts |= {
        "Shape": f"{len(series):,} times x {series.shape[1]:,} variables",
        "Time": f"{times.name}, from {ends[0]} to {ends[1]}; {times.duplicated().sum():,} repeats",
        "Variables": listing(series.columns),
        "Missing": _missing(series.isna().to_numpy().sum(), series.size),
    }
    flags = ["--time", times.name] if times.name and times.name in table else []
    if by:
        varying = table.groupby(by, dropna=False)[list(series.columns.drop(by, errors="ignore"))].nunique().max() > 1
        flags += [word for name in by for word in ("--by", name)]
        flags += [] if varying.all() else [word for name in varying.index[varying] for word in ("--value", name)]
    overview.suggest("series", overview.path, *flags, "-o", "series")


def _network(overview: Overview) -> None:
    links = read_network(overview.path, notes=overview.notes)
    overview.facts["Links"] = f"{len(links):,}"
    if links["score"].notna().any():
        overview.facts["Scores"] = f"{links['score'].min():g} to {links['score'].max():g}"
    _companion(overview, pd.concat([links["gene1"], links["gene2"]]), "--network")


def _gene_sets(overview: Overview) -> None:
    sets = read_gene_sets(overview.path, notes=overview.notes)
    overview.facts["Sets"] = f"{len(sets):,}: {listing(sets, 2)}"
    _companion(overview, [gene for members in sets.values() for gene in members], "--gene-sets")


def _platform(overview: Overview) -> None:
    with reading(overview.path, "The platform table"):
        genes = read_platform(overview.path, overview.notes)
    overview.facts["Probes"] = f"{len(genes):,}, of which {(genes != '').sum():,} have exactly one gene"
    _companion(overview, genes[genes != ""], "--platform")


def _positions(overview: Overview) -> None:
    places = read_positions(overview.path, notes=overview.notes)
    overview.facts["Chromosomes"] = listing(places["chromosome"].unique(), 25)
    _companion(overview, places.index, "--positions")


def _companion(overview: Overview, genes: Any, flag: str) -> None:
    """Finish the overview of a file that goes with an expression matrix."""
    genes = pd.Index(genes, dtype=object).unique()
    overview.facts["Genes"] = f"{len(genes):,} {identifier_kind(genes)}: {listing(genes, 3)}"
    command, *design = ["genome"] if flag == "--positions" else ["stages", "--samples", "SHEET", "--stage", "COLUMN"]
    overview.suggest(command, "EXPRESSION", *design, flag, overview.path, "-o", command)


_DESCRIBERS: dict[str, Callable[[Overview], None]] = {
    "samples": _samples,
    "series": _series,
    "network": _network,
    "gene-sets": _gene_sets,
    "positions": _positions,
    "platform": _platform,
}
