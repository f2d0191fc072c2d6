"""The report of a search: the answer, the evidence, and what to distrust."""

from bsmkit.analysis.report.answers import answer
from bsmkit.analysis.report.content import Report, Section, as_simulation
from bsmkit.analysis.report.page import write_report
from bsmkit.analysis.report.tables import cutflow_table
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.drawings import Curves, drawings
from bsmkit.analysis.search.limits import Cell
from bsmkit.analysis.search.scoring import Scores
from bsmkit.analysis.search.tables import (
    build_source_summary,
    evidence_tables,
    limit_tables,
    reach_tables,
)
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder


def report(
    dataset: Dataset,
    scores: dict[str, Scores],
    curves: Curves,
    cells: list[Cell],
    results: Results,
    folder: RunFolder,
    executor: Executor,
) -> None:
    config, limits = dataset.config, results.limits
    baseline = config.statistics.baseline
    methods = limits["method"].value_counts()
    auc, last_bins = evidence_tables(results)
    evidence = {
        "limits": Section(
            "Limits",
            "μ is the signal's cross-section over the config's; a limit below 1 excludes it. "
            f"A row is a classifier, named for what it was trained on, or the fit of {baseline}. "
            f"{methods.get('toys', 0)} of the limits come from toys, and "
            f"{methods.get('asymptotic', 0)} from asymptotic formulas.",
            limit_tables(results),
        ),
        "masses": Section(
            "Reach",
            "Markers stand at the simulated masses. The luminosity needed keeps every relative "
            "uncertainty as it is, that of the simulated samples too.",
            reach_tables(results),
        ),
        "kinematics": Section(
            "Selection",
            "The first and the last bin of each figure hold all that lies beyond them.",
            [cutflow_table(results.cutflow)],
        ),
        "outputs": Section(
            "Outputs",
            "The bins that are fitted, drawn with equal widths. No event is scored by a network "
            "that learned from it.",
        ),
        "roc": Section("ROC curves", "Events count with their physical weights.", [auc]),
    }
    doubts = Section(
        "What to distrust",
        "The checks for thin bins, overtraining and failed fits found nothing. "
        * (not results.notes)
        + "The simulation error is how far a limit would move with other simulated events and "
        "another seed. More events of the samples that are named here reduce it most.",
        [build_source_summary(results), last_bins],
        results.notes,
    )
    content = Report(
        f"Limits at {config.luminosity:g} /fb",
        answer(results),
        evidence,
        doubts,
        drawings(dataset, scores, curves, cells, results),
        as_simulation(config.plots, not config.unblind),
        config.luminosity,
    )
    write_report(content, results, folder, executor)
