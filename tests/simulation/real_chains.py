"""Small runs of the real generators. `make test-generators` installs them and runs this file."""

import gzip
import re
import shutil
import subprocess

import awkward as ak
import pytest
import uproot
from distributed import LocalCluster

import bsmkit
from bsmkit.configs import DEMOS
from bsmkit.simulation import simulate
from bsmkit.simulation.generators import find_generators
from bsmkit.simulation.logs import GeneratorError

Z_TO_LEPTONS = 0.101


def agrees(sample, picobarns):
    """Within 5% and three times the sample's error."""
    margin = 0.05 * picobarns + 3 * sample.cross_section_error_pb
    return abs(sample.cross_section_pb - picobarns) < margin


def one(out, process, events=100, **shared):
    settings = {"energy": "13 TeV", "pythia": "PartonLevel:MPI = off", "events": events, **shared}
    settings["processes"] = {"x": {"kind": "signal", **process}}
    return simulate(settings, out, workers=1)["x"]


def tree(sample):
    return uproot.open(sample.files[0])["Delphes"]


@pytest.fixture(scope="module")
def fcnc(tmp_path_factory):
    out = tmp_path_factory.mktemp("madgraph") / "a $folder; 'of' mine?#1"
    config = {"extends": "dilepton", "processes": {"tz_fcnc": {"levels": ["parton", "detector"]}}}
    return simulate(config, out, events=300, only=["tz_fcnc"], workers=1)


def test_pythia_gives_t_pairs_that_a_study_selects(tmp_path):
    config = {"extends": "dilepton", "events_per_job": 150}
    sample = simulate(config, tmp_path / "sim", events=300, only=["tt_1200"], workers=1)["tt_1200"]
    assert agrees(sample, 2.785e-3)
    results = bsmkit.run(tmp_path / "sim" / "samples.yaml", tmp_path / "study", until="events")
    # 150 /fb of 2.785 fb, of which 20.3% are selected.
    assert results.cutflow["yield"].iloc[-1] == pytest.approx(85, rel=0.4)
    assert results.events("tt_1200")["event"].is_unique


def test_an_emission_splits_a_slice_in_two(tmp_path):
    only = ["ttbar_pt250_500_*"]
    hard, soft = simulate("dilepton", tmp_path, events=150, only=only, workers=1).values()
    assert agrees(hard, 0.296)
    assert agrees(soft, 2.93)


def test_madgraph_gives_tz_with_the_forced_decay_in_its_cross_section(fcnc):
    assert agrees(fcnc["tz_fcnc_parton"], 0.165)
    assert agrees(fcnc["tz_fcnc"], 0.01656)
    assert tree(fcnc["tz_fcnc"]).num_entries == fcnc["tz_fcnc"].events_in_files > 50


def test_a_filter_on_an_lhe_file_agrees_with_the_forced_decay(fcnc, tmp_path):
    partons = fcnc["tz_fcnc_parton"]
    sample = one(tmp_path, {"lhe": partons.files, "filter": {"leptons": 2}}, events=None)
    assert agrees(sample, partons.cross_section_pb * Z_TO_LEPTONS)


def test_a_decay_table_in_an_lhe_file_does_not_undo_a_forced_decay(fcnc, tmp_path):
    partons = fcnc["tz_fcnc_parton"]
    text = gzip.decompress(partons.files[0].read_bytes()).decode()
    text = re.sub(r"(?m)^ +23( +1 )", r" 25\1", text)
    table = "DECAY 25 4e-3\n 0.9 2 5 -5\n 0.1 2 22 22"
    (tmp_path / "h.lhe").write_text(re.sub(r"(?mi)^DECAY +25 .*$", table, text))
    sample = one(tmp_path / "sim", {"lhe": tmp_path / "h.lhe", "decays": {"H": "photon"}})
    assert agrees(sample, 0.1 * partons.cross_section_pb)


def test_dark_matter_is_invisible_whatever_its_code(fcnc, tmp_path):
    text = gzip.decompress(fcnc["tz_fcnc_parton"].files[0].read_bytes()).decode()
    (tmp_path / "dark.lhe").write_text(re.sub(r"(?m)^ +23( +1 )", r" 52\1", text))
    process = {"lhe": tmp_path / "dark.lhe", "pythia": "52:mayDecay = off"}
    met = tree(one(tmp_path / "sim", process))["MissingET/MissingET.MET"].array()
    assert ak.mean(met) > 120


