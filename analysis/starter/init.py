"""`init`: from a folder of files to a first config."""

import os
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import cast

from bsmkit.analysis.notebook import listing
from bsmkit.analysis.skim_config import CONFIG_FILE
from bsmkit.analysis.starter.grouping import Draft, drafts, partners, simulated_draft
from bsmkit.analysis.starter.survey import Found, event_files, examine
from bsmkit.analysis.starter.text import config_text
from bsmkit.configs import EventsConfig, MonojetConfig, load_study
from bsmkit.configs.samples import Kind
from bsmkit.configs.schema import schema_file
from bsmkit.simulation.record import RECORD_FILE, simulated_samples
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.progress import track

PRESETS = ("dilepton", "monojet", "dijet")
"""In the order in which they are tried."""
OTHER_PRESETS = ("single_lepton",)


@dataclass(frozen=True)
class StartingSample:
    files: list[Path]
    kind: Kind
    cross_section: str | None
    origin: str
    """Where the cross-section came from, or why there is none."""
    may_be_skimmed: bool


@dataclass(frozen=True)
class Start:
    config: Path
    preset: str
    samples: dict[str, StartingSample]
    left_out: dict[Path, str]
    """Each with its reason. The paths are relative to the folder."""

    def _repr_html_(self) -> str:
        kinds = {
            name: f"{s.kind}, {s.cross_section or s.origin}" for name, s in self.samples.items()
        }
        notes = [f"{self.config} extends {self.preset}."]
        return listing(kinds, notes + [f"{k} is left out: {v}" for k, v in self.left_out.items()])


def init(folder: str | PathLike[str] = ".", *, preset: str | None = None) -> Start:
    """Write `analysis.yaml` for the Delphes files, LHE files and tables in a folder and below."""
    root = Path(os.path.abspath(folder))  # noqa: PTH100 (pathlib would keep "..")
    if not root.is_dir():
        raise InputError(f"{folder}: is no folder. Give the one that holds the files.")
    if os.path.lexists(target := root / CONFIG_FILE):
        raise InputError(f"{target}: exists, and will not be replaced. Edit it, or move it away.")
    if preset and preset not in (known := (*PRESETS, *OTHER_PRESETS)):
        raise InputError(f'preset: "{preset}" is no preset for events. {suggest(preset, known)}')
    presets = {n: cast(EventsConfig, load_study(n)) for n in ([preset] if preset else PRESETS)}

    files, left_out = _readable(root, presets)
    simulated = _simulated(root, [*(file.path for file in files), *left_out])
    lhe_of = partners(files)
    second_level = {lhe.path for lhe in lhe_of.values()} | _second_level(simulated)
    chosen, notes = _choose(list(presets), [f for f in files if f.path not in second_level])
    if not isinstance(presets[chosen], MonojetConfig):
        left_out |= dict.fromkeys(second_level, f"is a parton level, and {chosen} uses none.")
    left_out = {f.path: f.refusals[chosen] for f in files if chosen in f.refusals} | left_out

    # A simulated sample keeps all its files, even a damaged one: its sum of weights is for all.
    samples = {n: s for n, s in simulated.items() if not left_out.keys() >= {*s.files}}
    listed = {path for sample in samples.values() for path in sample.files}
    others = [file for file in files if file.path not in listed and file.path not in left_out]
    left_out |= {f.path: "is not in its simulation's record." for f in others if _is_stale(f, root)}
    others = [file for file in others if file.path not in left_out]
    samples |= drafts(others, lhe_of, root, set(samples))
    if isinstance(presets[chosen], MonojetConfig):
        for name in [name for name, s in samples.items() if s.settings["kind"] == "data"]:
            reason = f"looks like data, which {chosen} does not train on. Use bsmkit identify."
            left_out |= dict.fromkeys(samples.pop(name).files, reason)

    notes += [
        f"{path}: {why} It is still listed." for path, why in left_out.items() if path in listed
    ]
    reasons = {
        path.relative_to(root): _shortened(re.sub(rf"^{re.escape(str(path))}[:,] ", "", why), root)
        for path, why in sorted(left_out.items())
        if path not in listed and path.is_relative_to(root)
    }
    if not samples:
        lines = (f"\n  {path}: {why}" for path, why in reasons.items())
        raise InputError(
            f"{folder}: has no Delphes file (.root), LHE file or table that a preset can read."
            + "".join(lines)
        )
    notes = [_shortened(note, root) for note in notes]
    study = presets[chosen]
    text = config_text(chosen, study.luminosity, samples, reasons, notes, root, schema_file(study))
    with target.open("x", encoding="utf-8") as file:
        file.write(text)
    return Start(target, chosen, {name: _result(s) for name, s in samples.items()}, reasons)


