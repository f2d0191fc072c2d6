"""Training a study's networks with bsmkit's two recipes, beside the paper's in plain Keras.

python -m benchmarks.training SAMPLES

SAMPLES is a folder of dilepton samples with their `samples.json`. Each contender runs in a
fresh process, on all cores. Its time includes compiling and scoring, and leaves out imports.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.samples import dilepton_samples
from benchmarks.study_stock import fitted
from bsmkit.analysis.events import build_events
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.plan import plan
from bsmkit.analysis.search.scoring import score
from bsmkit.classifiers import backend  # noqa: F401 (imported before any clock starts)
from bsmkit.classifiers.splits import split
from bsmkit.configs import load_config
from bsmkit.processors.files import find_files
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder, open_folder


def with_bsmkit(dataset: Dataset, folder: RunFolder) -> list[int]:
    """The events that each network was shown."""
    planned = plan(dataset.config)
    scores, _ = score(dataset, [*planned.rows, *planned.parameterised], folder, Executor())
    return [h["events_seen"] for s in scores.values() for h in s.diagnostics.get("histories", [])]


def with_plain_keras(dataset: Dataset, folder: RunFolder) -> list[int]:
    config, shown = dataset.config, []
    values = np.nan_to_num(dataset.values(np.arange(len(dataset.events))))
    for signal in config.signals:
        examples = dataset.examples({signal: []})
        parts = split(examples.events, config.classifier, config.seed)
        training, validation = examples[parts.training(0)], examples[parts.validation(0)]
        mean, spread = values[training.rows].mean(axis=0), values[training.rows].std(axis=0)
        scaled = (values - mean) / np.where(spread > 0, spread, 1)
        model = fitted(
            *(
                (scaled[some.rows], some.labels, some.balanced_weights(1.0) * len(some))
                for some in (training, validation)
            )
        )
        shown.append(len(model.history.epoch) * len(training))
        model.predict(scaled, 2048, verbose=0)
    return shown


CONTENDERS = {
    "default": ("default", with_bsmkit),
    "paper": ("paper", with_bsmkit),
    "plain Keras": ("paper", with_plain_keras),
}


def measure(name: str, samples: dict) -> dict[str, float]:
    recipe, train = CONTENDERS[name]
    config = load_config(
        {"extends": "dilepton", "samples": samples, "classifier": {"recipe": recipe}}
    )
    with TemporaryDirectory() as out, open_folder(Path(out)) as folder:
        dataset = Dataset(
            config, build_events(config, find_files(config), folder, Executor(1)).paths
        )
        wall, cpu = time.perf_counter(), time.process_time()
        shown = train(dataset, folder)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {
        "networks": len(shown),
        "seconds": wall,
        "CPU seconds": cpu,
        "events/s": sum(shown) / wall,
        "events/CPU s": sum(shown) / cpu,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--signals", nargs="+", help="by default all")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    given = parser.parse_args()
    samples = {
        name: sample
        for name, sample in dilepton_samples(given.samples).items()
        if sample["kind"] != "signal" or name in (given.signals or [name])
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = {name: pool.submit(measure, name, samples).result() for name in given.contenders}
    print(pd.DataFrame(rows).T.to_string(float_format="{:,.0f}".format))


if __name__ == "__main__":
    main()
