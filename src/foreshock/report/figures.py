"""Draw a report's figures, to files and to images for the page."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

from foreshock.plot.style import INK
from foreshock.report.page import Figure

MOST_INLINE_ARTISTS = 500
STYLE: Any = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 10,
    "legend.fontsize": 8.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "foreshock",
    "agg.path.chunksize": 10_000,
}


def draw(figure: Figure, folder: Path | None) -> str:
    """Return `figure` as a data URL, and save it as SVG and PNG if given a folder."""
    import matplotlib.figure
    import matplotlib.style

    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas.add_subplot())
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)  # laid out once, not again for each format
        inline = "png" if _is_dense(canvas) else "svg"
        images = {kind: _image(canvas, kind) for kind in (("svg", "png") if folder else (inline,))}
    if folder:
        folder.mkdir(exist_ok=True)
        for kind, image in images.items():
            (folder / f"{figure.name}.{kind}").write_bytes(image)
    media = "image/svg+xml" if inline == "svg" else "image/png"
    return f"data:{media};base64,{base64.b64encode(images[inline]).decode()}"


def _is_dense(canvas: Any) -> bool:
    """Whether a PNG would be smaller than an SVG, and quicker to scroll past."""
    artists = [artist for ax in canvas.axes for artist in (*ax.collections, *ax.lines, *ax.images)]
    return len(artists) > MOST_INLINE_ARTISTS or any(artist.get_rasterized() for artist in artists)


def _image(canvas: Any, kind: str) -> bytes:
    stream = io.BytesIO()
    canvas.savefig(stream, format=kind, metadata={"Date": None})
    return stream.getvalue()
