import math

import pytest

from bsmkit.simulation import simulate
from bsmkit.simulation.lhe import summarise
from bsmkit.simulation.lhe_writer import copy_events
from bsmkit.simulation.logs import GeneratorError
from bsmkit.simulation.madgraph_cards import with_parameters
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.usefixtures("stand_ins")

TOPS = {"generate": "p p > t t~"}
JETS = {"generate": ["p p > z j", "p p > z j j"]}


@pytest.fixture
def make(config, tmp_path):
    return lambda process, **shared: simulate(
        config(process, **shared), tmp_path / "sim", workers=1
    )


@pytest.mark.parametrize(
    ("changes", "share"),
    [
        ({}, 1),
        ({"decays": {"W": "e"}}, 0.1),
        ({"filter": {"leptons": 2}}, 0.5),
        ({"merging": {"max_jets": 2}, "decays": {"Z": ["e", 13]}}, 0.05),
    ],
)
def test_the_cross_section_has_decays_filters_and_merging_in_it(make, changes, share):
    sample = make({"madgraph": TOPS, **changes}, preselection={"ht": 100})["top"]
    assert sample.cross_section_pb == pytest.approx(1.73 * share)
    assert sample.sum_of_weights == pytest.approx(20 * 1.73 * share)
    assert sample.events_in_files < sample.events


def test_a_filter_counts_weights_and_adds_its_binomial_error(make, write_lhe, tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [3, 1, 3, -1] * 5, picobarns=(1.0, 2.0))
    sample = make({"lhe": path, "filter": {"leptons": 1}})["top"]
    assert sample.cross_section_pb == pytest.approx(3.0 * 30 / 30)
    path = write_lhe(tmp_path / "b.lhe")
    sample = make({"lhe": path, "filter": {"leptons": 1}})["top"]
    assert sample.cross_section_error_pb == pytest.approx(3 * math.sqrt(0.25 / 20), rel=1e-3)


def test_a_scan_makes_a_family_at_both_levels(make):
    madgraph = TOPS | {"parameters": {"MT": "$mass"}}
    process = {"madgraph": madgraph, "scan": {"mass": [200, 300]}, "role": "wimp"}
    samples = make(process, levels=["parton", "detector"], events=10)
    assert list(samples) == ["top_200", "top_200_parton", "top_300", "top_300_parton"]
    assert [sample.cross_section_pb for sample in samples.values()] == [2, 2, 3, 3]
    labels = {"kind": "signal", "group": "top_300", "family": "top", "role": "wimp"}
    assert samples["top_300"].labels == labels | {"parameters": {"mass": 300}}
    assert samples["top_300_parton"].labels == samples["top_300"].labels | {"level": "parton"}


def test_madgraph_runs_again_only_for_more_events(make, stand_ins):
    make({"madgraph": TOPS}, events=10)
    make({"madgraph": TOPS}, events=10, detector={"set": {"FastJetFinder.ParameterR": 0.4}})
    assert make({"madgraph": TOPS}, events=15)["top"].events == 15
    assert stand_ins.calls("madgraph") == ["10", "5"]
    assert stand_ins.calls("shower") == ["1", "1", "11"]


def test_the_cards_hold_the_energy_the_cuts_and_the_merging(make, tmp_path):
    madgraph = JETS | {"run": {"ptj": 30, "ptj1min": 130}}
    (file,) = make({"madgraph": madgraph, "merging": {"max_jets": 2}}, energy="14 TeV", events=10)[
        "top"
    ].files
    (run_card,) = tmp_path.glob("sim/samples/top/madgraph-*/1-10/run_card.dat")
    lines = run_card.read_text().splitlines()
    assert {" 7000.0 = ebeam2", " 30 = ptj", " 0 = ptjmax", " 130 = ptj1min"} <= set(lines)
    assert {" 1 = ickkw", " 20.0 = xqcut"} <= set(lines)
    lines = (file.parent / "pythia.cmnd").read_text().splitlines()
    assert {"JetMatching:qCut = 30.0", "JetMatching:nQmatch = 5"} <= set(lines)


def test_own_models_and_cards_may_stand_at_any_path(make, stand_ins, tmp_path):
    own = tmp_path / "my $files; 'here'"
    (own / "model-1").mkdir(parents=True)
    (own / "model-1" / "particles.py").touch()
    (own / "param.dat").write_text("Block MASS\n 6 4.0e+02 # MT\n")
    (own / "shower.cmnd").write_text("Tune:pp = 21\n")
    madgraph = TOPS | {"model": own / "model-1", "param_card": own / "param.dat"}
    process = {"madgraph": madgraph, "pythia_card": own / "shower.cmnd"}
    sample = make(process, events=10)["top"]
    assert sample.cross_section_pb == pytest.approx(4)
    assert "Tune:pp = 21" in (sample.files[0].parent / "pythia.cmnd").read_text()
    (own / "model-1" / "particles.py").write_text("# changed")
    make(process, events=10)
    assert len(stand_ins.calls("madgraph")) == 2


