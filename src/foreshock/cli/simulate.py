"""foreshock simulate"""

from enum import StrEnum
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from foreshock.cli.common import Out, Seed
from foreshock.errors import InputError
from foreshock.staging import staged_folder


class Kind(StrEnum):
    study = "study"
    seven_node = "seven-node"
    tumours = "tumours"
    cubic = "cubic"
    harvesting = "harvesting"
    hopf = "hopf"
    ricker = "ricker"
    network = "network"


def _size(text: str, most: int) -> Any:
    return typer.Option(metavar="N", min=1, max=most, help=text)


def simulate(
    kind: Annotated[
        Kind,
        typer.Argument(
            metavar="KIND",
            help="For stages: study, seven-node. For genome: tumours. "
            "For series: cubic, harvesting, hopf, ricker, network.",
        ),
    ],
    out: Out,
    steady: Annotated[bool, typer.Option("--steady", help="Let nothing tip or change.")] = False,
    genes: Annotated[int | None, _size("Genes of a study or of tumours.", 100_000)] = None,
    replicates: Annotated[int | None, _size("Samples at each stage.", 200)] = None,
    tumours: Annotated[int | None, _size("Tumours in the cohort.", 2000)] = None,
    points: Annotated[int | None, _size("Length of a series.", 1_000_000)] = None,
    noise: Annotated[float | None, typer.Option(min=0, help="Standard deviation of the noise.")] = None,
    seed: Seed = 0,
) -> None:
    """Write simulated data, and its known answer as truth.json."""
    from foreshock import simulate as systems

    simulators: dict[Kind, tuple[Any, dict[str, Any]]] = {
        Kind.study: (systems.staged_study, {"rise": 1}),
        Kind.seven_node: (systems.seven_node_study, {"q": [0.4] * 8}),
        Kind.tumours: (systems.tumour_cohort, {"changes": False}),
    }
    make, calm = simulators.get(kind, (partial(systems.simulate_series, kind.value), {"reach": 0}))
    options = {"genes": genes, "replicates": replicates, "tumours": tumours, "points": points, "noise": noise}
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := [name for name in given if name not in signature(make).parameters]:
        raise InputError(f"--{unknown[0]} does not apply to '{kind.value}'. Leave it out.")
    simulated = make(seed=seed, **given, **(calm if steady else {}))
    with staged_folder(out) as staging:
        files = write_simulation(simulated, staging)
    typer.echo(f"Wrote {', '.join(files)} to {out}")


def write_simulation(simulated: Any, folder: Path) -> list[str]:
    """Write each table of a simulator's answer as TSV and its truth as JSON. Return the files' names."""
    from foreshock.io.archive import write_json
    from foreshock.io.tsv import write_tsv

    tables = simulated._asdict()
    folder.mkdir(parents=True, exist_ok=True)
    write_json(tables.pop("truth"), folder / "truth.json")
    for name, table in tables.items():
        write_tsv(table, folder / f"{name}.tsv")
    return [*(f"{name}.tsv" for name in tables), "truth.json"]
