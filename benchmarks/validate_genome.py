"""The accuracy of `scan_genome`: every figure in docs/validation/genome.md.

python benchmarks/validate_genome.py [--data DIR] [PART ...]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from foreshock import scan_genome
from foreshock.genome import estimate_dosage
from foreshock.genome.comparison import true_positives
from foreshock.simulate.tumours import tumour_cells, tumour_cohort

PLACE = ["chromosome", "position"]
COHORTS = ("pollack2002_breast", "cptac_colon", "tcga_brca_agilent", "tcga_glioma")


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0, dtype={"chromosome": str})


def cohort(data, name):
    """The expression table, its reference, and the measured copy number."""
    table, copies = (read(data / name / f"{kind}.tsv.gz") for kind in ("expression", "copy_number"))
    return table, None if name.startswith("pollack") else "cohort", copies.drop(columns=PLACE).clip(-3, 5)


def paired(result, copies):
    """A function that flattens a matrix to the values that have both expression and copy number."""
    copies = copies.reindex_like(result.log_ratios)
    known = (copies.notna() & result.log_ratios.notna()).to_numpy()
    return lambda frame: frame.reindex_like(copies).to_numpy(float)[known]


def found(truth, score):
    return 100 * float(true_positives(truth, score, 0.05))


def published(data):
    """Table 1 of the paper."""
    table = read(data / "pollack2002_breast/expression.tsv.gz")
    for ar_order, order in ((0, 0), (4, 2)):
        result = scan_genome(table, preset="published", ar_order=ar_order, order=order)
        ratios, row = result.log_ratios.to_numpy(), {"model": f"AR({ar_order})-HMM({order})"}
        for name, state in (("under", -1), ("over", 1)):
            called = ratios[result.states.to_numpy() == state]
            share = 100 * called.size / np.isfinite(ratios).sum()
            row |= {f"{name} %": share, f"{name} mean": called.mean(), f"{name} SD": called.std()}
        yield row


def dosage(data):
    """Per cent found at 5% false positives, beside the best of three moving averages for each measure."""
    for name in COHORTS:
        table, reference, copies = cohort(data, name)
        result = scan_genome(table, reference=reference)
        flat, values = paired(result, copies), table.drop(columns=PLACE)
        ratios = values.sub(values.median(axis=1), axis=0) if reference else values
        truth, averages = flat(copies), []
        for width in (11, 31, 101):
            parts = (part.rolling(width, 1, True, "triang").mean() for _, part in ratios.groupby(table["chromosome"]))
            averages.append(dosage_measures(truth, flat(pd.concat(parts))))
        yield {"cohort": name, "score": "dosage", **dosage_measures(truth, flat(result.dosage))}
        yield {"cohort": name, "score": "moving average", **pd.DataFrame(averages).max()}


def dosage_measures(truth, score):
    return {
        "gains": found(truth >= 0.3, score),
        "losses": found(truth <= -0.3, -score),
        "correlation": np.corrcoef(truth, score)[0, 1],
        "2-fold gains": found(truth >= 1, score),
    }


def calls(data):
    """Per cent of 2-fold / 3-fold gains found at 5% false positives."""
    for name in COHORTS[:3]:
        table, reference, copies = cohort(data, name)
        default = scan_genome(table, reference=reference)
        scores = {"log-ratio": default.log_ratios}
        for lags in (0, 2):
            result = scan_genome(table, reference=reference, preset="published", ar_order=lags)
            scores[f"published AR({lags})"] = result.p_over
        scores |= {
            "default AR(0)": scan_genome(table, reference=reference, ar_order=0).p_over,
            "default": default.p_over,
        }
        flat, row = paired(default, copies), {"cohort": name}
        for label, score in scores.items():
            row[label] = " / ".join(f"{found(flat(copies) >= np.log2(fold), flat(score)):.0f}" for fold in (2, 3))
        yield row


def orders(data):
    """The paper's comparison on its own data: per cent of 3-fold gains found at 5% false positives."""
    table, _, copies = cohort(data, "pollack2002_breast")
    comparison = scan_genome(table, preset="published", ar_order=4, copy_number=copies).comparison
    columns = ["log_likelihood", "found_3x_training", "found_3x_unseen"]
    for name, row in comparison.models.iterrows():
        yield {"model": name, **(row[columns] * [1, 100, 100])}
    for varied, rows in comparison.sensitivity.groupby("varied"):
        for extreme in ("min", "max"):
            yield {"model": f"{extreme} over {varied}s", **(rows[columns].agg(extreme) * [1, 100, 100])}


