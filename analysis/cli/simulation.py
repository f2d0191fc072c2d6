"""The commands that drive the generators."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bsmkit.analysis.cli.options import Json, Scheduler, Workers, either

if TYPE_CHECKING:
    from bsmkit.simulation import Diagnosis

Generators = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="The generators' folder; by default $BSMKIT_GENERATORS or one in your home.",
    ),
]


def install_generators(generators: Generators = None) -> None:
    """Install Pythia, Delphes and MadGraph from conda-forge, with micromamba."""
    from bsmkit import simulation
    from bsmkit.support.errors import BsmkitError

    diagnosis = simulation.install_generators(generators)
    if diagnosis.advice:
        raise BsmkitError("\n".join(diagnosis.advice))
    _print_diagnosis(diagnosis)


def doctor(generators: Generators = None, as_json: Json = False) -> None:
    """Show which generators were found, and what to do about the rest."""
    from bsmkit import simulation

    diagnosis = simulation.doctor(generators)
    if as_json:
        print(json.dumps(asdict(diagnosis), default=str))
    else:
        _print_diagnosis(diagnosis)


def simulate(
    config: Annotated[
        str,
        Argument(help="A YAML file, or quickstart, dilepton, monojet, dijet or dark_mass_scan."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the samples.")] = Path("sim"),
    events: Annotated[int | None, Option(help="Events a sample, in place of the config's.")] = None,
    only: Annotated[
        list[str] | None, Option(help="A process, a sample or a pattern to make; by default all.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    generators: Generators = None,
) -> None:
    """Make Delphes files and the samples block for them. A rerun resumes, or adds events."""
    from bsmkit import simulation
    from bsmkit.simulation.record import SAMPLES_FILE

    samples = simulation.simulate(
        config,
        out,
        events=events,
        only=only,
        workers=either(workers, scheduler),
        generators=generators,
    )
    width = max(map(len, ["sample", *samples]))
    print(f"{'sample':{width}}  {'events':>9}  {'in files':>9}  cross-section")
    for name, sample in samples.items():
        size = f"{sample.cross_section_pb:.4g} ± {sample.cross_section_error_pb:.2g} pb"
        print(f"{name:{width}}  {sample.events:9}  {sample.events_in_files:9}  {size}")
    print(f"\nSamples: {out / SAMPLES_FILE}")


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    print(f"Looked in {diagnosis.folder}, then on the PATH.\n")
    for part in diagnosis.parts:
        print(f"{part.name:10}{part.version or 'not found':11}{part.path or ''}".rstrip())
    print("", *diagnosis.advice or ["Ready to simulate."], sep="\n")


COMMANDS: tuple[Callable[..., None], ...] = (simulate, install_generators, doctor)
