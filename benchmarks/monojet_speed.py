"""The monojet study's speed and memory, beside numpy.histogram2d and plain Keras.

python -m benchmarks.monojet_speed images
python -m benchmarks.monojet_speed study TABLES [--events 10000] [--samples susy3 alp sm]
python -m benchmarks.monojet_speed memory TABLES

Plain Keras trains the same networks on the same pairs, sets and mixtures, and does nothing else:
no pooled network, no analysis, no figure. Each side runs in a fresh process on all cores.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.monojet_accuracy import dijet_samples
from benchmarks.predict import COMMAND, measured
from bsmkit.classifiers.images import images, pixels

BINS, RANGES = 29, [(130, 2000), (-np.pi, np.pi)]
PLAIN = "import sys, benchmarks.monojet_speed as b; b.with_plain_keras(*sys.argv[1:])"


def looped(x: np.ndarray, y: np.ndarray, r: int) -> np.ndarray:
    whole = slice(len(x) // r * r)
    each = zip(x[whole].clip(*RANGES[0]).reshape(-1, r), y[whole].reshape(-1, r), strict=True)
    return np.array([np.histogram2d(*own, BINS, RANGES)[0] / r for own in each], np.float32)


def time_images() -> None:
    random, rows = np.random.default_rng(0), []
    for events, r in ((2000, 20), (50_000, 1), (1_000_000, 20), (1_000_000, 200)):
        x, y = 130 + random.exponential(150, events), random.uniform(-np.pi, np.pi, events)
        start = time.process_time()
        theirs, middle = looped(x, y, r), time.process_time()
        ours, end = images(pixels(x, y, BINS, RANGES).reshape(-1, r), BINS), time.process_time()
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        rows.append((events, r, middle - start, end - middle, (middle - start) / (end - middle)))
    print(pd.DataFrame(rows, columns=["events", "r", "loop s", "bsmkit s", "ratio"]).to_string())


def plain_model(keras, method: str, width: int):
    layers = keras.layers
    if method == "dnn":
        hidden = [x for _ in range(5) for x in (layers.Dense(width, "relu"), layers.Dropout(0.2))]
        return keras.Sequential([keras.Input((width,)), *hidden, layers.Dense(2, "softmax")])
    first = [
        *(layers.Conv2D(4, 3, 2, "same", activation="relu"), layers.MaxPooling2D(padding="same")),
        *(layers.Conv2D(8, 3, 1, "same", activation="relu"), layers.MaxPooling2D(padding="same")),
    ] * (method == "image_cnn")
    depth = 1 if first else 2
    hidden = [x for _ in range(depth) for x in (layers.Dense(20, "relu"), layers.Dropout(0.05))]
    return keras.Sequential(
        [
            keras.Input((BINS, BINS, 1)),
            *first,
            layers.Flatten(),
            *hidden,
            layers.Dense(2, "softmax"),
        ]
    )


def with_plain_keras(config: str, run: str) -> None:
    """Trains what bsmkit's tables list."""
    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    from sklearn.metrics import roc_auc_score

    samples, random = json.loads(Path(config).read_bytes())["samples"], np.random.default_rng(0)
    tables = {k: pd.read_csv(v["files"][0]).to_numpy()[:, :8] for k, v in samples.items()}
    for values in tables.values():
        values[:, [4, 6, 7]] = (values[:, [4, 6, 7]] + np.pi) % (2 * np.pi) - np.pi
    size = len(next(iter(tables.values())))
    listed = pd.concat(
        pd.read_csv(Path(run, f"{name}.csv")) for name in ("auc", "accuracy", "mixtures")
    )
    listed = listed.fillna({"signal_fraction": 1, "events": size})
    keys = ["a", "b", "method", "events_per_sample", "signal_fraction", "events"]
    networks = listed[~listed["method"].isin(["pooled", "logistic"])][keys].drop_duplicates()
    scale = np.concatenate(list(tables.values()))
    for a, b, method, r, fraction, events in networks.itertuples(index=False):
        parts = []
        for part in (
            slice(int(0.6 * events)),
            slice(int(0.6 * size), int(0.7 * size)),
            slice(int(0.7 * size), None),
        ):
            inputs = []
            for name in (b, a):
                own = tables[name][part]
                if fraction < 1:
                    own = np.where(random.random((len(own), 1)) < fraction, own, tables["sm"][part])
                scaled = (own - scale.mean(axis=0)) / scale.std(axis=0)
                inputs.append(
                    scaled if method == "dnn" else looped(own[:, 0], own[:, 6], r)[..., None]
                )
            parts.append((np.concatenate(inputs), np.repeat([0, 1], list(map(len, inputs)))))
        (x, y), checked, test = parts
        model, options = plain_model(keras, method, 8), {"batch_size": 500, "epochs": 300}
        optimizer = keras.optimizers.Adadelta(1.0)
        if method == "image_cnn":
            drawn = random.integers(len(x), size=80 * 32)
            x, y, options, optimizer = (
                x[drawn],
                y[drawn],
                {"batch_size": 32, "epochs": 5},
                keras.optimizers.Adam(6e-3),
            )
        model.compile(optimizer, "sparse_categorical_crossentropy")
        stopping = keras.callbacks.EarlyStopping(
            patience=20 if method == "dnn" else 10, restore_best_weights=True
        )
        model.fit(x, y, validation_data=checked, callbacks=[stopping], verbose=0, **options)
        print(a, b, method, r, roc_auc_score(test[1], model.predict(test[0], 500, verbose=0)[:, 1]))


def write_config(tables: Path, names: list[str], events: int, folder: Path, **settings) -> Path:
    """Each sample is its table's first rows, or its rows drawn again with 1% of noise."""
    samples, random = dijet_samples(tables), np.random.default_rng(0)
    for name in names:
        rows = pd.read_csv(samples[name]["files"][0])
        if events > len(rows):
            rows = rows.sample(events, replace=True, random_state=0)
            rows = (rows * (1 + 0.01 * np.abs(random.standard_normal(rows.shape)))).round(4)
        rows[:events].to_csv(path := folder / f"{name}.csv", index=False)
        samples[name]["files"] = [str(path)]
    config = {"extends": "dijet", "samples": {name: samples[name] for name in names}} | settings
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=("images", "study", "memory"))
    parser.add_argument("tables", type=Path, nargs="?")
    parser.add_argument("--events", type=int, default=10_000, help="of each sample")
    parser.add_argument("--samples", nargs="+", default=["susy3", "alp", "sm"])
    given = parser.parse_args()
    if given.case == "images":
        sys.exit(time_images())
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "run")
        if given.case == "memory":
            single = {"events_per_sample": [1], "scan_events": []}
            config = write_config(given.tables, ["susy3", "alp"], 500_000, folder, **single)
            results = [measured("bsmkit run", 10**6, COMMAND, "run", config, "--out", out)]
        else:
            config = write_config(given.tables, given.samples, given.events, folder)
            events = given.events * len(given.samples)
            results = [
                measured("bsmkit run", events, COMMAND, "run", config, "--out", out),
                measured("plain Keras", events, PLAIN, config, out),
            ]
    print(pd.DataFrame(results).to_string(index=False, float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
