"""The model that MadGraph is given: one of its own, one of bsmkit's, or the user's UFO folder."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

from bsmkit.configs.simulation_process import MadGraph
from bsmkit.simulation.generators import Generators
from bsmkit.simulation.sectors import SECTORS
from bsmkit.simulation.ufo import add_sector
from bsmkit.support.digest import content_digest, digest
from bsmkit.support.errors import InputError, suggest

# What Python and MadGraph leave in a model that they have read.
_LEFTOVERS = ("__pycache__", "*.pyc", "*.pkl", ".*")


def model_folder(settings: MadGraph, generators: Generators, place: str) -> Path:
    model = settings.model
    installed = {
        path.parent.name: path.parent
        for path in sorted(generators.home("MadGraph").glob("models/*/particles.py"))
    }
    known = installed | dict.fromkeys(SECTORS, generators.home("MadGraph") / "models" / "sm")
    if isinstance(model, str) and model not in known:
        raise InputError(
            f'{place}.model: there is no model "{model}". {suggest(model, known)} '
            f'For a UFO folder of your own, write a path, such as "./{model}".'
        )
    folder = known[model] if isinstance(model, str) else model
    if not (folder / "particles.py").is_file():
        raise InputError(
            f"{place}.model: {folder} is no UFO model. Give the folder with particles.py."
        )
    restrictions = [path.stem.removeprefix("restrict_") for path in folder.glob("restrict_*.dat")]
    if settings.restriction and settings.restriction not in [*restrictions, "full"]:
        cure = suggest(settings.restriction, restrictions)
        raise InputError(f'{place}.restriction: the model has no "{settings.restriction}". {cure}')
    return folder


def model_digest(settings: MadGraph, folder: Path) -> str:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    kept = [path for path in files if not any(fnmatch(path.name, each) for each in _LEFTOVERS)]
    contents = {path.name: content_digest(path) for path in kept}
    return digest(contents, SECTORS.get(str(settings.model)))


def copy_model(settings: MadGraph, folder: Path, target: Path) -> None:
    """MadGraph writes into a model's folder and cannot take any path, so it gets a copy."""
    ignore = shutil.ignore_patterns(*_LEFTOVERS)
    shutil.copytree(folder, target, ignore=ignore, copy_function=shutil.copyfile)
    target.chmod(0o700)
    if sector := SECTORS.get(str(settings.model)):
        add_sector(target, sector)
