"""Running a study, from its config to its folder of results."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bsmkit.analysis.previous_run import load_previous_run
from bsmkit.analysis.record import Record, describe_run
from bsmkit.analysis.results import Results, load
from bsmkit.analysis.search.plan import Plan, plan
from bsmkit.configs import (
    DEMOS,
    Config,
    ConfigLike,
    EventsConfig,
    MonojetConfig,
    TableConfig,
    load_study,
)
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError, suggest
from bsmkit.support.executor import Executor, Workers, executor_for
from bsmkit.support.folder import open_folder
from bsmkit.support.progress import console


def run(
    config: ConfigLike,
    out: str | PathLike[str] = "results",
    *,
    until: Literal["events"] | None = None,
    pair: str | None = None,
    overwrite: bool = False,
    workers: Workers = None,
) -> Results:
    """Run a study, given as a YAML file or a mapping. Only what changed since the last is redone.

    `until="events"` stops at the event tables, and `pair="TRAIN:TEST"` computes one cell of the
    matrix. `workers` is a number of cores, by default all, or a Dask scheduler's address or client.
    With `overwrite`, the run may replace results in `out` that are not its own.
    """
    if until not in (None, "events") or (until and pair):
        raise InputError('Give either until="events" or a pair, or neither.')
    settings, executor = study_config(config), executor_for(workers)
    if isinstance(settings, TableConfig):
        if until or pair:
            raise InputError("A study of a table has no events stage and no pairs. Run it whole.")
        from bsmkit.analysis.table.study import classify
        from bsmkit.analysis.table.tables import NETWORK

        classify(settings, Path(out), f"models/{NETWORK}/", executor, overwrite=overwrite)
        return load(out)
    if pair and isinstance(settings, MonojetConfig):
        raise InputError("This study has no matrix of limits, so no pair. Run it whole.")
    planned = plan(settings, pair) if isinstance(settings, Config) and not until else None
    _run_on_files(settings, Path(out), planned, executor, until=until, overwrite=overwrite)
    if until or pair:
        return _select_cells(load(out), planned.cells if planned else set())
    return load(out)


def _run_on_files(
    settings: Config | MonojetConfig,
    out: Path,
    planned: Plan | None,
    executor: Executor,
    *,
    until: str | None,
    overwrite: bool,
) -> None:
    from bsmkit.analysis.events import build_events  # each kind of study imports only its own
    from bsmkit.processors.files import find_files

    files = find_files(settings)
    inputs = {
        name: [file.describe(blind=settings.is_blind(name)) for file in sample_files]
        for name, sample_files in files.items()
    }
    description = describe_run(settings, inputs)
    with open_folder(out) as folder:
        previous = load_previous_run(folder)
        if previous and not overwrite:
            previous.check_same_study(description)
            # A partial run also keeps up the results that the directory holds, from the cache.
            cells, is_partial = previous.read_cells(), until or (planned and not planned.whole)
            if is_partial and (previous.is_whole or cells - (planned.cells if planned else set())):
                previous.check_same_settings(description, runs_python=settings.runs_python)
                until = None
                if isinstance(settings, Config):
                    cells |= planned.cells if planned else set()
                    planned = plan(settings) if previous.is_whole else plan(settings).select(cells)
        if previous and previous.record["config"].get("unblind") and not settings.unblind:
            previous.remove_unblinded_results()

        scope = until, planned and (planned.whole, sorted(planned.cells))
        key = digest(description["code"], settings.model_dump_json(), inputs, scope)
        if not settings.runs_python and folder.is_finished(key):
            console.print("Nothing has changed since the last run.")
            return
        record = Record(description, folder)
        with record.stage("events"):
            events = build_events(settings, files, folder, executor)
            record.add_table("cutflow", events.cutflow)
            for sample, cause in events.empty_samples.items():
                record.add_notes([f"No event of {sample} is selected.", f"{sample}: {cause}"])
        if planned and isinstance(settings, Config):
            from bsmkit.analysis.search.study import search  # the events alone need none of it

            search(settings, planned, events, folder, executor, record)
        elif isinstance(settings, MonojetConfig) and not until:
            from bsmkit.analysis.monojet.study import tell_apart

            tell_apart(settings, events, folder, executor, record)
        record.finish()
        folder.finish(key)


def _select_cells(results: Results, cells: set[tuple[str, str]]) -> Results:
    """Return the cutflow and the given cells, from a directory that may hold more."""

    def select_rows(table: pd.DataFrame) -> pd.DataFrame:
        if not cells:
            return pd.DataFrame()
        is_selected = pd.MultiIndex.from_frame(table[["classifier", "signal"]]).isin(cells)
        return table[is_selected].reset_index(drop=True)

    tables = {"limits": select_rows(results.limits), "bins": select_rows(results.bins)}
    record = results.record | {"tables": ["cutflow", *(tables if cells else ())]}
    return Results(results.folder, record, results.cutflow, **tables)


def demo(
    out: str | PathLike[str] = "results/demo",
    *,
    study: str = "dilepton",
    overwrite: bool = False,
    workers: Workers = None,
) -> Results:
    """Run the dilepton or the monojet study on the packaged samples."""
    if study not in DEMOS:
        raise InputError(f'"{study}" is no demo. {suggest(study, DEMOS)}')
    return run(DEMOS[study], out, overwrite=overwrite, workers=workers)


def train(
    table: str | PathLike[str],
    label: str | int | Sequence[str | int],
    out: str | PathLike[str],
    *,
    preset: str | None = None,
    recipe: Literal["default", "paper"] | None = None,
    overwrite: bool = False,
    workers: Workers = None,
    **settings: Any,
) -> Results:
    """Train a classifier on a table. The folder `out` becomes the model, with its report.

    Several labels make it multilabel. `settings` are those of a table's config, such as `weight`,
    `drop`, `test`, `seed`, and `update` for a saved model to go on from.
    """
    from bsmkit.analysis.table.study import classify

    config = table_config(table, label, preset, recipe, **settings)
    classify(config, Path(out), "", executor_for(workers), overwrite=overwrite)
    return load(out)


def table_config(
    table: str | PathLike[str],
    label: str | int | Sequence[str | int],
    preset: str | None,
    recipe: str | None,
    **more: Any,
) -> TableConfig:
    """The preset, with those of these settings that are not None."""
    given = {key: value for key, value in more.items() if value is not None}
    if recipe:
        given["classifier"] = given.get("classifier", {}) | {"recipe": recipe}
    own = {"extends": preset or "table", "study": "table", "table": str(table), "label": label}
    config = load_study(own | given)
    assert isinstance(config, TableConfig)
    return config


def study_config(source: ConfigLike) -> Config | MonojetConfig | TableConfig:
    config = load_study(source)
    if isinstance(config, EventsConfig) and not config.samples:
        origin = source if isinstance(source, str | PathLike) else "config"
        raise InputError(f"{origin}, samples: there are none. List each with its files and kind.")
    if isinstance(config, EventsConfig):
        from bsmkit.processors.generator_cuts import check_generator_cuts

        check_generator_cuts(config)
    return config
