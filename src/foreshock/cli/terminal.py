"""Progress on a terminal, and silence in a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def feedback() -> Iterator[None]:
    """Show progress bars, and announce compilation, while a command runs."""
    if not sys.stderr.isatty():
        yield
        return
    from numba.core import event
    from rich.console import Console
    from rich.progress import Progress

    from foreshock.parallel import progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                bars.console.print("Compiling for this machine. This takes a few seconds, once.", style="dim")

        def on_end(self, _: Any) -> None:
            pass

    with bars, event.install_listener("numba:compile", Announcer()):
        progress.set(bars)
        yield
