"""One sample's way through the generators: what is done, what is left, and what it comes to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bsmkit.configs.simulation import Simulation
from bsmkit.simulation import cross_sections
from bsmkit.simulation.generators import Generators
from bsmkit.simulation.jobs import Job, Seeds, Shelf, missing_spans
from bsmkit.simulation.lhe_checks import check_lhe_file
from bsmkit.simulation.logs import GeneratorError
from bsmkit.simulation.madgraph import MadGraphJob, run_madgraph, set_up_madgraph
from bsmkit.simulation.partons import Partons, given_partons
from bsmkit.simulation.pythia_card import pythia_card
from bsmkit.simulation.recipes import PARTON_SUFFIX, Recipe
from bsmkit.simulation.record import SimulatedSample
from bsmkit.simulation.shower import ShowerJob, ShowerSetup, run_shower
from bsmkit.support.digest import content_digest, digest
from bsmkit.support.errors import InputError
from bsmkit.support.files import file_name

# A change that makes earlier events wrong raises this, and so sets them aside.
PHYSICS_VERSION = 1


@dataclass(frozen=True)
class Task:
    run: Callable[..., Job]
    """Takes the folder to work in, and its stage's options."""
    shelf: Shelf[Any]


def sample_folder(out: Path, recipe: Recipe) -> Path:
    return out / "samples" / file_name(recipe.name)


class Chain:
    """Each stage keeps its jobs under the fingerprint of its settings, so none is ever replaced."""

    def __init__(
        self,
        recipe: Recipe,
        config: Simulation,
        generators: Generators,
        detector_card: Callable[[], str],
        out: Path,
    ) -> None:
        self.recipe, self._job_size = recipe, config.events_per_job
        cuts = {"preselection": config.preselection, "filter": recipe.process.filter}
        self._generator_cuts = {key: cut.model_dump() for key, cut in cuts.items() if cut}
        self._given = given_partons(recipe, config.energy)
        self._madgraph = set_up_madgraph(recipe, config.energy, generators)
        self._shower = None
        if "detector" in recipe.levels:
            cards = pythia_card(config, recipe), detector_card()
            self._shower = ShowerSetup(generators, *cards, f"{recipe.place} ({recipe.name})")

        folder = sample_folder(out, recipe)
        given = [content_digest(file.path) for file in self._given]
        key = digest(PHYSICS_VERSION, config.seed, given, self._madgraph and self._madgraph.key)
        self._runs = Shelf(folder / f"madgraph-{key[:8]}", MadGraphJob)
        key = digest(key, self._shower and self._shower.key)
        self._showers = Shelf(folder / f"delphes-{key[:8]}", ShowerJob)

    def finished(self) -> list[Job]:
        return [*self._runs.finished(), *self._showers.finished()]

    def folders(self) -> list[Path]:
        return [self._runs.folder, self._showers.folder]

    def madgraph_tasks(self, seeds: Seeds) -> Iterator[Task]:
        if setup := self._madgraph:
            size = setup.settings.events_per_run
            for span in missing_spans(self._wanted(), self._runs.finished(), size):
                drawn = seeds.draw(self.recipe.name, span, ["madgraph"])
                yield Task(partial(run_madgraph, setup, span, drawn), self._runs)

    def shower_tasks(self, seeds: Seeds) -> Iterator[Task]:
        for job in self._runs.finished():
            path = self._runs.file_of(job)
            check_lhe_file(path, job.lhe, self.recipe, f"{self.recipe.place}.madgraph")
        if self._shower is None:
            return
        wanted, done = self._wanted(), self._showers.finished()
        for source in self._partons() if self.recipe.process.has_lhe else [None]:
            events = range(source.first, min(source.span.stop, wanted.stop)) if source else wanted
            for span in missing_spans(events, done, self._job_size):
                drawn = seeds.draw(self.recipe.name, span, ["pythia", "delphes"])
                run = partial(run_shower, self._shower, span, drawn, source=source)
                yield Task(run, self._showers)

    def samples(self) -> dict[str, SimulatedSample]:
        """What the finished jobs come to, at each level that has any."""
        found = {}
        jobs = self._showers.finished() if self._shower else []
        if jobs:
            found[self.recipe.name] = self._at_detector_level(jobs)
        has_cross_section = jobs or not self.recipe.process.merging
        if "parton" in self.recipe.levels and has_cross_section and (files := self._partons()):
            found[self.recipe.name + PARTON_SUFFIX] = self._at_parton_level(files, jobs)
        return found

    def _wanted(self) -> range:
        return range(1, (self.recipe.events or sum(file.lhe.events for file in self._given)) + 1)

    def _partons(self) -> list[Partons]:
        made = [
            Partons(self._runs.file_of(run), run.first, run.lhe) for run in self._runs.finished()
        ]
        return self._given or made

    def _at_parton_level(self, files: list[Partons], jobs: list[ShowerJob]) -> SimulatedSample:
        estimate = cross_sections.of_partons([file.lhe for file in files])
        if self.recipe.process.merging:  # the files' sum counts overlapping jet multiplicities
            counts = [job.counts for job in jobs]
            estimate = cross_sections.after_shower(estimate, counts, with_decays=False)
        picobarns, error = estimate
        events = sum(file.lhe.events for file in files)
        return SimulatedSample(
            files=[file.path for file in files],
            cross_section_pb=picobarns,
            cross_section_error_pb=error,
            sum_of_weights=sum(file.lhe.sum_of_weights for file in files),
            events=events,
            events_in_files=events,
            labels=self.recipe.labels | {"level": "parton"},
        )

    def _at_detector_level(self, jobs: list[ShowerJob]) -> SimulatedSample:
        counts = [job.counts for job in jobs]
        if (weights := sum(each.generated.weights for each in counts)) <= 0:
            raise GeneratorError(
                f"{self.recipe.place}: no event of {self.recipe.name} is left by its filter or "
                f"merging. Loosen them, or ask for more events. The logs: {self._showers.folder}"
            )
        if not self.recipe.process.has_lhe:
            picobarns, error = cross_sections.of_pythia(counts)
        elif files := self._partons():
            before = cross_sections.of_partons([file.lhe for file in files])
            picobarns, error = cross_sections.after_shower(before, counts)
        else:
            raise InputError(
                f"{self._runs.folder}: is gone, and held the cross-section of {self.recipe.name}. "
                "Simulate that sample again."
            )
        return SimulatedSample(
            files=[self._showers.file_of(job) for job in jobs],
            cross_section_pb=picobarns,
            cross_section_error_pb=error,
            sum_of_weights=weights,
            events=sum(each.generated.events for each in counts),
            events_in_files=sum(each.written for each in counts),
            labels=self.recipe.labels | self._generator_cuts,
        )