def segments(data):
    """How many segments the measured copy number bears out, and how many samples get one with genes shuffled."""
    for name in COHORTS:
        table, reference, copies = cohort(data, name)
        result = scan_genome(table, reference=reference)
        copies = copies.reindex(result.genes.index)
        rows = result.segments[result.segments["sample"].isin(copies.columns)]
        measured = np.array(
            [copies.loc[row.first_gene : row.last_gene, row.sample].mean() for row in rows.itertuples()]
        )
        agreed = (measured * np.sign(rows["dosage"]) >= 0.1)[np.isfinite(measured)]
        table[PLACE] = table[PLACE].sample(frac=1, random_state=1).to_numpy()
        shuffled = scan_genome(table.astype({"position": int}), reference=reference)
        yield {
            "cohort": name,
            "segments": len(agreed),
            "borne out %": 100 * agreed.mean(),
            "by genes %": 100 * np.average(agreed, weights=rows["n_genes"][agreed.index]),
            "amplifications": (rows["kind"][agreed.index] == "amplification").sum(),
            "of those %": 100 * agreed[rows["kind"] == "amplification"].mean(),
            "shuffled": f"{shuffled.n_with_segments} of {shuffled.n_tumours}",
        }


def known(data):
    """Changes that are known by other means."""
    table, _, copies = cohort(data, "tcga_glioma")
    result = scan_genome(table)
    measured = copies.groupby(result.genes["arm"]).median().T
    both = measured.index[(measured[["1p", "19q"]] < -0.2).all(axis=1)]
    called = result.arms.index[(result.arms[["1p", "19q"]] < 0).all(axis=1)]
    yield {
        "case": "TCGA gliomas, 1p/19q",
        "found": f"{len(called.intersection(both))} of {len(both)}, and {len(called.difference(both))} others",
    }
    lines = scan_genome(read(data / "coriell_acgh/copy_number.tsv.gz")).segments
    for row in lines.itertuples():
        yield {
            "case": row.sample,
            "found": f"{row.kind} {row.chromosome}:{row.start:,}-{row.end:,} ({row.dosage:+.2f})",
        }


def cells(data):
    """1p and 19q in oligodendroglioma cells. Half of the normal cells are the reference; the rest are scored."""
    import anndata
    import infercnvpy

    folder = data / "tirosh2016_oligodendroglioma_sc"
    table, sheet = read(folder / "expression.tsv.gz"), read(folder / "samples.tsv")
    genes = scan_genome(table).genes
    lost, normal = genes.index[genes["arm"].isin(["1p", "19q"])], sheet["type"] == "normal"
    var = genes[["start", "end"]].assign(chromosome="chr" + genes["chromosome"])
    for split in range(3):
        chosen = sheet[normal].groupby("group").sample(frac=0.5, random_state=split).index
        obs = sheet.assign(role=np.where(sheet.index.isin(chosen), "reference", "scored"))
        adata = anndata.AnnData(table.loc[genes.index, sheet.index].T.to_numpy(), obs, var)
        infercnvpy.tl.infercnv(
            adata, reference_key="role", reference_cat="reference", calculate_gene_values=True, n_jobs=1
        )
        scores = {
            "foreshock": estimate_dosage(adata, reference="role=reference").loc[lost].mean(),
            "infercnvpy": adata.to_df("gene_values_cnv")[lost].mean(axis=1),
        }
        for tool, score in scores.items():
            healthy, malignant = score[normal].drop(chosen).to_numpy(), score[~normal].to_numpy()
            margin = (healthy.mean() - malignant.mean()) / np.sqrt((healthy.var() + malignant.var()) / 2)
            yield {"split": split, "tool": tool, "AUC": np.mean(malignant[:, None] < healthy), "Cohen's d": margin}


