"""The totals of an LHE file, and its cross-section under its generator's convention."""

import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bsmkit.processors.lhe_header import LheHeader
from bsmkit.processors.lhe_parser import LheInit, open_lhe

UNKNOWN_CROSS_SECTION = (0.0, 0.0)
# Under these values of |IDWTUP| the mean weight is the cross-section in pb (hep-ph/0109068).
_MEAN_WEIGHT_STRATEGIES = (1, 4)
_RELATIVE_TOLERANCE, _MAX_STANDARD_ERRORS = 0.1, 5
_TRIALS = re.compile(r"\btrials\s*=\s*['\"](\d{1,18})['\"]")


class LheSummary(BaseModel, frozen=True):
    events: int
    sum_of_weights: float
    cross_section_pb: float
    """Before any merging veto. 0 if the file does not determine it."""
    cross_section_error_pb: float
    energy: float
    """In GeV."""
    for_merging: bool | None
    """Whether MadGraph made it for MLM merging. None if the file does not say."""
    flavours: int | None


def summarise(path: Path) -> LheSummary:
    """Read and validate the whole file."""
    weights, trial_counts = [], []
    with open_lhe(path) as reader:
        for batch in reader.iterate_batches():
            weights += batch.events["weight"].tolist()
            matches = (_TRIALS.search(text.attributes) for text in batch.texts)
            trial_counts += [int(match[1]) for match in matches if match]
    header, beams = reader.header, reader.init.beams
    with np.errstate(over="ignore", invalid="ignore"):
        estimate = _estimate_cross_section(header, reader.init, np.array(weights), trial_counts)
    is_valid = estimate[0] > 0 and all(map(math.isfinite, estimate))
    picobarns, error = estimate if is_valid else UNKNOWN_CROSS_SECTION
    flavours = header.get_run_setting("maxjetflavor")
    return LheSummary(
        events=len(weights),
        sum_of_weights=sum(weights),
        cross_section_pb=picobarns,
        cross_section_error_pb=error,
        energy=2 * math.sqrt(abs(float(beams["energy1"]) * float(beams["energy2"]))),
        for_merging=header.merging_scheme and header.merging_scheme == "MLM",
        flavours=int(flavours) if flavours and flavours in range(7) else None,
    )


def are_compatible(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Return whether two (value, error) pairs can be estimates of one cross-section."""
    margin = _MAX_STANDARD_ERRORS * math.hypot(first[1], second[1])
    return math.isclose(first[0], second[0], rel_tol=_RELATIVE_TOLERANCE, abs_tol=margin)


def _estimate_cross_section(
    header: LheHeader, init: LheInit, weights: NDArray[np.float64], trial_counts: list[int]
) -> tuple[float, float]:
    """Return the cross-section and its error in pb."""
    declared = (
        sum(init.processes["cross_section_pb"].tolist()),
        math.hypot(*init.processes["error_pb"]),
    )
    has_unit_weights = bool(np.all(abs(weights) == 1))
    if trial_counts or header.generator == "Sherpa":
        # Sherpa writes <init> before it has a cross-section. Its estimate is Σw / Σtrials.
        is_complete = len(trial_counts) == len(weights) and sum(trial_counts) > 0
        if is_complete and not has_unit_weights:
            return _compute_mean_weight(weights, sum(trial_counts))
        return UNKNOWN_CROSS_SECTION
    if header.generator == "MadGraph":  # event_norm rescales the weights, and never <init>
        return declared
    is_placeholder = declared[0] <= 0 or declared == (1, 1)
    if abs(init.beams["strategy"]) not in _MEAN_WEIGHT_STRATEGIES or has_unit_weights:
        return UNKNOWN_CROSS_SECTION if is_placeholder else declared
    mean, error = _compute_mean_weight(weights, len(weights))
    if is_placeholder:
        return mean, error
    # Some generators normalise the sum of the weights, not their mean.
    estimates = [(mean, error), (mean * len(weights), error * len(weights))]
    is_confirmed = any(are_compatible(declared, estimate) for estimate in estimates)
    return declared if is_confirmed else UNKNOWN_CROSS_SECTION


def _compute_mean_weight(weights: NDArray[np.float64], trial_count: int) -> tuple[float, float]:
    """Return the mean and its standard error, where a trial without an event has weight 0."""
    mean = float(weights.sum()) / trial_count
    variance = max(float(np.square(weights).sum()) / trial_count - mean * mean, 0)
    return mean, math.sqrt(variance / max(trial_count - 1, 1))
