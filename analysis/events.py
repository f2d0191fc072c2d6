"""The first stage: from each sample's files to its event table and its cutflow."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import add
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bsmkit.configs import EventsConfig
from bsmkit.processors.cutflow import build_cutflow, cutflow_rows
from bsmkit.processors.delphes import KeptTree, TreeSource
from bsmkit.processors.duplicates import (
    FingerprintedFile,
    Fingerprints,
    check_no_duplicates,
    compute_fingerprints,
)
from bsmkit.processors.empty_selection import describe_empty_selection
from bsmkit.processors.files import InputFile, changed
from bsmkit.processors.normalisation import normalised, weight_scale
from bsmkit.processors.selected import NOMINAL, Selected, Totals
from bsmkit.processors.sources import Source
from bsmkit.processors.weight_variations import check_mean_weight_factors, sum_weight_factors
from bsmkit.processors.whole import read_whole
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.files import file_name, write_text, written_whole
from bsmkit.support.folder import RunFolder
from bsmkit.support.progress import console, track

MOST_WRITERS = 4  # which is all that a disk takes
_CODE = ("processors", "configs", "support", "analysis/events.py")
_PROCESSING = {"collections", "objects", "cuts", "features", "columns", "weight_factor", "channels"}
_TREE = KeptTree()


@dataclass(frozen=True)
class EventTables:
    cutflow: pd.DataFrame
    paths: dict[str, dict[str, Path]]
    """For each sample, its nominal table and one for each object variation."""
    empty_samples: dict[str, str]
    """For each sample with no selected event, sentences that give the cause."""


@dataclass(frozen=True)
class _Chunk:
    sample: str
    file: InputFile
    start: int
    is_last: bool
    stem: Path
    """Where its result is cached: a summary, written last, and a table for each variation."""

    @property
    def summary(self) -> Path:
        return self.stem.with_suffix(".json")

    @property
    def fingerprints(self) -> Path:
        return self.stem.with_suffix(".npz")

    def table(self, number: int) -> Path:
        return self.stem.with_suffix(f".{number}.arrow")


def build_events(
    config: EventsConfig, files: dict[str, list[InputFile]], folder: RunFolder, executor: Executor
) -> EventTables:
    """Process the chunks that are not cached, then write each sample's tables."""
    chunks = [chunk for name in files for chunk in _chunks(config, name, files[name], folder)]
    if config.runs_python:
        executor.restart()  # an idle worker may hold an older version of the user's modules
        folder.prune("events", keep=lambda path: False)  # none of it will be used again
    with closing(_TREE):
        _process(config, [chunk for chunk in chunks if not _is_cached(chunk)], executor)

    check_no_duplicates(config, list(_load_fingerprints(chunks)))
    check_mean_weight_factors(config, [_summary(chunk)["weight_factors"] for chunk in chunks])
    rows, tasks, unknown, empty_samples = [], [], set[int](), {}
    for sample in files:
        own = [chunk for chunk in chunks if chunk.sample == sample]
        totals = reduce(add, (Totals.of(_summary(chunk)["totals"]) for chunk in own))
        unknown |= totals.unknown
        rows += (sample_rows := cutflow_rows(config, sample, totals))
        if sample_rows and sample_rows[-1]["events"] == 0:
            empty_samples[sample] = describe_empty_selection(config, files[sample], totals)
        tasks.append((own, weight_scale(config, sample, totals)))
    writers = Executor(min(executor.workers, MOST_WRITERS))
    written = writers.map_in_threads(lambda task: _write_tables(config, *task, folder), tasks)
    paths = dict(zip(files, written, strict=True))
    stems = {chunk.stem.name for chunk in chunks}
    folder.prune("events", keep=lambda path: path.name.partition(".")[0] in stems)
    if unknown:
        cuts = ", ".join(["all", *config.cuts][row] for row in sorted(unknown))
        console.print(
            f"Note: the cutflow has no row for {cuts}: a skim dropped events that count there."
        )
    return EventTables(build_cutflow(rows), paths, empty_samples)


def _chunks(
    config: EventsConfig, sample: str, files: list[InputFile], folder: RunFolder
) -> Iterator[_Chunk]:
    settings = settings_key(config, sample)
    for file in files:
        starts = range(0, file.events or 1, config.chunk_size)
        for start in starts:
            key = digest(settings, file.identity, start)
            yield _Chunk(sample, file, start, start == starts[-1], folder.cached("events", key))


