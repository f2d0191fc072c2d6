"""A Delphes card that stands alone: the chosen one, followed by the config's changes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from bsmkit.configs.simulation import Detector
from bsmkit.simulation.generators import Generators
from bsmkit.simulation.given import read_card
from bsmkit.support.digest import content_digest
from bsmkit.support.errors import InputError, suggest

# These make 98% of a full file.
_BULKY_CLASSES = ("GenParticle", "Track", "Tower", "ParticleFlowCandidate")
_DEEPEST_SOURCE = 10

_SOURCE = re.compile(r"^[ \t]*source[ \t]+(\S+)[ \t]*$", re.M)
_MODULE = re.compile(r"^[ \t]*module\s+(\w+)\s+(\w+)", re.M)
_BRANCH = re.compile(r"^[ \t]*add\s+Branch\s+(\S+)\s+(\S+)\s+(\w+)", re.M)


def detector_card(detector: Detector, generators: Generators, place: str) -> str:
    card = _with_sources(_path(detector.card, generators, place), f"{place}.card")
    modules = {name: kind for kind, name in _MODULE.findall(card)}
    if "TreeWriter" not in modules.values():
        raise InputError(f"{place}.card: {detector.card} has no TreeWriter. Give a Delphes card.")
    changes = ["", "# What follows was added by bsmkit."]
    for setting, value in detector.set.items():
        module, parameter = setting.split(".")
        _require([module], modules, f"{place}.set", "module")
        _require_parameter(parameter, modules[module], card, generators, f"{place}.set.{setting}")
        if Path(value).is_absolute() and os.path.isfile(value):  # noqa: PTH113 (never raises)
            changes.append(f"# {content_digest(Path(value))}")
        changes.append(f"set {module}::{parameter} {{{value}}}")
    _require(detector.skip, modules, f"{place}.skip", "module")
    changes += [_without("ExecutionPath", ["name"], detector.skip)]
    dropped = _dropped_branches(card, detector, f"{place}.keep")
    changes += [
        _without(f"{writer}::Branch", ["array", "name", "class"], dropped)
        for writer, kind in modules.items()
        if kind == "TreeWriter"
    ]
    return card + "\n".join(changes) + "\n"


def with_seed(card: str, seed: int) -> str:
    return f"{card}set RandomSeed {seed}\n"


def _installed_cards(generators: Generators) -> dict[Path, str]:
    paths = sorted(generators.home("Delphes").glob("cards/**/*.tcl"))
    return {path: path.read_text(encoding="utf-8", errors="replace") for path in paths}


def _path(card: str | Path, generators: Generators, place: str) -> Path:
    if isinstance(card, Path):
        return card
    installed = {
        path.stem.removeprefix("delphes_card_"): path
        for path, text in _installed_cards(generators).items()
        if "ExecutionPath" in text
    }
    if card not in installed:
        raise InputError(f'{place}.card: Delphes has no card "{card}". {suggest(card, installed)}')
    return installed[card]


def _with_sources(path: Path, place: str) -> str:
    """Delphes looks for sourced files beside the first card, which a job's copy is not."""
    card = read_card(path, place)
    for _ in range(_DEEPEST_SOURCE):
        card, count = _SOURCE.subn(lambda found: read_card(path.parent / found[1], place), card)
        if count == 0:
            return card
    raise InputError(f"{place}: the files that {path} sources form a circle. Break it.")


def _require(names: Iterable[str], known: Iterable[str], place: str, what: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f'{place}: the card has no {what} "{name}". {suggest(name, known)}')


def _require_parameter(name: str, kind: str, card: str, generators: Generators, place: str) -> None:
    """Delphes ignores a mistyped parameter. The known ones are those that some card sets."""
    cards = [card, *_installed_cards(generators).values()]
    blocks = re.findall(
        rf"^\s*module\s+{kind}\s.*?(?=^\s*module\s|\Z)", "\n".join(cards), re.M | re.S
    )
    known = re.findall(r"^[\s#]*(?:set|add)\s+(\w+)", "\n".join(blocks), re.M)
    if name not in known:
        raise InputError(
            f'{place}: Delphes has no parameter "{name}" in any card\'s {kind}. '
            f"{suggest(name, known)} If it is real, set it in a card of your own."
        )


def _dropped_branches(card: str, detector: Detector, place: str) -> list[str]:
    branches = _BRANCH.findall(card)
    keep = set(detector.keep)
    _require(sorted(keep - {"all", "objects"}), [name for _, name, _ in branches], place, "branch")

    for array, name, _ in branches:
        if name in keep and (module := array.partition("/")[0]) in detector.skip:
            raise InputError(f"{place}: {name} comes from {module}, which is in skip. Remove one.")

    def is_kept(array: str, name: str, kind: str) -> bool:
        wanted = {name, "all"} & keep or ("objects" in keep and kind not in _BULKY_CLASSES)
        return bool(wanted) and array.partition("/")[0] not in detector.skip

    return [branch[1] for branch in branches if not is_kept(*branch)]


def _without(variable: str, fields: list[str], names: list[str]) -> str:
    """Tcl that takes entries out of a list, however the card built it."""
    unwanted = " || ".join(f'$name == "{name}"' for name in names) or "0"
    entry = " ".join(f"${field}" for field in fields)
    return (
        f"set kept {{}}\nforeach {{{' '.join(fields)}}} ${variable} {{\n"
        f"  if {{!({unwanted})}} {{lappend kept {entry}}}\n}}\nset {variable} $kept"
    )
