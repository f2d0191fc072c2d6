"""From templates to a pyhf workspace."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from bsmkit.configs.statistics import Systematics
from bsmkit.stats.background import Template
from bsmkit.stats.templates import MIN_RAW_EVENTS, Templates

Json = dict[str, Any]

POI = "mu"
# pyhf needs finite bounds, and would otherwise stop a free normalisation at 10.
FREE_NORMALISATION_BOUNDS = [0.0, 1e6]
LUMINOSITY_BOUNDS = [1e-3, 100.0]


def build_workspace(
    signal: str, channels: Mapping[str, Templates], systematics: Systematics
) -> Json:
    """A channel without data is observed at its background's expectation, the Asimov data."""
    specs, observations = [], []
    for channel, binned in channels.items():
        # A staterror shared with the background would tie the limit to the signal's cross-section.
        errors = np.sqrt(binned.signal.nominal.variances()).tolist()
        constraint = _modifier(f"signal_stat_{channel}", "staterror", errors)
        own = _sample(signal, binned.signal, 1.0, constraint, systematics)
        own["modifiers"].insert(0, {"name": POI, "type": "normfactor", "data": None})
        shrink, constraints = _negative_share(binned), _build_constraints(channel, binned)
        others = [
            _sample(name, template, shrink, constraints[name], systematics)
            for name, template in binned.estimate.templates.items()
        ]
        specs.append({"name": channel, "samples": [own, *others]})
        counts = binned.background if binned.data is None else binned.data
        observations.append({"name": channel, "data": counts.values().tolist()})
    return {
        "version": "1.0.0",
        "channels": specs,
        "observations": observations,
        "measurements": [
            {"name": "limit", "config": {"poi": POI, "parameters": _parameters(systematics)}}
        ],
    }


def _build_constraints(channel: str, binned: Templates) -> dict[str, Json]:
    """Return each group's modifier for the statistical error of its simulation.

    A `staterror` is Gaussian, which is wrong for a few raw events. A channel with such a bin gets
    the Poisson constraints of a `shapesys`, which no two samples can share.
    """
    name, templates = f"background_stat_{channel}", binned.estimate.templates
    variances = np.array([template.nominal.variances() for template in templates.values()])
    if binned.estimate.is_smoothed or binned.effective_events.min() > MIN_RAW_EVENTS - 1e-6:
        errors = dict(zip(templates, np.sqrt(variances).tolist(), strict=True))
        return {group: _modifier(name, "staterror", errors[group]) for group in templates}
    # A group that is set to zero passes its variance on to the others.
    kept = variances * [template.nominal.values() > 0 for template in templates.values()]
    kept *= variances.sum(axis=0) / kept.sum(axis=0)
    errors = dict(zip(templates, np.sqrt(kept).tolist(), strict=True))
    return {group: _modifier(f"{name}_{group}", "shapesys", errors[group]) for group in templates}


def _negative_share(binned: Templates) -> np.ndarray:
    """The factor on the positive groups that makes up for setting the negative ones to zero."""
    groups = np.array([group.nominal.values() for group in binned.estimate.templates.values()])
    return groups.sum(axis=0) / groups.clip(min=0).sum(axis=0)


def _sample(
    name: str,
    template: Template,
    factor: np.ndarray | float,
    constraint: Json,
    systematics: Systematics,
) -> Json:
    nominal = template.nominal.values().clip(min=0) * factor
    modifiers = [constraint]
    if systematics.luminosity:
        modifiers.append(_modifier("lumi", "lumi", None))
    if (size := systematics.normalisation.get(name)) == "free":
        modifiers.append(_modifier(f"normalisation_{name}", "normfactor", None))
    elif isinstance(size, float):
        effect = {"hi": 1 + size, "lo": 1 - size}
        modifiers.append(_modifier(f"normalisation_{name}", "normsys", effect))
    for systematic, sides in template.variations.items():
        up, down = (side.values().clip(min=0) * factor for side in sides)
        parameter = f"{systematic}_variation" if systematic in (POI, "lumi") else systematic
        if np.any([nominal, up, down]):
            modifiers += _size_and_shape(parameter, nominal, up, down)
    return {"name": name, "data": nominal.tolist(), "modifiers": modifiers}


def _size_and_shape(name: str, nominal: np.ndarray, up: np.ndarray, down: np.ndarray) -> list[Json]:
    """The yield moves by a factor, which keeps it positive; what is left moves the shape."""
    if min(nominal.sum(), up.sum(), down.sum()) == 0:
        return [_modifier(name, "histosys", {"hi_data": up.tolist(), "lo_data": down.tolist()})]
    high, low = up.sum() / nominal.sum(), down.sum() / nominal.sum()
    shape = {"hi_data": (up / high).tolist(), "lo_data": (down / low).tolist()}
    return [
        _modifier(name, "normsys", {"hi": float(high), "lo": float(low)}),
        _modifier(name, "histosys", shape),
    ]


def _modifier(name: str, kind: str, data: object) -> Json:
    return {"name": name, "type": kind, "data": data}


def _parameters(systematics: Systematics) -> list[Json]:
    parameters: list[Json] = [
        {"name": f"normalisation_{group}", "bounds": [FREE_NORMALISATION_BOUNDS]}
        for group, size in systematics.normalisation.items()
        if size == "free"
    ]
    if sigma := systematics.luminosity:
        parameters.append(
            {
                "name": "lumi",
                "auxdata": [1.0],
                "sigmas": [sigma],
                "inits": [1.0],
                "bounds": [LUMINOSITY_BOUNDS],
            }
        )
    return parameters


def at_luminosity(workspace: Json, factor: float) -> Json:
    """The workspace with every yield times a factor, and every relative uncertainty unchanged."""

    def scaled(values: list[float]) -> list[float]:
        return [value * factor for value in values]

    workspace = deepcopy(workspace)
    for channel, observation in zip(workspace["channels"], workspace["observations"], strict=True):
        for sample in channel["samples"]:
            sample["data"] = scaled(sample["data"])
            for modifier in sample["modifiers"]:
                if modifier["type"] in ("staterror", "shapesys"):
                    modifier["data"] = scaled(modifier["data"])
                elif modifier["type"] == "histosys":
                    modifier["data"] = {side: scaled(v) for side, v in modifier["data"].items()}
        observation["data"] = scaled(observation["data"])
    return workspace
