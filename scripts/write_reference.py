"""Write the reference pages of docs/ from the code. A test fails when they are out of date."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer

import foreshock
from foreshock.cli import app

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py. Change the code, then run that. -->"
API = {
    "Analyses": ["scan_stages", "scan_series", "scan_genome"],
    "Saving and loading": ["write_report", "load"],
    "Parts of the analyses": ["Monitor", "rolling_indicators", "kendall_tau", "estimate_dosage", "AutoregressiveHMM"],
}
RESULTS = [
    "stages.StagesResult",
    "series.SeriesResult",
    "series.SeriesCollection",
    "series.MonitorResult",
    "genome.GenomeResult",
    "genome.Comparison",
]


def table(heading: list[str], rows: list[list[str]]) -> str:
    cells = ([" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *cells))


def command_page() -> list[str]:
    parts = [
        "# Command line",
        "Exit status is 0 for any finished analysis, whatever it found; 2 for bad input; and 1 when the system fails "
        "it, as with a full disk. Progress shows on a terminal only. [Results](results.md) says what `DIR` gets.",
    ]
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        rows = [[f"`{usage(option)}`", option.help or "", default(option)] for option in command.params]
        parts += [f"## foreshock {name}", command.help, table(["Option", "Meaning", "Default"], rows)]
    return parts


def usage(option: Any) -> str:
    if option.param_type_name == "argument":
        return option.metavar or option.name.upper()
    names = ", ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or 'NUMBER'}"


def default(option: Any) -> str:
    if option.required:
        return "required"
    if isinstance(option.show_default, str):
        return option.show_default
    return "" if option.default is None or option.default is False else f"`{option.default}`"


def api_page() -> list[str]:
    parts = [
        "# Python API",
        "Every input may be a path or the object in memory, and is never changed. Bad input raises "
        "`foreshock.InputError`, a `ValueError`. [Result fields](result-fields.md) lists what comes back.",
    ]
    for title, names in API.items():
        parts.append(f"## {title}")
        for name in names:
            item = getattr(foreshock, name)
            parts += [
                f"### foreshock.{name}",
                f"```py\n{textwrap.fill(call(item), 116, subsequent_indent='    ')}\n```",
            ]
            text, _, arguments = (inspect.getdoc(item) or "").split("\n>>>")[0].partition("\nArgs:\n")
            parts.append(text.strip())
            if rows := re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.M):
                parts.append(table(["Argument", "Meaning"], [[f"`{name}`", meaning] for name, meaning in rows]))
            if inspect.isclass(item):
                parts.append(summaries(item))
    for package in ("plot", "simulate", "io"):
        module = getattr(foreshock, package)
        parts += [f"## foreshock.{package}", module.__doc__.strip(), summaries(module)]
    return parts


def call(item: Any) -> str:
    signature = inspect.signature(item)
    shown = [part.replace(annotation=part.empty) for name, part in signature.parameters.items() if name != "self"]
    return f"{item.__name__}{inspect.Signature(shown)}"


def summaries(owner: Any) -> str:
    functions = [item for name, item in inspect.getmembers(owner, inspect.isroutine) if not name.startswith("_")]
    rows = [[f"`{call(item)}`", (inspect.getdoc(item) or "").split("\n\n")[0]] for item in functions]
    return table(["Call", "What it does"], rows)


def fields_page() -> list[str]:
    parts = [
        "# Result fields",
        "Every result also has `headline`, `notes`, `provenance` and `save(folder)`. On disk, a table is "
        "`<field>.tsv` and a single value is in `summary.json`: see [Results](results.md).",
    ]
    for path in RESULTS:
        package, name = path.split(".")
        definition: Any = ast.parse(inspect.getsource(getattr(getattr(foreshock, package), name))).body[0]
        rows = [
            [f"`{ast.unparse(field.target)}`", ast.unparse(field.annotation).replace("pd.", ""), described(after)]
            for field, after in pairwise([*definition.body, None])
            if isinstance(field, ast.AnnAssign)
        ]
        parts += [f"## {name}", ast.get_docstring(definition) or "", table(["Field", "Type", "Meaning"], rows)]
    return parts


def described(statement: Any) -> str:
    return ast.literal_eval(statement.value) if isinstance(statement, ast.Expr) else ""


def pages() -> dict[Path, str]:
    made = {"cli.md": command_page(), "api.md": api_page(), "result-fields.md": fields_page()}
    return {DOCS / name: "\n\n".join(filter(None, [GENERATED, *parts])) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
