"""The event files under a folder, and which presets can read each."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bsmkit.analysis.results import RECORD
from bsmkit.configs import EventsConfig
from bsmkit.configs.samples import Sample
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.files import identify_file
from bsmkit.processors.lhe import lhe_source
from bsmkit.processors.lhe_parser import compute_text_digest
from bsmkit.processors.processor import EventProcessor
from bsmkit.processors.sources import Absent, Source
from bsmkit.processors.whole import read_whole
from bsmkit.simulation.lhe import LheSummary, summarise
from bsmkit.support.errors import InputError
from bsmkit.support.file_kinds import kind_of

TRIAL_EVENTS = 200


@dataclass
class Found:
    path: Path
    """Absolute."""
    format: str
    identity: str = ""
    events: int = 0
    """With those that a skim of bsmkit's has dropped. Not counted for a table."""
    weighted: bool = True
    has_gaps: bool = False
    """Whether its events' numbers have gaps, as after a skim made elsewhere."""
    refusals: dict[str, str] = field(default_factory=dict)
    """Why each of these presets cannot read it."""
    lhe_summary: LheSummary | None = None


def event_files(folder: Path) -> Iterator[Path]:
    """Shallow ones first. Hidden files and the folders of results are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror}). Check it.")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in seen:  # a link back
            folders.clear()
            continue
        seen.add(here.resolve())
        is_run = RECORD in names and "cutflow.csv" in names
        if is_run and here != folder:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            plain_text = ".txt" in Path(name.lower()).suffixes  # cards, banners and logs
            wanted = name.lower().endswith(".root") or kind_of(name) != "delphes"
            if wanted and not plain_text and not name.startswith("."):
                yield here / name


def examine(path: Path, presets: Mapping[str, EventsConfig]) -> Found:
    """Run each preset on the first events. A file that none can read raises an InputError."""
    name = str(path)
    if name.encode(errors="replace").decode() != name:
        raise InputError(f"{name}: its name is not in UTF-8. Rename it.")
    found = Found(path, kind_of(name), identify_file(name).uuid)
    if found.format == "delphes":
        with open_tree(name) as tree:
            _count(found, TreeSource(tree))
            _try(found, presets, TreeSource(tree, 0, TRIAL_EVENTS))
    elif found.format == "lhe":
        found.lhe_summary = summarise(path)
        found.events, found.identity = found.lhe_summary.events, compute_text_digest(path)
        _try(found, presets, lhe_source(name, TRIAL_EVENTS))
    else:
        _try(found, presets, None)
    return found


def _count(found: Found, whole: TreeSource) -> None:
    found.events = whole.size + (int(whole.skim.dropped.cutflow[0, 0]) if whole.skim else 0)
    found.weighted = whole.has("Event", "Weight")
    found.has_gaps = whole.lacks_events() or bool(whole.skim and whole.skim.dropped.gapped_file)


def _try(found: Found, presets: Mapping[str, EventsConfig], source: Source | None) -> None:
    sample = Sample(files=["-"], kind="signal" if found.weighted else "data", group="trial")
    damage = None
    for name, config in presets.items():
        try:
            config, events = (config, source) if source else read_whole(str(found.path), config)
            EventProcessor(config).select(events, sample)
        except Absent as error:
            found.refusals[name] = error.problem
        except InputError as error:
            found.refusals[name], damage = str(error), error
    if len(found.refusals) == len(presets):  # the preset that came nearest has the most to say
        raise damage or InputError(min(found.refusals.values(), key=len))
