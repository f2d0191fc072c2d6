"""A search's scores without its limits, on the whole background or on a disjoint part of it."""

from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from bsmkit.analysis.events import build_events
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.plan import plan
from bsmkit.analysis.search.scoring import score
from bsmkit.classifiers.splits import uniform
from bsmkit.processors.files import find_files
from bsmkit.processors.selected import NOMINAL

PART_COUNT = 5
PART_DRAW = {"seed": 2718, "stream": 8}


def compute_scores(config, folder, executor, part: int | None = None) -> tuple[Dataset, dict]:
    """Return the dataset and each classifier's scores. Networks come from the cache if they can."""
    paths = build_events(config, find_files(config), folder, executor).paths
    if part is not None:
        paths = _write_part(config, paths, part, folder.cached("parts", str(part)))
    dataset, planned = Dataset(config, paths), plan(config)
    scores, _ = score(dataset, [*planned.rows, *planned.parameterised], folder, executor)
    return dataset, scores


def _write_part(config, paths: dict, part: int, directory: Path) -> dict:
    """Return `paths` with each background's table replaced by a part, weighted up to the whole."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = dict(paths)
    for name, sample in config.samples.items():
        if sample.kind == "background":
            table = pq.read_table(paths[name][NOMINAL])
            parts = (uniform(table["event"].to_numpy(), **PART_DRAW) * PART_COUNT).astype(int)
            table = table.filter(parts == part)
            weights = pc.multiply(table["weight"], float(PART_COUNT))
            table = table.set_column(table.column_names.index("weight"), "weight", weights)
            paths[name] = {NOMINAL: directory / f"{name}.parquet"}
            pq.write_table(table, paths[name][NOMINAL])
    return paths
