"""Each parser with a good input to start from. Whatever it is fed, it may only refuse it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from bsmkit.analysis.constraints.points import read_points
from bsmkit.analysis.starter.banners import banner_of
from bsmkit.analysis.starter.survey import Found
from bsmkit.configs import EventsConfig, load_study
from bsmkit.configs.definitions import check_names
from bsmkit.configs.simulation import load_simulation
from bsmkit.constraints.catalogue import MODELS
from bsmkit.constraints.ini import read_ini
from bsmkit.processors.lhe import lhe_source
from bsmkit.processors.scope import Scope
from bsmkit.processors.sources import ArraySource, Renamed
from bsmkit.simulation.lhe import summarise
from bsmkit.simulation.lhe_writer import copy_events
from bsmkit.simulation.recipes import recipes_of
from bsmkit.stats import load_model
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table


class Target(NamedTuple):
    read: Callable[[Path], object]
    file: str
    seed: str

    def accepts(self, content: bytes, folder: Path) -> bool:
        (path := folder / self.file).unlink(missing_ok=True)  # far quicker than overwriting
        path.write_bytes(content)
        with suppress(InputError):
            self.read(path)
            return True
        return False


def _text(path):
    return path.read_bytes().decode(errors="replace")


def expression(path):
    text, objects = _text(path), {"j": "by_pt(Jet)"}
    try:
        check_names(objects, {"features.x": text}, set())
    except ValueError as error:
        raise InputError(str(error)) from None
    source, values = ArraySource("events", 3), np.array([50.0, 100.0, 20.0, 30.0])
    branches = {"PT": values, "Eta": values / 50, "Phi": values / 40, "Mass": values / 9}
    source.add("Jet", branches | {"BTag": np.arange(4)}, np.array([3, 0, 1]))
    source.add("MissingET", {"MET": values[:3], "Phi": values[:3] / 40})
    config = EventsConfig.model_construct(objects=objects, features={})
    Scope(Renamed(source, {}), config).column(text, "features.x")


def units(path):
    luminosity, cross_section, fraction = (*_text(path).split("|"), "", "")[:3]
    sample = {"files": "a", "kind": "signal", "cross_section": cross_section}
    settings = {"luminosity": luminosity, "systematics": {"luminosity": fraction}}
    load_study(settings | {"features": {"ht": "1"}, "samples": {"a": sample}})


def simulation(path):
    recipes_of(load_simulation(path), str(path), None)


def lhe_lines(path):
    summarise(path)
    copy_events(path, path.with_name("part.lhe"), skip=1, events=1)


def table(path):
    list(read_points(MODELS["CxSMDark"], Table(path)))


def patch(path):
    load_model(WORKSPACE, patches=[path])


def banner(path):
    banner_of(Found(path.with_name("run.root"), "delphes", events=2), None)


STUDY = """\
luminosity: 150 /fb
collections: {Jet: {radius: 1.0}}
objects: {j: 'Jet[:2]'}
features: {ht: sum(j.pt), n: null}
columns: {ht: [HT]}
channels: {a: {cut: ht > 1}, c: {cut: ht < 1, control: yes, feature: ht, edges: [0, 1]}}
classifier: {recipe: paper, layers: [8], test: 0.5}
systematics: {normalisation: {b: free, 1e3: 3%}, objects: {s: {scale: {Jet: 2%}}}}
samples:
  b: &usual {files: a.root, kind: background, cross_section: 3 pb}
  1e3: {<<: *usual, kind: signal, family: f, parameters: {mass: 1e3}}
"""
MONOJET = """\
study: monojet
luminosity: 1 /fb
features: {a: 1, b: 2}
image: {x: a, y: b, ranges: {a: [0, 1], b: [0, 1]}}
events_per_sample: [1, 5]
pooled_inputs: {c: a * b}
classifier: {epochs: 2}
paper: {dnn: {dropout: 0.1}}
"""
TABLE_STUDY = """\
study: table
table: t.csv
label: 0
columns: [a, b]
objects: {p: 'momentum(a, b, 0)'}
features: {m: (p + p).mass, w: 'where(a > 1, -b, max(a, 2))'}
classifier: {recipe: paper, layers: [3]}
"""
SIMULATION = """\
energy: 13 TeV
events: 10
detector: {card: CMS, set: {A.B: 'abs(eta) * 0.4'}}
processes:
  a: {kind: background, pythia: Top:all = on, decays: {W: [e, 13]}, slices: [0, {pt: 9}]}
  b:
    kind: signal
    scan: {m: [1, 2]}
    pythia: 6:m0 = ${m / 10}
    madgraph: {generate: p p > t t~, parameters: {mt: $m}, run: {ptj: 20}}
