"""`skim`: small Delphes files with what a study needs, and the config that runs on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from operator import add
from os import PathLike
from pathlib import Path

import numpy as np

from bsmkit.analysis.events import settings_key
from bsmkit.analysis.notebook import listing
from bsmkit.analysis.run import study_config
from bsmkit.analysis.skim_config import CONFIG_FILE, check_config_is_ours, write_config
from bsmkit.configs import ConfigLike, EventsConfig
from bsmkit.processors.delphes import TreeSource, open_file, open_tree, skim_record
from bsmkit.processors.files import InputFile, find_files
from bsmkit.processors.normalisation import weight_scale
from bsmkit.processors.processor import event_weights
from bsmkit.processors.selected import Totals, cutflow_of
from bsmkit.processors.skim_record import SkimRecord
from bsmkit.processors.skimming import SkimTask, skim_file
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Workers, executor_for
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.files import file_name
from bsmkit.support.folder import open_folder
from bsmkit.support.progress import track
from bsmkit.support.urls import name_in


@dataclass(frozen=True)
class SkimmedSample:
    files: list[Path]
    events_before: int | None
    """Before any of bsmkit's skims. None, like the next two, for blind data."""
    events: int | None
    size: int | None
    source_size: int
    """In bytes."""


@dataclass(frozen=True)
class Skim:
    config: Path
    samples: dict[str, SkimmedSample]
    """Those that have Delphes files."""
    notes: list[str]

    def _repr_html_(self) -> str:
        kept = {
            name: "blind" if s.events is None else f"{s.events:,} of {s.events_before:,} events"
            for name, s in self.samples.items()
        }
        return listing({"Config": self.config}) + listing(kept, self.notes)


def skim(
    config: ConfigLike,
    out: str | PathLike[str] = "skims",
    *,
    keep: Sequence[str] = (),
    workers: Workers = None,
) -> Skim:
    """Write a skim of each Delphes file of a study, and `analysis.yaml` for them.

    `keep` names further collections or branches, such as "Photon" or "Jet.Flavor*".
    """
    settings, executor, root = study_config(config), executor_for(workers), Path(out).absolute()
    if not isinstance(settings, EventsConfig):
        raise InputError("This config is for a table. Give one for Delphes files.")
    files, patterns = find_files(settings), (keep,) if isinstance(keep, str) else tuple(keep)
    tasks = {name: list(_tasks(settings, name, files[name], root, patterns)) for name in files}
    if not (every := [task for some in tasks.values() for task in some]):
        raise InputError("samples: none has a Delphes file, so there is nothing to skim.")
    inputs = {Path(task.file.path).resolve() for task in every}
    if settings.runs_python:
        executor.restart()  # an idle worker may hold an older version of the user's modules
    with open_folder(root, "skim"), executor.writing_to(root) as writers:
        check_config_is_ours(root / CONFIG_FILE)
        records = {task.target: done for task in every if (done := _done(task, inputs))}
        pending = {task.target: task for task in every if task.target not in records}
        records |= track(writers.as_done(skim_file, pending), "Skimming", len(pending))
        targets = {task.file.path: task.target for task in every}
        notes = write_config(root / CONFIG_FILE, settings, files, targets)
    applied = [record.selection.cuts for record in records.values()]
    notes += [
        f"cuts.{name} rests on a Python function, so it is left to the run and drops nothing here."
        for name in settings.cuts
        if not all(name in cuts for cuts in applied)
    ]
    samples = {name: _summary(some, records) for name, some in tasks.items() if some}
    return Skim(root / CONFIG_FILE, samples, notes)


def _tasks(
    config: EventsConfig, name: str, files: list[InputFile], root: Path, keep: tuple[str, ...]
) -> Iterator[SkimTask]:
    sample, delphes = config.samples[name], [f for f in files if kind_of(f.path) == "delphes"]
    typed = sample.typed_sum_of_weights and delphes == files
    lost = _lost_earlier(config, name, files) if typed else [Fraction()] * len(delphes)
    stems = [Path(name_in(f.path)).stem for f in delphes]
    repeats = Counter(stem.casefold() for stem in stems)
    alone, key = config.model_copy(update={"samples": {name: sample}}), settings_key(config, name)
    for file, stem, share in zip(delphes, stems, lost, strict=True):
        unique = stem if repeats[stem.casefold()] == 1 else f"{stem}-{digest(file.uuid)[:8]}"
        target = root / file_name(name) / f"{unique}.root"
        made_from = digest(key, file.identity, keep, str(share), bool(sample.sum_of_weights))
        yield SkimTask(alone, sample, file, target, keep, share, made_from)


def _lost_earlier(config: EventsConfig, name: str, files: list[InputFile]) -> list[Fraction]:
    """What the typed sum of weights has beyond the files' own, shared in their proportions."""
    sample, sums = config.samples[name], []
    for file in files:
        with open_tree(file.path) as tree:
            source = TreeSource(tree)
            weights, skim = event_weights(source, sample), source.skim
        own = Totals.over(weights, cutflow_of(weights, np.zeros(len(weights), int), 0))
        sums.append(own + replace(skim.dropped, cutflow=skim.dropped.cutflow[:1]) if skim else own)
    whole = reduce(add, sums)
    weight_scale(config, name, whole)  # refuses a typed sum that cannot be right
    lost = Fraction(sample.typed_sum_of_weights or 0) - whole.sum_of_weights
    if whole.sum_of_weights == 0:
        return [lost / len(files)] * len(files)
    return [lost * each.sum_of_weights / whole.sum_of_weights for each in sums]


def _done(task: SkimTask, inputs: set[Path]) -> SkimRecord | None:
    """The record of the skim that stands at the target, if it is up to date."""
    if not task.target.exists():
        return None
    if task.target.resolve() in inputs:
        raise InputError(f"{task.target}: is an input of this skim. Choose another output folder.")
    try:
        with open_file(str(task.target)) as directory:
            record = skim_record(directory)
    except InputError:
        record = None
    if not record:
        raise InputError(
            f"{task.target}: is no skim that bsmkit wrote, and will not be replaced. "
            "Move it away, or choose another output folder."
        )
    return record if record.made_from == task.made_from else None


def _summary(tasks: list[SkimTask], records: dict[Path, SkimRecord]) -> SkimmedSample:
    files, source_size = [task.target for task in tasks], sum(task.file.size for task in tasks)
    if tasks[0].sample.kind == "data" and not tasks[0].config.unblind:
        return SkimmedSample(files, None, None, None, source_size)
    events = sum(records[file].events for file in files)
    before = events + sum(int(records[file].dropped.cutflow[0, 0]) for file in files)
    return SkimmedSample(files, before, events, sum(f.stat().st_size for f in files), source_size)
