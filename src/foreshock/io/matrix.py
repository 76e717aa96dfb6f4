"""An expression matrix with its labels, in memory or still on disk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foreshock.io.limits import check_dense
from foreshock.io.stores import StoredMatrix
from foreshock.methods.scale import Scale


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Values for genes x samples, with a table about the genes and one about the samples."""

    matrix: Any
    """A float ndarray, a scipy CSC array or a StoredMatrix. Read it through `values` or `block`."""
    annotation: pd.DataFrame
    """A row for each gene. Where known, `chromosome` is text without "chr" and `position` is a number."""
    sheet: pd.DataFrame
    """A row for each sample; it has no columns when nothing is known about them."""
    scale: Scale = "log"
    """As `read_expression` settled it. It turns fold changes into log-ratios, so this is never "ratio"."""

    @property
    def genes(self) -> pd.Index:
        """The genes' identifiers, as unique text."""
        return self.annotation.index

    @property
    def samples(self) -> pd.Index:
        """The samples' names, as unique text."""
        return self.sheet.index

    @property
    def on_disk(self) -> bool:
        """Whether the values are in an h5ad or zarr store, so that `block` is cheap and `values` is not."""
        return isinstance(self.matrix, StoredMatrix)

    @cached_property
    def values(self) -> Any:
        """All values, genes x samples, with NaN where missing: an ndarray, or a CSC array if the input is sparse."""
        return self.matrix.read(slice(None)) if self.on_disk else self.matrix

    def block(self, start: int, stop: int) -> np.ndarray:
        """Dense values for all genes x the samples from `start` up to `stop`. Only these are read from a store."""
        check_dense(len(self.genes), len(self.samples[start:stop]))
        part = self.matrix.read(slice(start, stop)) if self.on_disk else self.matrix[:, start:stop]
        return part if isinstance(part, np.ndarray) else part.toarray()

    def select(self, samples: Any) -> "Expression":
        """Only the samples that a mask, or an array of positions, picks."""
        places = np.arange(len(self.samples))[np.asarray(samples)]
        matrix = self.matrix.select(places) if self.on_disk else self.matrix[:, places]
        return replace(self, matrix=matrix, sheet=self.sheet.iloc[places])

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads its own blocks, so values loaded here do not travel."""
        return {name: value for name, value in vars(self).items() if name != "values"}

    def __repr__(self) -> str:
        return f"<Expression: {len(self.genes):,} genes x {len(self.samples):,} samples>"
