"""Each generator's conventions for cross-sections, merging and matching in an LHE file."""

import json
import math
from xml.etree import ElementTree

import pytest

from bsmkit.configs.simulation import load_simulation
from bsmkit.simulation import simulate
from bsmkit.simulation.lhe import summarise
from bsmkit.simulation.lhe_writer import copy_events
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.usefixtures("stand_ins")

MLM_CARD = "<MGRunCard>\n 1 = ickkw\n 25.0 = xqcut\n</MGRunCard>"
UNMERGED_CARD = "<MGRunCard>\n 20.0 = ptj\n</MGRunCard>"
TOP_PAIRS = {"pythia": "Top:gg2ttbar = on"}
MERGING = {"merging": {"max_jets": 1}}


@pytest.fixture
def run_simulation(config, tmp_path):
    def run(process, **shared):
        return simulate(config(process, **{"events": None} | shared), tmp_path / "sim", workers=1)

    return run


@pytest.mark.parametrize(
    ("options", "expected_pb"),
    [
        ({"strategy": 3, "weights": [1] * 4}, 3),
        ({"strategy": -4, "weights": [4, 4, 4, -2], "picobarns": (-1,)}, 2.5),
        ({"strategy": 1, "weights": [2, 6], "picobarns": (0,)}, 4),
        ({"strategy": 4, "weights": [0.75] * 4}, 3),
        ({"strategy": -4, "weights": [0.1] * 4, "header": UNMERGED_CARD}, 3),
        ({"weights": [8, 4], "picobarns": (1,), "attributes": " trials='3'"}, 2),
    ],
)
def test_cross_section_follows_the_convention(
    run_simulation, write_lhe, tmp_path, options, expected_pb
):
    sample = run_simulation({"lhe": write_lhe(tmp_path / "a.lhe", **options)})["top"]
    assert sample.cross_section_pb == pytest.approx(expected_pb)


@pytest.mark.parametrize(
    "options",
    [
        {"header": "# created by SHERPA 1.4"},
        {"strategy": 4, "picobarns": (-1,)},
        {"strategy": 4, "weights": [50] * 4},
    ],
)
def test_an_unknown_cross_section_must_be_given(run_simulation, write_lhe, tmp_path, options):
    process = {"lhe": write_lhe(tmp_path / "a.lhe", **options)}
    with pytest.raises(InputError, match="Give the process a cross_section"):
        run_simulation(process)
    assert run_simulation(process | {"cross_section": "7 pb"})["top"].cross_section_pb == 7


def test_sherpa_cross_section_agrees_with_the_r_ratio(run_simulation, shared):
    process = {"lhe": shared / "lhe-public/sherpa-3.0.1-eejjj.lhe", "levels": "parton"}
    sample = run_simulation(process, energy="44 GeV")["top_parton"]
    # σ(μμ) = 86.8 nb GeV² / s. R is 11/3 for five flavours, and about 4.1 with QCD and the Z.
    expected_pb = 4.1 * 86.8e3 / 44**2
    assert sample.cross_section_pb == pytest.approx(expected_pb, rel=0.2)
    assert sample.cross_section_error_pb == pytest.approx(expected_pb / math.sqrt(100), rel=0.2)


@pytest.mark.parametrize(
    ("name", "energy", "process", "message"),
    [
        ("madgraph-ttbar-nlo.lhe.gz", "13 TeV", {}, "MC@NLO.*HERWIG6"),
        ("madgraph5-3.5.8-pp_to_jj.lhe.gz", "13 TeV", MERGING, "not made for MLM"),
        ("madgraph-2.2.1-Z-mlm.lhe.gz", "7 TeV", MERGING, "max_jets to 2"),
        ("sherpa-3.0.1-eejjj.lhe", "44 GeV", {}, "merged by Sherpa"),
    ],
)
def test_public_file_is_not_showered_incorrectly(
    run_simulation, shared, name, energy, process, message
):
    with pytest.raises(InputError, match=message):
        run_simulation({"lhe": shared / "lhe-public" / name, **process}, energy=energy)


@pytest.mark.parametrize(
    ("options", "process", "message"),
    [
        ({"header": " PYTHIA8 = parton_shower"}, {}, "MC@NLO.*PYTHIA8"),
        ({"trailer": "#aMCatNLO 1 0\n"}, {"levels": "parton"}, "MC@NLO"),
        ({"header": "file generated with POWHEG-BOX-V2"}, {}, "vetoed shower"),
        ({"strategy": 2, "picobarns": (1, 2)}, {}, "IDWTUP = 2"),
        ({"header": UNMERGED_CARD}, MERGING, "not made for MLM"),
        ({"codes": (23, 21)}, MERGING, "not made for MLM"),
        ({"header": MLM_CARD}, {"merging": {"max_jets": 1, "xqcut": 10}}, "merging.xqcut"),
        ({"header": MLM_CARD}, {"merging": {"max_jets": 1, "qcut": 22}}, "merging.qcut"),
        ({"header": MLM_CARD, "codes": (23, 21, 1)}, MERGING, "max_jets to 2"),
        ({"header": MLM_CARD, "weights": [1] * 200}, MERGING, "Remove merging"),
        ({"codes": (11, -11)}, {"decays": {"Z": "mu"}}, "no undecayed particle 23"),
        ({}, {"levels": "parton", "events": 5}, "Remove events"),
    ],
)
def test_settings_that_contradict_the_file_are_refused(
    run_simulation, write_lhe, tmp_path, options, process, message
):
    with pytest.raises(InputError, match=message):
        run_simulation({"lhe": write_lhe(tmp_path / "a.lhe", **options), **process})


