"""The figures of a monojet study that show its events."""

from collections.abc import Iterator, Mapping
from typing import Any

import hist
import numpy as np

from bsmkit.analysis.monojet.contests import Pair
from bsmkit.analysis.monojet.processes import Process, Processes
from bsmkit.analysis.report.drawing import Drawing, panelled
from bsmkit.classifiers.images import images, pixels
from bsmkit.configs import MonojetConfig
from bsmkit.plots.comparisons import Line, Lines, Picture, lines, picture

BINS = 24
EXAMPLE_EVENTS = 200
OUTSIDE = 0.002  # of the events, on either side, which go to the outer bins


def event_drawings(
    config: MonojetConfig, processes: Processes, partons: Processes, pair: Pair
) -> Iterator[Drawing]:
    yield _shapes("kinematics", "events", config, {(k, ""): p for k, p in processes.items()})
    for family, masses in config.families.items():
        members = {
            (f"{family}, {mass:g} GeV", ""): processes[name] for name, mass in masses.items()
        }
        yield _shapes(f"kinematics_{family}", "events", config, members)
    if partons:
        both = {(name, "detector"): processes[name] for name in partons}
        both |= {(name, "parton"): process for name, process in partons.items()}
        yield _shapes("levels_kinematics", "levels", config, both)
    yield panelled(
        "images", "events", [(picture, _example(config, processes[name])) for name in pair], 5
    )


def _shapes(
    name: str, section: str, config: MonojetConfig, shown: Mapping[tuple[str, str], Process]
) -> Drawing:
    panels: list[tuple[Any, Lines]] = []
    shown = {key: process for key, process in shown.items() if process.table["weight"].sum() > 0}
    for feature in (f for f in config.features if f not in config.spectators):
        every = np.concatenate([[np.nan], *(p.table[feature] for p in shown.values())])
        every = every[~np.isnan(every)]
        low, high = np.quantile(every, [OUTSIDE, 1 - OUTSIDE]) if len(every) else (0, 1)
        axis, found = hist.axis.Regular(BINS, low, high + (high == low)), []
        for (label, variant), process in shown.items():
            values = process.table[feature].to_numpy().clip(axis.centers[0], axis.centers[-1])
            shares = hist.Hist(axis, hist.storage.Weight()).fill(values, weight=process.shares)
            error = np.sqrt(shares.view()["variance"])
            found.append(Line(label, axis.edges, shares.values(), variant, error))
        steep = len(every) and np.median(every) < low + (high - low) / 4
        axes = {"xlabel": config.kinematics.get(feature, feature), "ylabel": "Fraction of events"}
        scale = {"yscale": "log"} if steep else {"ylim": (0, None)}
        panels.append(
            (
                lines,
                Lines(found, axes | scale, legend=len(panels) == min(1, len(config.inputs) - 1)),
            )
        )
    return panelled(name, section, panels, 3.5, "The bands are the simulation's statistical error.")


def _example(config: MonojetConfig, process: Process) -> Picture:
    image, count = config.image, min(EXAMPLE_EVENTS, len(process.table))
    pool = process.pool(np.ones(len(process.table), bool), config.inputs)
    x, y = process.values([image.x, image.y])[pool.drawn(count, process.random(config.seed))].T
    ranges = [image.ranges[image.x], image.ranges[image.y]]
    axes = {f"{k}label": config.kinematics.get(v, v) for k, v in (("x", image.x), ("y", image.y))}
    (values,) = images(pixels(x, y, image.bins, ranges)[None], image.bins)
    return Picture(values, ranges, axes | {"title": f"{process.name}: {count} events"})
