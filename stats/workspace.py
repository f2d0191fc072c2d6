"""Reads a pyhf workspace, with its patches, and says in plain words what is wrong with one."""

import json
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import jsonpatch
import numpy as np
import pyhf

from bsmkit.stats.arrays import Floats
from bsmkit.stats.layout import PER_BIN
from bsmkit.stats.staterrors import split_shared_staterrors
from bsmkit.support import bounds
from bsmkit.support.errors import MOST_LISTED, InputError, suggest
from bsmkit.support.json_files import read_json

Json = dict[str, Any]
Source = str | PathLike[str]
Patch = Source | Sequence[Json]
NormsysCode = Literal["code1", "code4"]
HistosysCode = Literal["code0", "code2", "code4p"]

_LARGEST_COUNT = 1e100  # pyhf takes its square
_PYHF_REFUSALS = (
    pyhf.exceptions.InvalidModel,
    pyhf.exceptions.InvalidModifier,
    pyhf.exceptions.InvalidNameReuse,
)


def load_model(
    workspace: Source | Json,
    *,
    patches: Sequence[Patch] = (),
    measurement: str | None = None,
    normsys: NormsysCode = "code4",
    histosys: HistosysCode = "code4p",
    validate: bool = True,
) -> tuple[pyhf.Model, Floats]:
    """The model of a workspace, and its data (main, then auxiliary).

    JSON patches apply in order; `FILE#NAME` is one patch of a patch set. `measurement` is
    required if the workspace has several. `validate=False` skips the slow check against pyhf's
    schema, for workspaces that a program built.
    """
    spec = workspace if isinstance(workspace, dict) else read_json(Path(workspace))
    for patch in patches:
        spec = _patched(spec, patch)
    try:
        if validate:
            _check_schema(spec)
        counts = _counts_by_channel(spec)
        _check_size(spec, counts)
        for channel in spec["channels"]:
            _check_channel(channel, len(counts[channel["name"]]))
        config = _measurement(spec, measurement)
        model_spec = {"channels": spec["channels"], "parameters": config["parameters"]}
        model = pyhf.Model(
            split_shared_staterrors(model_spec),
            poi_name=config["poi"],
            modifier_settings={
                "normsys": {"interpcode": normsys},
                "histosys": {"interpcode": histosys},
            },
            validate=False,
        )
    except (InputError, *_PYHF_REFUSALS) as error:
        raise InputError(f"{describe(workspace, patches)}: {error}") from None
    main = [counts[channel] for channel in model.config.channels]
    return model, np.concatenate([*main, model.config.auxdata], dtype=float)


def describe(workspace: Source | Json, patches: Sequence[Patch]) -> str:
    """The files behind a model, for messages: a fault may have come in with any of them."""
    name = "workspace" if isinstance(workspace, dict) else str(workspace)
    files = [str(patch) for patch in patches if isinstance(patch, str | PathLike)]
    return f"{name} with {', '.join(files)}" if files else name


def _patched(spec: Any, patch: Patch) -> Any:
    name = "patch"
    operations: Any = patch
    if isinstance(patch, str | PathLike):
        name = str(patch)
        path, _, member = (name, "", "") if Path(name).exists() else name.partition("#")
        operations = read_json(Path(path))
        if isinstance(operations, dict) and "patches" in operations:
            operations = _from_patch_set(operations, path, member)
        elif member:
            raise InputError(f'{path} is not a patch set. Remove "#{member}".')
    if not isinstance(operations, list | tuple):
        raise InputError(f'{name} is no JSON patch: write a list, [{{"op": ..., "path": ...}}].')
    spec = deepcopy(spec)
    try:
        for operation in operations:
            spec = jsonpatch.JsonPatch([deepcopy(operation)]).apply(spec, in_place=True)
            if operation["op"] == "copy":  # each can double the workspace
                bounds.check_extent(name, spec, bounds.JSON_VALUES)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
        raise InputError(
            f"{name} is not a JSON patch for this workspace: {str(error)[:120]}"
        ) from None
    bounds.check_extent(name, spec, bounds.JSON_VALUES)
    return spec


def _from_patch_set(patch_set: Json, path: str, member: str) -> Any:
    try:
        patches = {str(entry["metadata"]["name"]): entry["patch"] for entry in patch_set["patches"]}
    except KeyError, TypeError:
        raise InputError(f"{path}: each patch of a set needs metadata.name and patch.") from None
    if member not in patches:
        raise InputError(
            f'{path} is a patch set. Choose a patch as "{path}#NAME". {suggest(member, patches)}'
        )
    if sum(str(entry["metadata"]["name"]) == member for entry in patch_set["patches"]) > 1:
        raise InputError(f'{path}: several patches are named "{member}". Give each its own name.')
    return patches[member]


def _check_schema(spec: Any) -> None:
    if not isinstance(spec, dict) or "channels" not in spec:
        raise InputError('this is no pyhf workspace: it has no "channels".')
    try:
        pyhf.schema.validate(spec, "workspace.json")
    except pyhf.exceptions.InvalidSpecification as error:
        cause = error.parent
        if cause.validator == "anyOf":
            problem = f"{json.dumps(cause.instance)[:120]} fits none of the forms that pyhf allows"
        else:
            problem = cause.message[-160:]
        raise InputError(f"{error.path or 'top level'}: {problem}.") from None


def _check_unique(kind: str, entries: list[Json], place: str = "") -> None:
    for name, count in Counter(entry["name"] for entry in entries).items():
        if count > 1:
            raise InputError(f'{place}{count} {kind} are named "{name}". Give each its own name.')


