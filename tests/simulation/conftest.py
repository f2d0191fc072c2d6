import gzip
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

STAND_INS = Path(__file__).parent / "stand_ins"
CARD = """\
set ExecutionPath {
  FastJetFinder
  GenJetFinder
  TreeWriter
}
module FastJetFinder FastJetFinder {
  source radius.tcl
}
module FastJetFinder GenJetFinder {
}
module TreeWriter TreeWriter {
  add Branch Delphes/allParticles Particle GenParticle
# add Branch Calorimeter/towers Tower Tower
  add Branch GenJetFinder/jets GenJet Jet
  add Branch FastJetFinder/jets Jet Jet
}
"""


def _write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


@pytest.fixture(scope="session")
def _installation(tmp_path_factory, write_delphes):
    home = tmp_path_factory.mktemp("installation")
    places = {"mg5_aMC": "bin", "micromamba": "bin", "generate_events": ".", "shower": "."}
    for name, folder in places.items():
        code = (STAND_INS / f"{name}.py").read_text()
        _write(home / folder / name, f"#!{sys.executable} -IS\n{code}", 0o755)
    scripts = {
        "pythia8-config": "case $1 in --version) echo 8.312;; *) echo /nowhere;; esac",
        "root-config": "case $1 in --version) echo 6.38.00;; --cxx) echo c++;; *) echo /x;; esac",
        "c++": '[ "$1" = --version ] && echo "c++ 14.4.0" && exit\nfor last; do :; done\n'
        f'{shutil.which("cp")} "$BSMKIT_GENERATORS/shower" "$last"',
        "gfortran": "echo GNU Fortran 14.4.0",
        "make": "echo GNU Make 4.4",
        "DelphesHepMC2": "",
    }
    for name, script in scripts.items():
        _write(home / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)
    files = {
        "VERSION": "version = 3.5.7",
        "conda-meta/delphes-3.5.1-0.json": "{}",
        "lib/libDelphes.so": "",
        "cards/delphes_card_CMS.tcl": CARD,
        "cards/radius.tcl": "set ParameterR 0.5\n",
        "cards/jets.tcl": "module FastJetFinder Other {\n  set JetPTMin 20\n}\n",
        "models/sm/particles.py": "",
        "models/sm/__init__.py": "",
        "models/sm/restrict_default.dat": "Block MASS\n  6 1.73e+02 # MT\nDECAY 6 1.5\n",
        "calls": "",
    }
    for name, text in files.items():
        _write(home / name, text)
    write_delphes(home / "events.root", 10)
    return home


@pytest.fixture
def stand_ins(_installation, tmp_path, monkeypatch):
    """Generators that only pretend, with nothing else in reach. `calls(name)` lists their runs."""
    home = Path(shutil.copytree(_installation, tmp_path / "generators"))
    monkeypatch.setenv("BSMKIT_GENERATORS", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))

    def calls(name):
        lines = (line.partition(" ") for line in (home / "calls").read_text().splitlines())
        return [arguments for program, _, arguments in lines if program == name]

    return SimpleNamespace(home=home, calls=calls)


@pytest.fixture
def config():
    """`config(process, **shared)` is a simulation with one process, named "top"."""

    def make(process=None, **shared):
        process = process or {"pythia": ["Top:gg2ttbar = on"]}
        settings = {"energy": "13 TeV", "events": 20, "events_per_job": 10}
        return settings | {"processes": {"top": {"kind": "signal", **process}}} | shared

    return make


@pytest.fixture
def write_lhe():
    def write(
        path,
        weights=(1.0,) * 20,
        *,
        picobarns=(3.0,),
        energy=13000,
        header="",
        strategy=3,
        codes=(6, -6),
        attributes="",
        trailer="",
    ):
        processes = "".join(f"{each} 0.001 1.0 {code}\n" for code, each in enumerate(picobarns))
        beams = f"2212 2212 {energy / 2} {energy / 2} 0 0 1 1 {strategy} {len(picobarns)}"
        body = "".join(f"{code} 1 0 0 0 0 50 0 0 200 0 0 9\n" for code in codes) + trailer
        events = "".join(
            f"<event{attributes}>\n{len(codes)} 1 {weight} 91 0.007 0.1\n{body}</event>\n"
            for weight in weights
        )
        text = (
            f"<LesHouchesEvents>\n<header>\n{header}\n</header>\n"
            f"<init>\n{beams}\n{processes}</init>\n{events}</LesHouchesEvents>\n"
        ).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
        return path

    return write
