"""The commands that make and use a model: train, predict and export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsmkit.analysis.cli.options import (
    Also,
    Drop,
    Id,
    Keep,
    Overwrite,
    Preset,
    Recipe,
    Scheduler,
    Weight,
    Workers,
    either,
)
from bsmkit.support.errors import InputError

Model = Annotated[Path, Argument(help="The folder of a saved model.")]


def train(
    table: Annotated[Path, Argument(help="A CSV, TSV or Parquet file; .gz and .zst too.")],
    label: Annotated[
        list[str], Option(help="A name, or a position from 0. Repeat it for several labels.")
    ],
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model and its report.")],
    preset: Preset = None,
    recipe: Recipe = None,
    signal: Annotated[str | None, Option(help="The signal's label; by default the larger.")] = None,
    weight: Weight = None,
    id: Id = None,
    keep: Keep = None,
    also: Also = None,
    drop: Drop = None,
    test: Annotated[float | None, Option(help="The share of rows that is held out.")] = None,
    threshold: Annotated[float | None, Option(help="Of the reported rates; 0.5.")] = None,
    efficiency: Annotated[list[float] | None, Option(help="Find a threshold for this.")] = None,
    rejection: Annotated[list[float] | None, Option(help="Find a threshold for this.")] = None,
    seed: Annotated[int | None, Option(help="Decides the split and the training.")] = None,
    update: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Go on from this model, or N2HDMDarkD's surrogate."),
    ] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a classifier on a table, and report on it beside baselines."""
    import bsmkit
    from bsmkit.analysis.cli.terminal import print_results

    settings = {
        "signal": signal,
        "weight": weight,
        "id": id,
        "keep": keep,
        "also": also,
        "drop": drop,
    }
    numbers = {"test": test, "threshold": threshold, "seed": seed, "update": update}
    points = {"efficiencies": efficiency, "rejections": rejection}
    print_results(
        bsmkit.train(
            table,
            label,
            out,
            preset=preset,
            recipe=recipe,
            overwrite=overwrite,
            workers=either(workers, scheduler),
            **settings | numbers | points,
        )
    )


def predict(
    model: Model,
    file: Annotated[str, Argument(help="A table, or a Delphes file for a study's model.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv or .parquet file.")],
    id: Id = None,
    by_position: Annotated[
        bool, Option("--by-position", help="Match the columns by their order, not their names.")
    ] = False,
    drop: Annotated[list[str] | None, Option(help="A column that --by-position skips.")] = None,
    parameter: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For a parameterised network.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Score each row of a file, in order."""
    import bsmkit

    try:
        values = {name: float(value) for name, value in (p.split("=") for p in parameter or ())}
    except ValueError:
        raise InputError("--parameter: write NAME=VALUE, as in mass=1200.") from None
    if len(values) < len(parameter or ()):
        raise InputError("--parameter: a name is given twice. Score each value in its own call.")
    count = bsmkit.predict(
        model,
        file,
        out,
        id=id,
        by_position=by_position,
        drop=drop or (),
        parameters=values,
        workers=workers,
    )
    print(f"{out}: {count:,} rows")


def export(
    model: Model, out: Annotated[Path, Option(metavar="FILE", help="The .onnx file.")]
) -> None:
    """Write a model as ONNX, with its preprocessing inside, and its ordered schema beside it."""
    import bsmkit

    print(f"{out}, {bsmkit.export(model, out)}")
