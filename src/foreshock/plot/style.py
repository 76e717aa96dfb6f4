"""The look that all figures share."""

from typing import TYPE_CHECKING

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


def label(value: object, width: int = 28) -> str:
    """The user's text for a figure: on one line, shortened in the middle, and never read as mathematics."""
    text = f"{value:.10g}" if isinstance(value, float) else " ".join(str(value).split())
    text = "".join(filter(str.isprintable, text))
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[len(text) - (width - 1) // 2 :]}"
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # legends skip labels that start with an underscore
