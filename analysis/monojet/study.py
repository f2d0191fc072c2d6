"""The monojet study: from event tables to how well each pair of processes can be told apart."""

import json
from dataclasses import asdict, replace

import pandas as pd

from bsmkit.analysis.events import EventTables
from bsmkit.analysis.monojet import contests
from bsmkit.analysis.monojet.bounds import bounds
from bsmkit.analysis.monojet.components import components
from bsmkit.analysis.monojet.contests import Contest, Outcome
from bsmkit.analysis.monojet.notes import left_out
from bsmkit.analysis.monojet.outcomes import outcomes_of
from bsmkit.analysis.monojet.pooled import Pooled
from bsmkit.analysis.monojet.pooled_model import pooled_model
from bsmkit.analysis.monojet.processes import Processes, check_enough_events, load_processes
from bsmkit.analysis.monojet.report import Findings, report
from bsmkit.analysis.record import Record
from bsmkit.classifiers.schema import DESCRIPTION, HISTORIES, WEIGHTS
from bsmkit.configs import MonojetConfig
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

_CONTEST = ["a", "b", "method", "events_per_sample"]
_MEASURED = ["auc", "auc_error", "accuracy"]
Outcomes = dict[Contest, Outcome]


def tell_apart(
    config: MonojetConfig,
    events: EventTables,
    folder: RunFolder,
    executor: Executor,
    record: Record,
) -> None:
    drawn = load_processes(config, events.paths)
    processes = {name: process for name, process in drawn.items() if process.sample.train}
    check_enough_events(processes, max(config.events_per_sample), events.empty_samples)
    partons = {
        name: process
        for name, process in load_processes(config, events.paths, "parton").items()
        if drawn[name].sample.simulated_to == "detector"
    }

    with record.stage("classifiers"):
        pooled, histories = None, []
        if "pooled" in config.used_methods:
            model, cached = pooled_model(config, processes, folder, executor)
            for file in (DESCRIPTION, WEIGHTS):
                folder.copy(f"models/pooled/{file}", cached / file)
            pooled = Pooled(config, processes, model)
            histories = json.loads((cached / HISTORIES).read_bytes())
            record.add_table("confusion", pooled.confusion())
            record.add_table("events_needed", pooled.events_needed())
        plans = contests.of_all_pairs, contests.of_the_scan, contests.of_mixtures
        everyone, scan, mixtures = (plan(config, processes) for plan in plans)
        found = outcomes_of(
            [*everyone, *scan, *mixtures], config, processes, pooled, folder, executor
        )
        record.add_table("auc", _table(everyone, found))
        _add(record, "accuracy", _scan_table(scan, found, processes))
        _add(record, "mixtures", _table(mixtures, found, "signal_fraction"))
        _add(record, "mistaken", _mistaken(everyone, found, processes))
        _add(record, "levels", _levels(config, partons, processes, folder, executor))

    with record.stage("analyses"):
        _add(record, "components", components(config, processes))
        if pooled:
            _add(record, "bounds", bounds(config, processes, pooled, folder, executor))

    with record.stage("report"):
        record.add_notes(left_out(config, drawn, record.results))
        findings = Findings(config, drawn, partons, found, histories, record.results)
        report(findings, folder, executor)


def _add(record: Record, name: str, table: pd.DataFrame) -> None:
    if not table.empty:
        record.add_table(name, table)


def _table(held: list[Contest], found: Outcomes, *more: str) -> pd.DataFrame:
    rows = [asdict(contest) | vars(found[contest]) for contest in held]
    return pd.DataFrame(rows, columns=[*_CONTEST, *more, *_MEASURED])


def _scan_table(held: list[Contest], found: Outcomes, processes: Processes) -> pd.DataFrame:
    """`events` is the size of sample that the share of training events stands for."""
    sizes = [round(c.share * min(len(processes[name].table) for name in (c.a, c.b))) for c in held]
    return _table(held, found).assign(events=sizes)


def _mistaken(held: list[Contest], found: Outcomes, processes: Processes) -> pd.DataFrame:
    rows = [
        (c.a, wimp.parameters["mass"], c.b, c.method, c.events_per_sample, found[c].mistaken)
        for c in held
        if (wimp := processes[c.a].sample).role == "wimp" and "mass" in wimp.parameters
        if processes[c.b].sample.role == "impostor"
    ]
    return pd.DataFrame(rows, columns=["wimp", "mass", "impostor", *_CONTEST[2:], "mistaken"])


def _levels(
    config: MonojetConfig,
    partons: Processes,
    processes: Processes,
    folder: RunFolder,
    executor: Executor,
) -> pd.DataFrame:
    """Both levels get the same number of events, so that only the level differs."""
    sizes = {
        k: min(len(v.table), len(processes[k].table)) for k, v in partons.items() if k in processes
    }
    levels = {
        level: {
            name: replace(own[name], table=own[name].table[:size]) for name, size in sizes.items()
        }
        for level, own in (("parton", partons), ("detector", processes))
    }
    enough = [name for name in sizes if all(own[name].holds_sets_of(1) for own in levels.values())]
    levels = {level: {name: own[name] for name in enough} for level, own in levels.items()}
    parton, detector = (contests.of_levels(config, own) for own in levels.values())
    held, tables = [contest for contest in parton if contest in detector], []
    for level, own in levels.items():
        pooled = None
        if any(contest.method == "pooled" for contest in held):
            pooled = Pooled(config, own, pooled_model(config, own, folder, executor)[0])
        found = outcomes_of(held, config, own, pooled, folder, executor)
        tables.append(_table(held, found).assign(level=level))
    return pd.concat(tables)
