"""Points a second of the constraints on one core: on arrays, and from the command line.

python -m benchmarks.constraints_speed [--points 1000000] [--stream 10000000]

Arrays are timed in CPU seconds, as the best of three, with all of ScannerS's columns. Each command
runs in a fresh process, imports included.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks.predict import COMMAND, measured
from bsmkit.analysis.constraints import label
from bsmkit.constraints import MODELS, draw, evaluate
from bsmkit.constraints.exact import is_physical
from bsmkit.constraints.model import rows_of
from bsmkit.support.table_writing import table_writer

DARK = "N2HDMDarkD"


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def on_arrays(points: int) -> None:
    cases = [(name, name, evaluate) for name in MODELS] + [(f"{DARK}, surrogate", DARK, label)]
    for title, model, function in cases:
        drawn = draw(model, points)
        if function is label:  # it would skip the unphysical third
            drawn = draw(model, 2 * points)
            drawn = rows_of(rows_of(drawn, is_physical(evaluate(model, drawn))), slice(points))
        best = min(cpu_seconds(partial(function, model, drawn)) for _ in range(3))
        print(f"{title:<24}{points / best:>12,.0f} points/s")


def on_files(points: int, stream: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, results = Path(name), []

        def run(rows: int, out: str, command: str, *more: object) -> None:
            words = [word.name if isinstance(word, Path) else str(word) for word in more]
            arguments = command, DARK, *more, "--out", folder / out, "--workers", 1
            title = " ".join([command, *words, "--out", out])
            results.append(measured(title, rows, COMMAND, "constraints", *arguments))

        for rows, kind in ((10, "tsv"), (points, "tsv"), (points, "parquet")):
            run(rows, f"in.{kind}", "scan", "--points", rows)
            inputs = pa.table(draw(DARK, rows))
            with table_writer(folder / f"in.{kind}", inputs, index=True) as write:
                write(inputs)
            run(rows, f"out.{kind}", "check", folder / f"in.{kind}")
        run(stream, "in.parquet", "scan", "--points", stream, "--sampler", "lhs")
        run(stream, "out.parquet", "check", folder / "in.parquet")
        run(100, "out.tsv", "scan", "--points", 100, "--valid")
        run(10_000, "out.tsv", "scan", "--points", 10_000, "--valid", "--walk")
        run(16_000, "out.tsv", "scan", "--points", 16_000, "--balanced")
    print(pd.DataFrame(results).to_string(index=False, float_format="{:,.1f}".format))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10**6)
    parser.add_argument("--stream", type=int, default=10**7)
    given = parser.parse_args()
    # First, since a child's peak memory counts that of this process.
    on_files(given.points, given.stream)
    with threadpool_limits(1):
        on_arrays(given.points)


if __name__ == "__main__":
    main()
