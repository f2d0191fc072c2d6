"""Every command and its Python function, on a small and a large input.

python -m benchmarks.commands SAMPLES DILEPTON_RUN MONOJET_RUN [--only NAME...]

SAMPLES comes from `benchmarks.scale_samples`, and the two runs from `bsmkit demo`. A command runs
in a fresh process. The functions run in one session, as in a notebook, after their imports.
Whole studies and simulations have benchmarks of their own.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bsmkit
from benchmarks.samples import dilepton_samples
from bsmkit import stats
from bsmkit.analysis import constraints
from bsmkit.configs import DEMOS
from bsmkit.support.progress import console
from tests.stats import models

BSMKIT = str(Path(sys.executable).with_name("bsmkit"))
MODEL = "N2HDMDarkD"
QUICK = 2.5  # seconds; a case below this is repeated, and its best time counts
SIZES = {
    "small": {"files": "tt_1200", "bins": 5, "rows": 1000, "scored": 10, "points": 300},
    "large": {"files": "", "bins": 200, "rows": 30_000, "scored": 500_000, "points": 500_000},
}


def table(rows, path):
    values = np.random.default_rng(rows).normal(size=(rows, 20)).astype(np.float32)
    frame = pd.DataFrame(values).add_prefix("x")
    frame.assign(label=(values[:, 0] * values[:, 1] + values[:, 2] > 0) * 1).to_parquet(path)


def prepare(given, size):
    """Write one size's inputs into the current folder."""
    samples = {k: v for k, v in dilepton_samples(given.samples).items() if size["files"] in k}
    Path("analysis.yaml").write_text(json.dumps({"extends": "dilepton", "samples": samples}))
    Path("files").mkdir()
    for path in given.samples.glob(f"{size['files']}*.root"):
        Path("files", path.name).symlink_to(path)
    workspace = models.search(np.random.default_rng(7), size["bins"], last=300, systematics=True)
    Path("workspace.json").write_text(json.dumps(workspace))
    table(size["rows"], "train.parquet")
    table(size["scored"], "new.parquet")
    bsmkit.scan(MODEL, "points.parquet", points=size["points"], seed=7)
    events = bsmkit.load(given.monojet).events("susy1")
    events.sample(size["scored"], replace=True, random_state=7).to_parquet("events.parquet")


def cases(given, name, size):
    """The words of each command, and the same in Python. `out` is removed before each."""

    def on_workspace(function, **options):
        return lambda: function(*stats.load_model("workspace.json"), **options)

    file = str(sorted(Path("files").glob("*.root"), key=lambda p: p.stat().st_size)[-1])
    file = file if name == "large" else str(DEMOS["dilepton"].with_name("tt_1200.root"))
    run, count = given.dilepton if name == "large" else "model", size["points"]
    asymptotic = "--method asymptotic"
    yield f"inspect {file}", lambda: bsmkit.inspect(file)
    yield "init files", lambda: bsmkit.init("files")
    yield "skim analysis.yaml --out out", lambda: bsmkit.skim("analysis.yaml", "out")
    yield (
        "run analysis.yaml --until events --out out",
        lambda: bsmkit.run("analysis.yaml", "out", until="events"),
    )
    yield f"limit workspace.json {asymptotic}", on_workspace(stats.upper_limit, method="asymptotic")
    yield "cls workspace.json", on_workspace(stats.cls)
    yield "significance workspace.json", on_workspace(stats.significance)
    yield "fit workspace.json --json", on_workspace(stats.fit)
    yield (
        "train train.parquet --label label --out out",
        lambda: shutil.copytree(
            bsmkit.train("train.parquet", "label", "out").folder, "model", dirs_exist_ok=True
        ),
    )
    yield (
        "tune train.parquet --label label --trials 2 --out out",
        lambda: bsmkit.tune(
            {"extends": "table", "table": "train.parquet", "label": "label"}, "out", trials=2
        ),
    )
    yield (
        "predict model new.parquet --out out/s.parquet",
        lambda: bsmkit.predict("model", "new.parquet", "out/s.parquet"),
    )
    exported = Path(given.dilepton, "models/tt_1200") if name == "large" else "model"
    yield f"export {exported} --out out/m.onnx", lambda: bsmkit.export(exported, "out/m.onnx")
    yield f"plot {run} --style CMS --out out", lambda: bsmkit.plot(run, "out", style="CMS")
    yield f"publish {run} --out out", lambda: bsmkit.publish(run, "out")
    yield (
        f"identify {given.monojet} events.parquet",
        lambda: bsmkit.identify(given.monojet, "events.parquet"),
    )
    yield (
        f"constraints scan {MODEL} --points {count} --out out/p.parquet",
        lambda: bsmkit.scan(MODEL, "out/p.parquet", points=count),
    )
    yield (
        f"constraints check {MODEL} points.parquet --out out/p.parquet",
        lambda: bsmkit.check(MODEL, "points.parquet", "out/p.parquet"),
    )
    yield (
        "constraints plane points.parquet mHb mHDp --out out/f.png",
        lambda: bsmkit.plane("points.parquet", "mHb", "mHDp", "out/f.png"),
    )
    yield (
        "constraints balance points.parquet --out out",
        lambda: bsmkit.balance("points.parquet", "out"),
    )
    if name == "small":  # these take no input
        yield "constraints models", constraints.models
        yield (
            f"constraints ranges {MODEL} --out out/r.ini",
            lambda: constraints.write_ranges(MODEL, "out/r.ini"),
        )
        yield "doctor", bsmkit.doctor


def seconds(work):
    times = []
    while not times or (times[0] < QUICK and len(times) < 2):
        shutil.rmtree("out", ignore_errors=True)
        Path("files/analysis.yaml").unlink(missing_ok=True)
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*words):
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("samples", "dilepton", "monojet"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--only", nargs="+", help="commands; predict and others need train")
    given, console.quiet = parser.parse_args(), True
    for module in ("coffea.processor", "pyhf"):
        print(f"import {module:<24}{command(sys.executable, '-c', f'import {module}'):7.2f} s")
    print(f"{'--help':<31}{command(BSMKIT, '--help'):7.2f} s")
    for name in bsmkit.__all__:
        getattr(bsmkit, name)
    for name, size in SIZES.items():
        with TemporaryDirectory() as scratch, chdir(scratch):
            prepare(given, size)
            for line, function in cases(given, name, size):
                words = line.split()
                title = words[words[0] == "constraints"]
                if title in (given.only or [title]):
                    both = command(BSMKIT, *words), seconds(function)
                    print(
                        f"{title:<14}{name:<17}{both[0]:7.2f} s {both[1]:7.2f} s in Python",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
