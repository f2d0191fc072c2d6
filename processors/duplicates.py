"""Finding events that a study would count twice, by fingerprints of their content.

The `event` hash does not serve: events without jets share it by chance, and two jobs with one
generator seed differ in it if the detector simulation was seeded by the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.processors.sources import Source
from bsmkit.support.digest import mix
from bsmkit.support.errors import InputError

type FingerprintKind = Literal["objects", "hard_process", "table_row"]
type Fingerprints = dict[FingerprintKind, np.ndarray]
"""A uint64 for each event; `UNKNOWN` where its content does not identify it."""

UNKNOWN = 0
HARD_PROCESS_BRANCHES = (("Event", "X1"), ("Event", "X2"))
MAX_MOMENTUM_FRACTION = 0.99  # at a lepton collider, values near 1 repeat
_IDENTIFYING_COLLECTIONS = ("Jet", "Electron", "Muon", "Photon", "FatJet", "Particle")
_KINEMATICS = ("PT", "Eta", "Phi")
# The minimum count and fraction of a file's events that must match. Two momentum fractions, or
# a table's rounded values, also match by chance.
_THRESHOLDS: dict[FingerprintKind, tuple[int, float]] = {
    "objects": (1, 0.0),
    "hard_process": (3, 0.001),
    "table_row": (10, 0.5),
}
# An on-shell resonance fixes X1·X2, which leaves a single float32 to distinguish two events.
_HARD_PROCESS_COLLISION_PROBABILITY = 2.0**-23


@dataclass(frozen=True)
class FingerprintedFile:
    sample: str
    path: str
    events: np.ndarray
    """The `event` hash of each selected event."""
    fingerprints: Fingerprints


def compute_fingerprints(source: Source, entries: np.ndarray) -> Fingerprints:
    """Fingerprint the events at the indices `entries` of `source`."""
    if "Table" in source.collections():
        columns = [source.read("Table", name)[entries] for name in source.branches("Table")]
        return {"table_row": _hash_columns(columns, len(entries))}
    fingerprints: Fingerprints = {"objects": _hash_leading_object(source, entries)}
    if all(source.has(*branch) for branch in HARD_PROCESS_BRANCHES):
        fractions = np.array([source.read(*branch)[entries] for branch in HARD_PROCESS_BRANCHES])
        is_informative = ((fractions > 0) & (fractions < MAX_MOMENTUM_FRACTION)).all(axis=0)
        fingerprints["hard_process"] = _hash_columns(list(fractions), len(entries)) * is_informative
    return fingerprints


def _hash_leading_object(source: Source, entries: np.ndarray) -> np.ndarray:
    """Hash the kinematics of the first object in the first collection that has one."""
    hashes = np.full(len(entries), UNKNOWN, np.uint64)
    for collection in dict.fromkeys([*_IDENTIFYING_COLLECTIONS, *source.collections()]):
        if hashes.all():
            break
        if all(source.has(collection, branch) for branch in _KINEMATICS):
            lists = source.lists(collection)
            pending = (hashes == UNKNOWN) & (lists.counts[entries] > 0)
            first = lists.starts[entries[pending]]
            columns = [source.read(collection, branch)[first] for branch in _KINEMATICS]
            hashes[pending] = _hash_columns(columns, len(first)) * (columns[0] > 0)
    return hashes


def _hash_columns(columns: Sequence[np.ndarray], row_count: int) -> np.ndarray:
    hashes = np.zeros(row_count, np.uint64)
    for column in columns:
        hashes = mix(hashes ^ column.astype(np.float64).view(np.uint64))
    return hashes


def check_no_duplicates(config: EventsConfig, files: Sequence[FingerprintedFile]) -> None:
    """Refuse files that repeat events within a signal, the background or the data."""
    pools: dict[tuple, list[FingerprintedFile]] = {}
    for file in files:
        sample = config.samples[file.sample]
        process = sample.kind, sample.kind == "signal" and sample.group, sample.simulated_to
        for kind in file.fingerprints:
            # Two samples may shower the same hard events with different forced decays.
            pool = file.sample if kind == "hard_process" else process
            pools.setdefault((kind, pool), []).append(file)
    for (kind, _), members in pools.items():
        _check_pool(members, kind)


def _check_pool(files: list[FingerprintedFile], kind: FingerprintKind) -> None:
    sizes = np.array([len(file.events) for file in files])
    values = np.concatenate([file.fingerprints[kind] for file in files])
    ordered = np.sort(values)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    if not len(repeated := repeated[repeated != UNKNOWN]):
        return
    rows = np.flatnonzero(np.isin(values, repeated))
    owners = np.searchsorted(np.cumsum(sizes), rows, side="right")
    events = np.concatenate([file.events for file in files])[rows]
    order = np.lexsort((events, owners, values[rows]))
    values, owners, events = values[rows][order], owners[order], events[order]
    # Within one file, a repeated event also repeats its number. A table's rows have none.
    is_same_event = (events[1:] == events[:-1]) | (kind == "hard_process")
    is_match = (values[1:] == values[:-1]) & (
        (owners[1:] != owners[:-1]) | (is_same_event & (kind != "table_row"))
    )
    pairs = np.column_stack([owners[:-1], owners[1:]])[is_match]
    min_count, min_fraction = _THRESHOLDS[kind]
    for (first, second), count in zip(*np.unique(pairs, axis=0, return_counts=True), strict=True):
        threshold = max(min_count, min_fraction * min(sizes[first], sizes[second]))
        if kind == "hard_process":
            pair_count = sizes[first] * sizes[second] / (2 if first == second else 1)
            threshold = max(threshold, _bound_collision_count(pair_count))
        if count >= threshold:
            raise _build_error(files[first], files[second])


def _bound_collision_count(pair_count: float) -> float:
    """Return a Poisson upper bound on chance matches, wide enough for thousands of files."""
    mean = pair_count * _HARD_PROCESS_COLLISION_PROBABILITY
    return mean + 6 * mean**0.5 + 2


def _build_error(first: FingerprintedFile, second: FingerprintedFile) -> InputError:
    if first is second:
        return InputError(
            f"samples.{first.sample}.files: {first.path} holds events more than once, as when "
            "jobs with one seed are merged. Merge it again from distinct jobs."
        )
    other = "" if first.sample == second.sample else f" in samples.{second.sample}"
    return InputError(
        f"samples.{first.sample}.files: {first.path} and {second.path}{other} hold the same "
        "events, which would count twice. Either one was merged from the other, or their jobs "
        "had one seed. Remove one."
    )
