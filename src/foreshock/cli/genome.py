"""foreshock genome"""

import tempfile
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


def _method(*names: str, **options: Any) -> Any:
    return Option(*names, **options, rich_help_panel="Method")


def genome(
    expression: Annotated[
        Path, Argument(metavar="EXPRESSION", help="Counts, TPM, logs or log2 ratios, for genes and samples.")
    ],
    out: Out,
    samples: Samples = None,
    reference: Annotated[
        str | None,
        Option(metavar="COLUMN=VALUE", help="The normal samples, by a condition or as A,B,C; or 'cohort'."),
    ] = None,
    positions: Annotated[
        str | None, Option(metavar="NAME|FILE", help="GRCh38, GRCh37, GRCm38, or a GTF, BED or gene order file.")
    ] = None,
    assembly: Annotated[
        str | None, Option(metavar="NAME", help="Assembly of your own positions, if it is not recognised.")
    ] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Rank genes and pathways for each group.")] = None,
    gene_sets: GeneSets = None,
    platform: Platform = None,
    layer: Layer = None,
    scale: Scale = None,
    preset: Annotated[str | None, _method(metavar="NAME", help="'published' calls genes as the paper does.")] = None,
    order: Annotated[int, _method(help="Markov order of the gene calls' HMM.")] = 2,
    ar_order: Annotated[int, _method(help="Its autoregressive order.")] = 2,
    train_on: Annotated[str, _method(metavar="WHAT", help="'samples', or their 'average' profile.")] = "samples",
    model: Annotated[
        Path | None, _method(metavar="FILE|DIR", help="An earlier model.json; or its folder, for its reference too.")
    ] = None,
    compare: Annotated[bool, _method("--compare", help="Compare models over orders, starts and priors.")] = False,
    copy_number: Annotated[
        Path | None, _method(metavar="FILE", help="Measured log2 copy ratios, by which to compare models.")
    ] = None,
    keep_sex_chromosomes: Annotated[
        bool, _method("--keep-sex-chromosomes", help="Call Y and all of X too; for samples of one sex.")
    ] = False,
    seed: Seed = 0,
    jobs: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the genes and regions of each tumour that are under- or over-expressed."""
    target = check_destination(out, [expression, samples, positions, gene_sets, platform, model, copy_number])
    from foreshock.genome import scan_genome

    # Large matrices are streamed to disk near the output, where workers can see them, and then linked into it.
    nearby = next(parent for parent in target.parents if parent.exists())
    with workers(jobs, scheduler) as pool, tempfile.TemporaryDirectory(prefix=".partial-", dir=nearby) as scratch:
        result = scan_genome(
            expression,
            samples,
            reference=reference,
            positions=positions,
            assembly=assembly,
            group=group,
            gene_sets=gene_sets,
            preset=preset,
            order=order,
            ar_order=ar_order,
            train_on=train_on,
            model=model,
            compare=compare,
            copy_number=copy_number,
            keep_sex_chromosomes=keep_sex_chromosomes,
            platform=platform,
            layer=layer,
            scale=scale,
            overflow=Path(scratch) / "matrices.zarr",
            seed=seed,
            jobs=pool,
        )
        finish(result, out)
