"""From files to the samples of a first config."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bsmkit.analysis.starter.banners import Banner, banner_of, is_madgraph_run
from bsmkit.analysis.starter.names import (
    get_slice_label,
    guess_kind,
    name_of,
    process_of,
    stem,
    without_counters,
)
from bsmkit.analysis.starter.survey import Found
from bsmkit.simulation.record import RECORD_FILE, SimulatedSample

SAME_CROSS_SECTION = 1.2  # the ratio beyond which two banners are not of one process
PARTONS = "_parton"

type FileSet = tuple[str, list[Found]]


@dataclass
class Draft:
    files: list[Path]
    settings: dict[str, Any]
    """Its entry under `samples`, but for the files. None is a blank."""
    remarks: dict[str, str] = field(default_factory=dict)
    """Where each setting came from."""


def simulated_draft(sample: SimulatedSample, record: Path) -> Draft:
    settings = {key: value for key, value in sample.settings().items() if key != "files"}
    origin = f"from bsmkit simulate, in {(record / RECORD_FILE).as_posix()}"
    return Draft(sample.files, settings, {"cross_section": origin})


def partners(files: list[Found]) -> dict[Path, Found]:
    """For each Delphes file, the LHE file of its name, or that of its MadGraph run."""
    partons = {(f.path.parent, stem(f.path)): f for f in files if f.format == "lhe"}
    found = {}
    for path in (file.path for file in files if file.format == "delphes"):
        stems = [stem(path), *(["unweighted_events"] if is_madgraph_run(path.parent) else [])]
        if lhe := next(filter(None, (partons.get((path.parent, s)) for s in stems)), None):
            found[path] = lhe
    return found


def drafts(
    files: list[Found], lhe_of: dict[Path, Found], folder: Path, taken: set[str]
) -> dict[str, Draft]:
    """The samples that these files form, under names that are not yet taken."""
    banners = {f.path: banner_of(f, lhe_of.get(f.path)) for f in files if f.format != "table"}
    partons = {lhe_of[file.path].path for file in files if file.path in lhe_of}
    present, taken = {file.path for file in files}, set(taken)
    found: dict[str, Draft] = {}
    levels: dict[str, list[Found]] = {}
    named_sets = _sets([f for f in files if f.path not in partons], banners, folder)
    file_sets = _join_calculations(named_sets, banners)
    for base_name, members in sorted(file_sets, key=lambda item: item[1][0].format != "delphes"):
        # LHE files that extend a showered sample's calculation belong to its parton level.
        matches = (
            n
            for n, level in levels.items()
            if _is_same_calculation((n, level), (base_name, members), banners)
        )
        if showered_name := next(matches, None):
            levels[showered_name] += members
            continue
        name = _unused(base_name, taken)
        found[name] = _draft(name, members, banners, folder)
        own = {lhe.path: lhe for file in members if (lhe := lhe_of.get(file.path))}
        levels[name] = [lhe for path, lhe in own.items() if path in present]
        present -= own.keys()

    slices = Counter(map(process_of, found))
    for name, members in levels.items():
        draft, group = found[name], name
        if slices[process_of(name)] > 1 and process_of(name) not in found:
            draft.settings["group"] = group = process_of(name)
            draft.remarks["group"] = "the names look like slices of one process"
        if members:
            parton = found[_unused(name + PARTONS, taken)] = _draft(name, members, banners, folder)
            parton.settings["group"] = group
            parton.remarks["group"] = f"the parton level of {name}; keep its kind the same"
    return found


def _sets(files: list[Found], banners: dict[Path, Banner | None], folder: Path) -> list[FileSet]:
    """Files that differ only by a job's number, unless their banners tell them apart."""
    names = {file.path: name_of(file.path, folder) for file in files}
    bases, sets = without_counters(names.values()), dict[tuple, list[Found]]()
    for file in files:
        ending = file.path.name.removeprefix(stem(file.path)).lower()
        form = ending if file.format == "table" else file.format
        sets.setdefault((bases[names[file.path]], form, file.weighted), []).append(file)
    found = []
    for (base, *_), members in sets.items():
        distinct = len({names[file.path] for file in members}) == len(members)
        if distinct and _agree([b for file in members if (b := banners.get(file.path))]):
            found.append((base, members))
        else:
            found += [(names[file.path], [file]) for file in members]
    return found


