import numpy as np
import pytest

from foreshock import scan_genome


def test_the_published_preset_gives_table_1(shared_data):
    result = scan_genome(shared_data / "genome/pollack2002_breast/expression.tsv.gz", preset="published", ar_order=4)
    under = result.log_ratios.to_numpy()[result.states.to_numpy() == -1]
    found = [100 * result.share_under, under.mean(), under.std(), 100 * result.share_over]
    assert found == pytest.approx([1.51, -2.23, 0.88, 2.19], abs=0.02)


def test_just_the_six_codeleted_gliomas_lose_1p_and_19q(shared_data):
    folder = shared_data / "genome/tcga_glioma"
    result = scan_genome(folder / "expression.tsv.gz", folder / "samples.tsv", group="codel_1p19q")
    labelled = result.samples.index[result.samples["group"] == "Codel"]
    called = result.arms.index[(result.arms[["1p", "19q"]] == -1).all(axis=1)]
    assert set(called) == {*labelled, "TCGA-CS-5394-01"} and len(called) == 6


def test_the_coriell_lines_have_just_their_known_changes(shared_data):
    segments = scan_genome(shared_data / "genome/coriell_acgh/copy_number.tsv.gz").segments
    found = segments["sample"] + " " + segments["kind"] + " " + segments["chromosome"]
    assert list(found) == ["GM05296 gain 10", "GM05296 loss 11", "GM13330 gain 1", "GM13330 loss 4"]


def test_1p_and_19q_tell_malignant_cells_from_unseen_normal_ones(shared_data):
    folder = shared_data / "genome/tirosh2016_oligodendroglioma_sc"
    types = scan_genome(folder / "expression.tsv.gz", folder / "samples.tsv", group="type").samples["group"]
    normals = types.index[types == "normal"]
    result = scan_genome(folder / "expression.tsv.gz", reference=normals[::2])
    score = result.dosage[result.genes["arm"].isin(["1p", "19q"])].mean()
    assert np.mean(score[types != "normal"].to_numpy()[:, None] < score[normals[1::2]].to_numpy()) > 0.99
