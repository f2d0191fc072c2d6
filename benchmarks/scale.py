"""A study of millions of events: its time and memory, and what more workers give.

python -m benchmarks.scale study FOLDER... [--cluster]
python -m benchmarks.scale workers FOLDER

Each FOLDER comes from `benchmarks.scale_samples`. `study` runs the default study twice, without
the parameterised networks, which are no part of the matrix. `workers` times the events alone, on
this machine and on a Dask cluster, beside stock coffea.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from coffea.processor import DaskExecutor
from distributed import Client, LocalCluster

import bsmkit
from benchmarks import events_stock
from benchmarks.samples import dilepton_samples
from bsmkit.configs import load_config


@contextmanager
def cluster_of(workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def watched(command):
    """Seconds, and the peak in GB of the resident memory of this process with all below it."""
    start, peak, own = time.perf_counter(), 0, psutil.Process()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [own, *own.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.2)
    if run.returncode:
        sys.exit("The run failed.")
    return time.perf_counter() - start, peak / 1e9


def study(folder, scratch, cluster):
    config, out = scratch / "analysis.yaml", scratch / folder.name
    settings = {"extends": "dilepton", "classifier": {"parameterised": False}}
    config.write_text(json.dumps(settings | {"samples": dilepton_samples(folder)}))
    with cluster_of(2) if cluster else nullcontext() as client:
        command = [Path(sys.executable).with_name("bsmkit"), "run", config, "--out", out]
        command += ["--scheduler", client.scheduler.address] if client else []
        (seconds, memory), results = watched(command), bsmkit.load(out)
        again, _ = watched(command)
    events = results.cutflow.groupby("cut", sort=False)["events"].sum()
    return {
        "files": sum(map(len, results.record["inputs"].values())),
        "events": events.iloc[0],
        "selected": events.iloc[-1],
        "limits": results.limits["expected"].count(),
        **{f"{stage} [s]": own for stage, own in results.record["seconds"].items()},
        "in all [s]": seconds,
        "rerun [s]": again,
        "peak [GB]": memory,
    }


def workers(folder, scratch):
    """A cluster's workers are warmed up on one sample. Local ones start within the time."""
    samples, out = dilepton_samples(folder), scratch / "out"
    preset = load_config({"extends": "dilepton", "classifier": {"recipe": "paper"}})
    others = dict.fromkeys(set(preset.features) - set(preset.inputs))

    def ours(where, features):
        def run(chosen):
            config = {"extends": "dilepton", "features": features}
            config["samples"] = {name: samples[name] for name in chosen}
            cutflow = bsmkit.run(config, out, until="events", workers=where).cutflow
            return cutflow.groupby("sample")["events"].last().sum()

        return run

    def stock(client):
        def run(chosen):
            files = {name: list(map(str, folder.glob(f"{name}-*.root"))) for name in chosen}
            events_stock.run(out, files, executor=DaskExecutor(client=client, status=False))
            return sum(len(pd.read_parquet(path, columns=["ht"])) for path in out.iterdir())

        return run

    def timed(name, run, warm):
        for chosen in [["ttbar_pt0_250_hard"]] * warm + [list(samples)]:
            shutil.rmtree(out, ignore_errors=True)
            start = time.perf_counter()
            selected = run(chosen)
        print(f"{name:<48}{time.perf_counter() - start:7.1f} s {selected:12,} selected", flush=True)

    for count in (1, 2):
        timed(f"{count} local, whole preset", ours(count, {}), warm=False)
    for count in (1, 2):
        with cluster_of(count) as client:
            timed(f"{count} on a cluster, paper's features", ours(client, others), warm=True)
            if count == 2:
                timed("2 on a cluster, whole preset", ours(client, {}), warm=True)
                client.restart()  # or coffea would inherit bsmkit's faster decompression
                timed("2 on a cluster, stock coffea, paper's features", stock(client), warm=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["study", "workers"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cluster", action="store_true", help="a scheduler and two workers")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for folder in given.folders:
            if given.what == "workers":
                workers(folder, Path(scratch))
            else:
                found = pd.Series(study(folder, Path(scratch), given.cluster))
                print(found.to_string(float_format="{:,.1f}".format), flush=True)


if __name__ == "__main__":
    main()
