"""The command that exports a finished run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def publish(
    run: Annotated[Path, Argument(help="The folder of a finished run.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write; by default RUN/publication.")
    ] = None,
    inspire: Annotated[
        int, Option(metavar="ID", help="The paper's number at INSPIRE, for the patch sets.")
    ] = 0,
) -> None:
    """Export a run: a HEPData submission, pyhf patch sets and ROOT histograms."""
    import bsmkit

    for what, path in bsmkit.publish(run, out, inspire=inspire).paths.items():
        print(f"{what}: {path}")
