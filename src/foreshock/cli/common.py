"""Options and steps that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreshock.errors import InputError

if TYPE_CHECKING:
    from foreshock.parallel import Jobs
    from foreshock.result import Result

RUNNING = "Running"
CONNECT_SECONDS = 10


Out = Annotated[
    Path, typer.Option("--out", "-o", metavar="DIR", help="Folder to write. An earlier result is replaced.")
]
Samples = Annotated[Path | None, typer.Option(metavar="SHEET", help="Sample sheet: a row for each sample.")]
Platform = Annotated[Path | None, typer.Option(metavar="FILE", help="GEO platform table, to turn probes into genes.")]
Layer = Annotated[str | None, typer.Option(metavar="NAME", help="Layer of an AnnData file to use instead of X.")]
Scale = Annotated[
    str | None, typer.Option(metavar="NAME", help="counts, linear, log, ratio or log-ratio.", show_default="found")
]
GeneSets = Annotated[Path | None, typer.Option(metavar="GMT", help="Gene sets to test for enrichment.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.", rich_help_panel=RUNNING)]
Threads = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Threads to use.", show_default="every core", rich_help_panel=RUNNING),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Dask scheduler to spread the work.", rich_help_panel=RUNNING)
]


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator["Jobs"]:
    """The `jobs=` argument that --jobs and --scheduler ask for."""
    if scheduler is None:
        yield jobs
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answered at {scheduler}: {error}") from error
    with client:
        if not client.nthreads():
            typer.echo(f"Waiting for a worker to join {scheduler}.", err=True)
        yield client


def finish(result: "Result", out: Path) -> None:
    """Write the result's folder and tell the terminal the answer."""
    from foreshock.report import write_report

    report = write_report(result, out)
    typer.echo(f"{result.headline}\nReport: {report}")
