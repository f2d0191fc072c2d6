"""The whole dilepton study, from files to matrix, beside a script in the plain stack.

python -m benchmarks.study [SAMPLES] [--contenders ...]

SAMPLES is a folder of dilepton samples with their `samples.json`; by default the demo's. Each
contender runs in a fresh process on all cores, and its clock covers its start and its imports.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.samples import demo_samples, dilepton_samples

BEYOND_THE_MATRIX = ("reach", "report")


def timed(command, out):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    stages = json.loads((out / "run.json").read_bytes())["seconds"]
    limits = pd.read_csv(out / "limits.csv")
    own = limits[limits["classifier"] == limits["signal"]]["expected"]
    found = {"limits set": limits["expected"].count(), "own limit": np.exp(np.log(own).mean())}
    return {"start": seconds - sum(stages.values())} | stages, found


def stock(samples, out):
    return {"plain": timed([sys.executable, "-m", "benchmarks.study_stock", samples, out], out)}


def ours(recipe, samples, out):
    settings = {"extends": "dilepton", "samples": dilepton_samples(samples)}
    config = out.with_suffix(".yaml")
    config.write_text(json.dumps(settings | {"classifier": {"recipe": recipe}}))
    command = [Path(sys.executable).with_name("bsmkit"), "run", config, "--out", out]
    return {f"bsmkit, {recipe}": timed(command, out)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="?", type=Path)
    parser.add_argument("--contenders", nargs="+", default=["default", "paper", "plain"])
    given, columns = parser.parse_args(), {}
    with TemporaryDirectory() as scratch:
        samples = given.samples or demo_samples(Path(scratch))
        for name in given.contenders:
            out = Path(scratch, name)
            columns |= stock(samples, out) if name == "plain" else ours(name, samples, out)
    table = {}
    for name, (seconds, found) in columns.items():
        to_matrix = sum(v for stage, v in seconds.items() if stage not in BEYOND_THE_MATRIX)
        rows = seconds | {"files to matrix": to_matrix, "whole command": sum(seconds.values())}
        table[name] = {f"{stage} [s]": value for stage, value in rows.items()} | found
    print(pd.DataFrame(table).to_string(float_format="{:.3g}".format, na_rep="–"))
    print("own limit: the geometric mean of the expected limit on μ, each signal by its network")


if __name__ == "__main__":
    main()
