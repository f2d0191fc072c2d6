"""From a folder of files to a first config."""

import glob
import gzip
import shutil
from itertools import count
from pathlib import Path

import pytest

import bsmkit
from bsmkit.analysis.starter.init import init
from bsmkit.analysis.starter.names import guess_kind, without_counters
from bsmkit.configs import load_study
from bsmkit.configs.schema import FOLDER
from bsmkit.simulation.record import SimulatedSample, write_record
from bsmkit.support.errors import InputError
from bsmkit.support.folder import open_folder

EVENTS = 4
PYTHIA = "<MGPythiaCard>\nMain:numberOfEvents = -1\n! 23:onMode = off\n{}</MGPythiaCard>\n"


def banner(pb=2.5, ickkw=0, mass=100, seed=1, events=EVENTS, more=""):
    return (
        f'<LesHouchesEvents version="3.0">\n<header>\n<MGRunCard>\n {seed} = iseed\n'
        f" {ickkw} = ickkw ! 0 no matching\n -1.0 = ktdurham\n</MGRunCard>\n<slha>\nBlock mass\n"
        f" 1000022 {mass}\nDECAY 1000022 0.0e+00\nDECAY 6 1.5\n</slha>\n<MGGenerationInfo>\n"
        f"#  Number of Events : {events}\n#  Integrated weight (pb) : {pb}\n</MGGenerationInfo>\n"
        f"{more}</header>\n"
    )


def write_lhe(path, code=1000022, pb=2.5, events=EVENTS, **settings):
    start = f"<init>\n2212 2212 7000 7000 0 0 1 1 -4 1\n{pb} 0.01 {pb} 1\n</init>\n"
    event = (
        f"<event>\n2 1 {pb} 100 0.1 0.1\n21 1 0 0 0 0 200 0 0 200 0 0 9\n"
        f"{code} 1 0 0 0 0 -200 0 0 224 100 0 9\n</event>\n"
    )
    text = banner(pb, events=events, **settings) + start + event * events + "</LesHouchesEvents>\n"
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.fixture
def delphes(tmp_path, write_delphes, random_events):
    """Write a file under `tmp_path`. With jets alone, it allows only the monojet presets."""
    seeds = count()

    def write(name, *, whole=False):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        events = random_events(EVENTS, seed=next(seeds), hardness=3)
        few = {collection: events[collection] for collection in ("Event", "Jet")}
        return write_delphes(tmp_path / name, events if whole else few)

    return write


def names_of(start):
    return {name: [file.name for file in sample.files] for name, sample in start.samples.items()}


@pytest.mark.parametrize(
    ("names", "samples"),
    [
        ("ttbar_250_001 ttbar_250_002 ttbar_500_001", "ttbar_250 ttbar_500"),
        ("ttbar_1 ttbar_2 ttbar_3", "ttbar"),
        ("tt_1200_1 tt_1200_2", "tt_1200"),
        ("alp_job7 alp_job31", "alp"),
        ("alp_017 alp_018 alp_020", "alp"),
        ("tt_1000 tt_1200 tt_0800", None),
        ("ttbar_0 ttbar_250 ttbar_500", None),
        ("susy1 susy2 susy3", None),
        ("zprime_1 zprime_2 zprime_3", None),
        ("alp_001 alp_010 alp_100", None),
        ("alp_005 alp_010", None),
        ("alp_m_01 alp_m_02", None),
        ("higgs_124 higgs_125 higgs_126", None),
    ],
)
def test_jobs_are_merged_and_masses_and_slices_are_not(names, samples):
    assert set(without_counters(names.split()).values()) == set((samples or names).split())


def test_the_kind_is_guessed_from_whole_words():
    names = ("ZJets_pt500", "tt_1200", "data_2018", "data_like", "signal_ww", "smuon")
    assert list(map(guess_kind, names)) == ["background", "signal", "data", *["signal"] * 3]
    names = ("zprime_ttbar_2000", "H_WW_300", "DYJetsToLL", "mc_TTToSemiLeptonic", "tz_bkg")
    assert list(map(guess_kind, names)) == [*["signal"] * 2, *["background"] * 3]


