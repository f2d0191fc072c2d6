"""From a config's processes to its samples: one for each point of a scan and each slice."""

import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from bsmkit.configs.samples import Level
from bsmkit.configs.simulation import Simulation
from bsmkit.configs.simulation_process import Process
from bsmkit.configs.simulation_text import PLACEHOLDER
from bsmkit.support.errors import InputError, suggest

PARTON_SUFFIX = "_parton"
_STEPS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@dataclass(frozen=True)
class Recipe:
    """All that sets one sample apart."""

    name: str
    process_name: str
    process: Process
    """With the values of its point in place."""
    place: str
    """Where it stands in the config, for messages."""
    events: int | None
    """None for all that its LHE files hold."""
    levels: list[Level]
    labels: dict[str, Any]
    """What the samples block says of it, beside its files and cross-section."""
    slice_lines: tuple[str, ...] = ()


def recipes_of(config: Simulation, origin: str, events: int | None) -> list[Recipe]:
    recipes, taken = [], set[str]()
    for name, process in config.processes.items():
        place = f"{origin}, processes.{name}"
        for point in product(*process.scan.values()):
            values = dict(zip(process.scan, point, strict=True))
            sample = "_".join([name, *map(_number, point)])
            wanted = process.events or config.events
            levels, labels = process.levels or config.levels, _labels(process, name, sample, values)
            whole = Recipe(sample, name, _at(process, values), place, wanted, levels, labels)
            recipes += [replace(part, events=events or part.events) for part in _slices(whole)]
    for recipe in recipes:
        if recipe.events is None and not recipe.process.lhe:
            raise InputError(f'{recipe.place}: has no number of events. Add "events: 10000".')
        names = {recipe.name.casefold(), recipe.name.casefold() + PARTON_SUFFIX}
        if names & taken:
            raise InputError(f"{recipe.place}: two samples are named {recipe.name}. Rename one.")
        taken |= names
    return recipes


def selected(recipes: list[Recipe], patterns: list[str]) -> list[Recipe]:
    def matches(recipe: Recipe, pattern: str) -> bool:
        return pattern in (recipe.name, recipe.process_name) or fnmatchcase(recipe.name, pattern)

    for pattern in patterns:
        if not any(matches(recipe, pattern) for recipe in recipes):
            known = (name for recipe in recipes for name in (recipe.process_name, recipe.name))
            raise InputError(
                f'only: "{pattern}" is no process or sample. {suggest(pattern, known)}'
            )
    return [recipe for recipe in recipes if any(matches(recipe, each) for each in patterns)]


def _number(value: float) -> str:
    return f"{value:.12g}"


def _labels(process: Process, name: str, sample: str, point: dict[str, float]) -> dict[str, Any]:
    labels = {
        "kind": process.kind,
        "group": process.group or sample,
        "family": process.family or (name if point else None),
        "parameters": (process.parameters | point) or None,
    } | process.model_dump(include={"role", "k_factor", "train"})
    return {key: value for key, value in labels.items() if value is not None}


def _at(process: Process, point: Mapping[str, float]) -> Process:
    def value_of(found: re.Match[str]) -> str:
        if found["name"] not in point:  # a $ in a path
            return found[0]
        step = _STEPS[found["sign"] or "+"]
        return _number(step(point[found["name"]], float(found["number"] or 0)))

    def fill(text: str) -> str:
        return PLACEHOLDER.sub(value_of, text)

    changes: dict[str, Any] = {
        "pythia": [fill(line) for line in process.pythia],
        "lhe": [Path(fill(str(path))) for path in process.lhe],
    }
    if madgraph := process.madgraph:
        cards = {
            card: {name: fill(value) for name, value in getattr(madgraph, card).items()}
            for card in ("parameters", "run")
        }
        changes["madgraph"] = madgraph.model_copy(update=cards)
    return process.model_copy(update=changes)


def _slices(whole: Recipe) -> Iterator[Recipe]:
    slices = whole.process.slices
    if not slices:
        yield whole
    for low, high in zip_longest(slices, slices[1:]):
        name = f"{whole.name}_pt{_number(low.pt)}_{_number(high.pt) if high else 'inf'}"
        lines = (
            f"PhaseSpace:pTHatMin = {low.pt}",
            f"PhaseSpace:pTHatMax = {high.pt if high else -1}",
        )
        part = replace(whole, name=name, events=low.events or whole.events, slice_lines=lines)
        if low.emission is None:
            yield part
            continue
        for suffix, side in (("hard", "Above"), ("soft", "Below")):
            veto = f"Bsmkit:emission{side} = {low.emission}"
            yield replace(part, name=f"{name}_{suffix}", slice_lines=(*lines, veto))
