"""foreshock monitor"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from foreshock.cli.common import finish
from foreshock.cli.series import Backwards, Log, Season, SeriesTable, Time, Value
from foreshock.errors import InputError
from foreshock.staging import check_destination


def monitor(
    table: SeriesTable,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="JSON file that carries the watch from one run to the next.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Also write a report to this folder.")
    ] = None,
    time: Time = None,
    value: Value = None,
    backwards: Backwards = None,
    season: Season = None,
    log: Log = None,
    alpha: Annotated[float | None, Option(help="Chance of any false alarm in the watch.", show_default="0.05")] = None,
    start: Annotated[int | None, Option(metavar="N", help="Points at the first look.", show_default="60")] = None,
    horizon: Annotated[
        int | None, Option(metavar="N", help="Points at which the watch ends.", show_default="never")
    ] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same result.", show_default="0")] = None,
) -> None:
    """Replay a series, or feed new points to a saved watch, and report the first alarm."""
    if out:
        check_destination(out, [table])
    from foreshock.series import Monitor

    options = {"alpha": alpha, "start": start, "horizon": horizon, "seed": seed}
    given = {
        name: option
        for name, option in (options | {"backwards": backwards, "season": season, "log": log}).items()
        if option is not None
    }
    watch = Monitor.load(state) if state and state.exists() else Monitor(**given)  # type: ignore[arg-type]
    for name, option in given.items():
        if option != watch.settings[name]:
            raise InputError(
                f"The watch in {state} began with {name} = {watch.settings[name]}, which cannot change on the way. "
                "Leave the option out, or name a new --state file."
            )
    result = watch.update(table, time=time, value=value)
    if out:
        finish(result, out)
    else:
        echo(result.headline)
    if state:
        watch.save(state)
