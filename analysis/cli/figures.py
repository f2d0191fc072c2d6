"""The command that draws a finished run again: plot."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsmkit.analysis.cli.options import StyleName, Workers
from bsmkit.support.errors import InputError


def plot(
    run: Annotated[Path, Argument(help="The folder of a finished run, or of a trained model.")],
    style: Annotated[
        StyleName | None, Option(help="The figures' style; by default the config's.")
    ] = None,
    label: Annotated[str | None, Option(help='Such as "Preliminary"; "" for none.')] = None,
    energy: Annotated[str | None, Option(help='Of the collisions, such as "13 TeV".')] = None,
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="NAME=TEXT", help="Show TEXT for NAME; $...$ is mathematics."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write here, and leave the run as it is.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Draw a run's figures and its report again, restyled, with nothing recomputed."""
    from bsmkit.analysis.report import redraw

    # A name may start with =, and its text may hold one.
    pairs = [(pair[:1], *pair[1:].partition("=")) for pair in names or ()]
    if not all(text for *_, text in pairs):
        raise InputError("--name: write NAME=TEXT, as in 'ttbar=$t\\bar t$'.")
    shown = {first + rest: text for first, rest, _, text in pairs}
    *_, page = redraw.plot(
        run, out, style=style, label=label, energy=energy, names=shown, workers=workers
    )
    print(f"Results: {page}")
