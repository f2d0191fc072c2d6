"""What a user's build of ScannerS has: a program for each model, with its constraints."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bsmkit.constraints.catalogue import MODELS
from bsmkit.constraints.ini import CONSTRAINTS
from bsmkit.constraints.model import Model
from bsmkit.support.errors import InputError
from bsmkit.support.programs import run_program

SECONDS_FOR_HELP = 60
EXAMPLES = "example_input"


@dataclass(frozen=True)
class Program:
    model: Model
    path: Path
    constraints: tuple[str, ...]

    @property
    def examples(self) -> list[Path]:
        """The INI files that came with the build, whose names may end in a Yukawa type."""
        folders = (folder / EXAMPLES for folder in self.path.parents[:2])
        names = f"{self.model.name}.ini", f"{self.model.name}_*.ini"
        return sorted(path for folder in folders for name in names for path in folder.glob(name))


def models_in(build: Path) -> list[Model]:
    if not (models := [model for name, model in MODELS.items() if (build / name).is_file()]):
        raise InputError(
            f"{build}: holds no program of ScannerS. Give the folder in which it was built, with "
            "files such as N2HDMDarkD and R2HDM."
        )
    return models


def program_in(build: Path, model: Model) -> Program:
    """The optional constraints are those that the program's --help names."""
    if model not in (models := models_in(build)):
        present = ", ".join(other.name for other in models)
        raise InputError(
            f"{build}: has no program {model.name}. Build it, or take one of {present}."
        )
    path = (build / model.name).absolute()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ended = run_program(
            [path, "--help"], folder=folder, log=folder / "log", timeout=SECONDS_FOR_HELP
        )
        options = re.findall(r"--(\w+)", ended.log.read_text(encoding="utf-8", errors="replace"))
        constraints = tuple(name for name in CONSTRAINTS if name in options)
        if ended.code != 0 or not constraints:
            raise InputError(
                f"{path}: does not answer --help as ScannerS does. Check that it runs. "
                f"It said: {' | '.join(ended.last_lines(3)) or 'nothing'}"
            )
    return Program(model, path, constraints)
