"""Which of a run's results go to HEPData, and under what words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bsmkit.analysis.exports.fitted import Fitted, Yields
from bsmkit.analysis.exports.hepdata import Table, bins, labels, quantity
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.tables import answering_limits, level

EDGES = {
    "observed": "Observed",
    "expected": "Expected",
    "minus2": "Expected -2 s.d.",
    "minus1": "Expected -1 s.d.",
    "plus1": "Expected +1 s.d.",
    "plus2": "Expected +2 s.d.",
}
_UNITS = {"mass": "GeV", "luminosity": "1/fb"}
_SIMULATION = "MC stat"


@dataclass(frozen=True)
class Plain:
    """A CSV file that goes as it is. A column `x_error` becomes the error of `x`."""

    keys: list[str]
    description: str


PLAIN = {
    "luminosity_needed": Plain(
        ["classifier", "signal"],
        "The luminosity at which each signal is expected to be excluded, with fixed relative "
        "uncertainties; inf if none is enough.",
    ),
    "auc": Plain(
        ["a", "b", "method", "events_per_sample"],
        "Area under the ROC curve, and accuracy, in telling sets of events of a from those of b.",
    ),
    "events_needed": Plain(
        ["a", "b"], "The fewest events with which a and b are told apart 95% of the time."
    ),
    "confusion": Plain(
        ["events_per_sample", "true", "predicted"],
        "How often each process's sets of events are likeliest under each process.",
    ),
    "mistaken": Plain(
        ["wimp", "mass", "impostor", "method", "events_per_sample"],
        "The share of an impostor's sets of events that is taken for a WIMP.",
    ),
    "metrics": Plain(["classifier"], "Each classifier on the rows that were held out."),
    "working_points": Plain(
        ["wanted", "target"], "The network's thresholds, and its rates on the held-out rows."
    ),
    "labels": Plain(["classifier", "label"], "Each label on the rows that were held out."),
    "importance": Plain(["feature"], "How much the loss grows when a feature is shuffled."),
    "cutflow": Plain(
        ["sample", "cut"], "Simulated events, and the expected yield, after each cut."
    ),
}


def hepdata_tables(results: Results, channels: list[Fitted]) -> list[Table]:
    plain = [
        _plain(name, frame, form)
        for name, form in PLAIN.items()
        if len(frame := getattr(results, name))
    ]
    return [*_limit_tables(results), *plain, *map(_bins, _published(results, channels))]


def _limit_tables(results: Results) -> Iterator[Table]:
    if len(results.limits):
        text = f"{level(results)} upper limits on the signal's cross-section over its nominal one."
        yield _limits("limits", text, results.limits, ["classifier", "signal"])
    curves = results.mass_limits
    for (family, curve), rows in curves.groupby(["family", "curve"]) if len(curves) else ():
        text = (
            f"{level(results)} upper limits on the cross-section of {family}, after forced decays "
            f"and filters, against its mass. Curve: {curve}."
        )
        sigma = rows["cross_section_fb"]
        rows = rows.assign(
            **{
                key: rows[key] * sigma
                for key in rows.columns.intersection([*EDGES, "simulation_error"])
            }
        )
        keys = ["mass", "interpolated", "classifier"]
        table = _limits(f"mass_limits_{family}_{curve}", text, rows, keys, "fb")
        table.dependent.append(quantity("Theory", sigma, "fb"))
        yield table
    if len(results.bounds):
        text = "95% CL upper limits on an impostor's cross-section, beside a WIMP's events."
        keys = ["wimp", "impostor", "background", "luminosity"]
        yield _limits("bounds", text, results.bounds, keys, "fb")


def _limits(name: str, text: str, rows: pd.DataFrame, keys: list[str], units: str = "") -> Table:
    rows = rows.reindex(columns=[*keys, *EDGES, "simulation_error", "method"])
    shown = [edge for edge in EDGES if edge != "observed" or rows[edge].notna().any()]
    errors = {"expected": {_SIMULATION: rows["simulation_error"]}}
    limits = [quantity(EDGES[edge], rows[edge], units, errors.get(edge)) for edge in shown]
    return Table(name, text, _keys(rows, keys), [*limits, quantity("Method", rows["method"])])


def _plain(name: str, rows: pd.DataFrame, form: Plain) -> Table:
    shown = [c for c in rows if c not in form.keys and not c.endswith(("_error", "problem"))]
    dependent = [
        quantity(
            column,
            rows[column],
            _UNITS.get(column, ""),
            {_SIMULATION: rows[f"{column}_error"]} if f"{column}_error" in rows else None,
        )
        for column in shown
    ]
    return Table(name, form.description, _keys(rows, form.keys), dependent)


def _keys(rows: pd.DataFrame, keys: list[str]) -> list[dict]:
    return [labels(key, rows[key], _UNITS.get(key, "")) for key in keys]


def _published(results: Results, channels: list[Fitted]) -> list[Fitted]:
    """Those behind the limits that the report leads with."""
    rows = answering_limits(results.limits).to_dict("records") if channels else []
    pairs = {(row["classifier"], row["signal"]) for row in rows}
    return [channel for channel in channels if (channel.classifier, channel.signal) in pairs]


def _bins(channel: Fitted) -> Table:
    signal, *backgrounds = channel.processes
    data = [] if channel.data is None else [quantity("Data", channel.data, "events")]
    return Table(
        f"bins_{channel.signal}_{channel.channel}",
        f"Yields before the fit, in {channel.channel}, behind the limit on {channel.signal} "
        f"through the classifier {channel.classifier}.",
        [bins(channel.variable, channel.edges.tolist())],
        [*data, *map(_process, [_total(backgrounds), *backgrounds, signal])],
    )


def _total(parts: list[Yields]) -> Yields:
    def varied(name: str, side: int) -> np.ndarray:
        own = [p.variations[name][side] if name in p.variations else p.values for p in parts]
        return np.sum(own, axis=0)

    names = [name for part in parts for name in part.variations]
    return Yields(
        "Total background",
        np.sum([part.values for part in parts], axis=0),
        np.linalg.norm([part.errors for part in parts], axis=0),
        {name: (varied(name, 0), varied(name, 1)) for name in names},
    )


def _process(process: Yields) -> dict:
    shifts = {
        name: list(zip(up - process.values, down - process.values, strict=True))
        for name, (up, down) in process.variations.items()
    }
    return quantity(process.name, process.values, "events", {_SIMULATION: process.errors} | shifts)
