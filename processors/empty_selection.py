"""Explaining why a sample has no selected event."""

import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.files import InputFile
from bsmkit.processors.reclustering import Reclustered, as_configured
from bsmkit.processors.scope import Scope
from bsmkit.processors.selected import Totals
from bsmkit.processors.sources import Watched
from bsmkit.support.urls import name_in

MAX_INSPECTED_EVENTS = 10_000
MIN_CONSTANT_VALUES = 20  # fewer can be equal by chance


def describe_empty_selection(config: EventsConfig, files: list[InputFile], totals: Totals) -> str:
    """Name the cut that removes the last events, and any constant branch that it reads."""
    counts = totals.cutflow[:, 0].tolist()
    if counts[0] == 0:
        return "its files hold no events."
    index = counts.index(0) - 1
    if index == len(config.cuts):
        return "no event that passes the cuts belongs to a channel."
    cut = list(config.cuts)[index]
    summary = f"no event passes the cut {cut}."
    file = max(files, key=lambda file: file.events or 0)
    return " ".join(
        [summary, *(_describe_constant_branches(config, cut, file) if file.events else ())]
    )


def _describe_constant_branches(config: EventsConfig, cut: str, file: InputFile) -> list[str]:
    with open_tree(file.path) as tree:
        stored = TreeSource(tree, 0, MAX_INSPECTED_EVENTS)
        source = Watched(Reclustered(stored, config.collections), None)
        scope = Scope(as_configured(source, config.collections), config)
        scope.passes(config.cuts[cut], f"cuts.{cut}")
        extent = "throughout" if stored.size == file.events else f"in {stored.size:,} events of"
        sentences = []
        for collection, branches in list(source.used.items()):
            if not source.counts(collection).any():
                sentences.append(f"{collection} is empty {extent} {name_in(file.path)}.")
            for branch in sorted(branches):
                values = source.read(collection, branch)
                if len(values) >= MIN_CONSTANT_VALUES and np.all(values == values.flat[0]):
                    sentences.append(
                        f"It reads {collection}.{branch}, which is {values.flat[0]:g} {extent} "
                        f"{name_in(file.path)}; use a collection in which the card fills it."
                    )
    return sentences
