"""The same numbers from one process, two workers and a Dask cluster."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from threadpoolctl import threadpool_info

import bsmkit
from bsmkit.analysis.monojet import study as monojet
from bsmkit.support.digest import FOLDERS, PACKAGE
from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.executor import executor_for
from bsmkit.support.programs import run_program


def test_two_local_workers_agree_with_one_process(study, agrees, tmp_path):
    bsmkit.run(study(order=-1, chunk_size=777), tmp_path, workers=2)
    agrees(tmp_path)


def test_a_client_agrees_with_one_process(study, agrees, cluster, tmp_path):
    bsmkit.run(study(order=-1, chunk_size=100_000), tmp_path, workers=cluster.client)
    agrees(tmp_path)
    assert cluster.client.status == "running"


def test_a_cluster_trains_through_the_death_of_a_worker(
    command, agrees, cluster, wait_for, tmp_path
):
    cluster.workers.append(cluster.add_worker())
    with subprocess.Popen(command(tmp_path, "--scheduler", cluster.address)) as run:
        wait_for(lambda: list(tmp_path.glob(".cache/bsmkit/models/*/fold-*")))
        assert not [c for c in psutil.Process(run.pid).net_connections() if c.status == "LISTEN"]
        cluster.workers.pop(0).kill()
    assert run.returncode == 0
    agrees(tmp_path)


def test_the_work_outlives_every_worker_that_held_it(empty_cluster):
    first = empty_cluster.add_worker()
    results = executor_for(empty_cluster.address).map(lambda n: (n, os.getpid()), list(range(60)))
    found = [next(results)]
    first.kill()
    first.wait()
    with ThreadPoolExecutor() as rest:
        later = rest.submit(list, results)
        second = empty_cluster.add_worker()
    numbers, processes = zip(*found, *later.result(), strict=True)
    assert numbers == tuple(range(60))
    assert set(processes) == {first.pid, second.pid}


def test_a_scan_and_a_table_give_the_same_on_a_cluster(cluster, tmp_path):
    places = {"here": 1, "there": cluster.address}
    for name, workers in places.items():
        scan = tmp_path / f"{name}.parquet"
        bsmkit.scan("N2HDMDarkD", scan, points=70_000, workers=workers)
        valid = tmp_path / f"{name}.tsv"
        bsmkit.scan("N2HDMDarkD", valid, points=20, keep="physical", workers=workers)
        bsmkit.check("N2HDMDarkD", valid, tmp_path / f"{name}.csv", workers=workers)
    for ending in ("parquet", "tsv", "csv"):
        here, there = ((tmp_path / f"{name}.{ending}").read_bytes() for name in places)
        assert here == there

    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 3)), columns=["a", "b", "c"])
    rows.assign(label=(rows["a"] + rows["b"] > 0) * 1).to_csv(tmp_path / "rows.csv", index=False)
    recipe = {"folds": 2, "epochs": 2}
    here, there = (
        bsmkit.train(tmp_path / "rows.csv", "label", tmp_path / k, workers=v, classifier=recipe)
        for k, v in places.items()
    )
    assert here.model().version == there.model().version


def test_the_monojet_study_gives_the_same_on_a_cluster(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(monojet, "report", lambda *arguments: None)
    samples = {}
    for seed, name in enumerate("ab"):
        values = np.random.default_rng(seed).normal([300, seed, 0], [30, 1, 1], (3000, 3))
        frame = pd.DataFrame(values, columns=["jet1_pt", "jet1_eta", "jet1_phi"])
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        samples[name] = {"kind": "signal", "files": str(tmp_path / f"{name}.csv")}
    config = {"extends": "monojet", "samples": samples, "classifier": {"folds": 2}}
    config |= {"events_per_sample": [5], "scan_events": [], "scan_shares": []}
    config |= {"methods": ["dnn", "pooled"], "paper": {"dnn": {"epochs": 2}}}
    here, there = (
        bsmkit.run(config, tmp_path / name, workers=workers).auc
        for name, workers in (("here", 1), ("there", cluster.client))
    )
    assert set(here["method"]) == {"dnn", "pooled"}
    assert here.equals(there)


def test_processing_needs_no_shared_folder_and_a_skim_says_that_it_does(
    study, agrees, empty_cluster, program, tmp_path
):
    hidden = 'mount -t tmpfs none "$0" && exec "$@"'
    empty_cluster.add_worker(program("unshare"), "-rm", "sh", "-c", hidden, tmp_path)
    bsmkit.run(study(), tmp_path / "run", until="events", workers=empty_cluster.address)
    agrees(tmp_path / "run", limits=False)
    with pytest.raises(InputError, match=r"skims: the worker tcp://.* does not see this folder"):
        bsmkit.skim(study(), tmp_path / "skims", workers=empty_cluster.address)


def test_a_cluster_that_shares_the_folder_skims(study, reference, cluster, tmp_path):
    done = bsmkit.skim(study(), tmp_path, workers=cluster.client)
    assert done.samples["top"].events == len(reference.events("top"))
    assert not list(tmp_path.rglob(".bsmkit*"))


def test_a_worker_with_other_code_is_refused_whenever_it_joins(empty_cluster, tmp_path):
    other = tmp_path / "bsmkit"
    for name in FOLDERS:
        shutil.copytree(PACKAGE / name, other / name, ignore=shutil.ignore_patterns("demo"))
    shutil.copy(PACKAGE / "__init__.py", other)
    Path(other, "stats", "new.py").write_text("CHANGED = True")
    checked_before = executor_for(empty_cluster.address)
    empty_cluster.add_worker(env=os.environ | {"PYTHONPATH": str(tmp_path)})
    for attempt in (
        lambda: executor_for(empty_cluster.address),
        lambda: list(checked_before.map(abs, [1])),
    ):
        with pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ has bsmkit .* the same"):
            attempt()


@pytest.mark.parametrize("place", ["here", "cluster"])
def test_a_task_has_one_thread(cluster, place):
    executor = executor_for(2 if place == "here" else cluster.client)
    work = lambda _: np.ones(1) and {pool["num_threads"] for pool in threadpool_info()}  # noqa: E731
    assert list(executor.map(work, [1, 2])) == [{1}, {1}]


def test_a_dropped_task_frees_its_worker(cluster, wait_for, tmp_path):
    def work(seconds):
        (tmp_path / f"{seconds}.started").touch()
        try:
            run_program(["sleep", str(seconds)], folder=tmp_path, log=tmp_path / f"{seconds}.log")
        finally:
            (tmp_path / f"{seconds}.ended").touch()

    results = executor_for(cluster.client).map(work, [0, 600])
    next(results)
    wait_for((tmp_path / "600.started").exists)
    results.close()
    assert wait_for((tmp_path / "600.ended").exists, seconds=30)


def test_a_module_that_the_workers_lack_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "my_cuts.py").write_text("def double(number): return 2 * number")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match='lacks the module "my_cuts"'):
        list(executor_for(cluster.client).map(import_module("my_cuts").double, [1]))


def test_a_lost_scheduler_is_named(empty_cluster, cli, command, tmp_path):
    empty_cluster.add_worker()
    results = executor_for(empty_cluster.address).map(abs, list(range(100)))
    next(results)
    empty_cluster.scheduler.kill()
    with pytest.raises(BsmkitError, match="scheduler has gone"):
        list(results)
    refused = cli(*command(tmp_path, "--scheduler", empty_cluster.address)[1:])
    assert refused.status == 2
    assert f"{empty_cluster.address}: no Dask scheduler answers" in refused.err