def test_a_job_repeats_and_obeys_the_detectors_changes(tmp_path):
    detector = {"set": {"FastJetFinder.JetPTMin": 100}, "keep": ["Jet", "Particle"]}
    first, second = (
        tree(one(tmp_path / name, {"pythia": "Top:gg2ttbar = on"}, 20, detector=detector))
        for name in "ab"
    )
    pt = first["Jet/Jet.PT"].array()
    assert pt.tolist() == second["Jet/Jet.PT"].array().tolist()
    assert ak.min(pt) > 100
    assert {name for name in first.keys(recursive=False) if "_size" not in name} == {
        *("Event", "Weight", "Jet", "Particle")
    }


@pytest.mark.parametrize(
    ("process", "cause"),
    [
        ({"pythia": "Top:gg2ttbarr = on"}, "Top:gg2ttbarr"),
        ({"pythia": "Tune:pp = 18"}, "no process switched on"),
        ({"pythia": "Top:all = on", "decays": {"tau": "mu"}}, "15 is no resonance"),
        ({"pythia": "WeakSingleBoson:ffbar2gmZ = on", "slices": [0, 100]}, "no pT to slice"),
        ({"madgraph": {"generate": "p p > unicorn t"}}, "No particle unicorn"),
    ],
)
def test_a_failure_shows_its_cause(process, cause, tmp_path):
    with pytest.raises(GeneratorError, match=cause):
        one(tmp_path, process)


def test_a_ufo_model_is_read_from_any_path(tmp_path):
    model = tmp_path / "my $model; 1-2"
    shutil.copytree(find_generators().home("MadGraph") / "models" / "sm", model)
    madgraph = {"model": model, "generate": "p p > t t~", "parameters": {"mtt": 1}}
    with pytest.raises(bsmkit.BsmkitError, match='Did you mean "mt"'):
        one(tmp_path / "sim", {"madgraph": madgraph})


def test_a_cluster_simulates_the_events_that_this_machine_does(tmp_path):
    config = {"extends": "dilepton", "events_per_job": 20}
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        here, there = (
            simulate(config, tmp_path / name, events=40, only=["tt_1200"], workers=workers)
            for name, workers in (("here", 2), ("there", cluster))
        )
    assert len(there["tt_1200"].files) == 2
    assert here["tt_1200"].cross_section_pb == there["tt_1200"].cross_section_pb
    jets = (tree(sample["tt_1200"])["Jet.PT"].array() for sample in (here, there))
    assert ak.array_equal(*jets)


def test_invalid_xml_is_showered_like_the_clean_file(fcnc, tmp_path):
    (clean_path,) = fcnc["tz_fcnc_parton"].files
    text = "<!-- a comment -->\n" + gzip.decompress(clean_path.read_bytes()).decode()
    weights = '<initrwgt>\n<weightgroup>\n<weight id="1">a</weight>\n</weightgroup>\n</initrwgt>'
    for original, replacement in {
        "</MGRunCard>": f"30 < pt & \x1b[1m\n</MGRunCard>\n{weights}",
        "</init>": "# one process\n</init>",
        "</event>": "1 2 0.5\n</event>",
        "</LesHouchesEvents>": "</LesHouchesEvent>",
    }.items():
        text = text.replace(original, replacement)
    (tmp_path / "a.lhe").write_bytes(gzip.compress(text.encode()))
    expected, actual = (
        tree(one(tmp_path / name, {"lhe": path}, 20))["Jet.PT"].array()
        for name, path in (("clean", clean_path), ("invalid", tmp_path / "a.lhe"))
    )
    assert ak.array_equal(actual, expected)


def test_a_pythia_process_is_not_mixed_with_lhe_events(fcnc, tmp_path):
    with pytest.raises(GeneratorError):
        one(tmp_path, {"lhe": fcnc["tz_fcnc_parton"].files, "pythia": "Top:all = on"})


def test_root_reads_the_same_fixed_size_branch_from_a_skim(tmp_path):
    source = DEMOS["dilepton"].parent / "tt_1200.root"
    sample = {"files": source, "kind": "signal", "cross_section": "1 fb", "sum_of_weights": "files"}
    study = {"extends": "dilepton", "cuts": {"ht": None}, "samples": {"tt": sample}}
    (skim,) = bsmkit.skim(study, tmp_path, workers=1).samples["tt"].files
    root = find_generators().program("ROOT").with_name("root")

    def scan(path):
        macro = 'Delphes->SetScanField(0); Delphes->Scan("FatJet.Tau:FatJet.Tau[0][1]", "", "", 9);'
        command = [root, "-l", "-b", "-q", path, "-e", macro + "exit(0);"]
        output = subprocess.run(
            command, capture_output=True, text=True, env=find_generators().environment, check=True
        )
        return [line for line in output.stdout.splitlines() if line.startswith("*")]

    assert len(scan(source)) > 100
    assert scan(skim) == scan(source)