def _counts_by_channel(spec: Json) -> dict[str, list[float]]:
    _check_unique("channels", spec["channels"])
    _check_unique("observations", spec["observations"])
    counts = {entry["name"]: entry["data"] for entry in spec["observations"]}
    for channel in spec["channels"]:
        if (name := channel["name"]) not in counts:
            raise InputError(f'channel "{name}" has no observation. {suggest(name, counts)}')
    return counts


def _check_size(spec: Json, counts: dict[str, list[float]]) -> None:
    """A fit holds a matrix with a row and a column for each parameter."""
    bins, parameters = 0, {}
    for channel in spec["channels"]:
        bins += (own := len(counts[channel["name"]]))
        for modifier in (each for sample in channel["samples"] for each in sample["modifiers"]):
            per_bin = modifier["type"] in PER_BIN
            parameters[modifier["name"], per_bin and channel["name"]] = own if per_bin else 1
    for what, count, most in (
        ("bins", bins, bounds.BINS),
        ("parameters", sum(parameters.values()), bounds.PARAMETERS),
    ):
        if count > most:
            raise InputError(f"has {count:,} {what}, and {most:,} is the most. Merge some bins.")


def _check_channel(channel: Json, bins: int) -> None:
    _check_unique("samples", channel["samples"], f'channel "{channel["name"]}": ')
    for sample in channel["samples"]:
        place = f'channel "{channel["name"]}", sample "{sample["name"]}"'
        _check_bins(place, sample["data"], bins)
        data_by_modifier: dict[tuple[str, str], Any] = {}
        for modifier in sample["modifiers"]:
            where, data = f'{place}, {modifier["type"]} "{modifier["name"]}"', modifier["data"]
            previous = data_by_modifier.setdefault((modifier["type"], modifier["name"]), data)
            if previous is not data and previous != data:
                raise InputError(f"{where} is listed twice with different data. Rename one.")
            if modifier["type"] in ("staterror", "shapesys"):
                _check_bins(where, data, bins)
                if min(data) < 0:
                    raise InputError(f"{where}: the error {min(data)} must be zero or more.")
            elif modifier["type"] == "histosys":
                _check_bins(where, data["lo_data"], bins)
                _check_bins(where, data["hi_data"], bins)
            elif modifier["type"] == "normsys" and not all(0 < f < np.inf for f in data.values()):
                raise InputError(f"{where}: hi and lo are factors, such as 1.1 and 0.9, above 0.")


def _check_bins(place: str, values: list[float], bins: int) -> None:
    if len(values) != bins:
        raise InputError(f"{place} has {len(values)} bins, but {bins} are observed.")
    for index in np.flatnonzero(~(np.abs(np.array(values, float)) < _LARGEST_COUNT)):
        raise InputError(
            f"{place}: bin {index} (counting from 0) is {values[index]}, no number of events."
        )


def _select_measurement(measurements: list[Json], name: str | None) -> Json:
    """Return the measurement called `name`; if `name` is None, the only measurement."""
    names = [entry["name"] for entry in measurements]
    if name is None and len(names) != 1:
        if not names:
            raise InputError('"measurements" is empty. Add one that names the "poi".')
        listed = ", ".join(f'"{entry}"' for entry in names[:MOST_LISTED])
        hint = "" if len(set(names)) == len(names) else "Give each its own name. "
        raise InputError(
            f"there are {len(names)} measurements: {listed}. {hint}"
            "Select one with --measurement NAME, or measurement= in Python."
        )
    selected = [entry for entry in measurements if name in (None, entry["name"])]
    if not selected:
        raise InputError(f'there is no measurement "{name}". {suggest(str(name), names)}')
    _check_unique("measurements", selected)
    return selected[0]


def _measurement(spec: Json, name: str | None) -> Json:
    """The checked settings of the selected measurement."""
    measurement = _select_measurement(spec["measurements"], name)
    name = measurement["name"]
    config: Json = measurement["config"]
    samples = [sample for channel in spec["channels"] for sample in channel["samples"]]
    kinds = {m["name"]: m["type"] for sample in samples for m in sample["modifiers"]}
    if kinds.get(config["poi"]) != "normfactor":
        factors = [factor for factor, kind in kinds.items() if kind == "normfactor"]
        if not config["poi"]:
            raise InputError(
                f'measurement "{name}" has no parameter of interest: its "poi" is empty. Set it to '
                f"the normfactor of the signal. Normfactors: {', '.join(factors) or 'none'}."
            )
        if config["poi"] in kinds:
            raise InputError(
                f'measurement "{name}": the "poi", "{config["poi"]}", is a {kinds[config["poi"]]}. '
                "Set it to the normfactor of the signal."
            )
        raise InputError(
            f'there is no signal: no sample has the normfactor "{config["poi"]}", the parameter '
            "of interest. Add a signal sample, apply a signal patch, or make another normfactor "
            f'the "poi". {suggest(config["poi"], factors)}'
        )
    settings = {entry["name"]: entry for entry in config["parameters"]}
    needed = {"auxdata", "sigmas", "bounds", "inits"}
    lumi = settings.get("lumi", {})
    if kinds.get("lumi") == "lumi" and any(len(lumi.get(key, ())) != 1 for key in needed):
        raise InputError(
            f'measurement "{name}" must give "lumi" its {", ".join(sorted(needed))}, one of each.'
        )
    for parameter, entry in settings.items():
        place = f'measurement "{name}", parameter "{parameter}"'
        if not all(0 <= sigma < np.inf for sigma in entry.get("sigmas", ())):
            raise InputError(f"{place}: sigmas must be finite, and zero or more.")
        if not all(len(pair) == 2 and pair[0] <= pair[1] for pair in entry.get("bounds", ())):
            raise InputError(f"{place}: write bounds as [[lower, upper]].")
    return config
