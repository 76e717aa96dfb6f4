"""False alarms and power of `scan_stages`, on simulated studies and on real ones with their stages shuffled.

Usage: validate_stages.py [--runs N] [--seed N] [--data DIR] [--only WORD] [PART ...]
"""

import argparse
import inspect
from dataclasses import fields
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock import scan_stages
from foreshock.io import matching_rows, read_expression
from foreshock.simulate.studies import SEVEN_NODE_GRID, seven_node_study, staged_study
from foreshock.stages.effects import members_of
from foreshock.stages.expansion import expanded
from foreshock.stages.options import Options
from foreshock.stages.study import prepare
from foreshock.stages.verdict import judge

REAL = {
    "flu": ("gse30550_flu", {"stage": "time", "where": "group=symptomatic"}),
    "flu, by subject": ("gse30550_flu", {"stage": "time", "where": "group=symptomatic", "subject": "subject"}),
    "liver": ("gse6764_hcc", {"stage": "stage", "where": "stage!=normal"}),
    "second liver cohort": ("gse89377_hcc", {"stage": "stage"}),
    "lymphoma": ("gse6136_lymphoma", {"stage": "stage"}),
    "stem cells": ("bargaje2017_ipsc", {"stage": "time"}),
}


def verdict(expression, samples, seed, **settings):
    """The verdict of `scan_stages`, without the descriptions that take most of its time: stage, p-value, markers."""
    defaults = {name: item.default for name, item in inspect.signature(scan_stages).parameters.items()}
    settings = defaults | {"stage": "stage", "seed": seed, "preset": "default"} | settings
    options = Options(**{field.name: settings[field.name] for field in fields(Options)})
    data = read_expression(expression, samples)
    study = prepare(data, options, pd.Index([]), [])
    study = expanded(study, options.moments, []) if options.moments else study
    judged = judge(study, options, jobs=1)
    best = judged.findings[0]
    if best.p_value > options.alpha:
        return None, best.p_value, set()
    return study.design.labels[best.stage], best.p_value, set(members_of(study, judged, best, seed).index)


def scenario(spoil=None, settings=None, **shape):
    """A function from a seed to a study, its truth and the settings to scan it with."""

    def make(seed):
        expression, samples, truth = staged_study(**{"replicates": 8, "rise": 1, "seed": seed} | shape)
        if spoil:
            expression, samples = spoil(expression, samples, np.random.default_rng([seed, 1]))
        return expression, samples, truth, ({"subject": "subject"} if "subject" in samples else {}) | (settings or {})

    return make


def noise_like(expression, rng):
    return rng.standard_normal(expression.shape) * expression.diff(axis=1).std(axis=1).to_numpy()[:, None]


def second_stage(samples):
    return (samples["stage"] == 2).to_numpy()


def bad_sample(expression, samples, rng):
    return expression + 3 * noise_like(expression, rng) * (np.arange(len(samples)) == 1), samples


def noisier_stage(expression, samples, rng, share=1.0):
    affected = rng.random((len(expression), 1)) < share
    return expression + noise_like(expression, rng) * second_stage(samples) * affected, samples


def stretched_stage(expression, samples, rng):
    means = expression.T.groupby(samples["stage"]).transform("mean").T
    return expression + (expression - means) * second_stage(samples), samples


def uneven_loading(expression, samples, rng):
    return expression + rng.normal(size=len(samples)) * np.where(second_stage(samples), 1, 0.1), samples


def low_counts(expression, samples, rng):
    depth = rng.normal(size=len(samples)) * np.where(second_stage(samples), 1.2, 0.3)
    return expression.clip(upper=25).add(depth - 5).rpow(2).apply(rng.poisson), samples


def copies(expression, samples, rng):
    twins = expression.iloc[np.tile(np.arange(50), 6)].reset_index(drop=True).add_prefix("copy", axis=0)
    return pd.concat(
        [expression, twins + 0.01 * rng.normal(size=twins.shape) * (np.arange(300) < 150)[:, None]]
    ), samples


def lanes(expression, samples, rng):
    """Each specimen is sequenced twice, and the sheet does not say so."""
    reads = [expression.clip(upper=25).sub(2).rpow(2).apply(rng.poisson).add_suffix(lane) for lane in "ab"]
    return pd.concat(reads, axis=1), pd.concat([samples.add_suffix(lane, axis=0) for lane in "ab"])


def switched_on(expression, samples, rng):
    """Forty genes that always fluctuate together are read 256 times at one stage, and hardly ever at the others."""
    logs = np.where(second_stage(samples), 8, rng.uniform(-4, 1)) + rng.normal(0, 0.5, len(samples))
    expression.iloc[:40] = logs + rng.normal(0, 0.25, (40, len(samples)))
    return expression.clip(upper=25).rpow(2).apply(rng.poisson), samples


def gaps(expression, samples, rng):
    return expression.mask(rng.random(expression.shape) < np.where(second_stage(samples), 0.3, 0.05)), samples


