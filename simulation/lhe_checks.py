"""Checks that a process's settings are valid for the events of an LHE file."""

import math
import re
from pathlib import Path

import numpy as np

from bsmkit.configs.simulation_process import Merging, Process
from bsmkit.processors.lhe_header import NUMBER_PATTERN, LheHeader, parse_number
from bsmkit.processors.lhe_parser import (
    FINAL_STATUS,
    INCOMING_STATUS,
    EventBatch,
    LheReader,
    open_lhe,
)
from bsmkit.simulation.lhe import LheSummary
from bsmkit.simulation.recipes import Recipe
from bsmkit.support.errors import InputError

MAX_SAMPLED_EVENTS = 2000
# With fewer events, the highest jet multiplicity may be absent by chance.
MIN_EVENTS_FOR_MULTIPLICITY = 200
_GLUON, _DEFAULT_JET_FLAVOURS = 21, 5
# PDG codes of the particles that never decay to an on-shell resonance.
_LIGHT_CODES = {1, 2, 3, 4, 5, 11, 12, 13, 14, 15, 16, 21, 22, 23, 24}
_CLUSTERING_SCALE = re.compile(rf"pt_clust_(\d+)\s*=\s*['\"]\s*({NUMBER_PATTERN})")
_EXTERNAL_SHOWER_HINT = "Shower it outside bsmkit, and give the Delphes files to the study."


def check_lhe_file(path: Path, summary: LheSummary, recipe: Recipe, config_key: str) -> None:
    """Raise an InputError if the recipe would process the file's events incorrectly."""
    with open_lhe(path) as reader:
        batches = list(reader.iterate_batches(MAX_SAMPLED_EVENTS))
    problem = (
        _find_generator_problem(reader, batches, is_showered="detector" in recipe.levels)
        or _find_merging_problem(reader.header, batches, summary, recipe.process.merging)
        or _find_decay_problem(batches, recipe.process)
    )
    if problem:
        raise InputError(f"{config_key}: {path} {problem}")


def _find_generator_problem(
    reader: LheReader, batches: list[EventBatch], *, is_showered: bool
) -> str | None:
    header = reader.header
    texts = [text for batch in batches for text in batch.texts]
    if header.matched_shower or any(
        "#aMCatNLO" in text.trailer or "kt2_start" in text.attributes for text in texts
    ):
        return (
            f"holds MC@NLO events, which are physical only after the shower that they were "
            f"matched to ({header.matched_shower or 'not stated'}); bsmkit showers at leading "
            f"order. {_EXTERNAL_SHOWER_HINT}"
        )
    if is_showered and header.generator == "POWHEG":
        return (
            "holds POWHEG events, which need a vetoed shower; bsmkit showers at leading order. "
            f'{_EXTERNAL_SHOWER_HINT} Or set "levels: parton".'
        )
    if is_showered and header.merging_scheme == "CKKW":
        return (
            "was merged by Sherpa (CKKW), so Pythia would count hard emissions twice. "
            f'{_EXTERNAL_SHOWER_HINT} Or set "levels: parton".'
        )
    strategy = int(reader.init.beams["strategy"])
    if abs(strategy) in (1, 2) and len(reader.init.processes) > 1 and not header.generator:
        return (
            f"has several processes with IDWTUP = {strategy}, so its weights do not determine "
            "their proportions. Generate it with IDWTUP = 3 or 4, or one file for each process."
        )
    return None


def _find_merging_problem(
    header: LheHeader, batches: list[EventBatch], summary: LheSummary, merging: Merging | None
) -> str | None:
    if header.merging_scheme == "FxFx or CKKW-L":
        return "was made for FxFx or CKKW-L merging, which bsmkit lacks. Make it for MLM."
    if merging is None:
        if header.merging_scheme == "MLM":
            return 'was made for MLM merging. Give the process "merging: {max_jets: N}".'
        return None
    jet_counts, matched_counts = np.concatenate([_count_jets(b, summary) for b in batches]).T
    if header.merging_scheme != "MLM" and (header.merging_scheme or np.ptp(jet_counts) == 0):
        return "was not made for MLM merging. Remove merging."
    if xqcut := header.get_run_setting("xqcut"):
        if "xqcut" in merging.model_fields_set and not math.isclose(
            xqcut, merging.xqcut, rel_tol=1e-3
        ):
            return f"was made with xqcut = {xqcut:g}. Set merging.xqcut to that, or remove it."
        if merging.qcut <= xqcut:
            return f"was made with xqcut = {xqcut:g}. Raise merging.qcut, to {1.5 * xqcut:g}."
    max_jets = matched_counts.max()
    is_too_high = (
        merging.max_jets > jet_counts.max() and len(jet_counts) >= MIN_EVENTS_FOR_MULTIPLICITY
    )
    if is_too_high or merging.max_jets < max_jets:
        hint = f"Set merging.max_jets to {max_jets}." if max_jets else "Remove merging."
        return f"has up to {max_jets} jets to match, not {merging.max_jets}. {hint}"
    return None


def _count_jets(batch: EventBatch, summary: LheSummary) -> list[tuple[int, int]]:
    """Return, for each event, the number of hard light partons, and of those that MLM matches."""
    jet_counts = []
    events = np.split(batch.particles, np.cumsum(batch.events["particle_count"])[:-1])
    for text, particles in zip(batch.texts, events, strict=True):
        codes, line_numbers = abs(particles["code"]), np.arange(1, len(particles) + 1)
        is_light = (codes <= (summary.flavours or _DEFAULT_JET_FLAVOURS)) | (codes == _GLUON)
        incoming = [0, *line_numbers[particles["status"] == INCOMING_STATUS]]
        is_jet = is_light & (particles["status"] == FINAL_STATUS)
        is_jet &= np.isin(particles["mother1"], incoming)
        # MadGraph exempts a parton from matching by giving it the collision energy as its scale.
        scales = _CLUSTERING_SCALE.findall(text.trailer)
        exempt = {int(n) for n, scale in scales if parse_number(scale) > 0.999 * summary.energy}
        jets = set(line_numbers[is_jet].tolist())
        jet_counts.append((len(jets), len(jets - exempt)))
    return jet_counts


def _find_decay_problem(batches: list[EventBatch], process: Process) -> str | None:
    final_codes = {
        code
        for batch in batches
        for code in abs(batch.particles["code"][batch.particles["status"] == FINAL_STATUS]).tolist()
    }
    if final_codes <= _LIGHT_CODES and (absent := process.decays.keys() - final_codes):
        return (
            f"has no undecayed particle {min(absent)}, so its entry in decays has no effect. "
            "Remove the entry, or generate the events with that particle undecayed."
        )
    return None
