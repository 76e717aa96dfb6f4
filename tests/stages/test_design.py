"""Real designs, each through the whole scan."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from foreshock import InputError, load
from foreshock.stages import design
from foreshock.stages import study as preparation


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def test_small_stages_gaps_constants_and_copies_are_named(study, scan):
    expression, samples, truth = study(replicates=[8, 2, 14, 14, 14])
    expression = expression.mask(np.random.default_rng(0).random(expression.shape) < 0.05)
    expression.loc["steady"], expression.loc["twin"], expression.loc["empty"] = 5.0, expression.iloc[0], np.nan
    expression.loc["steps"] = samples["stage"].to_numpy(float)
    expression.loc[expression.index[1], samples["stage"] == 1] = np.nan
    result = scan(expression, samples)
    assert result.tipping_stage == truth["tipping_stage"]
    assert result.scores.index.tolist() == [1, 3, 4, 5]
    assert result.n_genes == 150
    for words in (("fewer than 3", ": 2."), ("constant", "steady"), ("repeat", "twin"), ("within any", "steps")):
        assert noted(result, *words)


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_a_nearly_empty_sample_is_left_out(study, scan, nothing):
    expression, samples, _ = study(rise=1)
    expression.iloc[2:, 5] = nothing
    result = scan(expression, samples)
    assert "sample6" not in result.samples.index
    assert noted(result, "left out", "sample6")


@pytest.mark.parametrize("code", [-999, 0])
def test_a_code_for_missing_values_makes_no_module(study, scan, code):
    expression, samples, _ = study(rise=1)
    gaps, coded = expression + 2, expression + 2
    gaps.iloc[:20, 18:21], coded.iloc[:20, 18:21] = np.nan, code
    assert scan(coded, samples).p_value == scan(gaps, samples).p_value


def test_the_order_of_the_samples_and_the_storage_of_counts_do_not_matter(study, scan):
    counts, samples, _ = study(counts=True, rise=3)
    result, mixed = scan(counts, samples), counts.sample(frac=1, axis=1, random_state=0)
    cells = anndata.AnnData(sparse.csr_matrix(mixed.T.to_numpy(float)), samples.loc[mixed.columns])
    assert scan(mixed, samples).p_value == scan(cells).p_value == result.p_value
    assert result.samples.index.equals(counts.columns)


@pytest.mark.parametrize("off", [-8, -2])
def test_genes_that_are_only_switched_on_do_not_tip(study, scan, off):
    logs, samples, _ = study(rise=1)
    logs.iloc[:20] = np.where(samples["stage"] == 3, 8, off) + np.random.default_rng(0).normal(0, 0.5, len(samples))
    assert scan((2**logs).apply(np.random.default_rng(1).poisson), samples).tipping_stage is None


def test_equal_depths_do_not_hide_a_module(study, scan):
    rng, samples = np.random.default_rng(0), study()[1]
    logs = rng.normal(8, 1, (30, 1)) + rng.normal(0, 0.25, (30, len(samples)))
    logs[:12] += rng.normal(0, np.where(samples["stage"] == 3, 1.2, 0.15))
    assert scan(pd.DataFrame(rng.poisson(2**logs), columns=samples.index), samples).tipping_stage == 3


def test_a_stage_with_both_sexes_does_not_tip(study, scan):
    expression, samples, _ = study(rise=1)
    expression.index = ["XIST", "RPS4Y1", "DDX3Y", "KDM5D", "UTY", "Eif2s3y", *expression.index[6:]]
    expression.iloc[:6, 28:42:2] += 5
    result = scan(expression, samples)
    assert result.tipping_stage is None
    assert noted(result, "6 genes", "sex")


def test_intervals_as_stages_and_odd_covariates_can_be_analysed_and_saved(study, scan, tmp_path):
    expression, samples, _ = study()
    days = np.random.default_rng(0).integers(99, size=len(samples))
    sheet = pd.DataFrame({"stage": pd.cut(samples["stage"], range(6)), "day": pd.to_datetime(days, unit="D")})
    result = scan(expression, sheet.assign(dose=np.where(days < 5, np.inf, days % 7)), covariates=["day", "dose"])
    result.save(tmp_path / "out")
    assert load(tmp_path / "out").tipping_stage == "(3, 4]"


def test_samples_given_twice_count_once(study, scan):
    expression, samples, _ = study(replicates=6)
    twice = scan(expression.join(expression.add_suffix("b")), pd.concat([samples, samples.add_suffix("b", axis=0)]))
    assert twice.p_value == scan(expression, samples).p_value
    assert noted(twice, "30 samples", "copies", "--subject")


def test_columns_that_the_options_name_are_not_genes(study, scan):
    expression, samples, _ = study()
    sheet = samples.rename(columns={"stage": "visit"}).assign(cholesterol=np.linspace(150, 300, len(samples)))
    options = {"stage": "visit", "covariates": "cholesterol"}
    assert scan(sheet.join(expression.T), **options).p_value == scan(expression, sheet, **options).p_value


def test_a_huge_code_for_missing_values_is_refused(study, scan):
    expression, samples, _ = study()
    expression.iloc[4, 0] = -1e30
    with pytest.raises(InputError, match=r"gene5.*leave it empty"):
        scan(expression, samples)


def test_intensities_give_the_same_answer_as_their_logs(study, scan):
    expression, samples, _ = study()
    logs, intensities = scan(expression, samples), scan(2**expression, samples)
    assert noted(intensities, "unlogged")
    assert intensities.tipping_stage == logs.tipping_stage
    assert len(intensities.markers.index.symmetric_difference(logs.markers.index)) <= 1


def test_subjects_may_miss_visits_and_repeat_them(study, scan):
    expression, samples, truth = study(subjects=True)
    samples = samples.drop(["sample3", "sample20", "sample50"])
    expression["again"], samples.loc["again"] = expression["sample1"] + 0.01, samples.loc["sample1"]
    result = scan(expression, samples, subject="subject")
    assert result.tipping_stage == truth["tipping_stage"]
    assert noted(result, "averaged", "again")
    assert len(result.samples) == 67


@pytest.mark.parametrize("role", ["batch", "covariates"])
def test_a_batch_that_is_mixed_at_one_stage_only_is_removed(study, scan, role):
    expression, samples, _ = study(rise=1, replicates=20)
    samples["run"] = np.where(samples["stage"] == 2, np.arange(100) % 2, samples["stage"] > 2).astype(int)
    expression += np.outer(np.random.default_rng(0).normal(size=150), samples["run"])
    assert scan(expression, samples).tipping_stage == 2
    assert scan(expression, samples, **{role: "run"}).tipping_stage is None


@pytest.mark.parametrize(("control_rise", "expected"), [(1, 4), (8, None)])
def test_a_rise_must_exceed_the_controls(study, scan, control_rise, expected):
    case, control = study(replicates=20), study(replicates=20, rise=control_rise)
    expression = pd.concat([case.expression, control.expression.add_prefix("c")], axis=1)
    expression += np.random.default_rng(0).normal(0, 0.1, expression.shape)
    samples = pd.concat([case.samples.assign(arm="ill"), control.samples.add_prefix("c", axis=0).assign(arm="well")])
    result = scan(expression, samples, control="arm=well")
    assert result.tipping_stage == expected
    assert ("than in the controls" in result.headline) == (expected is None)


def test_controls_may_have_a_stage_of_their_own(study, scan):
    expression, samples, truth = study()
    result = scan(expression, samples, control="stage=1")
    assert result.scores.index.tolist() == [2, 3, 4, 5]
    assert result.tipping_stage == truth["tipping_stage"]


def test_one_wild_donor_is_one_replicate(study, scan):
    expression, samples, _ = study(replicates=60, rise=1)
    samples["donor"] = np.arange(300) // 20
    wild = study(replicates=60, rise=8).expression
    expression.loc[:, samples["donor"] == 10] = wild.loc[:, samples["donor"] == 10]
    assert scan(expression, samples).tipping_stage == 4
    assert scan(expression, samples, subject="donor").tipping_stage is None
    assert scan(wild, samples, subject="donor").tipping_stage == 4
    with pytest.raises(InputError, match="not replicates"):
        scan(expression, samples.assign(donor=samples["stage"]), subject="donor")


def test_sparse_cells_along_pseudotime_are_never_densified_whole(study, scan, monkeypatch):
    expression, samples, _ = study(genes=600, module_size=60, replicates=80)
    rng = np.random.default_rng(0)
    counts = sparse.csr_matrix(rng.poisson(np.exp2(expression.to_numpy().T - 9)).astype(np.float32))
    times = pd.DataFrame({"time": samples["stage"] + rng.random(400)})
    cells = anndata.AnnData(counts, times, pd.DataFrame(index=expression.index))
    monkeypatch.setattr(design, "MOST_SAMPLES", 300)
    monkeypatch.setattr(preparation, "MOST_VALUES", 300 * 400)
    result = scan(cells, stage="time", bins=5)
    assert 4 < result.tipping_stage < 5
    assert (result.n_genes, len(result.samples)) == (400, 300)
