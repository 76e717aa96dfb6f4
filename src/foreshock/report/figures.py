"""Draw a report's figures, to files and to images for the page."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

from foreshock.plot.style import INK
from foreshock.report.page import Figure

LARGEST_INLINE_SVG = 150_000  # bytes; past this a PNG is smaller and scrolls faster
STYLE: Any = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 10,
    "legend.frameon": False,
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
        images = {"svg": _image(canvas, "svg", metadata={"Date": None})}
        inline = "svg" if len(images["svg"]) <= LARGEST_INLINE_SVG else "png"
        if folder or inline == "png":
            images["png"] = _image(canvas, "png")
    if folder:
        folder.mkdir(exist_ok=True)
        for kind, image in images.items():
            (folder / f"{figure.name}.{kind}").write_bytes(image)
    media = "image/svg+xml" if inline == "svg" else "image/png"
    return f"data:{media};base64,{base64.b64encode(images[inline]).decode()}"


def _image(canvas: Any, kind: str, **options: Any) -> bytes:
    stream = io.BytesIO()
    canvas.savefig(stream, format=kind, **options)
    return stream.getvalue()
