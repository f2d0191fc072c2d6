"""The `event` column: a hash of stored values, which no config, cut or variation changes."""

import numpy as np

from bsmkit.processors.sources import Source
from bsmkit.support.digest import mix

# Event.Number alone repeats from file to file. A skim must keep these branches.
HASHED_BRANCHES = (("Event", "Number"), ("Jet", "PT"))
HASH = "BsmkitHash"  # of a table's rows, which have neither


def event_hashes(source: Source, events: np.ndarray) -> np.ndarray:
    """Of the events with these numbers."""
    if source.has("Event", HASH):
        return source.read("Event", HASH)[events]
    hashes = np.zeros(len(events), np.uint64)
    for collection, branch in HASHED_BRANCHES:
        if source.has(collection, branch):
            lists, index = source.lists(collection).among(events)
            bits = source.read(collection, branch)[index].astype(np.float64).view(np.uint64)
            running = np.append(np.uint64(0), np.cumsum(mix(bits), dtype=np.uint64))
            hashes = mix(hashes + running[lists.starts + lists.counts] - running[lists.starts])
    return hashes
