"""Skimming one Delphes file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import uproot

from bsmkit.configs import EventsConfig
from bsmkit.configs.samples import Sample
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.duplicates import HARD_PROCESS_BRANCHES
from bsmkit.processors.files import InputFile
from bsmkit.processors.identity import HASHED_BRANCHES
from bsmkit.processors.normalisation import check_sample_is_complete
from bsmkit.processors.processor import EventProcessor, event_weights, factor_on_weights
from bsmkit.processors.reclustering import BRANCHES, Reclustered, as_configured
from bsmkit.processors.scope import Scope
from bsmkit.processors.selected import Totals, cutflow_of
from bsmkit.processors.skim_record import RECORD, SkimRecord
from bsmkit.processors.skim_selection import dropped_totals, selection_of
from bsmkit.processors.sources import Source, Watched
from bsmkit.processors.variations import varied_scopes
from bsmkit.processors.writing import TreeWriter, part_of
from bsmkit.support.errors import InputError
from bsmkit.support.files import written_whole
from bsmkit.support.urls import name_in

TRIAL_EVENTS = 200  # on which the config is run, to see what it reads
# Kept wherever their collection is: without Mass, for one, an object would pass for massless.
_BASIC = {"ET", "MET", "Charge", "BTag", "TauTag", *BRANCHES} - {"Tau[5]"}


@dataclass(frozen=True)
class SkimTask:
    config: EventsConfig
    sample: Sample
    file: InputFile
    target: Path
    keep: tuple[str, ...]
    lost_earlier: Fraction
    """The file's share of the weight that a typed sum_of_weights says was skimmed elsewhere."""
    made_from: str


def skim_file(task: SkimTask) -> SkimRecord:
    sample, selection = task.sample, selection_of(task.config, task.sample)
    cuts = {name: task.config.cuts[name] for name in selection.cuts}
    config = task.config.model_copy(update={"cuts": cuts, "channels": {}})
    with (
        open_tree(task.file.path) as tree,
        written_whole(task.target) as partial,
        partial.open("w+b") as output,
        uproot.recreate(output, compression=uproot.ZLIB(6)) as file,
    ):
        whole = TreeSource(tree)
        branches, earlier = _branches(tree, task), whole.skim
        gapped_file = name_in(task.file.path) if whole.lacks_events() else None
        check_sample_is_complete(sample, next(iter(config.samples)), gapped_file)
        sums, events = [dropped_totals(earlier, config, sample)] if earlier else [], 0
        writer, starts = TreeWriter(file), range(0, max(tree.num_entries, 1), config.chunk_size)
        for start in starts:
            stored = TreeSource(tree, start, start + config.chunk_size)
            source = Reclustered(stored, config.collections)
            # coffea and hadd pass over a file with no events, and would lose its sums.
            keep, dropped = _sift(source, config, sample, start == starts[-1] and not events)
            writer.append(part_of(source, branches, keep))
            sums.append(dropped)
            events += int(keep.sum())
        dropped = reduce(add, sums)
        dropped = replace(
            dropped,
            sum_of_weights=dropped.sum_of_weights + task.lost_earlier,
            external_weight=dropped.external_weight + task.lost_earlier,
            gapped_file=None if sample.sum_of_weights else gapped_file or dropped.gapped_file,
        )
        record = SkimRecord(
            source=task.file.uuid,
            made_from=task.made_from,
            events=events,
            blind=sample.kind == "data" and not config.unblind,
            selection=selection,
            dropped=dropped,
        )
        file[RECORD] = record.model_dump_json()
    return record


def _sift(
    source: Source, config: EventsConfig, sample: Sample, at_least_one: bool
) -> tuple[np.ndarray, Totals]:
    """Which events to keep, and the sums over the others."""
    nominal = Scope(as_configured(source, config.collections), config)
    survived = nominal.cuts_survived()
    keep = survived == len(config.cuts)
    for _, varied in varied_scopes(nominal, config, sample):
        keep |= varied.cuts_survived() == len(config.cuts)
    if at_least_one and not keep.any():
        keep[:1] = True
    weights = scaled = event_weights(source, sample)
    if config.weight_factor and sample.kind != "data":
        scaled = weights * factor_on_weights(nominal, config.weight_factor, "weight_factor", False)
    nominal.release()
    cutflow = cutflow_of(scaled[~keep], survived[~keep], len(config.cuts))
    return keep, Totals.over(weights[~keep], cutflow)


def _branches(tree: Any, task: SkimTask) -> dict[str, list[str]]:
    """The branches to write. The trial also refuses a source that is a tighter skim."""
    stored = TreeSource(tree, 0, TRIAL_EVENTS)
    source = Watched(Reclustered(stored, task.config.collections), stored.skim)
    EventProcessor(task.config).select(source, task.sample)
    for collection, branch in (*HASHED_BRANCHES, *HARD_PROCESS_BRANCHES):
        if source.has(collection, branch):
            source.read(collection, branch)
    asked = _matching(source, task.keep)
    branches = {}
    for collection in source.collections():
        present = source.branches(collection)
        wanted = asked.get(collection, set())
        if collection in source.used:
            # A function may read other branches in other events.
            whole = task.config.runs_python or not (source.used[collection] or _BASIC & {*present})
            wanted |= {*present} if whole else source.used[collection] | _BASIC
        if collection == "Event" and task.sample.kind == "data":
            # Its sum is not recorded, so the skim must not pass for simulation.
            wanted -= {"Weight"}
        if names := [name for name in present if name in wanted]:
            branches[collection] = names
    if not branches:
        raise InputError(f"{source.origin}: the config reads none of its branches. Add a feature.")
    return branches


def _matching(source: Watched, patterns: Sequence[str]) -> dict[str, set[str]]:
    """The branches that each pattern names, by their own names or their collection's."""
    found: dict[str, set[str]] = {}
    every = [(c, branch) for c in source.collections() for branch in source.branches(c)]
    for pattern in patterns:
        matches = [
            (collection, branch)
            for collection, branch in every
            if any(
                name == pattern or fnmatchcase(name, pattern)
                for name in (collection, f"{collection}.{branch}")
            )
        ]
        if not matches:
            raise InputError(
                f"keep: {source.origin} has no branch of numbers that matches {pattern}. "
                "Write a collection, such as Photon, or a branch, such as Jet.Flavor."
            )
        for collection, branch in matches:
            source.used.setdefault(collection, set())
            found.setdefault(collection, set()).add(branch)
    return found
