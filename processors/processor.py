"""The coffea processor: from a chunk of events to a cutflow and a table of features."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from coffea.processor import ProcessorABC

from bsmkit.configs import ConfigLike, TableConfig, load_study
from bsmkit.configs.definitions import Definition
from bsmkit.configs.samples import Sample
from bsmkit.configs.statistics import WeightVariation
from bsmkit.processors.delphes import open_file, skim_record
from bsmkit.processors.generator_cuts import check_generator_cuts, check_lepton_acceptance
from bsmkit.processors.identity import event_hashes
from bsmkit.processors.reclustering import as_configured
from bsmkit.processors.scope import Scope
from bsmkit.processors.selected import NOMINAL, Selected, Totals, cutflow_of
from bsmkit.processors.skim_selection import SKIM_AGAIN, check_skim, dropped_totals
from bsmkit.processors.sources import Absent, NanoEventsSource, Source
from bsmkit.processors.variations import varied_scopes
from bsmkit.support.errors import InputError
from bsmkit.support.urls import name_in

# Features are computed for so many events at a time, which bounds the memory for pairs of objects.
BATCH = 20_000


class EventProcessor(ProcessorABC):
    """Applies a config's objects, cuts and features. It runs in any coffea job.

    A dataset that is named like one of the config's samples is treated as that sample.
    """

    def __init__(self, config: ConfigLike = "dilepton") -> None:
        if isinstance(settings := load_study(config), TableConfig):
            raise InputError("This config is for a table. Give one for Delphes files.")
        self.config = settings

    def process(self, events: Any) -> dict[str, Selected]:
        check_generator_cuts(self.config)
        source, dataset = NanoEventsSource(events), events.metadata.get("dataset", "events")
        if "filename" in events.metadata:
            with open_file(source.origin) as directory:
                source.skim = skim_record(directory)
        return {dataset: self.select(source, self.config.samples.get(dataset))}

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def select(self, stored: Source, sample: Sample | None = None) -> Selected:
        """Process one chunk, under every variation that applies to its sample."""
        if stored.skim is None:
            return self._select(stored, sample)
        check_skim(stored.skim.selection, self.config, sample, stored.origin)
        try:
            return self._select(stored, sample)
        except Absent as error:
            raise InputError(
                f"{error.problem} The file is a skim, with only the branches that its config "
                f"read. For others, {SKIM_AGAIN}"
            ) from None

    def _select(self, stored: Source, sample: Sample | None) -> Selected:
        config = self.config
        nominal = Scope(as_configured(stored, config.collections), config)
        weights, hashes = event_weights(stored, sample), partial(event_hashes, stored)

        table, cutflow, entries = self._tabulate(
            nominal, weights, hashes, sample, with_weights=True
        )
        if sample:
            check_lepton_acceptance(nominal, entries, config, sample)
        tables = {NOMINAL: table}
        for name, varied in varied_scopes(nominal, config, sample):
            tables[name], *_ = self._tabulate(varied, weights, hashes, sample)
        nominal.release()
        if sample and sample.kind == "data" and not config.unblind:
            # Even the total tells, if the file is a skim.
            return Selected(Totals(Fraction(), 0, np.zeros_like(cutflow)), tables, entries)
        totals = Totals.over(weights, cutflow)
        if stored.skim and stored.start == 0:
            totals += dropped_totals(stored.skim, config, sample)
        if stored.lacks_events():
            totals = replace(totals, gapped_file=name_in(stored.origin))
        return Selected(totals, tables, entries)

    def _tabulate(
        self,
        scope: Scope,
        weights: np.ndarray,
        hashes: Callable[[np.ndarray], np.ndarray],
        sample: Sample | None,
        *,
        with_weights: bool = False,
    ) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        config = self.config
        is_data = sample is not None and sample.kind == "data"
        survived = scope.cuts_survived()
        passed = survived == len(config.cuts)
        if config.channels:
            channel = self._channel_of(scope, passed)
            passed = channel >= 0
            survived += passed
        if config.weight_factor and not is_data:
            weights = weights * factor_on_weights(
                scope, config.weight_factor, "weight_factor", passed
            )
        cutflow = cutflow_of(weights, survived, len(config.cuts) + bool(config.channels))
        if is_data and not config.unblind:
            controls = [i for i, c in enumerate(config.channels.values()) if c.control]
            passed = np.isin(channel, controls) if controls else np.zeros_like(passed)

        variations = config.variations(sample, "weights") if with_weights else {}
        selected, tables = np.flatnonzero(passed), []
        for events in np.split(selected, range(BATCH, len(selected), BATCH)):
            columns = {"event": hashes(events), "weight": weights[events]}
            if config.channels:
                columns["channel"] = pa.array(list(config.channels)).take(channel[events])
            tables.append(self._table(Scope(scope.source, config, events), columns, variations))
        return pa.concat_tables(tables), cutflow, selected

    def _table(
        self, chosen: Scope, columns: dict[str, Any], variations: dict[str, WeightVariation]
    ) -> pa.Table:
        """These columns, with the varied weights and the features."""
        for name, factors in variations.items():
            place = f"systematics.weights.{name}"
            up = factor_on_weights(chosen, factors.up, f"{place}.up")
            down = (
                factor_on_weights(chosen, factors.down, f"{place}.down") if factors.down else 2 - up
            )
            columns[f"weight_{name}_up"] = up * columns["weight"]
            columns[f"weight_{name}_down"] = down * columns["weight"]
        for name in self.config.features:
            columns[name] = _feature(chosen.column(name, f"features.{name}"))
        chosen.release()
        return pa.table(columns)

    def _channel_of(self, scope: Scope, passed: np.ndarray) -> np.ndarray:
        """The number of each selected event's channel; -1 for the rest."""
        names, channel = list(self.config.channels), np.full(scope.size, -1)
        for number, (name, settings) in enumerate(self.config.channels.items()):
            inside = passed & scope.passes(settings.cut, f"channels.{name}.cut")
            if (other := channel[inside].max(initial=-1)) >= 0:
                raise InputError(
                    f"channels.{name}: shares events of {scope.source.origin} with "
                    f"{names[other]}, and a fit would count them twice. Make the cuts exclusive."
                )
            channel[inside] = number
        return channel


