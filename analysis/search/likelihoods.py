"""From one classifier's scores to the templates of each signal."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.scoring import Scores
from bsmkit.classifiers.metrics import Roc, roc
from bsmkit.processors.selected import NOMINAL
from bsmkit.stats.background import Background
from bsmkit.stats.simulation_error import SimulationError, estimate_simulation_error
from bsmkit.stats.templates import Templates, build_templates
from bsmkit.stats.weighted import Process, Provenance, Weighted, joined, mixture


class Likelihoods:
    """The processes of a study, as seen through one score.

    In a `Provenance`, a sample's index is that among the config's sorted sample names.
    """

    def __init__(self, dataset: Dataset, scores: Scores, point: int = 0) -> None:
        self._dataset, self._config = dataset, dataset.config
        self._scores, self._point = scores, point
        self._values, self._usable = scores.values[point], scores.usable

    def events(self, groups: list[str]) -> Weighted:
        """The nominal events of these groups in all the channels that are no control region."""
        parts = []
        for group in groups:
            rows = self._dataset.signal_region([group])
            kept = rows[self._usable[rows]]
            events = Weighted(self._values[kept], self._dataset.weights[kept])
            parts.append(events.scaled(self._to_full_yield(rows)))
        return joined(parts)

    def channels(self, signal: dict[str, float]) -> dict[str, Templates]:
        """The templates for a signal, given as simulated signals with a factor on each."""
        config, binned = self._config, {}
        for index, name in enumerate(self._dataset.channel_names):
            settings = config.channels.get(name)
            data = [
                self._process(g, index).nominal for g in config.groups("data") if config.unblind
            ]
            binned[name] = build_templates(
                mixture([(self._process(group, index), k) for group, k in signal.items()]),
                self._backgrounds[index],
                joined(data) if data else None,
                variable="feature" if self._scores.learner.kind == "feature" else "score",
                edges=settings.edges if settings and settings.control else None,
                smoothing=config.statistics.smoothing,
                min_effective_events=config.statistics.min_effective_events,
            )
        return binned

    def estimate_error(
        self, signal: dict[str, float], channels: dict[str, Templates]
    ) -> SimulationError:
        """Return the error of the limit from `channels`, the templates for this `signal`."""
        return estimate_simulation_error(
            list(channels.values()),
            [list(repeat.channels(signal).values()) for repeat in self._repeats],
            systematics=self._config.systematics,
            cl=self._config.statistics.cl,
        )

    @cached_property
    def _repeats(self) -> list[Likelihoods]:
        """The same through each repeat of the training alone, if there are several."""
        repeats = self._scores.repeats
        if repeats is None or len(repeats) == 1:
            return []
        singles = (replace(self._scores, values=values, repeats=None) for values in repeats)
        return [Likelihoods(self._dataset, single, self._point) for single in singles]

    @cached_property
    def _backgrounds(self) -> list[Background]:
        dataset, groups, channels = self._dataset, sorted(self._config.groups("background")), []
        rows = dataset.rows_of(groups)
        for channel in range(len(dataset.channel_names)):
            processes = {group: self._process(group, channel) for group in groups}
            # A small group may have no test event. The others then stand in for its yield.
            whole = dataset.weights[rows[dataset.channels[rows] == channel]].sum()
            kept = sum(process.nominal.weights.sum() for process in processes.values())
            if whole > 0 and kept > 0 and not np.isclose(whole, kept, rtol=1e-9, atol=0):
                processes = {k: mixture([(v, whole / kept)]) for k, v in processes.items()}
            channels.append(processes)
        return [Background(processes, channels) for processes in channels]

    def _process(self, group: str, channel: int) -> Process:
        dataset, config = self._dataset, self._config
        samples = dataset.samples_of(group)
        settings = config.channels.get(dataset.channel_names[channel])
        values, usable = self._values, self._usable
        if settings and settings.control:  # no classifier is used there, so every event is
            values = dataset.control_values[dataset.channel_names[channel]]
            usable = np.ones_like(usable)

        def rows_of(sample: str, table: str) -> np.ndarray:
            rows = dataset.parts[sample, table].rows
            return rows.start + np.flatnonzero(dataset.channels[rows] == channel)

        nominal = np.concatenate([rows_of(sample, NOMINAL) for sample in samples])
        factor = 1.0 if usable[nominal].all() else self._to_full_yield(nominal)

        def events(table: str, weight: str) -> Weighted:
            parts = []
            for sample in samples:
                part, rows = dataset.parts[sample, table], rows_of(sample, table)
                rows = rows[usable[rows]]
                indices = np.full(len(rows), sorted(config.samples).index(sample))
                provenance = Provenance(indices, dataset.events[rows], dataset.weights[rows])
                weights = part.weights[weight][rows - part.rows.start]
                parts.append(Weighted(values[rows], weights, provenance))
            return joined(parts).scaled(factor)

        first = config.samples[samples[0]]
        variations = {
            name: (events(NOMINAL, f"{name}_up"), events(NOMINAL, f"{name}_down"))
            for name in config.variations(first, "weights")
        } | {
            name: (events(f"{name}_up", NOMINAL), events(f"{name}_down", NOMINAL))
            for name in config.variations(first, "objects")
        }
        return Process(events(NOMINAL, NOMINAL), variations)

    def _to_full_yield(self, rows: np.ndarray) -> float:
        """The factor that gives the usable ones among these rows the yield of them all."""
        weights = self._dataset.weights[rows]
        whole, part = weights.sum(), weights[self._usable[rows]].sum()
        if self._usable[rows].all():
            return 1.0
        return whole / part if whole > 0 and part > 0 else 1 / self._usable.mean()


def roc_curves(
    dataset: Dataset, rows: list[Scores], signals: list[str]
) -> dict[tuple[str, str], Roc]:
    """The curve of each classifier and signal, where both classes have events."""
    curves = {}
    for scores in rows:
        likelihoods = Likelihoods(dataset, scores)
        background = likelihoods.events(list(dataset.config.groups("background")))
        for signal in signals:
            both = joined([background, likelihoods.events([signal])])
            labels = np.arange(len(both.values)) >= len(background.values)
            curve = roc(np.nan_to_num(both.values, nan=-np.inf), labels, both.weights)
            if np.isfinite(curve.auc):
                curves[scores.learner.name, signal] = curve.thinned()
    return curves
