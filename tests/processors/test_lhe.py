import gzip
from itertools import islice

import numpy as np
import pylhe
import pytest

import bsmkit
from bsmkit.processors import lhe_parser
from bsmkit.processors.lhe import lhe_source

HEAD = (
    '<LesHouchesEvents version="3.0">\n<init>\n2212 2212 7e3 7e3 0 0 1 1 -4 1\n1 0 1 1\n</init>\n'
)
# A b quark, a harder gluon and a muon, against a neutralino.
PARTICLES = [
    (21, -1, 0, 0, 9),
    (5, 1, 0, 30, 40),
    (21, 1, 200, 0, 0),
    (-13, 1, 0, 10, 0),
    (1000022, 1, -200, -40, 5),
]


def lhe(weights):
    lines = "".join(f"{c} {s} 0 0 0 0 {x} {y} {z} 500 0 0 9\n" for c, s, x, y, z in PARTICLES)
    events = "".join(f"<event>\n5 1 {w} 91 0.007 0.1\n{lines}</event>\n" for w in weights)
    return f"{HEAD}{events}</LesHouchesEvents>\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_partons_become_jets_and_what_is_unseen_is_missing(line_end, tmp_path):
    text = lhe([2, -1]).replace("\n", line_end).encode()
    (tmp_path / "a.lhe.gz").write_bytes(gzip.compress(text))
    source = lhe_source(str(tmp_path / "a.lhe.gz"))
    assert list(source.read("Event", "Weight")) == [2, -1]
    assert (list(source.read("Jet", "PT")), list(source.read("Jet", "BTag"))) == (
        [200, 30] * 2,
        [0, 1] * 2,
    )
    assert source.read("Jet", "Eta")[1] == pytest.approx(np.log(3))
    assert list(source.read("Muon", "Charge")) == [1, 1]
    assert source.read("MissingET", "MET")[0] == pytest.approx(np.hypot(200, 40))
    assert source.read("MissingET", "Phi")[0] == pytest.approx(np.arctan2(-40, -200))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-60].encode(), "after 2 whole events .*ends before"),
        (lambda text: text.removesuffix("</LesHouchesEvents>\n").encode(), "after 3 whole events"),
        (lambda text: text.replace("\n5 1 7", "\n6 1 7").encode(), "after 1 whole events"),
        (lambda text: gzip.compress(text.encode())[:-30], "truncated or damaged"),
        (lambda text: (text + text).encode(), "has events after its end"),
        (lambda text: (text[:-60] + text).encode(), "has events after its end"),
        (lambda text: text.replace("\n5 1 7", "\n4 1 7").encode(), "declares 4 particles"),
        (lambda text: text.replace(" 200 0 0 500", " 200").encode(), "missing or invalid number"),
        (lambda text: text.replace("\n5 1 7", "\n5 1 nan").encode(), "has the weight nan"),
        (lambda text: text.replace(" 200 ", " inf ").encode(), "has the px inf"),
        (lambda text: b"", "after 0 whole events"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(damage, message, tmp_path):
    (tmp_path / "a.lhe").write_bytes(damage(lhe([1, 7, 1])))
    with pytest.raises(bsmkit.BsmkitError, match=f"a.lhe: .*{message}"):
        lhe_source(str(tmp_path / "a.lhe"))


def test_an_entity_brings_in_no_other_file(tmp_path):
    (tmp_path / "weight.txt").write_text("7")
    entity = f'<!DOCTYPE x [<!ENTITY w SYSTEM "{(tmp_path / "weight.txt").as_uri()}">]>'
    (tmp_path / "a.lhe").write_text(entity + lhe(["&w;"]))
    with pytest.raises(bsmkit.BsmkitError, match="invalid number"):
        lhe_source(str(tmp_path / "a.lhe"))


def test_entities_that_multiply_are_refused(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    (tmp_path / "a.lhe").write_text(f'<!DOCTYPE x [<!ENTITY e0 "1">{entities}]>' + lhe(["&e10;"]))
    with pytest.raises(bsmkit.BsmkitError, match="invalid number"):
        lhe_source(str(tmp_path / "a.lhe"))


VARIANTS = {
    "comment before the root": lambda text: f"<!-- <init> is </init> below -->\n{text}",
    "comment in init": lambda text: text.replace("</init>", "# one process\n</init>"),
    "unescaped card": lambda text: text.replace("<init>", "<a>1 < pt & é \x1b[1m</a>\n<init>"),
    "extra event line": lambda text: text.replace("</event>", "1 2 0.5\n</event>"),
    "comment in an event": lambda text: text.replace("<event>", "<event>\n# pt < 5"),
    "commented event": lambda text: text.replace("</init>", "</init><!-- <event>\n</event> -->"),
    "misspelt end tag": lambda text: text.replace("</LesHouchesEvents>", "</LesHouchesEvent>"),
    "Fortran exponent": lambda text: text.replace(" 200 ", " 0.2D+03 "),
    "carriage returns": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("block_size", [7, 2**20])
def test_invalid_xml_gives_the_values_of_the_clean_file(variant, block_size, tmp_path, monkeypatch):
    monkeypatch.setattr(lhe_parser, "BLOCK_CHARACTERS", block_size)
    (tmp_path / "a.lhe").write_bytes(VARIANTS[variant](lhe([2, -1, 3])).encode("cp1252"))
    source = lhe_source(str(tmp_path / "a.lhe"))
    assert list(source.read("Event", "Weight")) == [2, -1, 3]
    assert list(source.read("Jet", "PT")) == [200, 30] * 3
    assert lhe_source(str(tmp_path / "a.lhe"), 2).size == 2


@pytest.mark.parametrize("name", ["x.lhe", "x.lhe.gz", "events-lhe.gz"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_compression_is_detected_from_the_content(name, compress, tmp_path):
    (tmp_path / name).write_bytes(compress(lhe([2, -1]).encode()))
    assert bsmkit.inspect(tmp_path / name).sum_of_weights == 1


def test_each_fault_file_has_three_events(shared):
    paths = [path for path in (shared / "faults/lhe").iterdir() if "merged" not in path.name]
    results = {(summary.events, summary.sum_of_weights) for summary in map(bsmkit.inspect, paths)}
    assert results == {(3, 1.5)}


@pytest.mark.parametrize(
    "name", ["sherpa-3.0.1-eejjj.lhe", "madgraph-ttbar-nlo.lhe.gz", "madgraph-2.2.1-Z-mlm.lhe.gz"]
)
def test_values_equal_those_of_pylhe(name, shared):
    path = shared / "lhe-public" / name
    events = list(islice(pylhe.LHEFile.fromfile(path, with_attributes=False).events, 100))
    with lhe_parser.open_lhe(path) as reader:
        batches = list(reader.iterate_batches(100))
    weights = np.concatenate([batch.events["weight"] for batch in batches])
    particles = np.concatenate([batch.particles for batch in batches])
    assert weights.tolist() == [event.eventinfo.weight for event in events]
    assert particles[["code", "status", "px", "py", "pz", "mass"]].tolist() == [
        (p.id, p.status, p.px, p.py, p.pz, p.m) for event in events for p in event.particles
    ]