@pytest.mark.parametrize(
    ("madgraph", "error", "message"),
    [
        ({"generate": "p p > unicorn"}, GeneratorError, "No particle unicorn"),
        (TOPS | {"run": {"ptj": 9000}}, GeneratorError, "made no events.\n.*zero cross section"),
        (TOPS | {"parameters": {"mtt": 1}}, InputError, 'parameters: .*Did you mean "mt"'),
        (TOPS | {"parameters": {"mass 24": 1}}, InputError, "no free parameter"),
        (TOPS | {"run": {"ptj1mim": 1}}, InputError, 'run: .*Did you mean "ptj1min"'),
        (TOPS | {"model": "fcnk"}, InputError, 'model: .*Did you mean "fcnc"'),
        (TOPS | {"restriction": "ckm"}, InputError, "restriction: .*default"),
        (TOPS | {"run_card": "absent.dat"}, InputError, "run_card: there is no file"),
        (JETS, InputError, "overlap unless they are merged"),
    ],
)
def test_a_mistake_for_madgraph_is_named(make, madgraph, error, message):
    with pytest.raises(error, match=message):
        make({"madgraph": madgraph})


def test_a_parameter_takes_its_copies_along():
    card = "Block mass\n 2 5.0 # set of param :1*Msu1, 1*Msu2\n 4 5.0 # cl : Msu1\n 6 5.0 # MT\n"
    for name in ("msu2", "mass 2"):
        changed = with_parameters(card, {name: "9"}, "here")
        assert [line.split()[1] for line in changed.splitlines()[1:]] == ["9", "9", "5.0"]


def test_own_files_are_showered_once_each_event(make, write_lhe, stand_ins, tmp_path):
    files = [
        write_lhe(tmp_path / "a b.lhe", range(1, 16)),
        write_lhe(tmp_path / "c.lhe.gz", range(16, 21)),
    ]
    sample = make({"lhe": files, "cross_section": "7 fb"}, events=None)["top"]
    assert stand_ins.calls("shower") == ["1", "11", "16"]
    assert sample.sum_of_weights == sum(range(1, 21))
    assert sample.cross_section_pb == pytest.approx(0.007)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"energy": 14000}, "is at 14000 GeV"),
        ({"picobarns": (-1,)}, "Give the process a cross_section"),
        ({"picobarns": (9,)}, "repeat one calculation"),
        ({"header": " 1 = ickkw ! MLM"}, "was made for MLM"),
        ({"weights": []}, "holds no events"),
    ],
)
def test_a_file_that_would_mislead_is_refused(make, write_lhe, options, message, tmp_path):
    files = [write_lhe(tmp_path / "good.lhe"), write_lhe(tmp_path / "bad.lhe", **options)]
    with pytest.raises(InputError, match=f"bad.lhe .*{message}"):
        make({"lhe": files})


@pytest.mark.parametrize("name", ["cut.lhe", "cut.lhe.gz"])
def test_a_file_that_was_cut_short_is_refused(name, write_lhe, tmp_path):
    path = write_lhe(tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="truncated or damaged"):
        summarise(path)


@pytest.mark.parametrize(
    ("behaviour", "message"), [("short", "stopped after 1 of 10"), ("veto", "no event of top")]
)
def test_a_shower_that_loses_the_events_stops_the_run(make, behaviour, message):
    with pytest.raises(GeneratorError, match=message):
        make({"madgraph": TOPS, "pythia": f"Main:spareWord1 = {behaviour}"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text + text, "has events after its end"),
        (lambda text: text.replace("</event>", "", 1), "after 0 whole events .*no </event>"),
        (lambda text: text.replace("777", "nan"), "after 1 whole events .*has the weight nan"),
    ],
)
def test_a_file_that_would_be_miscounted_is_refused(damage, message, write_lhe, tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [1, 777, 3])
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        summarise(path)


def test_a_job_gets_its_events_as_weighted_ones(write_lhe, tmp_path):
    source = write_lhe(tmp_path / "all.lhe", [1, 2, 3, 4], strategy=1)
    copy_events(source, tmp_path / "part.lhe", skip=1, events=2)
    assert summarise(tmp_path / "part.lhe").sum_of_weights == 5
    assert " 0 0 1 1 -4 1\n" in (tmp_path / "part.lhe").read_text()


def test_a_real_file_has_the_cross_section_of_its_sample(shared):
    summary = summarise(shared / "monojet" / "alp.lhe.gz")
    assert (summary.events, summary.energy) == (3000, 14000)
    assert summary.cross_section_pb == pytest.approx(0.0804, rel=0.01)
