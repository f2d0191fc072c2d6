"""Each process's selected events, in an order that no file order changes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from bsmkit.classifiers.sets import Pool, effective_events, without_negative_weights
from bsmkit.configs import MonojetConfig
from bsmkit.configs.samples import Level, Sample
from bsmkit.processors.selected import NOMINAL
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError

FEWEST_EVENTS = 100
FEWEST_SETS = 16  # so that five are left for a test


@dataclass(frozen=True, eq=False)
class Process:
    name: str
    samples: list[str]
    sample: Sample
    """Its first, which speaks for the others."""
    femtobarns: float | None
    table: pd.DataFrame

    @property
    def events(self) -> np.ndarray:
        return self.table["event"].to_numpy()

    @cached_property
    def shares(self) -> np.ndarray:
        """The weights, adding up to 1. No cross-section or luminosity moves them."""
        weights = self.table["weight"].to_numpy()
        return (weights / weights.sum()).astype(np.float32).astype(float)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.events, self.shares, self.values(self.features), self.features)

    @property
    def features(self) -> list[str]:
        return list(self.table.columns.drop(["event", "weight"]))

    def values(self, features: list[str]) -> np.ndarray:
        return self.table[features].to_numpy(np.float32)

    def holds_sets_of(self, r: float) -> bool:
        worth = effective_events(self.table["weight"].to_numpy())
        return round(worth) >= max(FEWEST_EVENTS, FEWEST_SETS * r)

    def pool(self, chosen: np.ndarray, features: list[str]) -> Pool:
        """Negative weights cancel among the chosen events alone, so nothing crosses a split."""
        rows, weights = np.flatnonzero(chosen), self.shares[chosen]
        if weights.sum() <= 0:
            raise InputError(
                f"samples.{self.name}: the weights in a part of its {len(chosen):,} selected "
                "events add up to nothing. Simulate more events."
            )
        return Pool(rows, weights, without_negative_weights(self.values(features)[rows], weights))

    def random(self, seed: int, *streams: int) -> np.random.Generator:
        """A generator that no other process of the study has a part in."""
        return np.random.default_rng([seed, int(self.events[0]), len(self.table), *streams])


Processes = dict[str, Process]


def load_processes(
    config: MonojetConfig, paths: dict[str, dict[str, Path]], level: Level | None = None
) -> Processes:
    processes = {}
    for group, names in config.processes(level).items():
        table = pd.concat([pd.read_parquet(paths[name][NOMINAL]) for name in names])
        samples = [config.samples[name] for name in names]
        femtobarns = sum(sample.femtobarns for sample in samples) or None
        ordered = table.sort_values(["event", "weight"], ignore_index=True)
        processes[group] = Process(group, names, samples[0], femtobarns, ordered)
    return processes


def check_enough_events(processes: Processes, r: int, empty_samples: dict[str, str]) -> None:
    for name, process in processes.items():
        if process.table.empty:
            cause = empty_samples[process.samples[0]]
            raise InputError(f"samples.{name}: {cause} Give other files, or loosen the cuts.")
        if not process.holds_sets_of(r):
            count, worth = len(process.table), effective_events(process.table["weight"].to_numpy())
            weighted = f", worth {worth:,.0f} unweighted ones" if round(worth) != count else ""
            cure = f"lower events_per_sample to {int(worth // FEWEST_SETS)}, or " * (
                worth >= FEWEST_EVENTS
            )
            raise InputError(
                f"samples.{name}: has {count:,} selected events{weighted}, and sets of {r} need "
                f"{max(FEWEST_EVENTS, FEWEST_SETS * r):,}. Either {cure}give more events"
                f"{'' if cure else ' or loosen the cuts'}."
            )


def backgrounds(processes: Processes) -> dict[str, float]:
    """Each background's share of their selected events. Empty if that cannot be known."""
    found = [p for p in processes.values() if p.sample.kind == "background"]
    if len(found) > 1 and not all(process.femtobarns for process in found):
        return {}
    yields = {process.name: float(process.table["weight"].sum()) for process in found}
    return {name: float(f"{own / sum(yields.values()):.6g}") for name, own in yields.items()}


def pools_among(
    processes: Processes, name: str, parts: Iterable[np.ndarray], features: list[str]
) -> list[Pool]:
    """A pool for each part of one process, as rows of all processes' tables laid end to end."""
    start = sum(len(processes[other].table) for other in takewhile(name.__ne__, processes))
    pools = (processes[name].pool(chosen, features) for chosen in parts)
    return [replace(pool, rows=pool.rows + start) for pool in pools]


def with_role(processes: Processes, role: str) -> list[Process]:
    return [process for process in processes.values() if process.sample.role == role]