def _join_calculations(
    file_sets: list[FileSet], banners: dict[Path, Banner | None]
) -> list[FileSet]:
    """Join the sets that hold one calculation, under the shortest of their names."""
    joined: list[FileSet] = []
    for name, members in file_sets:
        for index, (other_name, other_members) in enumerate(joined):
            if _is_same_calculation(joined[index], (name, members), banners):
                preferred = min(other_name, name, key=lambda n: (guess_kind(n) == "signal", len(n)))
                joined[index] = preferred, other_members + members
                break
        else:
            joined.append((name, members))
    return joined


def _is_same_calculation(
    first: FileSet, second: FileSet, banners: dict[Path, Banner | None]
) -> bool:
    """Return whether the banners show that both sets sample the same distribution."""
    (first_name, first_files), (second_name, second_files) = first, second
    files = [*first_files, *second_files]
    known = [b for file in files if (b := banners.get(file.path)) and not b.may_be_filtered]
    if not first_files or len(known) < len(files) or not _agree(known):
        return False
    if len({(file.format, file.weighted) for file in files}) > 1:
        return False
    # Pseudo-data, and slices cut by user code, can have the cards of another sample.
    slice_labels = {get_slice_label(first_name), get_slice_label(second_name)} - {None}
    if "data" in (guess_kind(first_name), guess_kind(second_name)) or len(slice_labels) > 1:
        return False
    # A missing card could hide a different mass or cut, unless the cross-sections are identical.
    return all(b.is_complete for b in known) or len({b.picobarns for b in known}) == 1


def _agree(banners: list[Banner]) -> bool:
    sizes = [banner.picobarns for banner in banners] or [1]
    same_cards = len({banner.calculation for banner in banners}) <= 1
    return same_cards and max(sizes) <= SAME_CROSS_SECTION * min(sizes)


def _unused(wanted: str, taken: set[str]) -> str:
    """Names that differ only in case would share an event table on some file systems."""
    name, number = wanted.strip(), 1
    while name.casefold() in {other.casefold() for other in taken}:
        number += 1
        name = f"{wanted.strip()} ({number})"
    taken.add(name)
    return name


def _draft(
    name: str, files: list[Found], banners: dict[Path, Banner | None], folder: Path
) -> Draft:
    draft = Draft([file.path for file in files], {"kind": guess_kind(name)})
    draft.remarks["kind"] = "a guess from the name: signal, background or data"
    if not files[0].weighted:
        draft.settings["kind"], draft.remarks["kind"] = "data", "it has no Event.Weight"
    if draft.settings["kind"] == "data":
        return draft
    size, origin = _cross_section([banners.get(file.path) for file in files], folder)
    draft.settings["cross_section"], draft.remarks["cross_section"] = size, origin
    if any(file.has_gaps for file in files):
        draft.settings["sum_of_weights"] = None
        draft.remarks["sum_of_weights"] = (
            'Event.Number has gaps. Give the sum of Event.Weight before the skim, or "files"'
        )
    return draft


def _cross_section(banners: list[Banner | None], folder: Path) -> tuple[str | None, str]:
    known = [banner for banner in banners if banner]
    if len(known) < len(banners):
        return None, "no banner for some files" if known else "no source that can be trusted"
    for banner in known:
        if banner.doubt:
            place = banner.path.relative_to(folder).as_posix()
            return None, f"the banner in {place} says {banner.picobarns:.6g} pb, but {banner.doubt}"
    shares = [max(banner.events, 1) for banner in known]
    mean = sum(b.picobarns * share for b, share in zip(known, shares, strict=True)) / sum(shares)
    places = ", ".join(banner.path.relative_to(folder).as_posix() for banner in known)
    origin = "MadGraph's banner" if len(known) == 1 else "the mean of MadGraph's banners"
    return f"{mean:.6g} pb", f"from {origin} in {places}"
