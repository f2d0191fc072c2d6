"""One run of MadGraph, from its script to an LHE file."""

import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from bsmkit.configs.simulation_process import MadGraph, Merging
from bsmkit.processors.lhe_header import LheHeader
from bsmkit.simulation import madgraph_cards as cards
from bsmkit.simulation.generators import FOR_MADGRAPH, Generators, require_plain_path
from bsmkit.simulation.given import read_card
from bsmkit.simulation.jobs import Job
from bsmkit.simulation.lhe import LheSummary, summarise
from bsmkit.simulation.logs import failure
from bsmkit.simulation.models import copy_model, model_digest, model_folder
from bsmkit.simulation.recipes import Recipe
from bsmkit.support.digest import digest
from bsmkit.support.errors import InputError
from bsmkit.support.programs import run_program

EVENTS_FILE = "events.lhe.gz"


class MadGraphJob(Job, frozen=True):
    lhe: LheSummary


@dataclass(frozen=True)
class MadGraphSetup:
    """What the runs of one sample share."""

    generators: Generators
    settings: MadGraph
    merging: Merging | None
    energy: float
    place: str
    model: Path
    given_cards: dict[str, str] = field(default_factory=dict)

    @property
    def script(self) -> str:
        restriction = f"-{self.settings.restriction}" if self.settings.restriction else ""
        first, *others = self.settings.generate
        lines = [
            "set auto_update 0 --no_save",
            "set automatic_html_opening False --no_save",
            "set auto_convert_model True --no_save",  # models written for Python 2
            f"import model ./ufo{restriction}",
            *(f"define {label} = {members}" for label, members in self.settings.define.items()),
            f"generate {first}",
            *(f"add process {line}" for line in others),
            "output madevent process -f -nojpeg",
        ]
        return "\n".join(lines) + "\n"

    @property
    def run_settings(self) -> dict[str, object]:
        # Scale and PDF variations need LHAPDF.
        settings: dict[str, object] = {"use_syst": False, **self.settings.run}
        settings |= {"ebeam1": self.energy / 2, "ebeam2": self.energy / 2}
        if self.merging:
            settings |= {"ickkw": 1, "xqcut": self.merging.xqcut}
        return settings

    @property
    def key(self) -> str:
        return digest(
            self.generators.version("MadGraph"),
            model_digest(self.settings, self.model),
            self.script,
            self.given_cards,
            sorted(self.settings.parameters.items()),
            sorted(self.run_settings.items()),
        )


def set_up_madgraph(recipe: Recipe, energy: float, generators: Generators) -> MadGraphSetup | None:
    if (settings := recipe.process.madgraph) is None:
        return None
    for part in FOR_MADGRAPH:
        generators.program(part)
    require_plain_path(Path(gettempdir()), "the temporary folder", "Set TMPDIR to another.")
    place = f"{recipe.place}.madgraph"
    given = {
        name: read_card(path, f"{place}.{name}")
        for name in ("param_card", "run_card")
        if (path := getattr(settings, name))
    }
    model = model_folder(settings, generators, place)
    return MadGraphSetup(generators, settings, recipe.process.merging, energy, place, model, given)


def run_madgraph(
    setup: MadGraphSetup, span: range, seeds: dict[str, int], work: Path, *, cores: int
) -> MadGraphJob:
    """Leave the events, the cards and the logs in `work`."""
    started = time.monotonic()
    environment, what = setup.generators.environment, f"{setup.place}: MadGraph"
    with TemporaryDirectory(prefix="bsmkit-") as name:
        scratch, process = Path(name), Path(name, "process")
        copy_model(setup.settings, setup.model, scratch / "ufo")
        for folder in (scratch, work):
            (folder / "process.mg5").write_text(setup.script, encoding="utf-8")
        command: list[str | Path] = [setup.generators.program("MadGraph"), "process.mg5"]
        ended = run_program(
            command, folder=scratch, log=work / "process.log", environment=environment
        )
        if ended.code != 0 or not (process / "Cards" / "run_card.dat").is_file():
            raise failure(what, ended, "made no code for the process")

        for card, text in _cards(setup, process, len(span), seeds["madgraph"]).items():
            for folder in (process / "Cards", work):
                (folder / f"{card}.dat").write_text(text, encoding="utf-8")
        command = [process / "bin" / "generate_events", "-f", "--multicore", f"--nb_core={cores}"]
        ended = run_program(
            command, folder=process, log=work / "events.log", environment=environment
        )
        made = process / "Events" / "run_01" / "unweighted_events.lhe.gz"
        if ended.code != 0 or not made.is_file() or (lhe := summarise(made)).events == 0:
            for report in process.glob("*debug*"):
                shutil.copyfile(report, work / report.name)
            raise failure(what, ended, "made no events")
        shutil.copyfile(made, work / EVENTS_FILE)
    return MadGraphJob(
        first=span[0],
        last=span[-1],
        file=EVENTS_FILE,
        file_bytes=(work / EVENTS_FILE).stat().st_size,
        seeds=seeds,
        versions={part: setup.generators.version(part) for part in ("MadGraph", "Fortran")},
        seconds=time.monotonic() - started,
        lhe=lhe,
    )


def _cards(setup: MadGraphSetup, process: Path, events: int, seed: int) -> dict[str, str]:
    parameters, run = (
        setup.given_cards.get(name) or (process / "Cards" / f"{name}.dat").read_text("utf-8")
        for name in ("param_card", "run_card")
    )
    if LheHeader(run).merging_scheme == "MLM" and not setup.merging:
        raise InputError(
            f"{setup.place}: its numbers of jets overlap unless they are merged. "
            'Give the process "merging: {max_jets: N}".'
        )
    known = cards.run_settings_known((process / "bin/internal/banner.py").read_text("utf-8"))
    settings = setup.run_settings | {"nevents": events, "iseed": seed}
    return {
        "param_card": cards.with_parameters(
            parameters, setup.settings.parameters, f"{setup.place}.parameters"
        ),
        "run_card": cards.with_run_settings(run, settings, known, f"{setup.place}.run"),
    }
