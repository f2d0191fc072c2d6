"""How fast are events processed? CPU time for each further event, beside stock coffea.

python -m benchmarks.events FILE [--files FEW MANY] [--no-cuts] [--repeat 3]

FILE is a Delphes file from the CMS card. Each tool runs in a fresh process with one worker, on
FEW copies of it and on MANY. The difference leaves out imports, and the least of the repeats
counts. Peak memory is that of the whole process, which here is also the worker.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import uproot

from bsmkit.configs import load_config

HEADER_BYTES = 512
IN_PYTHON = "import sys, bsmkit; bsmkit.run(sys.argv[1], sys.argv[2], until='events', workers=1)"
STOCK = "stock coffea, paper's features"


def copies(source, folder, count):
    """Copies that ROOT tells apart, since bsmkit refuses to count one file twice."""
    with uproot.open(source) as file:
        identifier = file.file.uuid.bytes
    paths = [folder / f"{number}.root" for number in range(count)]
    for number, path in enumerate(paths):
        shutil.copyfile(source, path)
        with path.open("r+b") as copy:
            header = copy.read(HEADER_BYTES).replace(identifier, uuid.UUID(int=number + 1).bytes)
            copy.seek(0)
            copy.write(header)
    return list(map(str, paths))


def write_config(path, files, *, paper, cuts):
    preset = load_config({"extends": "dilepton", "classifier": {"recipe": "paper"}})
    settings = {
        "extends": "dilepton",
        "samples": {"sample": {"files": files, "kind": "background", "cross_section": "1 pb"}},
        "features": dict.fromkeys(set(preset.features) - set(preset.inputs)) if paper else {},
        "cuts": {} if cuts else dict.fromkeys(preset.cuts),
    }
    path.write_text(json.dumps(settings))
    return path


def commands(folder, files, cuts):
    """Each tool's command, which writes to the folder `out`."""
    out = folder / "out"
    paper = write_config(folder / f"paper{len(files)}.yaml", files, paper=True, cuts=cuts)
    whole = write_config(folder / f"whole{len(files)}.yaml", files, paper=False, cuts=cuts)
    stock = [sys.executable, "-m", "benchmarks.events_stock", out, *files]
    run = [Path(sys.executable).with_name("bsmkit"), "run", "--until=events", "--workers=1"]
    return {
        STOCK: stock if cuts else [*stock, "--no-cuts"],
        "bsmkit run, paper's features": [*run, paper, "--out", out],
        "bsmkit.run, paper's features": [sys.executable, "-c", IN_PYTHON, paper, out],
        "bsmkit run, whole preset": [*run, whole, "--out", out],
    }


def measure(command, out):
    """CPU seconds and peak MB."""
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def check_agreement(tools, out):
    """A race counts only if both reach the same table."""
    tables = []
    for tool in list(tools)[:2]:
        measure(tools[tool], out)
        tables.append(pd.concat(map(pd.read_parquet, out.rglob("*.parquet"))))
    features = tables[0].columns.drop("weight")
    stock, own = (np.sort(table[features].to_numpy(float), axis=0) for table in tables)
    np.testing.assert_allclose(own, stock, atol=1e-3)  # bsmkit clips masses of -2e-5 at zero
    print(f"Both give {len(own):,} rows of {len(features)} features.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--files", nargs=2, type=int, default=(1, 10), metavar=("FEW", "MANY"))
    parser.add_argument("--no-cuts", action="store_true", help="keep every event")
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    with uproot.open(arguments.file) as file:
        events = [count * file["Delphes"].num_entries for count in arguments.files]

    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name) / "out"
        files = copies(arguments.file, folder, arguments.files[1])
        sizes = [commands(folder, files[:n], not arguments.no_cuts) for n in arguments.files]
        rounds = [
            [[measure(size[tool], out) for size in sizes] for tool in sizes[0]]
            for _ in range(arguments.repeat)
        ]
        check_agreement(sizes[0], out)  # last, since a child inherits its parent's peak memory
    seconds, memory = np.min(rounds, axis=0)[..., 0], np.max(rounds, axis=0)[..., 1]
    further = 1e6 * (seconds[:, 1] - seconds[:, 0]) / (events[1] - events[0])
    table = {"µs an event": further, "speed-up": further[0] / further}
    for column, count in enumerate(events):
        table |= {f"s at {count:,}": seconds[:, column], f"MB at {count:,}": memory[:, column]}
    print(pd.DataFrame(table, index=list(sizes[0])).round(2).to_string())


if __name__ == "__main__":
    main()
