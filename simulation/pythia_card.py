"""Pythia's settings for a sample. Those under "Bsmkit:" steer program/shower.cc."""

import re
from collections.abc import Iterator
from pathlib import Path

from bsmkit.configs.simulation import Simulation
from bsmkit.configs.simulation_process import Merging, Process
from bsmkit.simulation.given import read_card
from bsmkit.simulation.recipes import Recipe
from bsmkit.support.digest import content_digest
from bsmkit.support.errors import InputError

JOB_PARTONS = "partons.lhe"
_SUBRUN = re.compile(r"\s*Main:subrun\b", re.I)
_MATCHING = re.compile(r"\s*JetMatching:merge\s*=?\s*(on|true|yes|ok|1)\b", re.I)
_SLHA = re.compile(r"\s*SLHA:file\s*=\s*(?!void\b)(\S+)", re.I)


def pythia_card(config: Simulation, recipe: Recipe) -> str:
    """All but what differs from job to job. A later line overrides an earlier one."""
    process = recipe.process
    lines = ["Next:numberShowEvent = 0", "Next:numberCount = 0"]
    if process.has_lhe:  # or a decay table in the file's header would undo the config's decays
        lines.append("SLHA:allowUserOverride = on")
    if process.pythia_card:
        card = read_card(process.pythia_card, f"{recipe.place}.pythia_card").splitlines()
        if any(_SUBRUN.match(line) for line in card):
            raise InputError(
                f"{recipe.place}.pythia_card: has Main:subrun, after which Pythia would skip "
                "the config's settings. Give a card for one run."
            )
        if not process.merging and any(map(_MATCHING.match, card)):
            raise InputError(
                f"{recipe.place}.pythia_card: has JetMatching:merge = on, and the process has no "
                'merging. Remove that line, or add "merging: {max_jets: N}".'
            )
        lines += card
    if process.merging:
        lines += _merging(process.merging)
    lines += [*config.pythia, *process.pythia, *recipe.slice_lines, *_decays(process)]
    lines += [_fingerprint(found[1], recipe.place) for found in map(_SLHA.match, lines) if found]
    if recipe.slice_lines:
        lines.append("Bsmkit:sliced = 1")
    if process.has_lhe:
        lines += ["Beams:frameType = 4", f"Beams:LHEF = {JOB_PARTONS}"]
    else:
        lines += ["Beams:frameType = 1", f"Beams:eCM = {config.energy}"]
    if process.filter:
        lines.append(f"Bsmkit:filterLeptons = {process.filter.leptons}")
    if cuts := config.preselection:
        lines += [f"Bsmkit:ht = {cuts.ht}", f"Bsmkit:leptons = {cuts.leptons}"]
        lines += [f"Bsmkit:leptonPt = {cuts.lepton_pt}", f"Bsmkit:leptonEta = {cuts.lepton_eta}"]
    return "\n".join(lines) + "\n"


def _fingerprint(file: str, place: str) -> str:
    """A comment that changes with the file. Pythia itself would go on without a missing one."""
    if not (Path(file).is_absolute() and Path(file).is_file()):
        raise InputError(f"{place}: SLHA:file = {file} is no absolute path of a file. Give one.")
    return f"! {content_digest(Path(file))}"


def for_job(card: str, *, seed: int, first: int, events: int, flavours: int | None) -> str:
    """`flavours` is how many quark flavours the LHE file counts as jets, if it says."""
    matched = f"JetMatching:nQmatch = {flavours}\n" if flavours else ""
    return (
        f"{matched}{card}Random:setSeed = on\nRandom:seed = {seed}\n"
        f"Bsmkit:firstNumber = {first}\nBsmkit:events = {events}\n"
    )


def _merging(merging: Merging) -> list[str]:
    return [
        "JetMatching:merge = on",
        "JetMatching:scheme = 1",
        "JetMatching:setMad = off",
        f"JetMatching:qCut = {merging.qcut}",
        f"JetMatching:nJetMax = {merging.max_jets}",
        "JetMatching:coneRadius = 1.0",
        # MadGraph's own choices: every jet is matched, and showers start at its scales.
        "JetMatching:etaJetMax = 1000",
        "Beams:setProductionScalesFromLHEF = on",
    ]


def _decays(process: Process) -> Iterator[str]:
    for parent, products in process.decays.items():
        yield f"{parent}:onMode = off"
        yield f"{parent}:onIfAny = {' '.join(map(str, products))}"
    if process.decays:
        yield f"Bsmkit:forced = {','.join(map(str, process.decays))}"
