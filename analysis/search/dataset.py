"""All event tables of a study as one list of rows, in an order that no file order changes."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.schema import Feature
from bsmkit.classifiers.splits import THINNING, uniform
from bsmkit.configs import Config
from bsmkit.configs.expressions import parse
from bsmkit.processors.selected import NOMINAL
from bsmkit.support.digest import digest, row_hashes

SIGNAL_REGION = "signal_region"
BLOCK = 2**16  # rows
# The events that a classifier learns from, which bounds the memory. All are scored and fitted.
MOST_BACKGROUND, MOST_SIGNAL = 1_000_000, 250_000


@dataclass(frozen=True)
class Part:
    """One sample's events under one variation."""

    rows: slice
    weights: dict[str, np.ndarray]
    """The nominal weights, and those of each weight variation."""


class Dataset:
    """Holds each event's hash, weights and channel. Its features stay on disk till asked for."""

    def __init__(self, config: Config, paths: dict[str, dict[str, Path]]) -> None:
        self.config = config
        self.channel_names = list(config.channels) or [SIGNAL_REGION]
        self._paths = {(s, v): path for s in sorted(paths) for v, path in paths[s].items()}
        ends = np.cumsum([0, *(pq.read_metadata(path).num_rows for path in self._paths.values())])
        self.events = np.empty(ends[-1], np.uint64)
        self.weights = np.empty(ends[-1])
        self.channels = np.zeros(ends[-1], np.int16)
        self._places = np.empty(ends[-1], np.int64)
        """The row here of each of the tables' rows, as they follow each other."""
        self.parts = {
            key: self._load(path, slice(int(start), int(stop)))
            for (key, path), start, stop in zip(self._paths.items(), ends, ends[1:], strict=False)
        }

    def _load(self, path: Path, rows: slice) -> Part:
        names = [name for name in pq.read_schema(path).names if name not in self.config.features]
        table = pq.ParquetFile(path).read(names)
        order = np.lexsort((table["weight"].to_numpy(), table["event"].to_numpy()))
        table, self._places[rows][order] = table.take(order), np.arange(rows.start, rows.stop)
        self.events[rows], self.weights[rows] = table["event"], table["weight"]
        if self.config.channels:
            self.channels[rows] = pc.index_in(table["channel"], pa.array(self.channel_names))
        varied = {
            name.removeprefix("weight_"): table[name].to_numpy()
            for name in names
            if name.startswith("weight_")
        }
        return Part(rows, {NOMINAL: self.weights[rows], **varied})

    def blocks(self, features: list[str] | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All rows, `BLOCK` at a time and in no order, with these features or else the inputs."""
        features = features or self.config.inputs
        waiting, first = pa.table(dict.fromkeys(features, pa.array([], pa.float32()))), 0
        for batch in chain(*(_batches(path, features) for path in self._paths.values()), [None]):
            if batch is not None:
                waiting = pa.concat_tables([waiting, pa.table(batch)])
            while len(waiting) >= (1 if batch is None else BLOCK):
                block, waiting = waiting[:BLOCK], waiting[BLOCK:]
                yield self._places[first : first + len(block)], _as_rows(block)
                first += len(block)

    def values(
        self, rows: np.ndarray, encode: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """The classifiers' features, or what `encode` makes of them, for distinct rows."""
        width = encode(np.empty((0, len(self.config.inputs)), np.float32)).shape[1]
        # Arrow's memory is aligned so that JAX takes it without a copy.
        memory = pa.allocate_buffer(4 * width * len(rows))
        values = np.frombuffer(memory, np.float32).reshape(len(rows), width)
        place = np.full(len(self.events), -1)
        place[rows] = np.arange(len(rows))
        for some, block in self.blocks() if len(rows) else ():
            wanted = place[some] >= 0
            values[place[some[wanted]]] = encode(block if wanted.all() else block[wanted])
        return values

    def column(self, feature: str) -> np.ndarray:
        column = np.empty(len(self.events), np.float32)
        for rows, block in self.blocks([feature]):
            column[rows] = block[:, 0]
        return column

    @cached_property
    def control_values(self) -> dict[str, np.ndarray]:
        """What each control region is binned in."""
        config = self.config
        return {
            name: self.column(channel.feature or config.statistics.baseline)
            for name, channel in config.channels.items()
            if channel.control
        }

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(_feature(self.config, name) for name in self.config.inputs)

    @cached_property
    def fingerprints(self) -> dict[tuple[str, str], str]:
        """Of what a classifier sees in each part."""
        seen = np.empty(len(self.events), np.uint64)
        for rows, block in self.blocks():
            seen[rows] = row_hashes(block)
        return {
            key: digest(seen[part.rows], self.events[part.rows], self.channels[part.rows])
            for key, part in self.parts.items()
        }

    def samples_of(self, group: str) -> list[str]:
        return sorted(name for name, sample in self.config.samples.items() if sample.group == group)

    def rows_of(self, groups: list[str]) -> np.ndarray:
        """The nominal rows of these groups."""
        parts = [self.parts[s, NOMINAL].rows for g in sorted(groups) for s in self.samples_of(g)]
        return np.concatenate([np.arange(part.start, part.stop) for part in parts])

    def signal_region(self, groups: list[str]) -> np.ndarray:
        """Those outside the control regions."""
        rows = self.rows_of(groups)
        controls = [i for i, channel in enumerate(self.config.channels.values()) if channel.control]
        return rows[~np.isin(self.channels[rows], controls)]

    def examples(self, signals: dict[str, list[float]]) -> Examples:
        """The background against these signals, each with its values of any parameters."""
        rows = [self.signal_region(list(self.config.groups("background")))]
        rows += [self.signal_region([signal]) for signal in signals]
        if self.config.classifier.sampling == "balanced":
            rows = [
                self._at_most(MOST_SIGNAL if k else MOST_BACKGROUND, r) for k, r in enumerate(rows)
            ]
        sizes = [len(some) for some in rows]
        points = np.array([next(iter(signals.values())), *signals.values()], np.float32)
        # Only the shares within a process count, so a new luminosity trains nothing again.
        shares = [self.weights[some] / np.abs(self.weights[some]).sum() for some in rows]
        return Examples(
            rows=np.concatenate(rows),
            events=self.events[np.concatenate(rows)],
            process=np.repeat(np.arange(len(rows)), sizes),
            weights=np.concatenate(shares).astype(np.float32),
            parameters=np.repeat(points, sizes, axis=0),
        )

    def _at_most(self, count: int, rows: np.ndarray) -> np.ndarray:
        """About so many, chosen by their hashes."""
        return rows[uniform(self.events[rows], self.config.seed, THINNING) * len(rows) < count]


def _batches(path: Path, features: list[str]) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield from file.iter_batches(BLOCK, columns=features, use_threads=False)


def _as_rows(table: pa.Table) -> np.ndarray:
    return np.array([column.to_numpy() for column in table.columns]).T


def _feature(config: Config, name: str) -> Feature:
    """`jets[0].phi` is an azimuth of `jets[0]`."""
    definition = config.features[name]
    if not isinstance(definition, str):
        return Feature(name, f"python: {definition.name}")
    match parse(definition):
        case ast.Attribute(attr="phi" | "Phi"):
            return Feature(name, definition, "azimuth")
        case ast.Attribute(attr="eta" | "Eta" | "rapidity"):
            return Feature(name, definition, "pseudorapidity")
    return Feature(name, definition)