"""
INI = "BFB = apply\n[scan]\nmHa = 125.09 125.09 ; fixed\nalpha = -1 1e0\nseed = 3\n"
EVENT = "<event>\n1 1 0.5 91 0.007 0.1\n21 1 0 0 0 0 200 0 5 500 0 0 9\n</event>\n"
LHE = (
    '<LesHouchesEvents version="3.0">\n<header>\n 0 = ickkw\n</header>\n'
    f"<init>\n2212 2212 7e3 7e3 0 0 1 1 3 1\n1 0.1 1 1\n</init>\n{EVENT * 2}</LesHouchesEvents>\n"
)
BANNER = """\
<MGRunCard>
 0 = ickkw
</MGRunCard>
<MGPythiaCard>
24:onMode = off
</MGPythiaCard>
generate p p > t t~
#  Number of Events        :       2
#  Integrated weight (pb)  :       1.5e2
"""
MODIFIERS = [
    {"name": "e", "type": "staterror", "data": [3]},
    {"name": "n", "type": "normsys", "data": {"hi": 1.1, "lo": 0.9}},
    {"name": "lumi", "type": "lumi", "data": None},
    {"name": "mu", "type": "normfactor", "data": None},
]
LUMI = {"name": "lumi", "auxdata": [1], "sigmas": [0.1], "bounds": [[0, 2]], "inits": [1]}
WORKSPACE = {
    "channels": [{"name": "c", "samples": [{"name": "s", "data": [9], "modifiers": MODIFIERS}]}],
    "observations": [{"name": "c", "data": [7]}],
    "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": [LUMI]}}],
    "version": "1.0.0",
}
PATCH = [
    {"op": "copy", "from": "/channels/0/samples/0", "path": "/channels/0/samples/-"},
    {"op": "replace", "path": "/channels/0/samples/1/name", "value": "b"},
    {"op": "remove", "path": "/channels/0/samples/1/modifiers/3"},
]

TARGETS = {
    "expression": Target(
        expression,
        "expression.txt",
        "fill(smallest(pairs(j), pairs(j).mass).first.pt, 0) + count(away_from(j[1:], j[0], 0.4))"
        " * any(bit(j.BTag, 0) and not 1 < j.pt) - mt(sum(merge(j, Jet)), MissingET) ** 2",
    ),
    "units": Target(units, "units.txt", "1.5e2 fb^-1|3.39 pb|2%"),
    "search": Target(load_study, "config.yaml", STUDY),
    "monojet": Target(load_study, "config.yaml", MONOJET),
    "table_config": Target(load_study, "config.yaml", TABLE_STUDY),
    "simulation": Target(simulation, "config.yaml", SIMULATION),
    "ini": Target(lambda path: read_ini(path, ["mHa", "alpha", "type"]), "scan.ini", INI),
    "lhe_lines": Target(lhe_lines, "events.lhe", LHE),
    "lhe_events": Target(lambda path: lhe_source(str(path)), "events.lhe", LHE),
    "table": Target(
        table, "points.csv", 'Points\nmHa;mHb;mHX;alpha;vs;id\n125;90;70;0,1;300;"\'=a"\n'
    ),
    "workspace": Target(load_model, "workspace.json", json.dumps(WORKSPACE)),
    "patch": Target(patch, "patch.json", json.dumps(PATCH)),
    "banner": Target(banner, "run_banner.txt", BANNER),
}

# What a slip of the hand or a stray paste may put into any of them.
_WORDS = r"""
null true nan inf NaN -1 0 1e999 1e308 1e-999 99999999999999999999 0x1f 1,5 é ² ٣ % $ ${m/0}
[] {} "" "\ud800" [[1]] [1,2] [ ] { } ( ) , : ; ' " \ # = ~ * & ! | < > - . *usual !!int !!set <<
j Jet MissingET pi .pt .second [0] [-1] [:] boost neutrino momentum where largest by_pt exists
<event> </event> </init> shapesys histosys shapefactor fixed move test add extends
"""
WORDS = (*_WORDS.split(), "\n", "\r", "\t", " ", "\0", "\xa0", "\ufeff", "9" * 400)


def mutated(content: bytes, chance: Random) -> bytes:
    """With one word, number, sign or bracketed part replaced by another, or by nothing."""
    pattern = chance.choice(
        [rb"[\w.]+", rb"[\w.]+|.", rb'"[^"]*"|\[[^][]*\]|\{[^{}]*\}|\([^()]*\)']
    )
    if not (parts := list(re.finditer(pattern, content, re.DOTALL))):
        return chance.choice(WORDS).encode()
    old = chance.choice(parts)
    word = chance.choice(WORDS).encode()
    new = chance.choice([word, word, old[0] + word, chance.choice(parts)[0], b""])
    return content[: old.start()] + new + content[old.end() :]
