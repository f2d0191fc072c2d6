"""The LHE files of a sample, as one row of numbered events."""

import math
from dataclasses import dataclass
from pathlib import Path

from bsmkit.processors.lhe_parser import compute_text_digest
from bsmkit.simulation.lhe import LheSummary, are_compatible, summarise
from bsmkit.simulation.lhe_checks import check_lhe_file
from bsmkit.simulation.recipes import Recipe
from bsmkit.support.errors import InputError


@dataclass(frozen=True)
class Partons:
    path: Path
    first: int
    lhe: LheSummary

    @property
    def span(self) -> range:
        return range(self.first, self.first + self.lhe.events)


def given_partons(recipe: Recipe, energy: float) -> list[Partons]:
    """The user's own files, checked against the config and each other."""
    files: list[Partons] = []
    paths_by_digest: dict[str, Path] = {}
    for path in recipe.process.lhe:
        place = f"{recipe.place}.lhe: {path}"
        if not path.is_file():
            raise InputError(f"{place} is no file. Check the path.")
        lhe = summarise(path)
        if (text_digest := compute_text_digest(path)) in paths_by_digest:
            raise InputError(f"{place} repeats {paths_by_digest[text_digest]}. Remove one.")
        paths_by_digest[text_digest] = path
        if femtobarns := recipe.process.cross_section:
            known = {"cross_section_pb": femtobarns / 1e3, "cross_section_error_pb": 0.0}
            lhe = lhe.model_copy(update=known)
        if problem := _find_summary_problem(lhe, energy, files[0].lhe if files else lhe):
            raise InputError(f"{place} {problem}")
        check_lhe_file(path, lhe, recipe, f"{recipe.place}.lhe")
        files.append(Partons(path, files[-1].span.stop if files else 1, lhe))
    event_count = sum(file.lhe.events for file in files)
    if "detector" not in recipe.levels and (recipe.events or event_count) < event_count:
        raise InputError(
            f"{recipe.place}: events is {recipe.events}, but the parton level is the whole of "
            f"its LHE files, with {event_count} events. Remove events."
        )
    return files


def _find_summary_problem(lhe: LheSummary, energy: float, first: LheSummary) -> str | None:
    if lhe.events == 0:
        return "holds no events. Remove it."
    if not math.isclose(lhe.energy, energy, rel_tol=1e-3):
        return f"is at {lhe.energy:g} GeV, and the config at {energy:g} GeV. Correct the energy."
    if not 0 < lhe.cross_section_pb < math.inf:
        return (
            "has no cross-section that its <init> block and its weights establish. "
            "Give the process a cross_section."
        )
    ours, theirs = lhe.cross_section_pb, first.cross_section_pb
    if not are_compatible(
        (ours, lhe.cross_section_error_pb), (theirs, first.cross_section_error_pb)
    ):
        return (
            f"has {ours:.4g} pb, and the first file {theirs:.4g} pb. The files of a process "
            "repeat one calculation; give others a process of their own, in the same group."
        )
    return None
