"""Paths as people type them: from their home folder, or to one sheet of a workbook, as in ~/study.xlsx#Counts."""

import os
import re
from pathlib import Path

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SHEET = re.compile(rf"(?i)(.*(?:{'|'.join(map(re.escape, WORKBOOKS))}))#([^/\\]+)")


def file_of(path: str | os.PathLike[str]) -> Path:
    named = _SHEET.fullmatch(os.fspath(path))
    return Path(os.path.expanduser(named[1] if named else path))  # noqa: PTH111 (Path's own raises for an unknown user)


def sheet_of(path: str | os.PathLike[str]) -> str | None:
    named = _SHEET.fullmatch(os.fspath(path))
    return named[2] if named else None
