"""A result as a folder with a report that works offline."""

import os
from importlib import import_module
from pathlib import Path

from foreshock.report.render import render
from foreshock.result import Result
from foreshock.staging import staged_folder

__all__ = ["write_report"]


def write_report(result: Result, folder: str | os.PathLike[str]) -> Path:
    """Save `result` to `folder` with report.html and figures/, whole or not at all. Return the report's path."""
    page = import_module(f"{__name__}.{result.analysis}").describe(result)
    with staged_folder(folder) as staging:
        result.write_files(staging)
        (staging / "report.html").write_text(render(page, result, staging / "figures"), encoding="utf-8")
    return Path(folder) / "report.html"
