"""The commands that prepare files for a study."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsmkit.analysis.cli.options import Scheduler, StudyConfig, Workers, either


def init(
    folder: Annotated[Path, Argument(help="Holds Delphes files, LHE files or tables.")] = Path(),
    preset: Annotated[
        str | None, Option(help="By default the first that fits: dilepton, monojet, dijet.")
    ] = None,
) -> None:
    """Write FOLDER/analysis.yaml, a first config that names every file."""
    from bsmkit.analysis.starter.init import init
    from bsmkit.support.progress import console

    start = init(folder, preset=preset)
    rows = [
        (name, sample.kind, str(len(sample.files)), sample.cross_section or "-", sample.origin)
        for name, sample in start.samples.items()
    ]
    _print_rows([("sample", "kind", "files", "cross-section", ""), *rows])
    for path, reason in start.left_out.items():
        console.print(f"Left out {path}: {reason}".encode(errors="replace").decode())
    if skimmed := [name for name, sample in start.samples.items() if sample.may_be_skimmed]:
        print(
            f"\nEvent.Number has gaps in {', '.join(skimmed)}. If a skim made them, give each "
            'sum_of_weights; if the files are complete, write "sum_of_weights: files".'
        )
    print(f"\nConfig: {start.config}, with the {start.preset} preset.")
    print("Check each kind, and fill in the blanks.")


def skim(
    config: StudyConfig,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the skims.")] = Path("skims"),
    keep: Annotated[
        list[str] | None,
        Option(help="A further collection, branch or pattern, such as Jet.Flavor."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write small Delphes files with the events and branches that a study needs."""
    from bsmkit.analysis.skim import skim

    done = skim(config, out, keep=keep or (), workers=either(workers, scheduler))
    rows = [("sample", "events", "kept", "MB before", "MB after")]
    for name, sample in done.samples.items():
        before = f"{sample.source_size / 1e6:.3f}"
        if sample.size is None:
            rows.append((name, "blind", "blind", before, "blind"))
        else:
            counts = f"{sample.events_before:,}", f"{sample.events:,}"
            rows.append((name, *counts, before, f"{sample.size / 1e6:.3f}"))
    _print_rows(rows)
    for note in done.notes:
        print(f"Note: {note}")
    print(f"\nConfig: {done.config}")


def _print_rows(rows: list[tuple[str, str, str, str, str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


COMMANDS: tuple[Callable[..., None], ...] = (init, skim)
