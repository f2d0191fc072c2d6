"""A contest is one method on one pair of processes. This plans them, and judges their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from bsmkit.analysis.monojet.processes import Processes, backgrounds, with_role
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.sets import Pool, Sets, auc_of_sets
from bsmkit.configs import MonojetConfig
from bsmkit.configs.monojet import IMAGE_METHODS, Method

TEST_SETS = 3000  # of each process, so that drawing them adds next to nothing to the error
OUTPUT_BINS = 25
SINGLE_EVENT_METHODS = ("logistic", "dnn")
Pair = tuple[str, str]


@dataclass(frozen=True)
class Contest:
    a: str
    b: str
    method: Method
    events_per_sample: int
    signal_fraction: float = 1.0
    """Of a set's events. The others are background."""
    share: float = 1.0
    """Of the training events that is used."""


@dataclass(frozen=True)
class Outcome:
    auc: float
    auc_error: float
    accuracy: float
    mistaken: float
    """The share of b that is taken for a, at the ROC point nearest to (0, 1)."""
    curve: list[list[float]]
    """The efficiencies of a, and of b."""
    outputs: list[list[float]]
    """The shares of a, and of b, in equal bins of the probability of a."""


def judged(parts: Sequence[tuple[tuple[np.ndarray, np.ndarray], tuple[Sets, Sets]]]) -> Outcome:
    """From the log-odds of a's sets and of b's, for each network that has its own test sets."""
    aucs, errors = np.transpose([auc_of_sets(*part) for part in parts])
    scores = [np.concatenate([scores[side] for scores, _ in parts]) for side in (0, 1)]
    weights = [np.concatenate([sets[side].weights for _, sets in parts]) for side in (0, 1)]
    labels = np.repeat([1, 0], list(map(len, scores)))
    curve = roc(np.concatenate(scores), labels, np.concatenate(weights))
    nearest, drawn = np.argmin(np.hypot(curve.background, 1 - curve.signal)), curve.thinned()
    right = (
        np.average(scores[0] > 0, weights=weights[0]),
        np.average(scores[1] <= 0, weights=weights[1]),
    )
    outputs = [
        np.histogram((1 + np.tanh(odds / 2)) / 2, OUTPUT_BINS, (0, 1), weights=w / w.sum())[0]
        for odds, w in zip(scores, weights, strict=True)
    ]
    return Outcome(
        auc=float(aucs.mean()),
        auc_error=float(np.linalg.norm(errors) / len(errors)),
        accuracy=float(np.mean(right)),
        mistaken=float(curve.background[nearest]),
        curve=np.round([drawn.signal, drawn.background], 5).tolist(),
        outputs=np.round(outputs, 6).tolist(),
    )


def dealt(
    own: Pool,
    others: Sequence[tuple[Pool, float]],
    contest: Contest,
    random: np.random.Generator,
    at_least: int = 0,
) -> Sets:
    """The contest's sets from a process's events, with the backgrounds' if it mixes them in."""
    r, fraction = contest.events_per_sample, contest.signal_fraction
    if fraction == 1:
        return own.sets(r, random, at_least)
    return own.mixed_sets(Pool.joined(others), fraction, r, random, at_least)


def of_all_pairs(config: MonojetConfig, processes: Processes) -> list[Contest]:
    """The rows of auc.csv."""
    return [
        Contest(*pair, method, r)
        for pair in pairs(processes)
        for method in config.used_methods
        for r in ([1] if method in SINGLE_EVENT_METHODS else config.events_per_sample)
    ]


def pairs(processes: Processes) -> list[Pair]:
    """In each, a WIMP comes first and a background last."""

    def place(name: str) -> tuple[bool, bool]:
        sample = processes[name].sample
        return sample.kind == "background", sample.role != "wimp"

    return list(combinations(sorted(processes, key=place), 2))


def rival_pairs(processes: Processes) -> list[Pair]:
    """Each WIMP with each impostor; without roles, every pair of signals."""
    by_role = product(*(with_role(processes, role) for role in ("wimp", "impostor")))
    signals = [pair for pair in pairs(processes) if processes[pair[1]].sample.kind == "signal"]
    return [(a.name, b.name) for a, b in by_role] or signals


def scan_pair(config: MonojetConfig, processes: Processes) -> Pair:
    """By default the paper's choice: the heaviest WIMP against the first impostor."""
    options = rival_pairs(processes) or pairs(processes)
    heaviest = max(options, key=lambda pair: processes[pair[0]].sample.parameters.get("mass", 0))
    return config.scan_pair or heaviest


def of_the_scan(config: MonojetConfig, processes: Processes) -> list[Contest]:
    """Accuracy against the events in a set and in the sample, wherever there are enough."""
    pair = scan_pair(config, processes)
    shares = {"image_dnn": sorted({*config.scan_shares, 1.0}), "pooled": [1.0]}
    return [
        Contest(*pair, method, r, share=share)
        for method in config.used_methods
        for share in shares.get(method, ())
        for r in config.scan_events
        if all(processes[name].holds_sets_of(r / share) for name in pair)
    ]


def of_mixtures(config: MonojetConfig, processes: Processes) -> list[Contest]:
    fractions = sorted({*config.signal_fractions, 1.0}) if config.signal_fractions else []
    return [
        Contest(*pair, method, config.usual_set, fraction)
        for pair in (rival_pairs(processes) if backgrounds(processes) else [])
        for method in config.used_methods
        if method in (*IMAGE_METHODS, "pooled")
        for fraction in fractions
    ]


def of_levels(config: MonojetConfig, partons: Processes) -> list[Contest]:
    """What is compared between the parton and the detector level."""
    return [
        Contest(*pair, method, r)
        for pair in pairs(partons)
        for method, r in (("dnn", 1), ("pooled", config.usual_set))
        if method in config.used_methods and all(partons[name].holds_sets_of(r) for name in pair)
    ]
