"""The look that all figures share."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#CC79A7"
INK, GREY, FAINT = "#1f2933", "#7b8794", "#d9dee3"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
DIVERGING, SEQUENTIAL = "RdBu_r", "viridis"


def axes(ax: "Axes | None", size: tuple[float, float] = (8, 3.4)) -> "Axes":
    """Return `ax`, or the Axes of a new pyplot figure, in the house style."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.set_prop_cycle(color=PALETTE)
    return ax


def legend_above(ax: "Axes", **style: Any) -> "Axes":
    """Put the legend, if there is anything to name, over the top right corner, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        columns = 4 if ax.bbox.width / ax.figure.dpi > 5 else 1
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0.2, frameon=False, **style)
    return ax


def label(value: object, width: int = 28) -> str:
    """The user's text for a figure: on one line, shortened in the middle, and never read as mathematics."""
    text = f"{value:.10g}" if isinstance(value, float) else " ".join(str(value).split())
    text = "".join(filter(str.isprintable, text))
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[len(text) - (width - 1) // 2 :]}"
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # legends skip labels that start with an underscore
