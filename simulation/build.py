"""Compiles the program that joins Pythia to Delphes, once for each installation."""

import os
import shlex
from pathlib import Path

from filelock import FileLock

from bsmkit.simulation.generators import Generators
from bsmkit.simulation.logs import failure
from bsmkit.support.digest import content_digest, digest
from bsmkit.support.errors import InputError
from bsmkit.support.files import written_whole
from bsmkit.support.programs import run_program
from bsmkit.support.progress import console

SOURCE = Path(__file__).parent / "program" / "shower.cc"


def delphes_library(generators: Generators) -> Path:
    home = generators.home("Delphes")
    for pattern in ("lib*/libDelphes.*", "libDelphes.*"):
        for library in sorted(home.glob(pattern)):
            return library
    raise InputError(f"{home}: holds no libDelphes. Build Delphes there, or install it again.")


def shower_program(generators: Generators) -> Path:
    command = _compile_command(generators)
    versions = [generators.version(part) for part in ("Pythia", "ROOT")]
    key = digest(
        command, content_digest(SOURCE), versions, delphes_library(generators).stat().st_mtime
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bsmkit" / key[:16]
    cache.mkdir(parents=True, exist_ok=True)
    program = cache / "shower"
    with FileLock(cache / "lock"):
        if not program.exists():
            console.print("Compiling the link from Pythia to Delphes, once for this installation.")
            with written_whole(program) as partial:
                ended = run_program(
                    [*command, "-o", partial],
                    folder=cache,
                    log=cache / "compiler.log",
                    environment=generators.environment,
                )
                if ended.code != 0 or not partial.exists():
                    raise failure("The C++ compiler", ended, "wrote no program")
    return program


def _compile_command(generators: Generators) -> list[str]:
    delphes = generators.home("Delphes")
    pythia = Path(generators.ask("Pythia", "--libdir"))
    headers = [generators.ask("Pythia", "--includedir"), delphes / "include"]
    headers += [delphes, delphes / "external"]  # where a source tree has them
    libraries = [pythia, delphes_library(generators).parent, generators.ask("ROOT", "--libdir")]
    return [
        *(str(generators.program("C++")), "-O1", "-w", str(SOURCE)),
        *shlex.split(generators.ask("ROOT", "--cflags")),
        *(f"-I{folder}" for folder in headers),
        *(flag for folder in libraries for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")),
        *("-lDelphes", "-lpythia8", "-lCore", "-lRIO", "-lTree", "-lPhysics", "-lMathCore"),
    ]
