"""foreshock demo"""

from pathlib import Path

import typer

from foreshock.cli.common import Out, Seed, Threads, finish
from foreshock.cli.simulate import write_simulation
from foreshock.staging import staged_folder


def demo(out: Out = Path("foreshock-demo"), seed: Seed = 0, jobs: Threads = None) -> None:
    """Run the three analyses on simulated data, and show each answer beside the truth."""
    from foreshock import scan_genome, scan_series, scan_stages, simulate

    data = out / "data"
    study, cohort = simulate.staged_study(seed=seed), simulate.tumour_cohort(seed=seed)
    population = simulate.simulate_series("harvesting", seed=seed)
    with staged_folder(out) as staging:  # an earlier demo's results stay until they are replaced below
        for name, simulated in (("stages", study), ("series", population), ("genome", cohort)):
            write_simulation(simulated, staging / "data" / name)

    expression, samples = data / "stages/expression.tsv", data / "stages/samples.tsv"
    _introduce(
        f"stages {expression} --samples {samples} --stage stage -o {out / 'stages'}",
        f"a module of {len(study.truth['markers'])} genes tips at stage {study.truth['tipping_stage']}.",
    )
    finish(scan_stages(expression, samples, stage="stage", seed=seed, jobs=jobs), out / "stages")

    table = data / "series/series.tsv"
    _introduce(
        f"series {table} --time time -o {out / 'series'}",
        f"a population is harvested ever harder, and collapses through a fold at time {population.truth['jump_time']}.",
    )
    finish(scan_series(table, time="time", seed=seed, jobs=jobs), out / "series")

    expression, samples = data / "genome/expression.tsv", data / "genome/samples.tsv"
    changed = [segment["sample"] for segment in cohort.truth["segments"]]
    _introduce(
        f"genome {expression} --samples {samples} --reference type=normal --group subtype -o {out / 'genome'}",
        f"{len(set(changed))} tumours have {len(changed)} gained or lost regions between them.",
    )
    result = scan_genome(expression, samples, reference="type=normal", group="subtype", seed=seed, jobs=jobs)
    finish(result, out / "genome")


def _introduce(command: str, truth: str) -> None:
    typer.secho(f"\n$ foreshock {command}", bold=True)
    typer.secho(f"The truth: {truth}", fg="cyan")
