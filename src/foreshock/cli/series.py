"""foreshock series"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from foreshock.cli.common import Out, Scheduler, Seed, Threads, finish, workers
from foreshock.staging import check_destination


def _record(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Record", **more)


def _indicator(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Indicators (these leave the verdict as it is)", **more)


SeriesTable = Annotated[Path, Argument(metavar="TABLE", help="A row for each time and a column for each variable.")]
Time = Annotated[str | None, _record("Column of dates or numbers.", metavar="COLUMN")]
Value = Annotated[list[str] | None, _record("Variable to use; by default all. Repeatable.", metavar="COLUMN")]
Backwards = Annotated[bool | None, _record("Whether larger times are earlier, as ages are.", "--backwards/--forwards")]
Season = Annotated[
    float | None, _record("Length of a season, in the unit of time; 0 leaves cycles in.", show_default="found")
]
Log = Annotated[bool | None, _record("Take logarithms.", "--log/--no-log", show_default="of skewed abundances")]


def series(
    table: SeriesTable,
    out: Out,
    time: Time = None,
    value: Value = None,
    by: Annotated[
        list[str] | None, _record("Tells the series of a long table apart. Repeatable.", metavar="COLUMN")
    ] = None,
    until: Annotated[str | None, _record("Use only what comes before this time, or column.", metavar="TIME")] = None,
    backwards: Backwards = None,
    season: Season = None,
    log: Log = None,
    keep_jump: Annotated[bool, _record("Analyse the whole record even if it holds a jump.", "--keep-jump")] = False,
    alpha: Annotated[float, Option(help="Accepted chance of a false alarm.")] = 0.05,
    indicators: Annotated[str | None, _indicator("Such as variance,ac1,dfa; or all, or none.", metavar="A,B")] = None,
    window: Annotated[float, _indicator("A share of the series, or a number of points.")] = 0.25,
    expanding: Annotated[bool, _indicator("Start every window at the first point.", "--expanding")] = False,
    detrend: Annotated[str, _indicator("gaussian, lowess, linear, difference or none.", metavar="NAME")] = "gaussian",
    bandwidth: Annotated[float, _indicator("Of the detrending: a share, or a number of points.")] = 0.2,
    moments: Annotated[int, _indicator("Order of the moment expansion; 0 skips it.", metavar="ORDER")] = 2,
    moment_window: Annotated[int, _indicator("Points over which each moment is taken.", metavar="N")] = 10,
    surrogates: Annotated[int, _indicator("Steady series that each trend is compared with.", metavar="N")] = 99,
    seed: Seed = 0,
    jobs: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Test whether a time series is losing resilience: recovering ever more slowly from disturbance."""
    check_destination(out, [table])
    from foreshock.series import scan_series

    with workers(jobs, scheduler) as pool:
        result = scan_series(
            table,
            time=time,
            value=value,
            by=by,
            until=until,
            backwards=backwards,
            season=season,
            log=log,
            keep_jump=keep_jump,
            alpha=alpha,
            indicators=indicators,
            window=window,
            expanding=expanding,
            detrend=detrend,
            bandwidth=bandwidth,
            moments=moments,
            moment_window=moment_window,
            surrogates=surrogates,
            seed=seed,
            jobs=pool,
        )
    finish(result, out)
