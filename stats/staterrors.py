"""Splits a `staterror` that pyhf cannot share between channels."""

from copy import deepcopy
from typing import Any

from bsmkit.support.errors import InputError

Json = dict[str, Any]

_PER_BIN_SETTINGS = ("inits", "bounds", "auxdata", "sigmas")


def split_shared_staterrors(model_spec: Json) -> Json:
    """Return an equivalent model specification that pyhf can build.

    A `staterror` has an independent parameter in each bin of each channel, but pyhf requires the
    same samples to carry it in all of them. Where they differ, it becomes one modifier for each
    channel, named `NAME_CHANNEL`, and its settings are split accordingly.
    """
    samples_by_name: dict[str, dict[str, set[str]]] = {}
    used_names = set()
    for channel in model_spec["channels"]:
        for sample in channel["samples"]:
            for modifier in sample["modifiers"]:
                used_names.add(modifier["name"])
                if modifier["type"] == "staterror":
                    by_channel = samples_by_name.setdefault(modifier["name"], {})
                    by_channel.setdefault(channel["name"], set()).add(sample["name"])
    for name, by_channel in samples_by_name.items():
        if len({frozenset(samples) for samples in by_channel.values()}) > 1:
            new_names = {}
            for channel_name in sorted(by_channel):  # pyhf's order of the parameters
                new_name = f"{name}_{channel_name}"
                while new_name in used_names:
                    new_name += "_"
                used_names.add(new_name)
                new_names[channel_name] = new_name
            model_spec = _rename_staterror(model_spec, name, new_names)
    return model_spec


def _rename_staterror(model_spec: Json, name: str, new_names: dict[str, str]) -> Json:
    model_spec = deepcopy(model_spec)
    channels = {channel["name"]: channel["samples"] for channel in model_spec["channels"]}
    bin_slices, bin_count = {}, 0
    for channel_name, new_name in new_names.items():
        for sample in channels[channel_name]:
            for modifier in sample["modifiers"]:
                if (modifier["type"], modifier["name"]) == ("staterror", name):
                    modifier["name"] = new_name
        first_bin, bin_count = bin_count, bin_count + len(channels[channel_name][0]["data"])
        bin_slices[new_name] = slice(first_bin, bin_count)

    for entry in [entry for entry in model_spec["parameters"] if entry["name"] == name]:
        keys = [key for key in _PER_BIN_SETTINGS if key in entry]
        for key in keys:
            if len(entry[key]) != bin_count:
                raise InputError(
                    f'parameter "{name}" has {len(entry[key])} {key}. Give {bin_count}: one for '
                    f"each bin of the channels {', '.join(new_names)}."
                )
        model_spec["parameters"].remove(entry)
        model_spec["parameters"] += [
            entry | {"name": new_name} | {key: entry[key][bins] for key in keys}
            for new_name, bins in bin_slices.items()
        ]
    return model_spec
