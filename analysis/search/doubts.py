"""What to distrust in a search's results."""

from collections.abc import Iterator

import pandas as pd

from bsmkit.analysis.report.answers import listed
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.scoring import Scores
from bsmkit.analysis.search.tables import answering_limits
from bsmkit.configs import Config
from bsmkit.stats.simulation_error import find_significant_ratios

MIN_BACKGROUND_EVENTS = 200
MAX_RELATIVE_ERROR = 0.25
NOTE_SIGNIFICANCE = 3.0  # among some fifty cells, two errors are reached by chance
OVERTRAINED = 0.02  # in AUC, between the training events and the test events


def doubts(config: Config, scores: dict[str, Scores], results: Results) -> Iterator[str]:
    for family in sorted({s.family for s in config.signals.values() if s.family}):
        members = [sample for sample in config.signals.values() if sample.family == family]
        if len(members) > 1 and family not in config.families:
            yield f'The family {family} has no limits against mass: it has no parameter "mass".'
    tables = results.limits, results.mass_limits, results.luminosity_needed
    rows = pd.DataFrame([row for table in tables for row in table.to_dict("records")])
    for problem, own in rows.groupby("problem"):
        yield f"{_listed(own)}: {str(problem).rstrip('.')}."
    yield from _describe_thin_channels(results.bins)
    limits = results.limits
    own = answering_limits(limits)
    if len(uncertain := own[own["simulation_error"] > MAX_RELATIVE_ERROR * own["expected"]]):
        yield (
            f"{_listed(uncertain)}: the simulation error is over {MAX_RELATIVE_ERROR:.0%} of the "
            "limit. Simulate more events of the samples that lead error_sources.csv."
        )
    ratios, errors = limits[["normalised", "normalised_error"]].to_numpy(float).T
    is_significant = find_significant_ratios(ratios, errors, NOTE_SIGNIFICANCE)
    if len(better := limits[is_significant & (limits["normalised"] < 1)]):
        yield (
            f"{_listed(better)}: the limit is significantly lower than that of the signal's own "
            f"network, by a factor of up to {1 / better['normalised'].min():.1f}. More events of "
            "that signal may improve its network."
        )
    for name, seen in scores.items():
        auc = seen.diagnostics.get("overtraining", {}).get("auc")
        if auc and auc["training"] - auc["test"] > OVERTRAINED:
            yield (
                f"{name} is overtrained: its AUC is {auc['training']:.3f} on its training events "
                f"and {auc['test']:.3f} on others. Its limits hold, but more events would help."
            )


def _describe_thin_channels(bins: pd.DataFrame) -> Iterator[str]:
    empty = bins[bins["simulated_events"] == 0]
    for channel, own in empty.groupby("channel", sort=False):
        yield (
            f"{_listed(own)}: a bin of {channel} has no simulated background, so half an event of "
            "the neighbouring weight is assumed. Simulate more background."
        )
    counts = bins.groupby(["classifier", "signal"], as_index=False)["simulated_events"].sum()
    if len(thin := counts[counts["simulated_events"] < MIN_BACKGROUND_EVENTS]):
        yield (
            f"{_listed(thin)}: with fewer than {MIN_BACKGROUND_EVENTS} simulated background "
            "events, the simulation error is an underestimate. Simulate more background."
        )


def _listed(rows: pd.DataFrame) -> str:
    return listed(dict.fromkeys(rows["classifier"] + ":" + rows["signal"]))
