"""Scoring and training on a table the size of UCI's HIGGS set, beside pandas with Keras.

python -m benchmarks.predict MODEL TABLE [--rows 10 1000000] [--full-size 11000000]

MODEL was trained on TABLE with no preset. Larger tables are TABLE's rows with noise added. Each
tool runs in a fresh process on all cores, from a CSV file to a CSV file, imports included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bsmkit.classifiers import load_classifier
from bsmkit.support.table_writing import table_writer
from bsmkit.support.tables import Table

COMMAND = "from bsmkit.analysis.cli import main; main()"
IN_PYTHON = "import sys, bsmkit; bsmkit.predict(*sys.argv[1:])"
WITH_KERAS = "import sys, benchmarks.predict as b; b.with_keras(*sys.argv[1:])"
BATCH_SIZES = (512, 2048, 8192, 32768)


def as_keras(folder: str):
    """The saved networks, their mean and the calibration, as one Keras model."""
    from bsmkit.classifiers.architecture import build_model
    from bsmkit.classifiers.backend import keras

    classifier = load_classifier(folder)
    width = classifier.folds[0].fixed[0].shape[-1]
    inputs, outputs = keras.Input((width,)), []
    for weights in classifier.folds:
        model = build_model(classifier.recipe, width, len(classifier.outputs) or 1)
        variables = [*model.trainable_variables, *model.non_trainable_variables]
        for variable, value in zip(variables, [*weights.trainable, *weights.fixed], strict=True):
            variable.assign(value)
        outputs.append(model(inputs))
    slope, offset = (np.asarray(part, "f") for part in classifier.calibration)
    score = keras.ops.sigmoid(sum(outputs) * (slope / len(outputs)) + offset)
    return classifier, keras.Model(inputs, score)


def with_keras(folder: str, table: str, out: str, batch_size: str) -> None:
    classifier, model = as_keras(folder)
    frame = pd.read_csv(table, dtype="float32")
    values = frame[[feature.name for feature in classifier.features]].to_numpy()
    scores = model.predict(classifier.encoded(values), batch_size=int(batch_size), verbose=0)[:, 0]
    columns = {"event": frame.index, "model_version": classifier.version, "score": scores}
    pd.DataFrame(columns).to_csv(out, index=False)


def best_batch_size(folder: str) -> None:
    _, model = as_keras(folder)
    values = np.random.default_rng(0).random((2**16, model.input_shape[1]), "f")
    seconds = {}
    for size in BATCH_SIZES * 2:  # the second round has nothing to compile
        start = time.perf_counter()
        model.predict(values, batch_size=size, verbose=0)
        seconds[size] = time.perf_counter() - start
    print(min(seconds, key=seconds.get))


def write_table(source: Path, label: str, rows: int, path: Path) -> None:
    table, random = Table(source), np.random.default_rng(0)
    values = np.concatenate([batch.numbers for batch in table.batches(table.names, double=True)])
    noise = np.array([0.0 if name == label else 0.02 for name in table.names])
    with table_writer(path, pa.table({})) as write:
        for first in range(0, rows, 100_000):
            block = values[random.integers(len(values), size=min(rows - first, 100_000))]
            whole = np.rint(1000 * (block + noise * random.standard_normal(block.shape)))
            write(pa.table(list(whole.T / 1000), table.names))


def measured(name: str, rows: int, code: str, *arguments: object) -> dict[str, object]:
    start = time.perf_counter()
    line = [sys.executable, "-c", code, *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    found = {"seconds": seconds, "CPU seconds": cpu, "rows/s": rows / seconds}
    return {"tool": name, "rows": rows, **found, "peak MB": usage.ru_maxrss / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[10, 2_000_000])
    parser.add_argument("--full-size", type=int, help="also score and train on so many rows")
    given = parser.parse_args()
    label, results = load_classifier(given.model).context["labels"][0], []
    asking = [
        sys.executable,
        "-c",
        WITH_KERAS.replace("with_keras", "best_batch_size"),
        given.model,
    ]
    size = subprocess.check_output(asking, text=True).strip() if given.rows else ""
    with tempfile.TemporaryDirectory() as folder:
        table, ours, theirs = (Path(folder, name) for name in ("t.csv", "ours.csv", "theirs.csv"))
        predict = COMMAND, "predict", given.model, table, "--out", ours
        for rows in given.rows:
            write_table(given.table, label, rows, table)
            results += [
                measured("bsmkit predict", rows, *predict),
                measured("bsmkit.predict", rows, IN_PYTHON, given.model, table, ours),
                measured(
                    f"pandas, Keras at {size}", rows, WITH_KERAS, given.model, table, theirs, size
                ),
            ]
            one, other = (pd.read_csv(path, usecols=["score"]) for path in (ours, theirs))
            np.testing.assert_allclose(one, other, atol=1e-5)
        if rows := given.full_size:
            write_table(given.table, label, rows, table)
            results.append(measured("bsmkit predict", rows, *predict))
            train = COMMAND, "train", table, "--label", label, "--out", Path(folder, "model")
            results.append(
                measured("bsmkit train --preset higgs", rows, *train, "--preset", "higgs")
            )
    print(pd.DataFrame(results).to_string(index=False, float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
