"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path

from foreshock.errors import InputError, check_choice, listing
from foreshock.io.files import EMPTY, extension
from foreshock.io.labels import folded
from foreshock.io.limits import check_table, check_unpacked
from foreshock.paths import file_of, sheet_of


def sheet_names(path: str | PathLike[str]) -> list[str]:
    """The sheets of a workbook; none if it cannot be read, which reading it will then explain."""
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError, OSError), CalamineWorkbook.from_path(Path(path)) as book:
        return book.sheet_names
    return []


def workbook_text(path: str | PathLike[str], prefer: str, notes: list[str]) -> str:
    """One sheet as tab-separated text: the one in `path`, or the largest of those that match `prefer`, or of all."""
    from python_calamine import CalamineError, CalamineWorkbook

    path, wanted = file_of(path), sheet_of(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()))
    has_merges = extension(path) != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            preferred = [name for name in names if re.search(prefer, name, re.IGNORECASE)]
            if wanted is not None:
                preferred = [next((name for name in names if folded(name) == folded(wanted)), wanted)]
                check_choice("sheet", preferred[0], names)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in preferred or names)
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            check_table(sheet.height, sheet.width)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook ({error}). Save it again as xlsx or CSV.") from None
    if not rows:
        raise InputError(EMPTY)
    if len(names) > 1 and wanted is None:
        notes.append(f"Of the sheets {listing(names)}, '{sheet.name}' was read. Name another as {path.name}#SHEET.")
    for (top, left), (bottom, _) in (has_merges and sheet.merged_cell_ranges) or []:
        for row in rows[top + 1 : bottom + 1]:  # A label merged down several rows belongs to each.
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    whole = ([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows)
    csv.writer(text, delimiter="\t").writerows(whole)
    return text.getvalue()