def test_a_run_refuses_the_blanks_and_takes_the_filled_config(tmp_path, delphes, cli):
    for name in ("ttbar_250_001", "ttbar_250_002", "ttbar_500_001", "tt_1200"):
        delphes(f"{name}.root", whole=True)
    write_lhe(tmp_path / "tt_1200.lhe", code=6)
    shutil.copy(tmp_path / "tt_1200.root", tmp_path / "z_copy.root")
    (tmp_path / "broken.root").write_bytes(b"root")
    done, config = cli("init", tmp_path), tmp_path / "analysis.yaml"
    text = config.read_text()
    assert text.startswith(f"# yaml-language-server: $schema={(FOLDER / 'search.json').as_uri()}\n")
    assert (done.status, "extends: dilepton" in text) == (0, True)
    for name in ("broken.root: cannot read", "z_copy.root: holds the", "tt_1200.lhe: is a parton"):
        assert name in done.err
        assert f"# - {name}" in text
    refused = cli("run", config, "--out", tmp_path / "results")
    assert refused.status == 2
    assert "no cross_section for tt_1200, ttbar_250, ttbar_500" in refused.err

    config.write_text(filled := text.replace("cross_section: ", "cross_section: 1 pb "))
    assert load_study(config).groups("background") == {"ttbar": ["ttbar_250", "ttbar_500"]}
    cutflow = bsmkit.run(config, tmp_path / "results", until="events", workers=1).cutflow
    assert cutflow[cutflow["cut"] == "all"]["events"].tolist() == [4, 8, 4]
    assert "will not be replaced" in cli("init", tmp_path).err
    assert config.read_text() == filled


def test_odd_names_survive_yaml(tmp_path, delphes):
    names = ["no", "1200", "1e3", "null", "a b", "é#ü", "x[1]", "x1", "*", "~t", "a: 'b\"", "l\nm"]
    for name in names:
        delphes(f"{name}.root")
    samples = load_study(init(tmp_path).config).samples
    found = {n: [Path(p).name for p in glob.glob(s.files[0])] for n, s in samples.items()}  # noqa: PTH207
    assert found == {name: [f"{name}.root"] for name in names}


def test_an_lhe_file_beside_a_delphes_file_is_its_parton_level(tmp_path, delphes):
    delphes("zjets.root"), delphes("alp.root"), write_lhe(tmp_path / "alp.lhe.gz")
    start = init(tmp_path)
    config = load_study(start.config)
    assert start.preset == "monojet"
    assert config.processes("parton") == {"alp": ["alp_parton"]}
    sizes = {name: sample.cross_section for name, sample in config.samples.items()}
    assert sizes == {"alp": 2500, "alp_parton": 2500, "zjets": None}
    assert "2.5 pb  # from MadGraph's banner in alp.lhe.gz" in start.config.read_text()
    summary = bsmkit.inspect(tmp_path / "alp.lhe.gz")
    assert (summary.events, summary.sum_of_weights, summary.warnings) == (EVENTS, 10, [])


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        ({"ickkw": 1}, "vetoes of merging"),
        ({"code": 6}, "decays of the particles 6"),
        ({"code": 15}, "decays of the particles 15"),
        ({"events": 9}, "for 9 events and the file has 4"),
        ({"more": PYTHIA.format("23:onIfAny = 11\n")}, "forces decays"),
    ],
)
def test_a_banner_is_not_trusted_where_the_shower_may_have_changed_it(
    tmp_path, delphes, settings, doubt
):
    delphes("x.root"), write_lhe(tmp_path / "x.lhe", **settings)
    samples = init(tmp_path, preset="monojet").samples
    parton_size = None if "ickkw" in settings else "2.5 pb"
    assert (samples["x"].cross_section, samples["x_parton"].cross_section) == (None, parton_size)
    assert "says 2.5 pb" in samples["x"].origin
    assert doubt in samples["x"].origin


