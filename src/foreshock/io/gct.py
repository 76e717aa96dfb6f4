"""GenePattern's GCT format, versions 1.2 and 1.3."""

import re

import pandas as pd

from foreshock.errors import InputError
from foreshock.io.cells import split_cells
from foreshock.io.matrix import Expression
from foreshock.io.numeric import measured, to_numbers

_FILLER = "-666"


def is_gct(text: str) -> bool:
    """Whether `text` starts with GCT's version line."""
    return bool(re.match(r"#1\.[23]\s", text))


def from_gct(text: str, notes: list[str]) -> Expression:
    """The matrix, checked against the size that the file declares, with its row and column metadata."""
    if not (top := re.match(r"#1\.[23]\s+(\d+)\t(\d+)(?:\t(\d+)\t(\d+))?[\t ]*(\r\n|\r|\n)", text)):
        raise InputError("its second line should give the numbers of genes and samples, as a GCT file's does.")
    genes, samples, gene_fields, sample_fields = int(top[1]), int(top[2]), int(top[3] or 1), int(top[4] or 0)
    cells = split_cells(text[top.end() :], notes, delimiter="\t", first_row=3, matrix=not sample_fields)
    found = len(cells) - sample_fields, cells.shape[1] - gene_fields - 1
    if found != (genes, samples):
        raise InputError(
            f"it declares {genes:,} genes x {samples:,} samples but holds {found[0]:,} x {found[1]:,}. "
            "If it was cut short, download it again; if it was edited, correct its second line."
        )
    labels, values = cells.iloc[:, : gene_fields + 1].astype(object), cells.iloc[:, gene_fields + 1 :]
    annotation = labels.iloc[sample_fields:].set_index(labels.columns[0])
    fields = {labels.iat[row, 0]: values.iloc[row].replace(_FILLER, "").array for row in range(sample_fields)}
    numbers = measured(to_numbers(values.iloc[sample_fields:]), notes)
    return Expression(numbers, annotation.mask(annotation == _FILLER), pd.DataFrame(fields, values.columns))
