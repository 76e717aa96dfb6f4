"""The command line: a file for each command, and no science."""

import gc
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

import foreshock
from foreshock.cli.terminal import feedback
from foreshock.errors import InputError

BAD_INPUT = 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in ("stages", "series", "genome", "monitor", "inspect", "fetch", "simulate", "demo"):
    app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"foreshock {foreshock.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find where a complex system changes state, and say how sure that is."""
    if not {"-h", "--help"} & set(sys.argv):
        context.with_resource(feedback())


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, so that partial files go
    gc.set_threshold(100_000)  # imports make many objects that live on, and scanning them is slow
    try:
        app()
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else str(error), 1)
    except MemoryError:
        _fail("Out of memory. Use fewer genes or samples, or a machine with more.", 1)


def _fail(message: str, status: int) -> None:
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {message}", err=True)
    sys.exit(status)
