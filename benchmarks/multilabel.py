"""Classifiers of four labels on N2HDMDarkD's raw parameters: their errors, and their speed.

python -m benchmarks.multilabel higgs_labelled.tsv.gz [--out FOLDER]

All learn from the same points, and are judged on those that the surrogate never saw either.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import bsmkit
from benchmarks.constraints_data import LABELS, split_points
from benchmarks.predict import as_keras
from bsmkit.constraints import MODELS

INPUTS = list(MODELS["N2HDMDarkD"].inputs)
TIMED_POINTS = 116_014  # as in the paper's table 7
BATCH_SIZES = (32, 2048, 8192)


def rate(work: Callable[[], object]) -> dict[str, float]:
    start, cpu = time.perf_counter(), time.process_time()
    work()
    seconds = {"s": time.perf_counter() - start, "CPU s": time.process_time() - cpu}
    return {f"points/{unit}": TIMED_POINTS / value for unit, value in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=Path)
    parser.add_argument("--out", type=Path, help="keeps the models, so that a rerun trains none")
    given = parser.parse_args()
    learning, held_out = split_points(given.points)
    many = held_out[INPUTS].sample(TIMED_POINTS, replace=True, random_state=0).astype("float32")
    forest = RandomForestClassifier(random_state=1).fit(learning[INPUTS], learning[LABELS])
    answers, rates = {"forest": forest.predict(held_out[INPUTS])}, {}
    with tempfile.TemporaryDirectory() as scratch:
        learning.to_parquet(table := Path(scratch, "points.parquet"))
        for recipe in ("paper", "default"):
            results = bsmkit.train(table, LABELS, Path(given.out or scratch, recipe), recipe=recipe)
            print(recipe, results.record["seconds"], results.metrics.round(4), sep="\n")
            answers[recipe] = results.model().score(held_out) >= 0.5
            score = partial(results.model().score, many)
            score()  # each side is timed warm
            rates[recipe, "bsmkit"] = rate(score)
            classifier, model = as_keras(results.folder)
            inputs = classifier.encoded(many.to_numpy())
            for size in BATCH_SIZES:
                model.predict(inputs[: size + len(inputs) % size], batch_size=size, verbose=0)
                predict = partial(model.predict, inputs, batch_size=size, verbose=0)
                rates[recipe, f"Keras at {size}"] = rate(predict)
    answers["exact with surrogate"] = pd.DataFrame(bsmkit.label("N2HDMDarkD", held_out))[LABELS]
    wrong = {
        k: (np.asarray(v) != held_out[LABELS].to_numpy()).any(axis=1) for k, v in answers.items()
    }
    for name, own in wrong.items():
        print(f"{name:22} subset accuracy {1 - own.mean():.4f}, {own.sum()} errors of {len(own)}")
    print(pd.DataFrame(rates).T.to_string(float_format="{:,.0f}".format))


if __name__ == "__main__":
    main()
