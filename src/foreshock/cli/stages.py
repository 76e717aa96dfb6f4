"""foreshock stages"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from foreshock.cli.common import (
    GeneSets,
    Layer,
    Out,
    Platform,
    Samples,
    Scale,
    Scheduler,
    Seed,
    Threads,
    finish,
    workers,
)
from foreshock.staging import check_destination

DESIGN, METHOD = "Design", "Method"


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, rich_help_panel=DESIGN)


def _condition(text: str) -> Any:
    return Option(metavar="COLUMN=VALUE", help=text, rich_help_panel=DESIGN)


def stages(
    expression: Annotated[
        Path, Argument(metavar="EXPRESSION", help="Counts, intensities or logs, for genes and samples.")
    ],
    stage: Annotated[str, Option(metavar="COLUMN", help="Column of the sheet with each sample's stage or time.")],
    out: Out,
    samples: Samples = None,
    stage_order: Annotated[
        str | None, Option(metavar="A,B,C", help="The stages in order, if labels do not say.", rich_help_panel=DESIGN)
    ] = None,
    bins: Annotated[
        int | None, Option(metavar="N", help="Cut pseudotime into this many stages.", rich_help_panel=DESIGN)
    ] = None,
    subject: Annotated[str | None, _column("Who gave each sample: for repeated visits, or donors of cells.")] = None,
    batch: Annotated[str | None, _column("Batches, whose effects are removed.")] = None,
    covariates: Annotated[
        list[str] | None,
        Option("--covariate", metavar="COLUMN", help="Remove this effect too. Repeatable.", rich_help_panel=DESIGN),
    ] = None,
    where: Annotated[list[str] | None, _condition("Study only these samples. Repeatable.")] = None,
    control: Annotated[list[str] | None, _condition("The control arm, which a rise must also exceed.")] = None,
    reference: Annotated[list[str] | None, _condition("Healthy samples to score each person against.")] = None,
    network: Annotated[Path | None, Option(metavar="FILE", help="Links between genes, such as STRING's.")] = None,
    min_score: Annotated[float | None, Option(metavar="X", help="Keep only links with at least this score.")] = None,
    gene_sets: GeneSets = None,
    platform: Platform = None,
    layer: Layer = None,
    scale: Scale = None,
    moments: Annotated[
        int | None, Option(metavar="ORDER", help="Also search moments up to this order.", rich_help_panel=METHOD)
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="'published' gives the C-score as printed.", rich_help_panel=METHOD)
    ] = None,
    alpha: Annotated[float, Option(help="Accepted chance of a false alarm.", rich_help_panel=METHOD)] = 0.05,
    resamples: Annotated[int, Option(help="How many times the stages are shuffled.", rich_help_panel=METHOD)] = 999,
    seed: Seed = 0,
    jobs: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the stage of a study at which the system is about to tip, and the genes that lead."""
    check_destination(out, [expression, samples, network, gene_sets, platform])
    from foreshock.stages import scan_stages

    with workers(jobs, scheduler) as pool:
        result = scan_stages(
            expression,
            samples,
            stage=stage,
            stage_order=stage_order,
            bins=bins,
            subject=subject,
            batch=batch,
            covariates=covariates or (),
            where=where,
            control=control,
            reference=reference,
            network=network,
            min_score=min_score,
            gene_sets=gene_sets,
            moments=moments,
            preset=preset,
            platform=platform,
            layer=layer,
            scale=scale,
            alpha=alpha,
            resamples=resamples,
            seed=seed,
            jobs=pool,
        )
    finish(result, out)
