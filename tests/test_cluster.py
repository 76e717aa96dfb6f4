"""Dask gives what one thread gives, with a real scheduler and worker processes on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import foreshock
from foreshock.parallel import run_blocks
from foreshock.simulate import simulate_runs, staged_study, tumour_cells, tumour_cohort


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def same_as_one_thread(client, scan):
    before = tasks_run(client)
    assert scan(jobs=client) == scan(jobs=1)
    assert tasks_run(client) > before + 1


def test_resamples(client):
    study = staged_study(genes=300)
    same_as_one_thread(client, partial(foreshock.scan_stages, study.expression, study.samples, stage="stage"))


def test_many_series(client):
    table = pd.concat(run.series.assign(lake=f"lake {i}") for i, run in enumerate(simulate_runs("ricker", 6)))
    same_as_one_thread(client, partial(foreshock.scan_series, table, by="lake", indicators="none"))


def test_model_comparisons(client):
    expression = tumour_cohort(tumours=4, normals=0, genes=600).expression
    same_as_one_thread(client, partial(foreshock.scan_genome, expression, compare=True))


def test_the_scheduler_option(client, tmp_path):
    study = staged_study(genes=200)
    study.expression.to_csv(tmp_path / "expression.csv")
    study.samples.to_csv(tmp_path / "samples.csv")
    command = ["stages", "expression.csv", "--samples", "samples.csv", "--stage", "stage", "-o", "out", "--scheduler"]
    before = tasks_run(client)
    subprocess.run([sys.executable, "-m", "foreshock", *command, client.scheduler.address], cwd=tmp_path, check=True)
    assert tasks_run(client) > before
    assert foreshock.load(tmp_path / "out").tipping_stage == study.truth["tipping_stage"]


def test_a_worker_killed_mid_run(client):
    def slow_row(matrix, row):
        time.sleep(0.02)
        return matrix[row].sum(), os.getpid()

    matrix, answers = np.random.default_rng(0).random((60, 100)), []
    for total, worker in run_blocks(partial(slow_row, matrix), range(60), jobs=client):
        answers.append(total)
        if len(answers) == 10:
            os.kill(worker, signal.SIGKILL)
    assert answers == [row.sum() for row in matrix]


def test_genome_blocks_from_a_store_survive_a_killed_worker(client, tmp_path):
    tumour_cells(cells=2000, genes=2000).write_zarr(tmp_path / "cells.zarr")
    scan = partial(foreshock.scan_genome, tmp_path / "cells.zarr", reference="type=normal")
    client.wait_for_workers(2, timeout=60)
    victim = min(client.run(os.getpid).values())
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(scan, store=tmp_path / "spread.zarr", jobs=client)
        while not running.done() and not list(tmp_path.glob(".partial-*/dosage/c")):
            time.sleep(0.01)
        assert not running.done(), running.exception()
        os.kill(victim, signal.SIGKILL)
    spread, alone = running.result(), scan(store=tmp_path / "alone.zarr", jobs=1)
    assert spread == alone
    for name in ("states", "p_over", "dosage"):
        assert getattr(spread, name).to_frame().equals(getattr(alone, name).to_frame())
