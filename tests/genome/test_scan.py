import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock import InputError, scan_genome
from foreshock.genome import estimate_dosage
from foreshock.simulate.tumours import tumour_cohort

PLACE = ["chromosome", "position"]


def log_ratios(study):
    values = study.expression.drop(columns=PLACE)
    ratios = values.filter(like="tumour").sub(values.filter(like="normal").mean(axis=1), axis=0)
    return study.expression[PLACE].join(ratios)


def test_other_scales_give_the_same_dosage(study):
    ratios, logs = log_ratios(study), study.expression.drop(columns=PLACE)
    folds = ratios[PLACE].join(2 ** ratios.drop(columns=PLACE))
    np.testing.assert_allclose(estimate_dosage(folds), estimate_dosage(ratios), atol=1e-3)
    absolute = estimate_dosage(study.expression).to_numpy().ravel()
    for values in (logs - logs.median(), 2**logs / (2**logs).sum()):
        dosage = estimate_dosage(ratios[PLACE].join(values)).to_numpy().ravel()
        assert np.corrcoef(dosage, absolute)[0, 1] > 0.97


def test_a_stated_scale_overrules_the_values(study):
    assert scan_genome(study.expression, scale="log-ratio").reference == "none"
    with pytest.raises(InputError, match="Did you mean 'linear'"):
        scan_genome(study.expression, scale="liner")


def test_dosage_is_close_to_the_truth(study, result):
    truth, dosage = study.dosage().to_numpy(), result.dosage.to_numpy()
    for level in (-0.8, 0, 0.58):
        assert dosage[truth == level].mean() == pytest.approx(level, abs=0.1)
    assert np.corrcoef(truth.ravel(), dosage.ravel())[0, 1] > 0.85


def test_segments_have_the_planted_ends(study, result):
    broad = [planted for planted in study.truth["segments"] if planted["end"] - planted["start"] > 60e6]
    right = 0
    for planted in broad:
        rows = result.segments.query("sample == @planted['sample'] and chromosome == @planted['chromosome']")
        ends = (rows[["start", "end"]] - [planted["start"], planted["end"]]).abs().max(axis=1)
        right += ((ends < 10e6) & (rows["dosage"] * planted["dosage"] > 0)).any()
    assert right >= 0.85 * len(broad) > 0
    assert not result.segments["sample"].str.startswith("normal").any()
    assert "12" in set(result.segments.query("dosage > 1")["chromosome"])
    first = result.segments.iloc[0]
    assert list(result.genes_in(first)) == first["genes"].split(", ")


def test_no_gene_is_called_against_its_own_value(result):
    assert not (result.states * result.log_ratios < 0).to_numpy().any()


def test_changed_genes_are_called(study, result):
    for direction, state in (("under", -1), ("over", 1)):
        hits = [result.states.loc[study.truth[direction][name], name] == state for name in result.tumours]
        assert pd.concat(hits).mean() > 0.8


@pytest.mark.parametrize("design", [{}, {"autocorrelation": 0.7}, {"tumours": 4, "normals": 0}, {"noise": 0.05}])
def test_a_quiet_genome_gets_next_to_no_segments_and_few_calls(design):
    quiet = tumour_cohort(**{"tumours": 10, "genes": 3000} | design, changes=False)
    result = scan_genome(quiet.expression)
    assert result.n_with_segments <= 1 and result.recurrent_regions.empty
    assert result.share_under + result.share_over < 0.01
    assert "invisible" in result.headline


def test_one_sample_of_ratios_is_enough(study):
    result = scan_genome(log_ratios(study)[[*PLACE, "tumour01"]])
    assert np.corrcoef(result.dosage["tumour01"], study.dosage()["tumour01"])[0, 1] > 0.75
    assert (result.states.loc[study.truth["over"]["tumour01"], "tumour01"] == 1).mean() > 0.8
    assert result.reference == "none" and result.hotspots.empty


@pytest.mark.parametrize("scale", ["counts", "linear"])
def test_unlogged_values_of_any_depth_give_the_same_answer(study, result, scale):
    rng = np.random.default_rng(0)
    values = 2 ** study.expression.drop(columns=PLACE) * rng.uniform(0.3, 3, len(study.samples))
    values = values.round() if scale == "counts" else values
    silent = study.expression[PLACE].iloc[::2].rename(index="silent {}".format)
    table = pd.concat([study.expression[PLACE].join(values), silent]).fillna(0)
    found = scan_genome(table, study.samples, reference="type=normal")
    assert found.baseline.scale == scale and not found.baseline.single_cells
    assert (
        np.corrcoef(found.dosage.loc[result.dosage.index].to_numpy().ravel(), result.dosage.to_numpy().ravel())[0, 1]
        > 0.95
    )
    assert (found.states.loc[result.states.index] == result.states).to_numpy().mean() > 0.99
    assert (found.states.loc[silent.index] == 0).to_numpy().all()


