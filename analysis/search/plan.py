"""Which classifiers a study needs, and which cells of the matrix."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from bsmkit.configs import Config
from bsmkit.support.errors import InputError, suggest

COMBINED = "combined"


@dataclass(frozen=True)
class Learner:
    """A classifier to be trained, or the feature that is fitted as it is."""

    name: str
    kind: Literal["network", "logistic", "trees", "feature"]
    signals: tuple[str, ...] = ()
    family: str | None = None
    """Set for a network that takes the family's mass as an input."""
    masses: tuple[float, ...] = ()
    """Where such a network is asked for limits."""


@dataclass(frozen=True)
class Plan:
    rows: list[Learner]
    columns: list[str]
    parameterised: list[Learner] = field(default_factory=list)
    whole: bool = True
    """False for a part of the matrix, which leaves out the results that span it."""

    @property
    def cells(self) -> set[tuple[str, str]]:
        return {(row.name, column) for row in self.rows for column in self.columns}

    def select(self, cells: set[tuple[str, str]]) -> Plan:
        """Return the smallest part of the matrix that holds `cells`."""
        rows = [row for row in self.rows if any(row.name == name for name, _ in cells)]
        columns = [column for column in self.columns if any(column == name for _, name in cells)]
        return Plan(rows, columns, whole=False)


def plan(config: Config, pair: str | None = None) -> Plan:
    for kind in ("signal", "background"):
        if not config.groups(kind):
            raise InputError(f"samples: none has kind: {kind}. Add one, or use --until events.")
    settings = config.classifier
    trained = tuple(signal for signal, sample in config.signals.items() if sample.train)
    rows = [Learner(signal, "network", (signal,)) for signal in trained]
    if settings.combined and len(trained) > 1:
        rows.append(Learner(COMBINED, "network", tuple(sorted(trained))))
    if settings.leave_one_out and len(trained) > 1:
        for signal in trained:
            rows.append(
                Learner(f"without_{signal}", "network", tuple(sorted({*trained} - {signal})))
            )
    for baseline in settings.baselines:
        rows += [Learner(f"{baseline}_{signal}", baseline, (signal,)) for signal in trained]
    rows.append(Learner(config.statistics.baseline, "feature"))
    parameterised = _parameterised(config, trained) if settings.parameterised else []

    names = [learner.name for learner in (*rows, *parameterised)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f'samples: "{taken}" also names a classifier. Rename that signal.')
    cells = Counter(f"{name}__{signal}" for name in names for signal in config.signals)
    if (most := cells.most_common(1)[0])[1] > 1:
        raise InputError(f"samples: two workspaces would be called {most[0]}. Rename a signal.")
    if pair is None:
        return Plan(rows, list(config.signals), parameterised)
    return _one_cell(pair, {learner.name: learner for learner in rows}, list(config.signals))


def _parameterised(config: Config, trained: tuple[str, ...]) -> list[Learner]:
    learners = []
    for family, masses in config.families.items():
        signals = tuple(signal for signal in masses if signal in trained)
        if len(signals) > 1:
            simulated = list(masses.values())
            halfway = [(low + high) / 2 for low, high in pairwise(simulated)]
            wanted = {*simulated, *config.statistics.masses.get(family, halfway)}
            inside = sorted(m for m in wanted if masses[signals[0]] <= m <= masses[signals[-1]])
            learners.append(
                Learner(f"parameterised_{family}", "network", signals, family, tuple(inside))
            )
    return learners


def _one_cell(pair: str, rows: dict[str, Learner], columns: list[str]) -> Plan:
    for name, learner in rows.items():
        for signal in columns:
            if pair == f"{name}:{signal}":
                return Plan([learner], [signal], whole=False)
    train, colon, test = pair.partition(":")
    if not colon:
        raise InputError(f'--pair {pair}: write TRAIN:TEST, as in "{columns[0]}:{columns[-1]}".')
    if train not in rows:
        raise InputError(f'--pair {pair}: "{train}" is no classifier. {suggest(train, rows)}')
    raise InputError(f'--pair {pair}: "{test}" is no signal. {suggest(test, columns)}')
