"""The cutflow: expected events after each cut."""

import math
from typing import Any

import pandas as pd

from bsmkit.configs import EventsConfig
from bsmkit.configs.events import EXTERNAL_PRESELECTION
from bsmkit.processors.normalisation import ROUNDING, weight_scale
from bsmkit.processors.selected import Totals

CUTFLOW_COLUMNS = ["sample", "cut", "events", "yield", "yield_error"]


def cutflow_rows(config: EventsConfig, name: str, totals: Totals) -> list[dict[str, Any]]:
    """A sample's rows of the cutflow. Blind data have none: the last would give the answer away.

    A row is left out if it would lack events that a skim has dropped.
    """
    if config.is_blind(name):
        return []
    sample, scale = config.samples[name], weight_scale(config, name, totals)
    cuts = ["all", *config.cuts, *(["any_channel"] if config.channels else [])]
    rows: list[dict[str, Any]] = [
        {
            "sample": name,
            "cut": cut,
            "events": int(events),
            "yield": scale * float(weights),
            "yield_error": scale * math.sqrt(squares),
        }
        for row, (cut, (events, weights, squares)) in enumerate(
            zip(cuts, totals.cutflow, strict=True)
        )
        if row not in totals.unknown
    ]
    generated = sample.typed_sum_of_weights or float(totals.sum_of_weights)
    preselected = float(totals.sum_of_weights - totals.external_weight)
    if 0 in totals.unknown or math.isclose(generated, preselected, rel_tol=ROUNDING):
        return rows
    # The dropped events are unknown, so they are taken to have the mean weight of the others.
    first, factor = rows[0], generated / preselected if preselected > 0 else 0.0
    total = first["yield"] * factor or sample.femtobarns * config.luminosity or 1.0
    before = {"events": round(first["events"] * max(factor, 1)), "yield": total}
    before["yield_error"] = first["yield_error"] * math.sqrt(factor)
    return [first | before, first | {"cut": EXTERNAL_PRESELECTION}, *rows[1:]]


def build_cutflow(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Join the rows of `cutflow_rows`, with the same cuts for every sample.

    A row that a skim cannot give for one sample is dropped for all. A sample without an external
    preselection passes it whole.
    """
    preselected = {row["sample"] for row in rows if row["cut"] == EXTERNAL_PRESELECTION}
    aligned = []
    for row in rows:
        aligned.append(row)
        if preselected and row["cut"] == "all" and row["sample"] not in preselected:
            aligned.append(row | {"cut": EXTERNAL_PRESELECTION})
    cutflow = pd.DataFrame(aligned, columns=CUTFLOW_COLUMNS)
    is_common = cutflow.groupby("cut")["sample"].transform("size") == cutflow["sample"].nunique()
    return cutflow[is_common].reset_index(drop=True)
