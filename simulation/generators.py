"""Finds the generators: in one folder first, then on the PATH."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from bsmkit.simulation.logs import failure
from bsmkit.support.errors import InputError
from bsmkit.support.programs import run_program

FOLDER_VARIABLE = "BSMKIT_GENERATORS"
INSTALL_CURE = 'Run "bsmkit install-generators", or put your own on the PATH.'

# Each part of the chain is known by one of its programs.
PROGRAMS = {
    "Pythia": "pythia8-config",
    "Delphes": "DelphesHepMC2",
    "ROOT": "root-config",
    "MadGraph": "mg5_aMC",
    "Fortran": "gfortran",
    "make": "make",
}
FOR_SHOWERS = ("Pythia", "Delphes", "ROOT", "C++")
FOR_MADGRAPH = ("MadGraph", "Fortran", "make")

Folder = str | PathLike[str] | None


def chosen_folder(folder: Folder) -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    chosen = folder or os.environ.get(FOLDER_VARIABLE) or data / "bsmkit" / "generators"
    return Path(chosen).expanduser().absolute()


@dataclass(frozen=True)
class Generators:
    folder: Path

    def find(self, part: str) -> Path | None:
        if part == "C++":  # only the compiler that built ROOT is sure to link with it
            name = self.ask("ROOT", "--cxx") if self.find("ROOT") else "c++"
        else:
            name = PROGRAMS[part]
        found = shutil.which(name, path=self._search_path)
        return Path(found).absolute() if found else None

    def program(self, part: str) -> Path:
        if (found := self.find(part)) is None:
            raise InputError(f"{part} is not in {self.folder} or on the PATH. {INSTALL_CURE}")
        return found

    def ask(self, part: str, option: str) -> str:
        """What a part's program prints for one option."""
        if (part, option) not in self._answers:
            with TemporaryDirectory() as scratch:
                ended = run_program(
                    [self.program(part), option],
                    folder=Path(scratch),
                    log=Path(scratch, "log"),
                    environment=os.environ | {"PATH": self._search_path},
                )
                if ended.code != 0:
                    raise failure(str(self.program(part)), ended, "failed")
                self._answers[part, option] = ended.log.read_text("utf-8").strip()
        return self._answers[part, option]

    def home(self, part: str) -> Path:
        """The prefix that a part is installed in, or the source tree that it was built in."""
        folder = self.program(part).resolve().parent
        return folder.parent if folder.name == "bin" else folder

    def version(self, part: str) -> str:
        home = self.home(part)
        if part in ("Delphes", "MadGraph"):  # they have no option that tells
            notes = [path.name for path in home.glob(f"conda-meta/{part.lower()}-*.json")]
            notes += [path.read_text("utf-8") for path in home.glob("VERSION")]
        else:
            notes = [self.ask(part, "--version")]
        found = re.search(r"\d+([./]\d+)+", " ".join(notes))
        return found[0] if found else "unknown"

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """A worker has its own environment."""
        return Generators, (self.folder,)

    @cached_property
    def environment(self) -> dict[str, str]:
        environment = os.environ | {"PATH": self._search_path, "MAKEFLAGS": ""}
        # MadGraph's Fortran predates what gfortran now accepts.
        environment["FFLAGS"] = f"{environment.get('FFLAGS', '')} -std=legacy"
        if self.find("Pythia"):
            environment["PYTHIA8DATA"] = f"{self.ask('Pythia', '--datadir')}/xmldoc"
        return environment

    @property
    def _search_path(self) -> str:
        return os.pathsep.join([str(self.folder / "bin"), os.environ.get("PATH", os.defpath)])

    @cached_property
    def _answers(self) -> dict[tuple[str, str], str]:
        return {}


def find_generators(folder: Folder = None) -> Generators:
    if folder and not chosen_folder(folder).is_dir():
        raise InputError(f"{folder}: there is no such folder of generators. Check the path.")
    return Generators(chosen_folder(folder))


def require_plain_path(path: Path, what: str, cure: str) -> None:
    """MadGraph and the compilers' scripts hand their own paths to a shell."""
    if not re.fullmatch(r"[\w./+-]+", str(path), re.ASCII):
        raise InputError(
            f"{path}: the generators cannot work if {what} has other characters than "
            f"letters, digits and ./+-_. {cure}"
        )
