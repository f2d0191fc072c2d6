"""One job of Pythia and Delphes."""

import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bsmkit.simulation import detector_card, pythia_card
from bsmkit.simulation.generators import Generators
from bsmkit.simulation.jobs import Job
from bsmkit.simulation.lhe_writer import copy_events
from bsmkit.simulation.logs import failure
from bsmkit.simulation.partons import Partons
from bsmkit.support.digest import digest
from bsmkit.support.programs import run_program

EVENTS_FILE, PYTHIA_CARD, DETECTOR_CARD = "events.root", "pythia.cmnd", "detector.tcl"
_COUNTS_FILE = "counts.json"


class Tally(BaseModel, frozen=True):
    events: int
    weights: float
    squares: float


class Counts(BaseModel, frozen=True):
    """What program/shower.cc reports."""

    pythia_pb: float
    """Pythia's cross-section after all vetoes. It holds only for Pythia's own processes."""
    pythia_error_pb: float
    tried: Tally
    passed: Tally
    """The events left by filters and merging."""
    generated: Tally
    """The same, with forced decays in their weights, as Event.Weight has them."""
    written: int
    """Those of them that pass the preselection."""
    failed: int


class ShowerJob(Job, frozen=True):
    counts: Counts


@dataclass(frozen=True)
class ShowerSetup:
    """What the jobs of one sample share."""

    generators: Generators
    pythia_card: str
    detector_card: str
    place: str

    @property
    def versions(self) -> dict[str, str]:
        return {part: self.generators.version(part) for part in ("Pythia", "Delphes", "ROOT")}

    @property
    def key(self) -> str:
        physics = [self.versions[part] for part in ("Pythia", "Delphes")]
        return digest(physics, self.pythia_card, self.detector_card)


def run_shower(
    setup: ShowerSetup,
    span: range,
    seeds: dict[str, int],
    work: Path,
    *,
    program: Path,
    source: Partons | None,
) -> ShowerJob:
    """Leave the events, the cards and the log in `work`."""
    started = time.monotonic()
    flavours = source.lhe.flavours if source and source.lhe.for_merging else None
    card = pythia_card.for_job(
        setup.pythia_card, seed=seeds["pythia"], first=span[0], events=len(span), flavours=flavours
    )
    (work / PYTHIA_CARD).write_text(card, encoding="utf-8")
    card = detector_card.with_seed(setup.detector_card, seeds["delphes"])
    (work / DETECTOR_CARD).write_text(card, encoding="utf-8")
    partons = work / pythia_card.JOB_PARTONS
    if source:
        copy_events(source.path, partons, skip=span[0] - source.first, events=len(span))

    ended = run_program(
        [program, PYTHIA_CARD, DETECTOR_CARD, EVENTS_FILE, _COUNTS_FILE],
        folder=work,
        log=work / "shower.log",
        environment=setup.generators.environment,
    )
    counts = _read_counts(work)
    what = f"{setup.place}: Pythia or Delphes"
    if ended.code != 0 or not counts or counts.tried.events == 0:
        raise failure(what, ended, "made no events")
    # Pythia takes an event that it cannot read for the end of the file.
    if (reached := counts.tried.events + counts.failed) < len(span):
        raise failure(what, ended, f"stopped after {reached} of {len(span)} events")
    partons.unlink(missing_ok=True)
    (work / _COUNTS_FILE).unlink()
    return ShowerJob(
        first=span[0],
        last=span[-1],
        file=EVENTS_FILE,
        file_bytes=(work / EVENTS_FILE).stat().st_size,
        seeds=seeds,
        versions=setup.versions,
        seconds=time.monotonic() - started,
        counts=counts,
    )


def _read_counts(work: Path) -> Counts | None:
    try:
        counts = Counts.model_validate_json((work / _COUNTS_FILE).read_bytes())
    except FileNotFoundError, ValidationError:
        return None
    return counts if (work / EVENTS_FILE).is_file() else None
