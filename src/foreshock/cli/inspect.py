"""foreshock inspect"""

from pathlib import Path
from typing import Annotated

import typer

from foreshock.cli.common import Layer, Platform, Samples

_KINDS = "expression, samples, series, network, gene-sets, positions or platform"


def inspect(
    file: Annotated[Path, typer.Argument(help="Any file or folder that an analysis reads.")],
    samples: Samples = None,
    platform: Platform = None,
    layer: Layer = None,
    kind: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"What the file holds: {_KINDS}.", show_default="a guess")
    ] = None,
) -> None:
    """Show what is understood of a file, and the command to run next."""
    from foreshock.io import inspect_file

    typer.echo(inspect_file(file, kind=kind, samples=samples, platform=platform, layer=layer))
