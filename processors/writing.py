"""Writing events as a Delphes tree."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import awkward as ak
import numpy as np

from bsmkit.processors.delphes import TREE
from bsmkit.processors.sources import ArraySource, Source


def part_of(source: Source, branches: Mapping[str, Iterable[str]], keep: np.ndarray) -> ArraySource:
    """Some branches of each collection, in the events where `keep` is true."""
    part = ArraySource(source.origin, int(keep.sum()))
    for collection, names in branches.items():
        counts = source.counts(collection)
        rows = np.repeat(keep, counts)
        values = {name: source.read(collection, name)[rows] for name in names}
        part.add(collection, values, counts[keep])
    return part


class TreeWriter:
    """The Delphes tree of a file that uproot is writing."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._tree: Any = None

    def append(self, events: Source) -> None:
        """Add a basket to each branch. The first events decide which branches there are."""
        records = {name: _records(events, name) for name in events.collections()}
        if self._tree is None:
            self._tree = _new_tree(self._file, records)
        if events.size:
            self._tree.extend(records)


def _records(events: Source, collection: str) -> ak.Array:
    branches = {name: events.read(collection, name) for name in events.branches(collection)}
    return ak.unflatten(ak.zip(branches, depth_limit=1), events.counts(collection))


def _new_tree(file: Any, records: Mapping[str, ak.Array]) -> Any:
    tree = file.mktree(
        TREE,
        {name: array.type.content for name, array in records.items()},
        counter_name=lambda collection: f"{collection}_size",
        field_name=lambda collection, branch: f"{collection}.{branch}",
    )
    # ROOT takes the dimensions of the leaf's title, then those of the branch's name, so [5] may
    # stand only in the name, as in Delphes's own files. uproot takes the 5 from the leaf's fLen.
    for branch in tree._cascading._branch_data:
        if match := re.fullmatch(r".*\.(\w+)\[\d+\]", branch.get("fName", "")):
            branch["leaf_title"] = f"{match[1]}[{branch['counter']['fName']}]"
    place = tree._cascading.key.seek_location
    tree._cascading.write_anew(file.file.sink)
    file.file._move_tree(place, tree._cascading.key.seek_location)  # or its tenth basket fails
    return tree
