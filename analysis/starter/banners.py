"""Cross-sections from MadGraph's banners, where nothing later can have changed them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bsmkit.analysis.starter.names import stem
from bsmkit.analysis.starter.survey import TRIAL_EVENTS, Found
from bsmkit.processors.lhe import lhe_source
from bsmkit.processors.lhe_header import NUMBER_PATTERN, LheHeader, parse_number
from bsmkit.processors.lhe_parser import ENCODING, open_lhe
from bsmkit.support.digest import digest

# Quarks, gluons, photons and leptons, but for the top and the tau.
_NEVER_FORCED = {1, 2, 3, 4, 5, 11, 12, 13, 14, 16, 21, 22}
_STANDARD_MODEL = 25  # its highest code; MadGraph gives the tau no width
_FORCES_DECAYS = re.compile(
    r"^[ \t]*\d+\s*:\s*(onMode|on(Pos|Neg)?If|offIf|\w+Channel|\d+\s*:|all|new)", re.I | re.M
)
_PER_JOB = re.compile(
    r"\b(i?seed|nevents|run_tag|python_seed|numberOfEvents|RandomSeed)\b|^\s*import .*\.lhe", re.I
)
_PROCESS_LINE = re.compile(r"^[ \t]*(?:import model|define|generate|add process) .*", re.M)


@dataclass(frozen=True)
class Banner:
    path: Path
    picobarns: float
    events: int
    calculation: str
    """A fingerprint of its cards, which jobs that differ only in seed and size share."""
    is_complete: bool
    """Whether it has the process lines, the run card and the parameter card."""
    doubt: str | None
    """Why the file's cross-section may be another."""
    may_be_filtered: bool
    """Whether the shower may have forced decays or dropped events, apart from merging."""


def banner_of(file: Found, lhe: Found | None) -> Banner | None:
    """The banner of an LHE file, or that of a Delphes file with this LHE file beside it, if any."""
    own = file.format == "lhe"
    lhe, beside = file if own else lhe, None if own else _banner_beside(file.path)
    texts = [beside.read_text(ENCODING)] if beside else []
    if lhe:
        with open_lhe(lhe.path) as reader:
            texts.append(reader.header.text)
    header = LheHeader("\n".join(texts))
    if header.generator != "MadGraph":
        return None
    if lhe and lhe.lhe_summary:
        path, picobarns, events = lhe.path, lhe.lhe_summary.cross_section_pb, lhe.events
    else:
        path = beside or file.path
        picobarns = _stated(header.text, r"Integrated weight \(pb\)")
        events = int(_stated(header.text, "Number of Events"))
    if not 0 < picobarns < np.inf:
        return None
    merging = _find_merging_doubt(header, is_showered=not own)
    filtering = None if own else (None if merging else _loss(file, events)) or _decays(header, lhe)
    cards = (header.get_block("MGRunCard"), header.get_block("slha"))
    return Banner(
        path,
        picobarns,
        events,
        calculation=_compute_calculation_digest(header, is_showered=not own),
        is_complete=all(cards) and bool(re.search(r"^[ \t]*generate ", header.text, re.M)),
        doubt=merging or filtering,
        may_be_filtered=bool(filtering),
    )


def is_madgraph_run(folder: Path) -> bool:
    return folder.parent.name == "Events"


def _banner_beside(path: Path) -> Path | None:
    tag = stem(path).removesuffix("_delphes_events")
    names = [f"{stem(path)}_banner.txt", f"{path.parent.name}_{tag}_banner.txt"]
    return next((banner for name in names if (banner := path.with_name(name)).is_file()), None)


def _stated(text: str, what: str) -> float:
    match = re.search(rf"^[ \t]*#\s*{what}\s*:\s*({NUMBER_PATTERN})\s*$", text, re.M)
    return value if match and np.isfinite(value := parse_number(match[1])) else 0.0


def _find_merging_doubt(header: LheHeader, *, is_showered: bool) -> str | None:
    if header.merging_scheme not in (None, "none"):
        return "that is before the vetoes of merging, so it counts overlapping jet multiplicities"
    if header.merging_scheme is None and is_showered:
        return "it has no run card to show that no events were vetoed in merging"
    return None


def _loss(file: Found, events: int) -> str | None:
    if file.events == events:
        return None
    return f"it is for {events:,} events and the file has {file.events:,}, as after a filter"


def _decays(header: LheHeader, lhe: Found | None) -> str | None:
    if not lhe and header.get_block("madspin"):
        return "it may be that before MadSpin's decays"
    if (card := header.get_block("MGPythiaCard")) is not None:
        return "its Pythia card forces decays" if _FORCES_DECAYS.search(card) else None
    if not lhe:
        return "with neither a Pythia card nor the LHE file, decays may have been forced"
    widths = re.findall(
        rf"^[ \t]*decay\s+(\d{{1,10}})\s+({NUMBER_PATTERN})", header.text, re.M | re.I
    )
    stable = {int(code) for code, width in widths if parse_number(width) == 0}
    final = lhe_source(str(lhe.path), 10 * TRIAL_EVENTS).read("Particle", "PID")
    left = set(abs(final).tolist()) - _NEVER_FORCED - {c for c in stable if c > _STANDARD_MODEL}
    if left:
        codes = ", ".join(map(str, sorted(left)))
        return f"the shower may have forced the decays of the particles {codes}"
    return None


def _compute_calculation_digest(header: LheHeader, *, is_showered: bool) -> str:
    tags = ["MGRunCard", "slha", "madspin"]
    tags += ["MGPythiaCard", "MGDelphesCard"] if is_showered else []
    cards = "\n".join(header.get_block(tag) or "" for tag in tags)
    settings = (re.split("[#!]", line)[0] for line in cards.splitlines())
    fields = (setting.split() for setting in settings if not _PER_JOB.search(setting))
    processes = {" ".join(line.split()) for line in _PROCESS_LINE.findall(header.text)}
    return digest(sorted(processes), list(filter(None, fields)))