def test_madgraph_runs_are_merged_only_if_their_cards_agree(tmp_path, delphes):
    runs = {"a": [{"pb": 2.0}, {"pb": 2.2, "seed": 2}], "b": [{}, {"mass": 200}]}
    for process, jobs in runs.items():
        for number, settings in enumerate(jobs, start=1):
            file = delphes(f"{process}/Events/run_0{number}/tag_1_delphes_events.root")
            text = banner(**settings, more=PYTHIA.format(""))
            file.with_name(f"run_0{number}_tag_1_banner.txt").write_text(text)
    sizes = {name: sample.cross_section for name, sample in init(tmp_path).samples.items()}
    assert sizes == {"a": "2.1 pb", "b_run_01": "2.5 pb", "b_run_02": "2.5 pb"}


def test_a_simulation_gives_its_cross_sections_and_sums(tmp_path, delphes):
    file, old = (delphes(f"sim/samples/t/delphes-{k}/1-4/events.root", whole=True) for k in "ab")
    sample = SimulatedSample(
        files=[file],
        cross_section_pb=0.5,
        cross_section_error_pb=0.1,
        sum_of_weights=40,
        events=40,
        events_in_files=EVENTS,
        labels={"kind": "signal", "group": "t", "parameters": {"mass": 1e-05}},
    )
    with open_folder(tmp_path / "sim") as folder:
        write_record(folder, {"t": sample}, [], {"analysis": "dilepton"})
    start = init(tmp_path)
    assert load_study(start.config).samples == load_study(tmp_path / "sim/samples.yaml").samples
    assert "bsmkit simulate" in start.samples["t"].origin
    assert list(start.left_out) == [old.relative_to(tmp_path)]


def test_tables_of_two_jets_allow_dijet(tmp_path):
    header = "PTJ1,PTj2,Etaj1,Etaj2,phijj,MET,metphij1,metphij2\n"
    for number, name in enumerate(("sm", "alp")):
        (tmp_path / f"{name}.csv").write_text(f"{header}200,50,0,1,2,150,3,{number}\n")
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    (tmp_path / "eft.csv").write_text(f"{header}200,oops,0,1,2,150,3,1\n")
    start = init(tmp_path)
    assert '"oops" is no finite number' in start.left_out[Path("eft.csv")]
    assert (start.preset, names_of(start)) == ("dijet", {"alp": ["alp.csv"], "sm": ["sm.csv"]})
    assert "has no column" in start.left_out[Path("notes.csv")]
    assert load_study(start.config).samples["sm"].kind == "background"


def test_a_folder_with_nothing_to_read_gets_no_config(tmp_path):
    text = write_lhe(tmp_path / "cut.lhe").read_text()
    (tmp_path / "cut.lhe").write_text(text[:-30])
    with pytest.raises(InputError, match=r"has no Delphes file.*\n  cut\.lhe: is truncated"):
        init(tmp_path)
    assert not (tmp_path / "analysis.yaml").exists()


def test_two_simulations_of_one_background_are_not_added_silently(tmp_path, delphes):
    numbers = {"cross_section_pb": 0.5, "cross_section_error_pb": 0.1, "sum_of_weights": EVENTS}
    counts = {"events": EVENTS, "events_in_files": EVENTS}
    for name in "ab":
        file = delphes(f"{name}/samples/t/delphes-a/1-4/events.root", whole=True)
        labels = {"kind": "background", "group": "t"}
        sample = SimulatedSample(files=[file], labels=labels, **numbers, **counts)
        with open_folder(tmp_path / name) as folder:
            write_record(folder, {"t": sample}, [], {"analysis": "dilepton"})
    assert [sample.cross_section for sample in init(tmp_path).samples.values()] == ["0.5 pb", None]