def _readable(root: Path, presets: dict[str, EventsConfig]) -> tuple[list[Found], dict[Path, str]]:
    """The files that can be read, each once, and what is wrong with the rest."""
    paths = list(event_files(root))
    files: dict[str, Found] = {}
    left_out = {}
    for path in track(paths, "Looking at files", len(paths)):
        try:
            found = examine(path, presets)
        except (InputError, OSError) as error:
            left_out[path] = str(error)
            continue
        if (first := files.setdefault(found.identity, found)) is not found:
            left_out[path] = f"holds the events of {first.path} again."
    return list(files.values()), left_out


def _simulated(root: Path, paths: list[Path]) -> dict[str, Draft]:
    """The samples of each folder that `simulate` has filled."""
    folders = {p for path in paths for p in path.parents if p.is_relative_to(root)}
    found: dict[str, Draft] = {}
    for folder in sorted(folders):
        place = folder.relative_to(root)
        samples = simulated_samples(folder)
        # Two simulations may both have a ttbar, and need not mean one process by it.
        prefix = "_".join(place.parts) + "_" if found.keys() & samples.keys() else ""
        for name, sample in samples.items():
            found[prefix + name] = draft = simulated_draft(sample, place)
            draft.settings["group"] = prefix + draft.settings.get("group", name)
            if prefix and name in found and draft.settings["kind"] == "background":
                draft.remarks["cross_section"] = (
                    f"{draft.settings['cross_section']}, but it would be added to {name}. "
                    "Fill it in if they are two processes, or else remove one"
                )
                draft.settings["cross_section"] = None
    return found


def _second_level(samples: dict[str, Draft]) -> set[Path]:
    """The LHE files of processes that also have Delphes files."""
    partons = [s for s in samples.values() if kind_of(str(s.files[0])) == "lhe"]
    showered = {s.settings["group"] for s in samples.values() if s not in partons}
    return {path for s in partons if s.settings["group"] in showered for path in s.files}


def _is_stale(file: Found, root: Path) -> bool:
    """Whether `simulate` made it with other settings, or only as a step on the way."""
    inside = (p for p in file.path.parents if p.name == "samples" and p.parent.is_relative_to(root))
    return any((folder.parent / RECORD_FILE).is_file() for folder in inside)


def _choose(presets: list[str], files: list[Found]) -> tuple[str, list[str]]:
    """The first preset of those that read the most files, and why not an earlier one."""
    chosen = min(presets, key=lambda name: sum(name in file.refusals for file in files))
    return chosen, [
        f"Not {name}: "
        + next(f.refusals[name] for f in files if name in f.refusals and chosen not in f.refusals)
        for name in presets[: presets.index(chosen)]
    ]


def _shortened(message: str, root: Path) -> str:
    return message.replace(f"{root}{os.sep}", "")


def _result(draft: Draft) -> StartingSample:
    size, origin = draft.settings.get("cross_section"), draft.remarks.get("cross_section", "")
    skimmed = draft.settings.get("sum_of_weights", 0) is None
    return StartingSample(draft.files, draft.settings["kind"], size, origin, skimmed)