def missed_visits(expression, samples, rng):
    kept = rng.random(len(samples)) > 0.15
    return expression.loc[:, kept], samples[kept]


def batches(expression, samples, rng):
    batch = (rng.random(len(samples)) < np.where(second_stage(samples), 0.5, 0.15)).astype(int)
    return expression + rng.normal(0, 0.5, (len(expression), 2))[:, batch], samples.assign(batch=batch)


def donors(expression, samples, rng):
    """Every 30 cells have a donor of their own, in whom all modules are weaker or stronger than in others."""
    donor = np.arange(len(samples)) // 30
    means = expression.T.groupby(samples["stage"]).transform("mean").T
    left, strength, right = np.linalg.svd(expression - means, full_matrices=False)
    shared = (left[:, :3] * strength[:3]) @ right[:3]
    return expression + shared * (rng.lognormal(0, 0.3, donor.max() + 1) - 1)[donor], samples.assign(subject=donor)


def two_arms(expression, samples, rng):
    return expression, samples.assign(arm=np.arange(len(samples)) % 2)


def pseudotime(expression, samples, rng):
    time = rng.random(len(samples))
    switch = np.outer(
        rng.normal(size=len(expression)) * (rng.random(len(expression)) < 0.2), np.tanh((time - 0.55) * 12)
    )
    means = expression.T.groupby(samples["stage"]).transform("mean").T
    return expression - means + 8 + switch, samples.assign(stage=time)


CELLS = {"genes": 200, "stages": 5, "replicates": 120}
QUIET = {
    "standing modules and a shift in means": scenario(),
    "one bad sample": scenario(bad_sample),
    "a noisier stage": scenario(noisier_stage),
    "a noisier stage, of 3": scenario(noisier_stage, stages=3, replicates=15),
    "a fifth of the genes noisier at one stage": scenario(partial(noisier_stage, share=0.2)),
    "one gene in 30 noisier at one stage": scenario(partial(noisier_stage, share=1 / 30)),
    "all variation doubled at one stage": scenario(stretched_stage),
    "unequal groups, 3 to 20": scenario(replicates=[3, 20, 5, 12, 4, 9]),
    "heavy tails in genes and modules": scenario(heavy_tails=True),
    "4 replicates": scenario(replicates=4),
    "heavy tails, 4 replicates": scenario(heavy_tails=True, replicates=4),
    "counts": scenario(counts=True),
    "low counts, uneven depth at one stage": scenario(low_counts),
    "genes switched on at one stage": scenario(switched_on),
    "logs, uneven loading at one stage": scenario(uneven_loading),
    "duplicated genes": scenario(copies),
    "each sample in two lanes": scenario(lanes, replicates=4),
    "missing values, most at one stage": scenario(gaps),
    "subjects with missed visits": scenario(missed_visits, subjects=True),
    "batches": scenario(batches, {"batch": "batch"}),
    "50 replicates": scenario(replicates=50, genes=300),
    "2 stages": scenario(stages=2, replicates=12),
    "7 genes": scenario(genes=7, module_size=4, replicates=20),
    "7 genes, all variation doubled at one stage": scenario(stretched_stage, genes=7, module_size=4, replicates=20),
    "cells of donors who differ": scenario(donors, **CELLS),
    "a switch along pseudotime": scenario(pseudotime, **CELLS),
    "a rise in both arms": scenario(two_arms, {"control": "arm=1"}, replicates=16, rise=6),
    "moment expansion, heavy tails": scenario(settings={"moments": 2}, heavy_tails=True, genes=300),
}
TIPPING = {
    **{f"{rise}-fold": scenario(rise=rise) for rise in (3, 4, 6)},
    "6-fold, counts": scenario(rise=6, counts=True),
    "6-fold, one bad sample": scenario(bad_sample, rise=6),
    "6-fold, subjects": scenario(rise=6, subjects=True),
    "6-fold, heavy tails": scenario(rise=6, heavy_tails=True),
    "6-fold, 4 replicates": scenario(rise=6, replicates=4),
    "2-fold, 50 replicates": scenario(rise=2, replicates=50, genes=300),
    "4-fold, 80 of 100 genes": scenario(rise=4, genes=100, module_size=80),
    "4-fold, 4 of 7 genes, 20 replicates": scenario(rise=4, genes=7, module_size=4, replicates=20),
    "3-fold, cells of 4 donors a stage": scenario(donors, rise=3, **CELLS),
    "4-fold, moment expansion": scenario(settings={"moments": 2}, rise=4),
    "6-fold, 20,000 genes": scenario(rise=6, genes=20_000),
}


@cache
def real_study(data, name):
    folder, settings = REAL[name]
    study = read_expression(data / "stages" / folder / "expression.tsv.gz", data / "stages" / folder / "samples.tsv")
    study = study.select(matching_rows(study.sheet, settings.get("where", ())))
    sheet = study.sheet.assign(
        stage=pd.factorize(study.sheet.get("stage_order", study.sheet[settings["stage"]]), sort=True)[0]
    )
    return pd.DataFrame(study.values, study.genes, study.samples), sheet[
        ["stage", *filter(None, [settings.get("subject")])]
    ]


