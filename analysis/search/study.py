"""The search: from event tables to a limit for each classifier and signal."""

from bsmkit.analysis.events import EventTables
from bsmkit.analysis.record import Record
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.analysis.search.doubts import doubts
from bsmkit.analysis.search.likelihoods import roc_curves
from bsmkit.analysis.search.limits import (
    add_signal_parameters,
    bin_table,
    luminosity_needed,
    matrix,
    set_limits,
)
from bsmkit.analysis.search.masses import excluded_masses, mass_limits
from bsmkit.analysis.search.plan import Plan
from bsmkit.analysis.search.report import report
from bsmkit.analysis.search.scoring import forget_other_scores, score
from bsmkit.analysis.search.tables import answering_limits
from bsmkit.analysis.search.uncertainty import add_normalised_limits, build_source_table
from bsmkit.configs import Config
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder


def search(
    config: Config,
    plan: Plan,
    events: EventTables,
    folder: RunFolder,
    executor: Executor,
    record: Record,
) -> None:
    backgrounds = [name for names in config.groups("background").values() for name in names]
    if all(name in events.empty_samples for name in backgrounds):
        raise InputError(
            f"no simulated background is left, so no limit can be set. "
            f"{backgrounds[0]}: {events.empty_samples[backgrounds[0]]} "
            "Loosen the cuts, or simulate more background."
        )
    with record.stage("classifiers"):
        dataset = Dataset(config, events.paths)
        scores, notes = score(dataset, plan.rows, folder, executor)
        if not (rows := list(scores.values())):
            causes = [f"{sample}: {cause}" for sample, cause in events.empty_samples.items()]
            problem = " ".join([notes[0], *causes[:1]])
            raise InputError(f"{problem} Loosen the cuts, or simulate more events.")
        curves = roc_curves(dataset, rows, plan.columns)

    with record.stage("limits"):
        cells = matrix(dataset, rows, plan.columns)
        limits = set_limits(config, cells, folder, executor, "Setting limits")
        pairs = [(cell.classifier, cell.signal) for cell in cells]
        limits["auc"] = [curves[pair].auc if pair in curves else None for pair in pairs]
        limits = add_normalised_limits(limits, cells)
        record.add_table("limits", add_signal_parameters(config, limits))
        record.add_table("error_sources", build_source_table(config, limits, cells))
        record.add_table("bins", bin_table(cells))

    if plan.whole:
        with record.stage("reach"):
            own = [cells[row] for row in answering_limits(limits).index]
            record.add_table("luminosity_needed", luminosity_needed(config, own, folder, executor))
            if config.families:
                networks, more = score(dataset, plan.parameterised, folder, executor)
                scores, notes = scores | networks, notes + more
                by_mass = mass_limits(dataset, limits, list(networks.values()), folder, executor)
                record.add_table("mass_limits", by_mass)
                record.add_table("excluded_masses", excluded_masses(by_mass))
            forget_other_scores(scores.values(), folder)

    with record.stage("report"):
        record.add_notes([*notes, *doubts(config, scores, record.results)])
        report(dataset, scores, curves, cells, record.results, folder, executor)
