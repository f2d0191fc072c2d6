"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import sys
from collections.abc import Callable, Sequence

import typer

from bsmkit.analysis.cli import (
    constraints,
    exports,
    figures,
    files,
    simulation,
    statistics,
    study,
    tables,
)
from bsmkit.support.errors import BsmkitError
from bsmkit.support.urls import without_secrets

USER_MISTAKE = 2

app = typer.Typer(
    help="Search for new physics with simulated collider events.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# In the order of the work, under the headings of `--help`.
COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Samples": (*simulation.COMMANDS, study.inspect, *files.COMMANDS),
    "Studies": (study.demo, study.run, study.tune, study.identify),
    "Results": (figures.plot, exports.publish),
    "Any pyhf workspace": (
        statistics.limit,
        statistics.cls,
        statistics.significance,
        statistics.fit,
    ),
    "Any table": (tables.train, tables.predict, tables.export),
}
for heading, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=heading)(command)
app.add_typer(constraints.app, name="constraints", rich_help_panel="Scalar models")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(args=arguments, prog_name="bsmkit")
    except (BsmkitError, OSError) as error:
        print(without_secrets(str(error)), file=sys.stderr)
        sys.exit(USER_MISTAKE)
