"""The report of a monojet study."""

from dataclasses import dataclass
from typing import Any

from bsmkit.analysis.monojet.contests import Contest, Outcome, pairs, rival_pairs, scan_pair
from bsmkit.analysis.monojet.drawings import contest_drawings, table_drawings
from bsmkit.analysis.monojet.processes import Processes
from bsmkit.analysis.monojet.shapes import event_drawings
from bsmkit.analysis.monojet.tables import answer_tables, bound_tables, component_tables
from bsmkit.analysis.report.answers import answer
from bsmkit.analysis.report.content import Report, Section, as_simulation
from bsmkit.analysis.report.doubts import overtrained
from bsmkit.analysis.report.drawing import Drawing
from bsmkit.analysis.report.page import write_report
from bsmkit.analysis.report.tables import cutflow_table
from bsmkit.analysis.results import Results
from bsmkit.configs import MonojetConfig
from bsmkit.plots.training import learning_curves
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder


@dataclass(frozen=True)
class Findings:
    config: MonojetConfig
    processes: Processes
    partons: Processes
    outcomes: dict[Contest, Outcome]
    histories: list[dict[str, Any]]
    results: Results


def report(findings: Findings, folder: RunFolder, executor: Executor) -> None:
    config, results = findings.config, findings.results
    trained = {name: p for name, p in findings.processes.items() if p.sample.train}
    pair = scan_pair(config, trained)
    against = [(a, b) for a, b in pairs(trained) if trained[b].sample.kind == "background"]
    groups = {"signals": rival_pairs(trained), "background": against}
    drawings = [
        *event_drawings(config, findings.processes, findings.partons, pair),
        *contest_drawings(config, findings.outcomes, groups, pair),
        *table_drawings(config, results),
    ]
    if findings.histories:
        curves = [(learning_curves, findings.histories)]
        caption = "The loss of the pooled network in each fold."
        drawings.append(Drawing("learning_curves", "doubts", caption, curves))
    points = [*results.notes, *overtrained(findings.histories)]
    doubts = Section(
        "What to distrust",
        "Nothing was left out, and no check found fault. " * (not points)
        + "The errors cover the number of simulated events, and no fault of the simulation.",
        points=points,
    )
    content = Report(
        "Which model made these events?",
        answer(results),
        _evidence(config, results),
        doubts,
        drawings,
        as_simulation(config.plots, True),
    )
    write_report(content, results, folder, executor)


def _evidence(config: MonojetConfig, results: Results) -> dict[str, Section]:
    return {
        "pairs": Section(
            "Each pair",
            "The AUC is the chance that a set of a's events outscores a set of b's. Its error "
            "comes from the number of simulated events.",
            answer_tables(results),
        ),
        "together": Section(
            "All at once",
            "One network gives each event's likelihood under every process. A set goes to the "
            "process under which it is likeliest.",
        ),
        "outputs": Section("Classifiers", "What each method gives on sets that it never saw."),
        "sizes": Section("More events", "Accuracy against the events in a set, and in the sample."),
        "impostors": Section(
            "Impostors",
            "The chance of a mistake is taken at the ROC point nearest to (0, 1). The bound is on "
            "an impostor that is made beside the WIMP, whose cross-section is taken as known.",
            bound_tables(results, config.luminosity),
        ),
        "mixtures": Section(
            "With background", "Each event of a set is signal by chance, and else background."
        ),
        "levels": Section(
            "Parton level", "What the shower and the detector change, for equally many events."
        ),
        "components": Section(
            "Principal components",
            "Of each process's standardised features.",
            component_tables(results),
        ),
        "events": Section(
            "Events",
            "The outer bins hold the overflow. A sample without a cross-section is counted in "
            "fractions of its events.",
            [cutflow_table(results.cutflow)],
        ),
    }