def simulated(_):
    """Simulated tumours, 120 in each row: false alarms without changes, and what is found with them."""
    designs = {
        "cohorts of 40": {"tumours": 40},
        "cohorts of 4": {"tumours": 4, "normals": 2},
        "cohorts of 20, no normals": {"tumours": 20, "normals": 0},
        "autocorrelation 0.7": {"tumours": 40, "autocorrelation": 0.7},
        "noise 0.8": {"tumours": 40, "noise": 0.8},
    }
    for name, design in designs.items():
        rows = [simulated_cohort(design, seed) for seed in range(120 // design["tumours"])]
        yield {"design": name, **(100 * pd.DataFrame(rows).mean())}
    quiet, changed = (tumour_cells(cells=800, changes=changes) for changes in (False, True))
    nothing, result = (scan_genome(adata, reference="type=normal") for adata in (quiet, changed))
    truth = changed.varm["dosage"].loc[result.genes.index, changed.obs["clone"]].to_numpy()
    yield {
        "design": "600 single cells",
        "quiet: genes called": 100 * (nothing.share_over + nothing.share_under),
        "quiet: with a segment": 100 * nothing.n_with_segments / nothing.n_tumours,
        "changed genes in segments": 100 * in_segments(result, truth),
    }


def simulated_cohort(design, seed):
    quiet, changed = (tumour_cohort(**design, changes=changes, seed=seed) for changes in (False, True))
    reference = "type=normal" if design.get("normals", 1) else "cohort"
    nothing, result = (scan_genome(study.expression, study.samples, reference=reference) for study in (quiet, changed))
    hits = [result.states.loc[genes, name] == 1 for name, genes in changed.truth["over"].items()]
    return {
        "quiet: genes called": nothing.share_over + nothing.share_under,
        "quiet: with a segment": nothing.n_with_segments / nothing.n_tumours,
        "changed genes in segments": in_segments(result, changed.dosage().loc[result.genes.index].to_numpy()),
        "single genes called": pd.concat([hit for hit in hits if len(hit)]).mean(),
    }


def in_segments(result, truth):
    """The share of gained or lost genes that lie in a segment of the right sign."""
    called, rows = np.zeros(truth.shape), result.segments
    ends = (result.genes.index.get_indexer(rows[end]) for end in ("first_gene", "last_gene"))
    for first, last, column, value in zip(
        *ends, result.samples.index.get_indexer(rows["sample"]), rows["dosage"], strict=True
    ):
        called[first : last + 1, column] = np.sign(value)
    return np.mean((called == np.sign(truth))[truth != 0])


def gliomas(data):
    """The two gene sets of Hallmark that overlap most with the top 300 over-expressed genes of each glioma type."""
    folder = data / "grzmil2011_glioma"
    options = {"reference": "histology=Non-tumor", "group": "histology"}
    options |= {"samples": folder / "samples.tsv", "gene_sets": data.parent / "genesets/h.all.v7.0.symbols.gmt"}
    for name, settings in (("default", {}), ("published", {"preset": "published", "train_on": "average"})):
        pathways = scan_genome(folder / "expression.tsv.gz", **options, **settings).pathways
        rows = pathways.query("top == 300 and direction == 'over' and gene_set.str.startswith('HALLMARK')")
        for row in rows.groupby("group").head(2).itertuples():
            yield {
                "preset": name,
                "group": row.group,
                "set": row.gene_set,
                "genes": row.overlap,
                "chance": row.expected,
            }


PARTS = {part.__name__: part for part in (published, dosage, calls, orders, segments, known, cells, simulated, gliomas)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of real data sets")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="infercnvpy|scanpy|anndata")
    for name in arguments.parts or PARTS:
        table = pd.DataFrame(PARTS[name](arguments.data / "genome"))
        print(f"\n{name}: {PARTS[name].__doc__}\n{table.round(3).to_string(index=False)}", flush=True)