def event_weights(source: Source, sample: Sample | None) -> np.ndarray:
    """The generator's weights, or 1 for data."""
    if sample and sample.kind == "data":
        return np.ones(source.size)
    if not source.has("Event", "Weight") or np.any(source.counts("Event") != 1):
        raise InputError(
            f"{source.origin}: has no Event.Weight for each event, which simulation needs. "
            "Keep the Event branch, or mark the sample as kind: data."
        )
    weights = source.read("Event", "Weight").astype(np.float64)
    if not np.isfinite(weights).all():
        raise InputError(f"{source.origin}: an Event.Weight is not finite. Make the file again.")
    return weights


def factor_on_weights(
    scope: Scope, definition: Definition, place: str, needed: np.ndarray | bool = True
) -> np.ndarray:
    """A factor on the weights. It may be missing only in events that are not needed."""
    factor = scope.column(definition, place)
    known = np.abs(factor) <= np.finfo(np.float32).max  # missing, as a feature would be
    if np.any(needed & ~known):
        raise InputError(
            f"{place}: is missing for selected events of {scope.source.origin}. "
            "Give it a value there, as in fill(..., 1), or limit it to some groups."
        )
    return np.where(known, factor, 1.0)


def _feature(values: np.ndarray) -> pa.Array:
    """Single precision, as Delphes stores it, with a null for whatever is not a number."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    present = np.packbits(np.isfinite(single), bitorder="little")
    return pa.Array.from_buffers(
        pa.float32(), len(single), list(map(pa.py_buffer, (present, single)))
    )
