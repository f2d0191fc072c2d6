"""The commands that take a study or its files: demo, run, tune, identify and inspect."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from bsmkit.analysis.cli.options import (
    Also,
    Drop,
    Id,
    Json,
    Keep,
    Overwrite,
    Preset,
    Recipe,
    Scheduler,
    StudyConfig,
    Weight,
    Workers,
    either,
)
from bsmkit.support.errors import InputError

if TYPE_CHECKING:
    from bsmkit.configs import ConfigLike

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results and the cache.")]


def demo(
    out: Out = Path("results/demo"),
    study: Annotated[
        Literal["dilepton", "monojet"], Option(help="Which study to run.")
    ] = "dilepton",
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a study on the packaged samples."""
    import bsmkit
    from bsmkit.analysis.cli.terminal import print_results

    print_results(
        bsmkit.demo(out, study=study, overwrite=overwrite, workers=either(workers, scheduler))
    )


def run(
    config: StudyConfig,
    out: Out = Path("results"),
    until: Annotated[Literal["events"] | None, Option(help="Stop after this stage.")] = None,
    pair: Annotated[
        str | None, Option(metavar="TRAIN:TEST", help="Compute one cell of the matrix.")
    ] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a study, from its files to its results and a report. A rerun does what changed."""
    import bsmkit
    from bsmkit.analysis.cli.terminal import print_results

    print_results(
        bsmkit.run(
            config,
            out,
            until=until,
            pair=pair,
            overwrite=overwrite,
            workers=either(workers, scheduler),
        )
    )


def tune(
    config: Annotated[Path, Argument(help="A study's config, or with --label a table.")],
    out: Out = Path("results"),
    trials: Annotated[int, Option(help="Trials in all, those of earlier calls included.")] = 30,
    objective: Annotated[
        Literal["auc", "limit", "score"] | None,
        Option(help="What to optimise: by default the AUC, and for several labels the score."),
    ] = None,
    signals: Annotated[
        list[str] | None,
        Option("--signal", help="Tune for this signal, not for all; in a table, its label."),
    ] = None,
    label: Annotated[list[str] | None, Option(help="A table's label column, or several.")] = None,
    preset: Preset = None,
    recipe: Recipe = None,
    weight: Weight = None,
    id: Id = None,
    keep: Keep = None,
    also: Also = None,
    drop: Drop = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for the best architecture, and print it as a block of config. A rerun resumes."""
    import bsmkit
    from bsmkit.analysis.run import table_config

    study: ConfigLike = config
    if label:
        if signals and len(signals) > 1:
            raise InputError("--signal: in a table, one label is the signal's. Give it once.")
        signal, signals = signals and signals[0], None
        study = table_config(
            config,
            label,
            preset,
            recipe,
            signal=signal,
            weight=weight,
            id=id,
            keep=keep,
            also=also,
            drop=drop,
        )
    elif config.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError(f"{config}: is no YAML config. To tune on a table, give its --label.")
    elif preset or recipe or weight or id or keep or also or drop:
        raise InputError("These options are for a table: add --label, or set them in the config.")
    found = bsmkit.tune(
        study,
        out,
        trials=trials,
        objective=objective,
        signals=signals,
        workers=either(workers, scheduler),
    )
    print(found.yaml, end="")


def identify(
    run: Annotated[Path, Argument(help="The folder of a monojet or dijet study.")],
    events: Annotated[Path, Argument(help="A Delphes file, an LHE file or a table of features.")],
    background_fraction: Annotated[
        float, Option(help="The share of the selected events that is background.")
    ] = 0.0,
    as_json: Json = False,
) -> None:
    """Give the probability that each model made a set of events."""
    import bsmkit

    found = bsmkit.identify(run, events, background_fraction=background_fraction)
    if as_json:
        print(json.dumps(asdict(found)))
        return
    print(found.summary)
    width = max(map(len, found.probabilities))
    for name, probability in found.probabilities.items():
        print(f"{name:<{width}}  {probability:.3g}")
    for note in found.notes:
        print(f"Note: {note}")


def inspect(
    file: Annotated[str, Argument(help="A Delphes or LHE file.")], as_json: Json = False
) -> None:
    """Show a file's events, sum of weights and collections, and what looks wrong."""
    import bsmkit

    summary = bsmkit.inspect(file)
    if as_json:
        print(json.dumps(asdict(summary)))
        return
    total = "none" if summary.sum_of_weights is None else f"{summary.sum_of_weights:.9g}"
    print(f"events          {'blind' if summary.events is None else summary.events}")
    print(f"sum of weights  {total}")
    print(f"collections     {', '.join(summary.collections)}")
    for warning in summary.warnings:
        print(f"warning         {warning}")
