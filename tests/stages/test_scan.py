import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock.errors import InputError
from foreshock.simulate.studies import seven_node_study


def overlap(result, truth):
    found, true = set(result.markers.index), set(truth["markers"])
    return 2 * len(found & true) / (len(found) + len(true))


@pytest.mark.parametrize(
    "shape",
    [{}, {"counts": True}, {"heavy_tails": True}, {"genes": 25}, {"stages": 2}, {"replicates": [5, 20, 7, 15, 4]}],
)
def test_the_stage_and_its_markers_are_named(study, scan, shape):
    expression, samples, truth = study(**shape)
    result = scan(expression, samples)
    assert result.tipping_stage == truth["tipping_stage"]
    assert overlap(result, truth) > 0.85
    assert result.markers["stability"].median() > 0.9
    assert (result.effects.loc[["sd", "pcc_in"], "change"] > [1.5, 0.2]).all()
    assert result.effects["change"].between(result.effects["low"], result.effects["high"]).all()


def test_a_quiet_study_says_what_it_could_have_seen(study, scan):
    small, large = (scan(*study(rise=1, replicates=count)[:2]) for count in (8, 40))
    assert small.tipping_stage is None
    assert small.markers.empty
    assert 1 < large.detectable_rise < small.detectable_rise
    assert f"{small.detectable_rise:.1f}-fold" in small.headline


def test_the_seven_node_network(scan):
    expression, samples, truth = seven_node_study(seed=1)
    result, published = scan(expression, samples), scan(expression, samples, preset="published")
    assert result.tipping_stage == result.scores["c_score"].idxmin() == result.scores["dnm_index"].idxmax() == 8
    assert sorted(result.markers.index) == truth["markers"]
    assert published.p_value == result.p_value
    assert not published.scores["c_score"].equals(result.scores["c_score"])


def test_a_second_module_at_another_stage_is_reported(study, scan):
    first, samples, _ = study(replicates=25)
    second = study(replicates=25, tipping_stage=2, seed=1).expression.add_prefix("other_", axis=0)
    result = scan(pd.concat([first, second]), samples)
    assert sorted(result.modules["stage"][:2]) == [2, 4]
    assert "Also significant" in result.headline


def test_a_module_that_rests_on_one_sample_is_no_tipping_point_and_names_it(study, scan):
    expression, samples, truth = study(rise=1.01)
    expression.loc[truth["markers"], "sample20"] += 5
    result = scan(expression, samples)
    assert result.tipping_stage is None
    assert result.scores["dnm_rests_on"].tolist() == ["", "sample20", "", "", ""]
    assert any("rests on sample20" in note for note in result.notes)


def test_the_answer_does_not_depend_on_threads_and_the_input_is_unchanged(study, scan):
    expression, samples, _ = study(genes=600, subjects=True)
    before = expression.copy(), samples.copy()
    assert scan(expression, samples, subject="subject") == scan(expression, samples, subject="subject", jobs=2)
    assert expression.equals(before[0])
    assert samples.equals(before[1])


def test_the_network_and_gene_sets_are_used(study, scan):
    expression, samples, truth = study()
    pairs = [(a, b) for at, a in enumerate(expression.index) for b in expression.index[at + 1 : at + 9]]
    sets = {"leaders": truth["markers"], "others": expression.index.difference(truth["markers"])[:30].tolist()}
    result = scan(expression, samples, network=pairs, gene_sets=sets)
    assert result.enrichment.index[result.enrichment["fdr"] < 0.05].tolist() == ["leaders"]
    known = result.links[result.links["known"]]
    assert len(known)
    assert set(map(frozenset, known[["gene1", "gene2"]].to_numpy())) <= set(map(frozenset, pairs))
    assert not result.scores["c_links"].equals(scan(expression, samples).scores["c_links"])


def test_moments_are_searched_under_the_same_test(study, scan):
    expression, samples, truth = study(replicates=20)
    result = scan(expression, samples, moments=2)
    assert result.tipping_stage == truth["tipping_stage"]
    assert result.members["gene"].str.startswith("cov(").any()


def test_a_result_loads_back_equal_and_odd_names_stay_text(study, scan, tmp_path):
    expression, samples, truth = study(subjects=True)
    expression = expression.rename({truth["markers"][0]: "<script>&", truth["markers"][1]: "=1+1"})
    samples["stage"] = samples["stage"].map("day {}".format)
    result = scan(expression, samples, subject="subject", reference="stage=day 1", gene_sets={"set": truth["markers"]})
    result.save(tmp_path / "out")
    assert foreshock.load(tmp_path / "out") == result
    assert json.loads((tmp_path / "out/summary.json").read_text())["tipping_stage"] == "day 4"
    graph = ElementTree.parse(tmp_path / "out/network.graphml")
    assert "<script>&" in [data.text for data in graph.iterfind(".//{*}data")]
    assert len(graph.findall(".//{*}edge")) * 5 == len(result.links)


def test_people_who_leave_the_reference_raise_an_alarm(study, scan):
    expression, samples, _ = study(rise=1, tipping_stage=5, subjects=True)
    ill = (samples["subject"] == "subject3") & (samples["stage"] >= 3)
    expression.loc[expression.index[:10], ill] += 5
    people = scan(expression, samples, subject="subject", reference="stage=1").individuals
    assert people.loc["subject3", "first_alarm"] == 3
    assert people["alarms"].drop("subject3").max() < people.loc["subject3", "alarms"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stage": "stag"}, "Did you mean 'stage'"),
        ({"where": "stage=2"}, "At least 2 stages"),
        ({"subject": "Stage"}, "holds the stages"),
        ({"alpha": 5}, "false-alarm rate"),
        ({"resamples": 5}, "at least 20"),
        ({"resamples": 10**9}, "100,000"),
        ({"moments": 9}, "from 2 to 4"),
        ({"preset": "publish"}, "Did you mean 'published'"),
        ({"covariates": "name"}, "degrees of freedom"),
        ({"reference": "name=of_sample1"}, "at least 5"),
        ({"control": "stage!=1", "where": "stage=2"}, "No sample is left"),
        ({"stage": "name", "bins": 3}, "holds text"),
    ],
)
def test_bad_options_are_explained(study, scan, options, message):
    expression, samples, _ = study()
    with pytest.raises(InputError, match=message):
        scan(expression, samples.assign(name="of_" + samples.index), **options)


def test_the_flu_study_tips_in_its_interferon_genes(shared_data, scan):
    folder = shared_data / "stages/gse30550_flu"
    result = scan(folder / "expression.tsv.gz", folder / "samples.tsv", stage="time", where="group=symptomatic")
    assert result.tipping_stage in (36, 45, 53)
    assert {"MX1", "RSAD2", "IFIT1"} <= set(result.markers.index)
    assert np.isin(["GSM758081", "GSM758095"], result.samples.index[result.samples["outlier"]]).all()
