"""The histograms that a search fitted, from its workspaces and the edges in `bins.csv`."""

from dataclasses import dataclass

import numpy as np

from bsmkit.analysis.exports.stored import Workspaces
from bsmkit.analysis.results import Results
from bsmkit.stats.builder import Json


@dataclass(frozen=True)
class Yields:
    """One process in one channel. The errors are those of the simulation."""

    name: str
    values: np.ndarray
    errors: np.ndarray
    variations: dict[str, tuple[np.ndarray, np.ndarray]]
    """The yields at +1σ and -1σ of each systematic."""


@dataclass(frozen=True)
class Fitted:
    """One channel of one limit, before the fit. The outer edges are infinite."""

    classifier: str
    signal: str
    channel: str
    variable: str
    edges: np.ndarray
    processes: list[Yields]
    """The signal, then the backgrounds."""
    data: np.ndarray | None


def fitted_channels(results: Results, workspaces: Workspaces) -> list[Fitted]:
    if results.bins.empty:
        return []
    config, found = results.record["config"], []
    by_channel = results.bins.groupby(["classifier", "signal", "channel"], sort=False)
    for (classifier, signal, channel), bins in by_channel:
        if workspace := workspaces.get(classifier, {}).get(signal):
            number = [entry["name"] for entry in workspace["channels"]].index(channel)
            samples = workspace["channels"][number]["samples"]
            # A blind workspace observes its own background, which must not pass for data.
            data = workspace["observations"][number]["data"] if config["unblind"] else None
            found.append(
                Fitted(
                    classifier,
                    signal,
                    channel,
                    _variable(config, classifier, channel),
                    np.append(bins["low"], np.inf),
                    [_yields(sample, config["systematics"]["luminosity"]) for sample in samples],
                    None if data is None else np.array(data),
                )
            )
    return found


def _variable(config: Json, classifier: str, channel: str) -> str:
    baseline, settings = config["statistics"]["baseline"], config["channels"].get(channel, {})
    if settings.get("control"):
        return settings["feature"] or baseline
    return baseline if classifier == baseline else "classifier log-odds"


def _yields(sample: Json, luminosity_error: float | None) -> Yields:
    """Put together what `stats.builder` split into a shape and a size."""

    def of_type(kind: str) -> dict[str, Json]:
        return {m["name"]: m["data"] for m in sample["modifiers"] if m["type"] == kind}

    values, sizes, shapes = np.array(sample["data"]), of_type("normsys"), of_type("histosys")
    if luminosity_error:
        sizes["lumi"] = {"hi": 1 + luminosity_error, "lo": 1 - luminosity_error}

    def varied(name: str, side: str) -> np.ndarray:
        shape = np.array(shapes[name][f"{side}_data"]) if name in shapes else values
        return shape * sizes[name][side] if name in sizes else shape

    (errors,) = (of_type("staterror") | of_type("shapesys")).values()
    variations = {name: (varied(name, "hi"), varied(name, "lo")) for name in sizes | shapes}
    return Yields(sample["name"], values, np.array(errors), variations)