def test_partons_exempt_from_matching_are_not_counted(run_simulation, write_lhe, tmp_path):
    scales = '<scales pt_clust_2="13000.0" pt_clust_3="40.0"></scales>\n'
    path = write_lhe(tmp_path / "a.lhe", header=MLM_CARD, codes=(25, 1, 21), trailer=scales)
    assert run_simulation({"lhe": path, **MERGING})["top"].events == 10


def test_a_gzipped_copy_is_refused(run_simulation, write_lhe, tmp_path):
    with pytest.raises(InputError, match=r"a\.lhe\.gz repeats .*a\.lhe"):
        run_simulation({"lhe": [write_lhe(tmp_path / name) for name in ("a.lhe", "a.lhe.gz")]})


def test_merged_parton_level_has_the_merged_cross_section(run_simulation, write_lhe, tmp_path):
    path = write_lhe(tmp_path / "a.lhe", header=MLM_CARD, codes=(23, 21))
    process = {"lhe": path, "decays": {"Z": "e"}, "levels": ["parton", "detector"], **MERGING}
    # The stand-in vetoes every other event, and has a branching fraction of 0.1.
    sizes = [sample.cross_section_pb for sample in run_simulation(process).values()]
    assert sizes == pytest.approx([0.15, 1.5])


def test_a_job_with_the_first_summary_format_is_resumed(run_simulation, stand_ins, tmp_path):
    process = {"madgraph": {"generate": "p p > t t~"}}
    expected = run_simulation(process, events=10)
    (path,) = tmp_path.glob("sim/samples/top/madgraph-*/1-10/job.json")
    job = json.loads(path.read_text())
    job["lhe"] |= {"for_merging": None, "merged_otherwise": False}
    path.write_text(json.dumps(job))
    assert run_simulation(process, events=10) == expected
    assert (stand_ins.calls("madgraph"), stand_ins.calls("shower")) == (["10"], ["1"])


def test_job_file_of_each_fault_file_is_valid_xml(shared, tmp_path):
    for path in (shared / "faults/lhe").iterdir():
        copy_events(path, tmp_path / "job.lhe", skip=1, events=2)
        events = ElementTree.parse(tmp_path / "job.lhe").findall("event")
        rows = [event.text.strip().splitlines() for event in events]
        assert [(len(lines), float(lines[3].split()[6])) for lines in rows] == [(5, 300), (5, 400)]
        assert summarise(tmp_path / "job.lhe").events == 2


@pytest.mark.parametrize(
    ("process", "shared_settings", "message"),
    [
        ({"lhe": "a.lhe", **MERGING}, {"levels": "parton"}, "only after the shower"),
        (
            {"lhe": "a.lhe", "filter": {"leptons": 1}, **MERGING},
            {"levels": ["parton", "detector"]},
            "merging efficiency",
        ),
        ({"lhe": "a.lhe", "decays": {"Z": "e"}}, {"levels": "parton"}, "decays has no effect"),
        ({"lhe": "a.lhe"}, {"levels": "parton", "preselection": {"ht": 9}}, "preselection: has no"),
        ({"lhe": "a.lhe", "pythia": "PhaseSpace:pTHatMin = 9"}, {}, "no effect on events from"),
        ({"lhe": "a.lhe", "pythia": "JetMatching:qCut = 9"}, {}, "no effect without merging"),
        ({"pythia": "Beams:eA = 100"}, {}, "use energy"),
        (TOP_PAIRS | {"kind": "background", "train": False}, {}, "no effect on a background"),
        ({"pythia": "6:m0 = $m", "scan": {"m": 1}, "parameters": {"m": 2}}, {}, "scan overrides"),
        (TOP_PAIRS, {"preselection": {"lepton_pt": 20}}, "no effect without leptons"),
        (TOP_PAIRS, {"detector": {"skip": "GenJetFinder", "keep": "GenJet"}}, "is in skip"),
        (TOP_PAIRS, {"detector": {"skip": "A", "set": {"A.B": 1}}}, "A is in skip"),
    ],
)
def test_a_setting_without_effect_is_refused(run_simulation, process, shared_settings, message):
    with pytest.raises(InputError, match=message):
        run_simulation(process, events=10, **shared_settings)


def test_a_pythia_card_cannot_enable_merging(run_simulation, write_lhe, tmp_path):
    (tmp_path / "a.cmnd").write_text("JetMatching:merge = on\n")
    with pytest.raises(InputError, match="has JetMatching:merge = on"):
        run_simulation({"lhe": write_lhe(tmp_path / "a.lhe"), "pythia_card": tmp_path / "a.cmnd"})


def test_a_preset_can_be_restricted_to_the_parton_level():
    assert load_simulation({"extends": "monojet", "levels": "parton"}).levels == ["parton"]
