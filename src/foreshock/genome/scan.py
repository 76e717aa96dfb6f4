"""The genome analysis from end to end: learn once from a panel of samples, then apply that block by block."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreshock.errors import InputError, check_choice, check_whole, listing
from foreshock.genome import cohort
from foreshock.genome.blocks import Caller, DosageReader, Findings, call_all
from foreshock.genome.calibration import learn_dosage
from foreshock.genome.calls import Settings, check_fits, is_published, train, train_on_average, without_middle
from foreshock.genome.comparison import Comparison, compare_models, read_copy_number
from foreshock.genome.earlier import load_model, reuse_profiles
from foreshock.genome.layout import place_genes
from foreshock.genome.profiles import PANEL, Profiles, learn_profiles, some, without_flat_samples
from foreshock.genome.result import GenomeResult, noisy_outliers
from foreshock.genome.segments import describe_segments
from foreshock.io import find_column, read_expression, read_gene_sets
from foreshock.io.limits import check_dense
from foreshock.methods.hmm import AutoregressiveHMM
from foreshock.parallel import Jobs, run_blocks
from foreshock.provenance import Provenance
from foreshock.staging import check_destination

PRESETS, TRAINING = ("default", "published"), ("samples", "average")
OVERFLOW_VALUES, MOST_VALUES_IN_MEMORY = 10_000_000, 250_000_000
MOST_GROUPS = 100
Place = str | os.PathLike[str] | None


def scan_genome(
    expression: Any,
    samples: Any = None,
    *,
    reference: Any = None,
    positions: Any = None,
    assembly: str | None = None,
    group: str | None = None,
    gene_sets: Any = None,
    preset: str | None = None,
    order: int = 2,
    ar_order: int = 2,
    train_on: str = "samples",
    model: Any = None,
    compare: bool = False,
    copy_number: Any = None,
    keep_sex_chromosomes: bool = False,
    platform: Any = None,
    layer: str | None = None,
    scale: str | None = None,
    store: Place = None,
    overflow: Place = None,
    seed: int = 0,
    jobs: Jobs = None,
) -> GenomeResult:
    """Find the genes and regions of each tumour that are under- or over-expressed.

    Args:
        expression: Counts, TPM, logs or log2 ratios: a DataFrame (genes x samples), an AnnData, or a path.
        samples: A sample sheet, for `reference` and `group`.
        reference: "cohort", a list or mask of normal samples, or a condition such as "type=normal". Left out,
            log-ratios are used as they are and absolute values are compared with the cohort.
        positions: "GRCh38", "GRCh37", "GRCm38", or a GTF, BED or gene order file. Left out, the matrix's
            `chromosome` and `position` columns serve, or else the bundled table of the genes' species.
        assembly: The assembly of your own positions, for arms and cytobands, if it is not recognised.
        group: A column of the sheet. Genes are ranked, and pathways tested, for each of its groups.
        gene_sets: A GMT file or a mapping from names to genes.
        preset: "published" calls genes with the settings of Seifert et al. 2014.
        order: The Markov order of the gene calls' HMM.
        ar_order: Its autoregressive order.
        train_on: "average" trains that HMM on the tumours' mean profile.
        model: An HMM or its JSON file, to use without training. An earlier result or its folder also brings its
            reference and dosage model, unless `reference` is given; then a single new sample needs no normals.
        compare: Also compare models over both orders, starting values and priors.
        copy_number: Measured log2 copy ratios, genes x samples, by which to judge those models. Implies `compare`.
        keep_sex_chromosomes: Call Y and shifts of all of X too. It is safe when all samples are of one sex.
        platform: A table from probes to genes.
        layer: The AnnData layer to use.
        scale: "counts", "linear", "log", "ratio" (fold changes) or "log-ratio". By default the values decide.
        store: A zarr folder to which the matrices are written block by block, to be read on demand.
        overflow: Like `store`, but used only if a matrix has over ten million values.
        seed: Picks the samples to learn from in a large cohort, the halves of a comparison, and the shuffles.
        jobs: A number of threads or a Dask client; by default, every core.
    """
    check_whole("seed", seed, 0)
    hmm, earlier = load_model(model)
    preset = _preset(preset, train_on, hmm)
    published, notes = preset == "published", list[str]()
    order, ar_order = (hmm.order, hmm.ar_order) if hmm else (order, ar_order)
    settings = Settings(published, order, ar_order)
    settings.model(np.ones(1))  # refuses bad orders before any work is done
    data = without_flat_samples(
        read_expression(expression, samples, platform=platform, layer=layer, scale=scale, notes=notes), notes
    )
    store = _store_for(len(data.genes) * len(data.samples), store, overflow)
    sets = None if gene_sets is None else read_gene_sets(gene_sets, data, notes=notes)

    if earlier and reference is None:
        profiles, panel = reuse_profiles(data, earlier, seed, notes)
        assembly, dosage_model = earlier.assembly, earlier.dosage_model
    else:
        layout, assembly = place_genes(data, positions, assembly, notes)
        sexless = not keep_sex_chromosomes and not published
        profiles, panel = learn_profiles(
            data, layout, reference, plain=published, sexless=sexless, seed=seed, notes=notes
        )
        dosage_model = learn_dosage(panel, layout, profiles.baseline)
    layout, baseline, reader = profiles.layout, profiles.baseline, DosageReader(profiles, dosage_model)
    groups = _groups(data.sheet, group, profiles.normals, notes)

    informative = np.ones(len(panel), bool) if published else baseline.expressed
    values = (panel if published else panel / baseline.damping)[informative]
    if hmm:
        check_fits(hmm, values)
        notes.append("Genes were called by a saved model, without training.")
    elif train_on == "average":
        if baseline.against == "cohort":
            raise InputError("Against the cohort, the average profile is flat. Name normal samples with --reference.")
        hmm = train_on_average(settings, values, layout.select(informative), jobs)
    else:
        shown = without_middle(values) if baseline.against == "cohort" and not published else values
        hmm = train(settings, shown, layout.select(informative), jobs=jobs)
    hmm = copy.copy(hmm)
    hmm.jobs = None  # a Dask client cannot travel with it
    if hmm.convergence and not hmm.convergence.converged:
        notes.append(f"Training had not converged after {hmm.convergence.steps:,} steps.")

    caller, comparison = Caller(reader, hmm, groups.cat.codes.to_numpy()), None
    if compare or copy_number is not None:
        comparison = _compare(settings, caller, panel, values, informative, copy_number, seed, jobs, notes)
    found = call_all(caller, store, jobs)
    normals = (
        profiles.read(some(profiles.normals, cohort.AUTOCORRELATED_SAMPLES, seed))
        if profiles.normals.sum() > 1
        else None
    )
    expressed = baseline.expressed
    parameters = {"reference": reference, "assembly": assembly, "group": group, "layer": layer, "scale": scale}
    parameters |= {"preset": preset, "order": order, "ar_order": ar_order, "train_on": train_on}
    parameters["keep_sex_chromosomes"] = not profiles.sexless
    inputs = {"expression": expression, "samples": samples, "positions": positions, "gene_sets": gene_sets}
    inputs |= {"copy_number": copy_number, "platform": platform, "model": None if model is None else hmm.to_dict()}
    return GenomeResult(
        **found.matrices,
        **_tables(found, profiles, groups, sets, notes),
        autocorrelation=cohort.autocorrelation(
            panel[expressed], None if normals is None else normals[expressed], layout.select(expressed), seed
        ),
        comparison=comparison,
        model=hmm,
        baseline=baseline,
        dosage_model=dosage_model,
        preset=preset,
        assembly=assembly,
        reference=baseline.against,
        notes=tuple(notes),
        provenance=Provenance.of(parameters, inputs, seed),
    )


def estimate_dosage(
    expression: Any,
    samples: Any = None,
    *,
    reference: Any = None,
    positions: Any = None,
    assembly: str | None = None,
    keep_sex_chromosomes: bool = False,
    platform: Any = None,
    layer: str | None = None,
    scale: str | None = None,
    seed: int = 0,
    jobs: Jobs = None,
) -> pd.DataFrame:
    """The `dosage` of `scan_genome` and nothing else, which is much quicker. Its notes are in `attrs["notes"]`."""
    notes: list[str] = []
    data = without_flat_samples(
        read_expression(expression, samples, platform=platform, layer=layer, scale=scale, notes=notes), notes
    )
    layout, _ = place_genes(data, positions, assembly, notes)
    check_dense(len(layout.genes), len(data.samples))
    profiles, panel = learn_profiles(
        data, layout, reference, plain=False, sexless=not keep_sex_chromosomes, seed=seed, notes=notes
    )
    reader = DosageReader(profiles, learn_dosage(panel, layout, profiles.baseline))
    dosage = np.empty((len(layout.genes), len(data.samples)), np.float32)
    for block, values in zip(
        profiles.blocks, run_blocks(reader, profiles.blocks, jobs=jobs, label="Dosage"), strict=True
    ):
        dosage[:, block] = values
    frame = pd.DataFrame(dosage, layout.genes.index, data.samples, copy=False)
    frame.attrs["notes"] = tuple(notes)
    return frame


def _preset(preset: str | None, train_on: str, hmm: AutoregressiveHMM | None) -> str:
    check_choice("preset", preset or "default", PRESETS)
    check_choice("train_on", train_on, TRAINING)
    if hmm is None:
        return preset or "default"
    trained = "published" if is_published(hmm) else "default"
    if preset not in (None, trained):
        raise InputError(f"The model was trained with the {trained} preset, not '{preset}'. Leave out --preset.")
    return trained


def _store_for(values: int, store: Place, overflow: Place) -> Path | None:
    store = store or (overflow if values > OVERFLOW_VALUES else None)
    if store is None and values > MOST_VALUES_IN_MEMORY:
        raise InputError(
            f"The result's matrices would take {values * 20 / 1e9:.0f} GB of memory. Give store='matrices.zarr' to "
            "have them written to disk, and read on demand."
        )
    return None if store is None else check_destination(store)


def _groups(sheet: pd.DataFrame, group: str | None, normals: np.ndarray, notes: list[str]) -> pd.Series:
    """Each tumour's group. Reference samples are in none."""
    labels = pd.Series("all", sheet.index) if group is None else sheet[find_column(sheet, group)]
    labels = labels.astype(object).where(~normals).map(str, na_action="ignore")
    names = labels.dropna().unique()
    if not 0 < len(names) <= MOST_GROUPS:
        raise InputError(f"Column '{group}' has {len(names):,} groups of tumours, and must have 1 to {MOST_GROUPS}.")
    if len(unlabelled := labels.index[labels.isna() & ~normals]):
        notes.append(f"Samples without a {group} are in no ranking ({len(unlabelled):,}): {listing(unlabelled)}.")
    return labels.astype(pd.CategoricalDtype(names))


