"""The work that speed.py times. Each function prepares its input, and returns the call or the command to time."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import foreshock
from foreshock import simulate
from foreshock.io.tsv import write_tsv

EM_STEPS = 30


def profiles(shape):
    """Values from a three-state HMM, and the lengths of their sequences."""
    rng, shares = np.random.default_rng(0), np.linspace(8, 1, 23)
    lengths = {
        "cohort": np.tile(rng.multinomial(16_282, shares / shares.sum()), 89),
        "ragged": rng.integers(20, 1000, 2000),
        "long": np.array([1_000_000]),
        "small": rng.integers(50, 300, 20),
    }[shape]
    truth = foreshock.AutoregressiveHMM(means=[-2, 0, 2], sds=[0.7, 0.5, 0.7], start=[0.1, 0.8, 0.1])
    return truth.sample(int(lengths.sum()), seed=0)[0], lengths


def hmm(shape, order=1, ar_order=0, missing=0.0):
    X, lengths = profiles(shape)
    X[np.random.default_rng(1).random(X.shape) < missing] = np.nan
    model = foreshock.AutoregressiveHMM(3, order=order, ar_order=ar_order, n_iter=EM_STEPS, tol=None)
    return lambda: model.fit(X, lengths).predict_proba(X, lengths)


def hmmlearn(shape, states=3):
    from hmmlearn.hmm import GaussianHMM

    X, lengths = profiles(shape)

    def run():  # starting values are given, so that its k-means is not timed
        model = GaussianHMM(states, n_iter=EM_STEPS, tol=-np.inf, implementation="scaling", init_params="st")
        model.means_, model.covars_ = np.linspace(-2, 2, states)[:, None], np.ones((states, 1))
        model.fit(X, lengths).predict_proba(X, lengths)

    return run


def pollack(data):
    path = Path(data) / "genome/pollack2002_breast/expression.tsv.gz"
    table = pd.read_csv(path, sep="\t", index_col="gene", dtype={"chromosome": str})
    return partial(foreshock.scan_genome, table, preset="published", ar_order=4, order=2)


def logged_cells(cells):
    adata = simulate.tumour_cells(cells=cells, genes=10_000)
    adata.X = adata.X.multiply(1e4 / adata.X.sum(axis=1)).tocsr().log1p().astype(np.float32)
    return adata


def dosage(cells):
    return partial(foreshock.estimate_dosage, logged_cells(cells), reference="type=normal")


def infercnvpy(cells):
    from infercnvpy.tl import infercnv

    warnings.simplefilter("ignore")
    return partial(infercnv, logged_cells(cells), reference_key="type", reference_cat="normal", inplace=False)


def genome(genes, tumours):
    cohort = simulate.tumour_cohort(genes=genes, tumours=tumours)
    return partial(foreshock.scan_genome, cohort.expression, cohort.samples, reference="type=normal")


def stages(genes, replicates):
    study = simulate.staged_study(genes=genes, stages=9, replicates=replicates)
    return partial(foreshock.scan_stages, study.expression, study.samples, stage="stage", resamples=999)


def record(points):
    return simulate.simulate_series("ricker", points=points).series


def series(points, indicators=None):
    return partial(foreshock.scan_series, record(points), indicators=indicators)


def rolling(points):
    table = record(points)
    return lambda: foreshock.kendall_tau(foreshock.rolling_indicators(table, "variance,ac1,skewness"))


def ewstools(points):
    from ewstools import TimeSeries

    values = record(points).iloc[:, 0]

    def run():
        analysis = TimeSeries(values)
        analysis.detrend("Gaussian", bandwidth=0.2)
        analysis.compute_var(0.25), analysis.compute_auto(0.25, lag=1), analysis.compute_skew(0.25)
        analysis.compute_ktau()

    return run


def stages_command(genes, replicates):
    study = simulate.staged_study(genes=genes, stages=9, replicates=replicates)
    write_tsv(study.expression.round(4), Path("expression.tsv")), write_tsv(study.samples, Path("samples.tsv"))
    return "stages expression.tsv --samples samples.tsv --stage stage -o out"


def series_command(points):
    write_tsv(record(points), Path("series.tsv"))
    return "series series.tsv --time time -o out"


def genome_command(genes, tumours):
    cohort = simulate.tumour_cohort(genes=genes, tumours=tumours)
    write_tsv(cohort.expression, Path("expression.tsv")), write_tsv(cohort.samples, Path("samples.tsv"))
    return "genome expression.tsv --samples samples.tsv --reference type=normal -o out"


def cells_command(cells):
    simulate.tumour_cells(cells=cells, genes=10_000).write_h5ad("cells.h5ad")
    return "genome cells.h5ad --reference type=normal -o out"


def command(text, data):
    Path("data").symlink_to(data)
    return text
