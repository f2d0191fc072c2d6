"""Any number of events in many files, made by varying the dilepton samples.

python -m benchmarks.scale_samples SAMPLES OUT --events 20000000

SAMPLES is a folder of skimmed samples with their `samples.json`; OUT becomes another, unskimmed.
Each event is a drawn one, rotated and smeared. As many as the skim had dropped are made too soft
or lose their b-tags, so each sample has its true efficiency. The events are not independent, so
the limits mean nothing.
"""

import argparse
import json
from math import ceil
from pathlib import Path

import numpy as np
import uproot

from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.sources import ArraySource
from bsmkit.processors.writing import TreeWriter
from bsmkit.support.executor import Executor

EVENTS_A_FILE = 100_000
EVENTS_A_BASKET = 10_000
ENERGIES = ("PT", "Mass", "MET", "HT")


def varied(source, first, size, efficiency, random):
    rows = random.integers(source.size, size=size)
    fails, by_ht = random.random(size) > efficiency, random.random(size) < 0.5
    ht = source.read("ScalarHT", "HT")[rows]
    scale = np.where(
        fails & by_ht, random.uniform(200, 490, size) / ht, random.normal(1, 0.02, size)
    )
    turn, events = random.uniform(0, 2 * np.pi, size), ArraySource("varied", size)
    for collection in source.collections():
        lists, objects = source.lists(collection).among(rows)
        event, branches = lists.events, {}
        for name in source.branches(collection):
            values = source.read(collection, name)[objects]
            if name in ENERGIES:
                values *= scale[event]
            elif name == "Number":
                values[:] = first + event
            elif name == "Phi":
                values[:] = (values + turn[event] + np.pi) % (2 * np.pi) - np.pi
            elif name == "BTag":
                values *= ~(fails & ~by_ht)[event]
            elif values.dtype.kind == "f" and name != "Weight":
                values *= random.normal(1, 0.01, values.shape)
            branches[name] = values
        events.add(collection, branches, lists.counts)
    return events


def write_file(task):
    source, path, size, efficiency, seed = task
    random = np.random.default_rng(seed)
    with open_tree(str(source)) as tree, uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        whole, writer = TreeSource(tree), TreeWriter(file)
        for first in range(0, size, EVENTS_A_BASKET):
            count = min(EVENTS_A_BASKET, size - first)
            writer.append(varied(whole, first, count, efficiency, random))


def make(samples: Path, out: Path, events: int) -> None:
    facts, tasks = json.loads((samples / "samples.json").read_bytes()), []
    factor = events / sum(sample["generated_events"] for sample in facts.values())
    out.mkdir(parents=True)
    for name, sample in facts.items():
        size = ceil(factor * sample["generated_events"])
        efficiency = sample["events_in_file"] / sample["generated_events"]
        for number, part in enumerate(np.array_split(np.arange(size), ceil(size / EVENTS_A_FILE))):
            path = out / f"{name}-{number}.root"
            tasks.append((samples / sample["file"], path, len(part), efficiency, len(tasks)))
        sample |= {"file": f"{name}-*.root", "generated_sum_of_weights": None}
    list(Executor().map(write_file, tasks))
    (out / "samples.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--events", type=int, default=20_000_000)
    make(**vars(parser.parse_args()))
