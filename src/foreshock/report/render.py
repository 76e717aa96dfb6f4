"""A page's description to one HTML file."""

import base64
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from foreshock.parallel import tracked
from foreshock.report.figures import draw
from foreshock.report.page import Browser, Figure, Page, Picker, Table
from foreshock.result import Result

MOST_ROWS, MOST_COLUMNS, MOST_CELLS, LONGEST_TEXT = 5_000, 60, 40_000, 300
STEPS = 16, 40  # in a unit of log2 ratio and of dosage, for a byte to hold each


def render(page: Page, result: Result, figure_folder: Path) -> str:
    """Return the page's HTML. Its figures, and the first of each picker, are also saved in `figure_folder`."""
    items = [item for section in page.sections for item in section.items]
    figures = [
        (option, figure_folder if position == 0 else None)
        for item in items
        for position, option in enumerate(item.options.values() if isinstance(item, Picker) else [item])
        if isinstance(option, Figure)
    ]
    figures += [(item.still, figure_folder) for item in items if isinstance(item, Browser)]
    images = {id(figure): draw(figure, folder) for figure, folder in tracked(figures, "Drawing", len(figures))}

    environment = Environment(
        loader=PackageLoader("foreshock.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image": lambda figure: images[id(figure)], "table_data": _table_data}
    environment.filters["browser_data"] = _browser_data
    environment.tests |= {
        "figure": lambda item: isinstance(item, Figure),
        "browser": lambda item: isinstance(item, Browser),
        "picker": lambda item: isinstance(item, Picker),
    }
    return environment.get_template("report.html").render(page=page, result=result)


def _browser_data(browser: Browser) -> dict[str, Any]:
    """The matrices travel as one compressed run of bytes: ratios, dosage, states and segments, sample by sample."""
    planes = [browser.ratios * STEPS[0], browser.dosage * STEPS[1], browser.states, browser.segments]
    packed = np.stack([np.nan_to_num(np.rint(np.asarray(plane).T).clip(-127, 127), nan=-128) for plane in planes])
    genes = browser.genes
    return {
        "samples": browser.ratios.columns.tolist(),
        "first": browser.ratios.columns.get_loc(browser.first),
        "genes": genes.index.tolist(),
        "megabases": (genes["start"] / 1e6).round(2).tolist(),
        "chromosomes": list(genes.groupby("chromosome", sort=False).size().items()),
        "steps": STEPS,
        "bytes": base64.b64encode(zlib.compress(packed.astype(np.int8).tobytes(), 1)).decode(),
    }


def _table_data(table: Table) -> dict[str, Any]:
    frame = table.frame
    shown = frame.iloc[: min(MOST_ROWS, MOST_CELLS // max(1, min(frame.shape[1], MOST_COLUMNS))), :MOST_COLUMNS]
    if any(shown.index.names) or not pd.api.types.is_integer_dtype(shown.index):
        shown = shown.reset_index(allow_duplicates=True)
    cut = len(shown) < len(frame) or frame.shape[1] > MOST_COLUMNS
    return {
        "columns": [str(name) for name in shown.columns],
        "rows": [[_cell(value) for value in row] for row in shown.itertuples(index=False, name=None)],
        "cut": f"Part of {len(frame):,} rows x {frame.shape[1]:,} columns; the TSV files hold all." if cut else "",
    }


def _cell(value: Any) -> str | float | None:
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    if pd.isna(value):
        return None
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return int(value)
    if pd.api.types.is_float(value) and math.isfinite(value):
        return float(f"{value:.10g}" if abs(value) >= 1000 else f"{value:.6g}")
    text = str(value).removesuffix(" 00:00:00")
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
