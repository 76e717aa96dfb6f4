import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock import InputError, scan_genome
from foreshock.genome import StoredFrame, estimate_dosage, scan


@pytest.fixture(scope="module")
def in_memory(cells):
    return scan_genome(cells, reference="type=normal", group="clone", jobs=1)


@pytest.fixture(scope="module")
def stored(cells, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    cells.write_h5ad(folder / "cells.h5ad")
    return scan_genome(folder / "cells.h5ad", reference="type=normal", group="clone", store=folder / "out.zarr", jobs=3)


def test_cells_show_their_clone_s_changes(cells, in_memory):
    assert in_memory.baseline.single_cells
    lost = (in_memory.arms["10"] == -1).groupby(cells.obs["clone"], observed=True).mean()
    assert lost["A"] > 0.7 and lost.drop("A").max() == 0
    assert in_memory.share_over + in_memory.share_under < 0.01


def test_natural_logs_give_the_dosage_of_counts(cells, in_memory):
    logged = cells.copy()
    logged.X = (cells.X.multiply(6000 / cells.X.sum(axis=1))).tocsr().log1p()
    dosage = estimate_dosage(logged, reference="type=normal")
    assert "natural logs" in " ".join(dosage.attrs["notes"])
    assert np.abs(dosage - in_memory.dosage).to_numpy().mean() < 0.01


def test_a_store_and_more_threads_change_nothing(in_memory, stored):
    assert isinstance(stored.dosage, StoredFrame)
    for name in ("log_ratios", "states", "p_under", "p_over", "dosage"):
        pd.testing.assert_frame_equal(getattr(stored, name).to_frame(), getattr(in_memory, name), check_exact=True)
    for name in ("segments", "samples", "genes", "rankings"):
        assert getattr(stored, name).equals(getattr(in_memory, name))


@pytest.mark.parametrize(
    "part",
    [
        lambda frame: frame["cell70"],
        lambda frame: frame[["cell130", "cell2"]],
        lambda frame: frame.loc["gene5":"gene9", "cell3"],
        lambda frame: frame.loc["gene7"],
        lambda frame: frame.iloc[[9, 2], 60:70],
        lambda frame: frame.iloc[3, 4],
    ],
)
def test_a_stored_matrix_is_indexed_like_a_frame(in_memory, stored, part):
    found, expected = part(stored.dosage), part(in_memory.dosage)
    assert found == expected if np.isscalar(expected) else found.equals(expected)


def test_a_saved_result_carries_its_store_along(stored, tmp_path):
    stored.save(tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    loaded = foreshock.load(tmp_path / "moved")
    assert loaded == stored and loaded.dosage.store.parent == tmp_path / "moved"
    assert loaded.dosage["cell100"].equals(stored.dosage["cell100"])


def test_matrices_too_large_for_memory_need_a_store(cells, monkeypatch, tmp_path):
    monkeypatch.setattr(scan, "MOST_VALUES_IN_MEMORY", 1000)
    with pytest.raises(InputError, match="store="):
        scan_genome(cells)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        scan_genome(cells, store=tmp_path)


@pytest.mark.parametrize("backed", [False, True])
def test_results_are_added_to_a_copy_as_infercnvpy_lays_them_out(cells, stored, backed):
    source = anndata.read_h5ad(stored.dosage.store.parent / "cells.h5ad", backed="r") if backed else cells[::-1].copy()
    copy = stored.annotate(source)
    assert "X_cnv" not in source.obsm
    first = stored.genes.index[stored.genes["chromosome"] == "10"][0]
    column = copy.obsm["X_cnv"][:, copy.uns["cnv"]["chr_pos"]["chr10"]].toarray().ravel()
    np.testing.assert_array_equal(column, stored.dosage.loc[first, source.obs_names])


def test_igv_files_use_their_own_coordinates(result):
    files, first = result.exports(), result.segments.iloc[0]
    seg, bed = (files[name].splitlines()[1].split("\t") for name in ("segments.seg", "segments.bed"))
    assert seg[:4] == [first["sample"], f"chr{first['chromosome']}", str(first["start"]), str(first["end"])]
    assert float(seg[-1]) == first["dosage"]
    assert bed[1:3] == [str(first["start"] - 1), str(first["end"])] and len(bed) == 9
