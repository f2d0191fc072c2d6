"""A simulation from top to bottom."""

from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from bsmkit.configs.loading import Source
from bsmkit.configs.simulation import load_simulation
from bsmkit.simulation.build import shower_program
from bsmkit.simulation.chain import Chain, Task, sample_folder
from bsmkit.simulation.detector_card import detector_card
from bsmkit.simulation.generators import Folder, find_generators
from bsmkit.simulation.jobs import Seeds
from bsmkit.simulation.recipes import PARTON_SUFFIX, recipes_of, selected
from bsmkit.simulation.record import RECORD_FILE, SAMPLES_FILE, SimulatedSample, write_record
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor, Workers, executor_for
from bsmkit.support.folder import RunFolder, open_folder
from bsmkit.support.progress import console, track


def simulate(
    config: Source,
    out: str | PathLike[str],
    *,
    events: int | None = None,
    only: Sequence[str] | None = None,
    workers: Workers = None,
    generators: Folder = None,
) -> dict[str, SimulatedSample]:
    """Run the jobs that `out` lacks, and write its `samples.yaml`.

    `config` is a YAML file, a preset's name or a mapping. `events` replaces its numbers of events,
    and `only` names the processes or samples to work on.
    """
    origin, root = "config" if isinstance(config, Mapping) else str(config), Path(out).absolute()
    if events is not None and events < 1:
        raise InputError(f"events: {events} is too few. Ask for 1 or more.")
    settings, executor = load_simulation(config), executor_for(workers)
    recipes = recipes_of(settings, origin, events)
    chosen = selected(recipes, [only] if isinstance(only, str) else list(only or ["*"]))
    found = find_generators(generators)
    card = cache(lambda: detector_card(settings.detector, found, f"{origin}, detector"))
    chains = [
        Chain(recipe, settings, found, card, root)
        for recipe in recipes
        if recipe in chosen or sample_folder(root, recipe).exists()
    ]
    active = [chain for chain in chains if chain.recipe in chosen]
    showers = any("detector" in recipe.levels for recipe in chosen)
    program = shower_program(found) if showers else None

    with open_folder(root, "simulated") as folder:
        for name in (RECORD_FILE, SAMPLES_FILE):  # a file in the way is refused before any work
            if folder.is_edited(name):
                raise InputError(
                    f"{root / name}: was edited, and would be replaced. Move it away, and keep "
                    f"your changes in a config that extends {SAMPLES_FILE}."
                )
            folder.is_current(name, key="")
        folder.prune("simulation", keep=lambda path: False)
        seeds = Seeds(settings.seed, (job for chain in chains for job in chain.finished()))
        tasks = [task for chain in active for task in chain.madgraph_tasks(seeds)]
        cores = 1 if executor.cluster else max(1, executor.workers // max(1, len(tasks)))
        _run("MadGraph", tasks, folder, executor, cores=cores)
        tasks = [task for chain in active for task in chain.shower_tasks(seeds)]
        _run("Pythia and Delphes", tasks, folder, executor, program=program)
        samples = {name: sample for chain in chains for name, sample in chain.samples().items()}
        lacking = [r for r in recipes if not {r.name, r.name + PARTON_SUFFIX} & samples.keys()]
        write_record(folder, samples, lacking, settings.model_dump(mode="json"))
    if lacking:
        console.print(f"Note: not simulated yet: {', '.join(recipe.name for recipe in lacking)}")
    _mention_unused(root, chains)
    return samples


def _run(
    what: str, tasks: list[Task], folder: RunFolder, executor: Executor, **options: Any
) -> None:
    """A job works in the cache, where it stays with its logs if it fails."""
    scratch = folder.cached("simulation", "")

    def run(task: Task) -> None:
        work = scratch / uuid4().hex[:12]
        work.mkdir(parents=True)
        task.shelf.put(task.run(work, **options), work)

    with executor.writing_to(scratch) as writers:
        for _ in track(
            writers.as_done(run, dict(enumerate(tasks)), threads=True), what, len(tasks)
        ):
            pass


def _mention_unused(root: Path, chains: list[Chain]) -> None:
    used = {folder for chain in chains for folder in chain.folders()}
    if unused := sorted(set(root.glob("samples/*/*-*/")) - used):
        console.print(
            f"Note: events made with other settings are kept, and not used: {len(unused)} "
            f"folders, such as {unused[0]}"
        )