def _compare(
    settings: Settings,
    caller: Caller,
    panel: np.ndarray,
    values: np.ndarray,
    informative: np.ndarray,
    copy_number: Any,
    seed: int,
    jobs: Jobs,
    notes: list[str],
) -> Comparison:
    profiles = caller.dosage.profiles
    layout = profiles.layout.select(informative)
    names = profiles.expression.samples[some(~profiles.normals, PANEL, seed)]
    copies = None if copy_number is None else read_copy_number(copy_number, layout.genes.index, names, notes)
    scores = {} if copies is None else caller.matrices(panel)[0]
    others = {name: score[informative] for name, score in scores.items() if name in ("log_ratios", "p_over", "dosage")}
    return compare_models(settings, layout, values, others, copies, seed, jobs)


def _tables(found: Findings, profiles: Profiles, groups: pd.Series, gene_sets: Any, notes: list[str]) -> dict[str, Any]:
    """The result's fields that sum up the findings."""
    layout, names, tumours = profiles.layout, profiles.expression.samples, ~profiles.normals
    samples = found.samples.set_axis(names)
    samples.insert(
        0, "group", groups.astype(object).where(groups.notna(), np.where(tumours, "", "reference")).astype(str)
    )
    samples.insert(1, "reference", profiles.normals)
    samples["n_segments"] = np.bincount(found.segments["sample"], minlength=len(names))
    samples["noise"] /= samples["noise"][tumours].median()
    samples["outlier"] = noisy_outliers(samples["noise"])
    if len(noisy := names[samples["outlier"]]):
        notes.append(f"Much noisier than the rest, which adds gene calls ({len(noisy):,}): {listing(noisy)}.")
    if len(torn := names[(samples["share_lost"] + samples["share_gained"]) > 1 / 3]):
        notes.append(
            "Expression shows changes only against a sample's commonest level. Where over a third of the genome is "
            f"changed, what is called a loss may be the part that was not gained ({len(torn):,}): {listing(torn)}."
        )
    genes = cohort.gene_table(layout, found.counts, int(tumours.sum()))
    sizes = groups.value_counts(sort=False)
    ranked = cohort.rankings(found.sums, genes.index, sizes.to_dict())
    arms = pd.Index(layout.genes["arm"].unique(), name="arm")
    totals = found.counts.sum(axis=0)
    return {
        "segments": describe_segments(found.segments, layout, names),
        "arms": pd.DataFrame(found.arms, names, arms),
        "arm_dosage": pd.DataFrame(found.arm_dosage, names, arms),
        "samples": samples,
        "genes": genes,
        "hotspots": cohort.hotspots(genes),
        "recurrent_regions": cohort.recurrent_regions(genes),
        "rankings": ranked,
        "group_dosage": pd.DataFrame(found.sums[2] / sizes.to_numpy(), genes.index, list(sizes.index), np.float32),
        "shared_genes": cohort.shared_genes(ranked) if len(sizes) > 1 else None,
        "pathways": None if gene_sets is None else cohort.pathway_overlap(ranked, genes.index, gene_sets),
        "n_genes": len(genes),
        "n_tumours": int(tumours.sum()),
        "n_with_segments": int((samples["n_segments"][tumours] > 0).sum()),
        "share_under": float(totals[0] / totals[-1]),
        "share_over": float(totals[1] / totals[-1]),
    }
