"""What is installed, what it allows, and what to do about the rest."""

from dataclasses import dataclass
from pathlib import Path

from bsmkit.simulation.build import shower_program
from bsmkit.simulation.generators import (
    FOR_MADGRAPH,
    FOR_SHOWERS,
    INSTALL_CURE,
    Folder,
    Generators,
    find_generators,
)
from bsmkit.support.errors import BsmkitError


@dataclass(frozen=True)
class Part:
    name: str
    path: Path | None
    version: str | None


@dataclass(frozen=True)
class Diagnosis:
    folder: Path
    parts: list[Part]
    can_shower: bool
    """Whether Pythia and Delphes can run."""
    can_run_madgraph: bool
    advice: list[str]


def doctor(folder: Folder = None) -> Diagnosis:
    """Look for the generators, and check that Pythia and Delphes link together."""
    generators = find_generators(folder)
    advice: list[str] = []
    parts = [_examine(generators, name, advice) for name in (*FOR_SHOWERS, *FOR_MADGRAPH)]
    missing = [part.name for part in parts if part.version is None]
    if missing:
        advice.append(f"Missing: {', '.join(missing)}. {INSTALL_CURE} Only simulate needs them.")
    if can_shower := set(missing).isdisjoint(FOR_SHOWERS):
        try:
            shower_program(generators)
        except BsmkitError as error:
            can_shower = False
            advice.append(f"{error}\nIt takes Pythia 8.3, and Delphes 3.5 built with this ROOT.")
    can_run_madgraph = set(missing).isdisjoint(FOR_MADGRAPH)
    return Diagnosis(generators.folder, parts, can_shower, can_run_madgraph, advice)


def _examine(generators: Generators, name: str, advice: list[str]) -> Part:
    try:
        path = generators.find(name)
        return Part(name, path, generators.version(name) if path else None)
    except BsmkitError as error:
        advice.append(str(error))
        return Part(name, None, None)