@pytest.mark.parametrize("preset", ["default", "published"])
def test_missing_values_stay_missing_and_the_input_is_untouched(study, preset):
    table = log_ratios(study).iloc[:, :6]
    table.iloc[::7, 2] = table.iloc[5, 2:] = np.nan
    table.loc[table["chromosome"] == "3", "tumour02"] = np.nan
    table.iloc[10, 4] = 50
    before = table.copy()
    result = scan_genome(table, preset=preset)
    assert table.equals(before)
    for matrix in (result.states, result.p_over):
        assert (matrix.isna() == table.drop(columns=PLACE).isna()).to_numpy().all()
    assert np.isfinite(result.dosage).to_numpy().all()


def test_the_order_of_rows_does_not_matter(study, result):
    shuffled = estimate_dosage(study.expression.sample(frac=1, random_state=0), reference=study.samples.index[18:])
    pd.testing.assert_frame_equal(shuffled, result.dosage)


def test_sex_is_not_called_but_a_change_of_part_of_x_is(human, noise):
    table, on_x = noise(human.index, 8), human["chromosome"] == "X"
    table.loc[human["chromosome"] == "Y", ["s0", "s1"]] -= 5
    table.loc[on_x, ["s0", "s1"]] += 0.7
    table.loc["XIST", ["s0", "s1"]] += 6
    table.loc[on_x & (human["start"] > 70e6), "s2"] += 0.8
    result = scan_genome(table)
    assert result.segments[["sample", "chromosome", "kind"]].to_numpy().tolist() == [["s2", "X", "gain"]]
    assert result.arms.loc["s2", ["Xp", "Xq"]].tolist() == [0, 1]
    assert (result.states.loc[result.genes["chromosome"].isin(["X", "Y"]), ["s0", "s1"]] != 0).to_numpy().mean() < 0.01
    kept = scan_genome(table, keep_sex_chromosomes=True)
    assert kept.states.loc["XIST", "s0"] == 1 and kept.arms.loc["s0", "Xq"] == 1


def test_a_result_loads_back_equal(result, tmp_path):
    result.save(tmp_path / "out")
    assert foreshock.load(tmp_path / "out") == result


def test_a_saved_model_gives_the_same_calls_without_training(study, result, tmp_path):
    result.save(tmp_path / "out")
    again = scan_genome(study.expression, study.samples, reference="type=normal", model=tmp_path / "out/model.json")
    np.testing.assert_allclose(again.p_over, result.p_over, atol=1e-6)
    lone = scan_genome(study.expression[["tumour02"]], model=tmp_path / "out")
    np.testing.assert_allclose(lone.dosage["tumour02"], result.dosage["tumour02"], atol=1e-3)


def test_a_saved_model_refuses_another_scale(study, result):
    values = study.expression.drop(columns=PLACE)
    for other in (2**values, values * np.log(2), log_ratios(study)):
        with pytest.raises(InputError, match="another scale"):
            scan_genome(other, model=result)
    with pytest.raises(InputError, match="another scale"):
        scan_genome(study.expression[PLACE].join(values * np.log10(2)), model=result.model)


def test_training_on_the_average_profile(study):
    with pytest.raises(InputError, match="too few strongly changed"):
        scan_genome(log_ratios(study), train_on="average", preset="published")
    result = scan_genome(log_ratios(study), train_on="average")
    assert (result.states.loc[study.truth["over"]["tumour01"], "tumour01"] == 1).mean() > 0.8
    assert scan_genome(log_ratios(study), model=result.model).states.equals(result.states)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "publised"}, "Did you mean 'published'"),
        ({"order": 9}, "order must be"),
        ({"reference": ["normal1"]}, "Did you mean 'normal01'"),
        ({"reference": "type=normal,tumour"}, "must pick some and leave some"),
        ({"reference": "cohrot"}, "Did you mean 'cohort'"),
        ({"group": "subtyp"}, "Did you mean 'subtype'"),
        ({"positions": "GRCh39"}, "neither a file nor"),
        ({"positions": "GRCh38"}, "genes are in GRCh38"),
        ({"train_on": "average"}, "average profile is flat"),
        ({"model": 3}, "model must be"),
    ],
)
def test_bad_options_say_what_to_do(study, options, message):
    with pytest.raises(InputError, match=message):
        scan_genome(study.expression, study.samples, **options)


def test_values_with_next_to_no_noise_keep_their_level(noise):
    table = noise(map("g{}".format, range(600)), 2, sd=1e-4).assign(chromosome="1", position=range(600))
    table.iloc[100:200, 0] += 0.58
    segments = scan_genome(table).segments
    assert segments[["sample", "start", "end"]].to_numpy().tolist() == [["s0", 100, 199]]
    assert segments["dosage"].item() == pytest.approx(0.58, abs=0.05)
    with pytest.raises(InputError, match="on Y"):
        scan_genome(table.assign(chromosome="Y"))


def test_a_flat_sample_is_left_out(study):
    dosage = estimate_dosage(study.expression.iloc[:, :6].assign(failed=0.0))
    assert "failed" not in dosage and "failed" in " ".join(dosage.attrs["notes"])


def test_unusable_matrices_are_refused(study):
    with pytest.raises(InputError, match="nothing to compare"):
        scan_genome(study.expression[[*PLACE, "tumour01"]])
    with pytest.raises(InputError, match="at least 50"):
        scan_genome(study.expression.iloc[:20])
    with pytest.raises(InputError, match="vary between samples"):
        scan_genome(study.expression[PLACE].assign(a=5.5, b=5.5, c=5.5))