def settings_key(config: EventsConfig, name: str) -> str:
    """A fingerprint of all that decides a sample's events, but for its files."""
    if config.runs_python:
        # A function may read any file, import or global, so nothing shows that it is unchanged.
        return uuid4().hex
    sample = config.samples[name]
    variations = [
        {name: variation.model_dump() for name, variation in config.variations(sample, s).items()}
        for s in ("weights", "objects")
    ]
    return digest(
        code_digest(*_CODE, libraries=("uproot", "awkward", "vector", "numpy", "duckdb")),
        config.model_dump(include=_PROCESSING | {"chunk_size"}),
        variations,
        sample.kind == "data" and [config.unblind],
        sample.model_dump(include={"preselection"}),
    )


def _process(config: EventsConfig, chunks: list[_Chunk], executor: Executor) -> None:
    # Each task travels with its own sample alone.
    alone = {k: config.model_copy(update={"samples": {k: v}}) for k, v in config.samples.items()}
    tasks = {chunk: (alone[chunk.sample], chunk) for chunk in chunks}
    results = track(executor.as_done(_select, tasks), "Reading events", len(tasks))
    for chunk, (selected, fingerprints) in results:
        for number, table in enumerate(selected.tables.values()):
            with (
                written_whole(chunk.table(number)) as path,
                pa.ipc.new_file(path, table.schema) as writer,
            ):
                writer.write_table(table)
        nominal = selected.tables[NOMINAL]
        with written_whole(chunk.fingerprints) as path:
            arrays: dict[Any, Any] = {"event": nominal["event"].to_numpy(), **fingerprints}
            np.savez(path, **arrays)
        summary = {
            "tables": list(selected.tables),
            "totals": selected.totals.as_json(),
            "weight_factors": sum_weight_factors(config, nominal),
        }
        write_text(chunk.summary, json.dumps(summary))


def _select(task: tuple[EventsConfig, _Chunk]) -> tuple[Selected, Fingerprints]:
    from bsmkit.processors.processor import EventProcessor  # a cached run needs no coffea

    config, chunk = task
    source: Source
    if kind_of(chunk.file.path) != "delphes":
        config, source = read_whole(chunk.file.path, config, chunk.file.uuid)
    else:
        tree = _TREE.get(chunk.file.path, digest(chunk.file))
        if (tree.file.fEND, tree.num_entries) != (chunk.file.size, chunk.file.events):
            raise changed(chunk.file.path)
        source = TreeSource(tree, chunk.start, chunk.start + config.chunk_size)
    selected = EventProcessor(config).select(source, config.samples[chunk.sample])
    fingerprints = compute_fingerprints(source, selected.entries)
    if chunk.is_last:
        _TREE.close()
    return selected, fingerprints


def _load_fingerprints(chunks: list[_Chunk]) -> Iterator[FingerprintedFile]:
    for (sample, file), file_chunks in groupby(chunks, lambda chunk: (chunk.sample, chunk.file)):
        parts = []
        for chunk in file_chunks:
            with np.load(chunk.fingerprints) as stored:
                parts.append(dict(stored))
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        yield FingerprintedFile(sample, file.path, arrays.pop("event"), arrays)


def _summary(chunk: _Chunk) -> dict:
    return json.loads(chunk.summary.read_bytes())


def _is_cached(chunk: _Chunk) -> bool:
    if not (chunk.summary.exists() and chunk.fingerprints.exists()):
        return False
    return all(chunk.table(index).exists() for index, _ in enumerate(_summary(chunk)["tables"]))


def _write_tables(
    config: EventsConfig, chunks: list[_Chunk], scale: float, folder: RunFolder
) -> dict[str, Path]:
    sample = chunks[0].sample
    if config.is_blind(sample) and not any(channel.control for channel in config.channels.values()):
        return {}
    paths = {}
    for number, variation in enumerate(_summary(chunks[0])["tables"]):
        parts = [chunk.table(number) for chunk in chunks]
        subfolder = "" if variation == NOMINAL else f"{file_name(variation)}/"
        paths[variation] = folder.produce(
            f"events/{subfolder}{file_name(sample)}.parquet",
            digest([part.name for part in parts], scale),
            lambda path, parts=parts: _write_parquet(config, parts, scale, path),  # type: ignore[misc]
        )
    return paths


def _write_parquet(config: EventsConfig, parts: list[Path], scale: float, path: Path) -> None:
    groups = (normalised(config, table, scale) for table in _row_groups(parts, config.chunk_size))
    first = next(groups)
    # Measured momenta neither repeat nor compress, and trying would triple the time.
    with pq.ParquetWriter(
        path,
        first.schema,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=2**14,
    ) as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)


def _row_groups(parts: list[Path], rows: int) -> Iterator[pa.Table]:
    """The parts, with small ones joined up to about so many rows."""
    waiting: list[pa.Table] = []
    for part in parts:
        waiting.append(pa.ipc.open_file(pa.memory_map(str(part))).read_all())
        if sum(map(len, waiting)) >= rows // 2 or len(waiting) >= 200 or part == parts[-1]:
            yield pa.concat_tables(waiting)
            waiting = []
