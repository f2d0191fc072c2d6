"""Installs the generators from conda-forge into a folder of their own."""

import json
import shutil
from pathlib import Path
from tempfile import mkdtemp

from bsmkit.simulation.diagnosis import Diagnosis, doctor
from bsmkit.simulation.generators import Folder, chosen_folder, require_plain_path
from bsmkit.simulation.logs import failure
from bsmkit.support.errors import InputError
from bsmkit.support.files import write_text
from bsmkit.support.programs import run_program
from bsmkit.support.progress import console

PACKAGES = (
    *("python=3.11", "delphes=3.5.1", "pythia8=8.312"),
    *("gfortran", "gxx", "make", "perl", "six", "numpy"),
)
MADGRAPH = "mg5amcnlo=3.5.7=py311*"
MARKER = "bsmkit-generators.json"


def install_generators(folder: Folder = None) -> Diagnosis:
    """Install Pythia, Delphes and MadGraph, unless the folder has them, and check the result."""
    prefix = chosen_folder(folder)
    marker = prefix / MARKER
    if not marker.exists() and prefix.exists() and (prefix.is_file() or any(prefix.iterdir())):
        raise InputError(f"{prefix}: is not empty, and not bsmkit's. Choose a new folder.")
    if not (marker.exists() and json.loads(marker.read_bytes())["complete"]):
        require_plain_path(prefix, "their folder's path", "Choose another with --generators.")
        _install(prefix)
    return doctor(prefix)


def _install(prefix: Path) -> None:
    if (micromamba := shutil.which("micromamba")) is None:
        raise InputError(
            "micromamba is not on the PATH. Install it, as its documentation says, and try again."
        )
    logs = Path(mkdtemp(prefix="bsmkit-install-"))

    def call(command: str, *arguments: str | Path) -> str:
        options = ("--yes", "--override-channels", "--channel", "conda-forge")
        ended = run_program(
            [micromamba, command, *options, *arguments], folder=logs, log=logs / command
        )
        if ended.code != 0:
            raise failure("micromamba", ended, "failed")
        return ended.log.read_text("utf-8")

    def mark(*, complete: bool) -> None:
        write_text(prefix / MARKER, json.dumps({"format_version": 1, "complete": complete}))

    console.print(f"Installing Pythia, Delphes and MadGraph (3 GB) in {prefix}")
    if not (prefix / MARKER).exists():
        call("create", "--prefix", prefix)
        mark(complete=False)
    call("install", "--prefix", prefix, *PACKAGES)
    # By its address MadGraph comes alone. Its dependencies serve higher orders, and may not solve.
    answer = call("search", "--json", "--quiet", MADGRAPH)
    builds = json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]["result"]["pkgs"]
    if not builds:
        raise InputError(f"conda-forge has no {MADGRAPH} for this machine. Use your own MadGraph.")
    newest = max(builds, key=lambda build: build["build_number"])
    write_text(logs / "madgraph.txt", f"@EXPLICIT\n{newest['url']}#{newest['md5']}\n")
    call("install", "--prefix", prefix, "--file", "madgraph.txt")
    mark(complete=True)
    shutil.rmtree(logs)