def shuffled(data, name, seed):
    expression, samples = real_study(data, name)
    rng = np.random.default_rng(seed)
    people = samples["subject"] if "subject" in samples else np.zeros(len(samples))
    samples = samples.assign(stage=samples["stage"].groupby(people).transform(rng.permutation))
    return expression, samples, {}, {"subject": "subject"} if "subject" in samples else {}


def trials(makers, args, costly=()):
    for name, make in makers.items():
        if any(word in name for word in args.only):
            runs = args.runs // 4 if name in costly else args.runs
            studies = ((seed, *make(seed)) for seed in range(args.seed, args.seed + runs))
            yield name, [(truth, *verdict(x, sheet, seed, **settings)) for seed, x, sheet, truth, settings in studies]


def false_alarms(makers, args, costly=()):
    print("| Study | Runs | False alarms |\n|---|---|---|")
    p_values = []
    for name, results in trials(makers, args, costly):
        p_values += [p_value for _, _, p_value, _ in results]
        print(
            f"| {name} | {len(results)} | {np.mean([stage is not None for _, stage, *_ in results]):.0%} |", flush=True
        )
    shares = ", ".join(f"{np.mean(np.array(p_values) <= level):.1%} at {level}" for level in (0.01, 0.05, 0.2))
    print(f"\nOf all {len(p_values):,} p-values: {shares}.")


def power(args):
    print("| Rise | Runs | Right stage named | Marker F1, median |\n|---|---|---|---|")
    for name, results in trials(TIPPING, args, costly=["6-fold, 20,000 genes"]):
        right = [
            (set(truth["markers"]), found) for truth, stage, _, found in results if stage == truth["tipping_stage"]
        ]
        overlap = np.median([2 * len(true & found) / (len(true) + len(found)) for true, found in right] or [0])
        print(f"| {name} | {len(results)} | {len(right) / len(results):.0%} | {overlap:.2f} |", flush=True)


def seven_nodes(args):
    print("| C-score | Lowest at the critical stage | AUC against steady | Verdict right |\n|---|---|---|---|")
    for preset in ("default", "published"):
        tipping, steady = (
            [
                scan_stages(
                    *seven_node_study(q=(*SEVEN_NODE_GRID[:-1], last), seed=seed)[:2], stage="stage", preset=preset
                )
                for seed in range(args.seed + offset, args.seed + offset + args.runs)
            ]
            for last, offset in ((0.005, 0), (0.1, args.runs))
        )
        lowest = np.mean([result.scores["c_score"].idxmin() == 8 for result in tipping])
        last = [np.array([result.scores["c_score"][8] for result in results]) for results in (tipping, steady)]
        right = np.mean([result.tipping_stage == 8 for result in tipping])
        print(f"| {preset} | {lowest:.0%} | {np.mean(last[0][:, None] < last[1]):.2f} | {right:.0%} |")


def individuals(args):
    alarms = []
    for seed in range(args.seed, args.seed + args.runs // 4):
        expression, samples, _ = staged_study(
            genes=500, stages=6, replicates=16, rise=1, tipping_stage=6, subjects=True, seed=seed
        )
        result = scan_stages(expression, samples, stage="stage", subject="subject", reference="stage=1", resamples=19)
        alarms += result.individuals["alarms"].gt(0).tolist()
    print(f"Steady people with an alarm at any of 5 visits: {np.mean(alarms):.1%} of {len(alarms)}.")


def published(args):
    print("| Study | Verdict | p | Span | Top genes | Highest index | Lowest C-score |\n|---|---|---|---|---|---|---|")
    for name, (folder, settings) in REAL.items():
        files = [args.data / "stages" / folder / file for file in ("expression.tsv.gz", "samples.tsv")]
        network = None if name == "lymphoma" else args.data / "network" / "string_v12_human_symbols.tsv.gz"
        result = scan_stages(*files, network=network, **settings)
        best, scores = result.modules.iloc[0], result.scores
        span, genes = f"{best['first_stage']} to {best['last_stage']}", ", ".join(result.members["gene"][:3])
        cells = [name, result.tipping_stage, f"{result.p_value:.2g}", span, genes]
        print("|", " | ".join(map(str, [*cells, scores["dnm_index"].idxmax(), scores["c_score"].idxmin()])), "|")


PARTS = {
    "quiet": partial(false_alarms, QUIET),
    "shuffled": lambda args: false_alarms({name: partial(shuffled, args.data, name) for name in REAL}, args),
    "power": power,
    "seven-nodes": seven_nodes,
    "individuals": individuals,
    "published": published,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[""], help="run the rows whose names hold one of these words")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n## {part}\n")
        PARTS[part](arguments)
