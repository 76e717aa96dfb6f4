"""A report as data. Each analysis describes its page with these; rendering knows no science."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHEN_2016 = (
    "Chen P, Li Y (2016). The decrease of consistence probability: at the crossroad of catastrophic transition of a "
    "biological system. BMC Systems Biology 10:50."
)
LIU_2015 = (
    "Liu R, Chen P, Aihara K, Chen L (2015). Identifying early-warning signals of critical transitions with strong "
    "noise by dynamical network markers. Scientific Reports 5:17501."
)
SEIFERT_2014 = (
    "Seifert M, et al. (2014). Autoregressive higher-order hidden Markov models: exploiting local chromosomal "
    "dependencies in the analysis of tumor expression profiles. PLoS ONE 9(6):e100295."
)


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its files in figures/: ours, never the user's text."""
    title: str
    how_to_read: str
    draw: Callable[["Axes"], object]
    size: tuple[float, float]
    """In inches. Keep the width at 8, or at 4 for two figures side by side."""

    @classmethod
    def of(
        cls, name: str, title: str, how: str, plot: Callable[..., Any], *args: Any, size: Any = (8, 3.3), **options: Any
    ) -> Self:
        """The figure that `plot(*args, **options, ax=ax)` draws."""
        return cls(name, title, how, lambda ax: plot(*args, **options, ax=ax), size)


@dataclass(frozen=True)
class Table:
    title: str
    frame: pd.DataFrame
    """A named index is shown as the first column. A long table is cut, with a word on where the rest is."""
    note: str = ""


@dataclass(frozen=True)
class Picker:
    """One figure or table at a time. Every option is drawn, so keep to a dozen or so figures."""

    label: str
    options: Mapping[str, Figure | Table]


@dataclass(frozen=True)
class Browser:
    """Samples along the genome, any of which the page draws when it is asked for."""

    label: str
    first: str
    """The sample to show at first."""
    still: Figure
    """One of them, for figures/. Its title and its line on how to read it serve for all."""
    genes: pd.DataFrame
    """In genome order, with their chromosome and start."""
    ratios: pd.DataFrame
    """Genes x samples, as are the next three."""
    dosage: pd.DataFrame
    states: pd.DataFrame
    segments: np.ndarray
    """-1 in a lost segment, 1 in a gained one, and otherwise 0."""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    items: Sequence[Figure | Table | Picker | Browser] = ()


@dataclass(frozen=True)
class Page:
    title: str
    """The verdict in a few words, such as "No tipping point found"."""
    answer: str
    """What that means and how sure it is. Usually the result's headline."""
    facts: Mapping[str, str]
    """Three to five key numbers, by label."""
    sections: Sequence[Section]
    """The evidence, then quality checks. The result's notes and provenance are added to every page."""
    methods: str
    """A paragraph ready for a paper, with the parameters used."""
    citations: Sequence[str]
    tone: Literal["found", "quiet", "neutral"] = "neutral"
