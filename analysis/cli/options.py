"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from bsmkit.support.errors import InputError

StudyConfig = Annotated[Path, Argument(help="The study's config, in YAML.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
StyleName = Literal["neutral", "ATLAS", "CMS"]  # importing the config's own would slow --help
Style = Annotated[
    StyleName, Option(help="The figures' style. The neutral one claims no experiment.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace other results in the output directory.")
]
Workers = Annotated[int | None, Option(help="How many cores to use; by default all.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, as in tcp://host:8786.")
]
Preset = Annotated[str | None, Option(help="higgs, or a config such as the one that tune writes.")]
Recipe = Annotated[Literal["default", "paper"] | None, Option(help="How the network is made.")]
Weight = Annotated[str | None, Option(help='The weights\' column; by default one named "weight".')]
Id = Annotated[str | None, Option(help="The column that identifies a row.")]
Keep = Annotated[list[str] | None, Option(help="A feature or a pattern; by default all columns.")]
Also = Annotated[list[str] | None, Option(help="A feature beside the usual ones.")]
Drop = Annotated[list[str] | None, Option(help="A column or a pattern to leave out.")]


def either(workers: int | None, scheduler: str | None) -> int | str | None:
    if scheduler is not None and workers is not None:
        raise InputError("--workers is for this machine, and --scheduler for a cluster. Give one.")
    return workers if scheduler is None else scheduler
