"""The dilepton study in stock coffea, Keras and pyhf: the yardstick of `study`.

python -m benchmarks.study_stock SAMPLES OUT

It follows the paper's recipe, imports nothing of bsmkit, and uses every core in each stage. Its
bins and likelihood are bsmkit's raw ones, and its limits are asymptotic. It draws no figure.
"""

import json
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

LUMINOSITY = 150e3  # 1/pb
LADDER = [0.01, 0.02, *np.arange(1, 20) / 20, 0.98, 0.99]
FEWEST_EFFECTIVE_EVENTS = 10
SCAN = np.geomspace(0.4, 4, 12)  # good to a few percent, in a third of a root search's time


def events(samples: Path, out: Path) -> pd.DataFrame:
    from coffea.processor import FuturesExecutor

    from benchmarks.events_stock import run

    facts = json.loads((samples / "samples.json").read_bytes())
    files = {name: [str(samples / sample["file"])] for name, sample in facts.items()}
    run(out / "events", files, executor=FuturesExecutor(workers=os.cpu_count(), status=False))
    tables = []
    for name, sample in facts.items():
        table = pd.concat(map(pd.read_parquet, out.glob(f"events/{name}-*")))
        table["weight"] *= (
            sample["cross_section_pb"] * LUMINOSITY / sample["generated_sum_of_weights"]
        )
        tables.append(table.assign(group=sample["group"], signal=sample["kind"] == "signal"))
    return pd.concat(tables, ignore_index=True)


def fitted(training, validation):
    """The paper's network. Each argument is inputs, labels and weights."""
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    keras.utils.set_random_seed(1)
    inputs, labels, weights = training
    model = keras.Sequential([keras.Input(inputs.shape[1:])])
    for _ in range(3):
        model.add(keras.layers.Dense(352, "selu", kernel_initializer="lecun_normal"))
        model.add(keras.layers.Dropout(0.1))
    model.add(keras.layers.Dense(1, "sigmoid"))
    model.compile(keras.optimizers.Nadam(1e-3), "binary_crossentropy")
    model.fit(
        inputs,
        labels,
        sample_weight=weights,
        validation_data=validation,
        epochs=1000,
        batch_size=2048,
        verbose=0,
        callbacks=[
            keras.callbacks.EarlyStopping(patience=15, restore_best_weights=True),
            keras.callbacks.ReduceLROnPlateau(factor=1 / 3, patience=5),
        ],
    )
    return model


def scored(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The test half with the whole yield, and its scores under each classifier."""
    part = np.random.default_rng(1).choice(3, len(table), p=[0.3, 0.2, 0.5])
    values = table.drop(columns=["weight", "group", "signal"]).fillna(0).to_numpy(np.float32)
    test = table[part == 2].copy()
    yields = [some.groupby("group")["weight"].sum() for some in (table, test)]
    test["weight"] *= test["group"].map(yields[0] / yields[1])
    scores = {"ht": test["ht"].to_numpy()}
    for signal in table["group"][table["signal"]].unique():
        own = (~table["signal"] | (table["group"] == signal)).to_numpy()
        learned = values[own & (part == 0)]
        scaled = (values - learned.mean(axis=0)) / np.where(learned.std(0) > 0, learned.std(0), 1)
        parts = []
        for rows in (own & (part == 0), own & (part == 1)):
            labels, weights = table["signal"][rows], table["weight"][rows]
            balanced = weights / weights.groupby(labels).transform("sum") * rows.sum() / 2
            parts.append((scaled[rows], labels.to_numpy(np.float32), balanced.to_numpy()))
        scores[signal] = fitted(*parts).predict(scaled[part == 2], 2048, verbose=0)[:, 0]
    return test, scores


def binned(test: pd.DataFrame, score: np.ndarray, signal: str) -> np.ndarray:
    """The signal's yields and variances, then the background's, with thin bins merged."""
    weights, own = test["weight"].to_numpy(float), (test["group"] == signal).to_numpy()
    inner = np.quantile(score[own], LADDER, weights=weights[own], method="inverted_cdf")
    edges = [-np.inf, *np.unique(inner), np.inf]
    fine = [
        np.histogram(score[rows], edges, weights=weights[rows] ** power)[0]
        for rows in (own, ~test["signal"].to_numpy())
        for power in (1, 2)
    ]
    merged, rest = [], np.zeros(4)
    for column in np.transpose(fine)[::-1]:
        rest = rest + column
        if rest[2] > 0 and rest[2] ** 2 >= FEWEST_EFFECTIVE_EVENTS * rest[3]:
            merged, rest = [rest, *merged], np.zeros(4)
    merged[0] = merged[0] + rest
    return np.transpose(merged)


def upper_limit(data, model, **options):
    """pyhf's observed limit and expected band, on any backend."""
    import pyhf

    limits, hypotest = pyhf.infer.intervals.upper_limits, pyhf.infer.hypotest

    def in_numpy(mu, *arguments, **options):  # pyhf 0.7's search cannot take JAX's arrays
        observed, expected = hypotest(float(mu), *arguments, **options)
        return np.float64(observed), np.array(expected)

    with patch.object(limits, "hypotest", in_numpy):
        return limits.upper_limit(data, model, **options)


def limit(bins: np.ndarray) -> float:
    import pyhf

    pyhf.set_backend("jax")  # several times faster than its default
    signal, signal_variance, background, variance = bins
    scale = 2 / np.sqrt(np.sum(signal**2 / (background + variance)))  # puts the limit near 1

    def sample(name, yields, errors, *more):
        modifiers = [{"name": name, "type": "staterror", "data": errors.tolist()}, *more]
        return {"name": name, "data": yields.tolist(), "modifiers": modifiers}

    mu = {"name": "mu", "type": "normfactor", "data": None}
    samples = [
        sample("signal", scale * signal, scale * np.sqrt(signal_variance), mu),
        sample("background", background, np.sqrt(variance)),
    ]
    model = pyhf.Model({"channels": [{"name": "region", "samples": samples}]}, poi_name="mu")
    try:
        _, expected = upper_limit([*background, *model.config.auxdata], model, scan=SCAN)
    except pyhf.exceptions.FailedMinimization, ValueError:
        return np.nan
    return scale * float(expected[2])


def main(samples: Path, out: Path) -> None:
    clock, seconds = [time.perf_counter()], {}

    def done(stage):
        clock.append(time.perf_counter())
        seconds[stage] = clock[-1] - clock[-2]

    table = events(samples, out)
    done("events")
    test, scores = scored(table)
    done("classifiers")
    cells = [(name, signal) for name in scores for signal in scores if signal != "ht"]
    bins = [binned(test, scores[name], signal) for name, signal in cells]
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        expected = list(pool.map(limit, bins))
    done("limits")
    limits = pd.DataFrame(cells, columns=["classifier", "signal"]).assign(expected=expected)
    limits.to_csv(out / "limits.csv", index=False)
    (out / "run.json").write_text(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