PROCESS_CARD = "<MG5ProcCard>\ngenerate p p > z j\n</MG5ProcCard>\n"


@pytest.mark.parametrize(
    ("name", "settings", "sample_count"),
    [
        ("zjets_ext.lhe", {}, 1),
        ("more/second batch-lhe.gz", {"pb": 2.6}, 1),
        ("other.lhe", {"mass": 101}, 2),
        ("other.lhe", {"more": PROCESS_CARD.replace("z j", "z b")}, 2),
        ("other.lhe", {"pb": 9}, 2),
        ("zjets_pt500.lhe", {"more": PROCESS_CARD + "<madspin>decay z > e+ e-</madspin>"}, 2),
    ],
)
def test_files_of_one_calculation_form_one_sample(tmp_path, name, settings, sample_count):
    (tmp_path / "more").mkdir()
    write_lhe(tmp_path / "zjets.lhe", more=PROCESS_CARD)
    write_lhe(tmp_path / name, **{"seed": 2, "more": PROCESS_CARD} | settings)
    samples = init(tmp_path).samples
    assert (len(samples), len(samples["zjets"].files)) == (sample_count, 3 - sample_count)
    assert float(samples["zjets"].cross_section.split()[0]) == pytest.approx(2.5, abs=0.06)


@pytest.mark.parametrize(("names", "second_pb"), [(("a", "b"), 2.6), (("z_pt100", "z_pt200"), 2.5)])
def test_incomplete_banners_and_slices_are_not_joined(tmp_path, names, second_pb):
    write_lhe(tmp_path / f"{names[0]}.lhe")
    write_lhe(tmp_path / f"{names[1]}.lhe", pb=second_pb, seed=2)
    assert tuple(init(tmp_path).samples) == names


def test_delphes_files_of_one_calculation_form_one_sample_at_each_level(tmp_path, delphes):
    for seed, name in enumerate(("zjets", "second", "unshowered")):
        write_lhe(tmp_path / f"{name}.lhe", seed=seed)
    delphes("zjets.root"), delphes("second.root")
    assert names_of(init(tmp_path)) == {
        "zjets": ["second.root", "zjets.root"],
        "zjets_parton": ["second.lhe", "zjets.lhe", "unshowered.lhe"],
    }


def test_delphes_files_with_unknown_decays_are_not_joined(tmp_path, delphes):
    for seed, name in enumerate(("leptonic", "hadronic")):
        delphes(f"{name}.root"), write_lhe(tmp_path / f"{name}.lhe", code=6, seed=seed)
    assert {"leptonic", "hadronic"} <= init(tmp_path).samples.keys()


def test_an_extension_without_a_banner_joins_its_sample(tmp_path, delphes):
    delphes("zjets.root"), delphes("zjets_ext1.root")
    assert names_of(init(tmp_path)) == {"zjets": ["zjets.root", "zjets_ext1.root"]}


def test_a_gzipped_copy_is_left_out(tmp_path):
    write_lhe(tmp_path / "x.lhe"), write_lhe(tmp_path / "x.lhe.gz")
    assert names_of(init(tmp_path)) == {"x": ["x.lhe"]}


def test_a_run_card_without_ickkw_is_unmerged(tmp_path, delphes):
    delphes("x.root")
    path = write_lhe(tmp_path / "x.lhe")
    path.write_text(path.read_text().replace(" 0 = ickkw ! 0 no matching\n", ""))
    assert init(tmp_path).samples["x"].cross_section == "2.5 pb"


@pytest.mark.parametrize(
    "name", ["faults/lhe/merged_zjets.lhe", "lhe-public/madgraph-2.2.1-Z-mlm.lhe.gz"]
)
def test_a_merged_lhe_file_has_a_blank_cross_section(tmp_path, shared, name):
    shutil.copy(shared / name, tmp_path)
    (sample,) = init(tmp_path).samples.values()
    assert sample.cross_section is None
    assert "before the vetoes of merging" in sample.origin
