"""foreshock fetch"""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def fetch(
    name: Annotated[str, typer.Argument(help="A GEO accession (GSE30550, GDS507, GPL97), or 'string'.")],
    species: Annotated[
        str, typer.Option(metavar="NAME", help="For STRING: human, mouse, rat, ... or an NCBI taxon id.")
    ] = "human",
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to keep the files.", show_default="your cache folder")
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Download again what is already in the cache.")] = False,
) -> None:
    """Download a GEO study or the STRING network, and print the files' paths."""
    from foreshock import io

    notes: list[str] = []
    paths = io.fetch(name, species=species, cache=cache, refresh=refresh, notes=notes)
    typer.echo("\n".join(map(str, paths)))
    typer.echo("\n".join([*notes, f"Next: foreshock inspect {shlex.quote(str(paths[0]))}"]), err=True)
