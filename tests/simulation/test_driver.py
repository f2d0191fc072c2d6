import json
import shutil

import pytest

import bsmkit
from bsmkit.configs import load_config
from bsmkit.simulation import simulate, simulated_samples
from bsmkit.simulation.logs import GeneratorError
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.usefixtures("stand_ins")


def seeds_in(out):
    jobs = (json.loads(path.read_text()) for path in sorted(out.glob("samples/*/*/*/job.json")))
    return [seed for job in jobs for seed in job["seeds"].values()]


def test_the_samples_block_runs_as_a_study_after_the_folder_is_moved(config, tmp_path):
    simulate(config(events=40, events_per_job=40, preselection={"ht": 300}), tmp_path / "sim")
    moved = shutil.move(tmp_path / "sim", tmp_path / "moved [1]")
    study = {"extends": str(moved / "samples.yaml"), "luminosity": "1 /pb"}
    cutflow = bsmkit.run(study, tmp_path / "results", until="events", workers=1).cutflow
    # The stand-in's file holds 10 of the 40 events that stand for 2 pb.
    assert list(cutflow["yield"][:2]) == pytest.approx([2.0, 2.0 * 10 / 40])
    sample = simulated_samples(moved)["top"]
    assert (sample.cross_section_pb, sample.sum_of_weights) == (2.0, 40)
    assert all(path.is_file() for path in sample.files)


@pytest.mark.parametrize(
    ("cuts", "key"), [({"ht": "ht > 200"}, "preselection"), ({"two_leptons": None}, "filter")]
)
def test_study_looser_than_the_simulation_is_refused(config, tmp_path, cuts, key):
    process = {"pythia": ["Top:gg2ttbar = on"], "filter": {"leptons": 2}}
    simulate(config(process, events=10, preselection={"ht": 300}), tmp_path / "sim")
    study = {"extends": str(tmp_path / "sim/samples.yaml"), "cuts": cuts}
    with pytest.raises(InputError, match=rf"samples\.top\.{key}: .*looser"):
        bsmkit.run(study, tmp_path / "results", until="events", workers=1)


def test_record_without_generator_cuts_takes_them_from_its_config(config, tmp_path):
    process = {"pythia": ["Top:gg2ttbar = on"], "filter": {"leptons": 2}}
    expected = simulate(config(process, events=10, preselection={"ht": 300}), tmp_path)
    record = json.loads((tmp_path / "simulation.json").read_text())
    for key in ("preselection", "filter"):
        del record["samples"]["top"]["labels"][key]
    (tmp_path / "simulation.json").write_text(json.dumps(record))
    assert simulated_samples(tmp_path) == expected


def test_the_recorded_config_gives_the_same_samples(config, stand_ins, tmp_path):
    process = {"madgraph": {"generate": "p p > t t~"}, "decays": {"W": "e"}, "levels": "detector"}
    first = simulate(config(process, events=10), tmp_path)
    recorded = json.loads((tmp_path / "simulation.json").read_text())["config"]
    assert simulate(recorded, tmp_path) == first
    assert len(stand_ins.calls("shower")) == 1


def test_a_folder_without_a_simulation_has_no_samples(tmp_path):
    assert simulated_samples(tmp_path) == {}


def test_a_record_from_a_later_version_is_refused(tmp_path):
    (tmp_path / "simulation.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="later bsmkit"):
        simulated_samples(tmp_path)


def test_seeds_are_distinct_recorded_and_independent_of_the_workers(config, tmp_path):
    settings = config({"pythia": ["Top:all = on"], "slices": [0, 100]})
    simulate(settings, tmp_path / "one", workers=1)
    simulate(settings, tmp_path / "two", workers=2)
    seeds = seeds_in(tmp_path / "one")
    assert len(set(seeds)) == 8
    assert seeds == seeds_in(tmp_path / "two")
    job = min((tmp_path / "one").glob("samples/*/*/*"))
    assert f"Random:seed = {seeds[0]}\n" in (job / "pythia.cmnd").read_text()
    assert (job / "detector.tcl").read_text().endswith(f"set RandomSeed {seeds[1]}\n")
    assert (job / "shower.log").is_file()


def test_more_events_add_jobs_and_fewer_lose_none(config, stand_ins, tmp_path):
    for events in (15, 15, 30, 5):
        sample = simulate(config(), tmp_path / "sim", events=events, workers=1)["top"]
    assert stand_ins.calls("shower") == ["1", "11", "16", "26"]
    assert sample.events == 30
    # The first job gave 2 pb from 10 events, and the others 5 pb from 20.
    assert sample.cross_section_pb == pytest.approx(4.0)


def test_a_crash_stops_the_run_with_its_cause_and_a_rerun_resumes(config, stand_ins, tmp_path):
    (stand_ins.home / "crash-at-11").touch()
    with pytest.raises(GeneratorError, match=r"(?s)processes.top.*crashed.*not found.*Top:typo"):
        simulate(config(events=40), tmp_path / "sim", workers=1)
    assert [path.name for path in (tmp_path / "sim").glob("samples/*/*/*")] == ["1-10"]
    assert not (tmp_path / "sim" / "samples.yaml").exists()
    (stand_ins.home / "crash-at-11").unlink()
    assert simulate(config(events=40), tmp_path / "sim", workers=1)["top"].events == 40
    assert stand_ins.calls("shower") == ["1", "11", "11", "21", "31"]


def test_a_clean_exit_without_events_stops_the_run(cli, config, tmp_path):
    path = tmp_path / "sim.yaml"
    path.write_text(json.dumps(config({"pythia": ["Main:spareWord1 = silent"]})))
    ended = cli("simulate", path, "--out", tmp_path / "sim")
    assert ended.status == 2
    assert "made no events.\n  nothing to do" in ended.err


def test_other_settings_make_new_events_and_keep_the_old(config, stand_ins, tmp_path, capsys):
    first = simulate(config(events=10), tmp_path / "sim")["top"]
    second = simulate(config(events=10, seed=2), tmp_path / "sim")["top"]
    assert "kept, and not used" in capsys.readouterr().err
    assert first.files != second.files
    assert simulate(config(events=10), tmp_path / "sim")["top"] == first
    assert len(stand_ins.calls("shower")) == 2


def test_only_adds_to_the_samples_that_the_folder_has(config, tmp_path):
    settings = config({"pythia": ["Top:all = on"], "slices": [0, 100, 200]}, events=10)
    simulate(settings, tmp_path / "sim", only=["top_pt0_*"])
    samples = simulate(settings, tmp_path / "sim", only=["top_pt200_inf"])
    assert list(samples) == ["top_pt0_100", "top_pt200_inf"]
    with pytest.raises(InputError, match='Did you mean "top"'):
        simulate(settings, tmp_path / "sim", only=["tpo"])


def test_a_damaged_job_is_named_and_not_replaced(config, tmp_path):
    (damaged,) = simulate(config(events=10), tmp_path / "sim")["top"].files
    damaged.write_text("mine")
    with pytest.raises(InputError, match="1-10: is not as"):
        simulate(config(events=10), tmp_path / "sim")
    assert damaged.read_text() == "mine"


def test_a_users_samples_file_is_refused_before_any_work(config, stand_ins, tmp_path):
    (tmp_path / "samples.yaml").write_text("mine")
    with pytest.raises(InputError, match="did not write this file"):
        simulate(config(), tmp_path)
    assert stand_ins.calls("shower") == []


@pytest.mark.parametrize("name", ["../up", "a b; touch x $(touch x) 'q\"", "two\nlines*", "1e3"])
def test_any_name_stays_in_the_folder_and_out_of_the_cards(name, config, tmp_path):
    process = {"kind": "signal", "madgraph": {"generate": "p p > t t~"}}
    out = tmp_path / "a $folder; 'of' mine"
    (file,) = simulate(config(events=10, processes={name: process}), out)[name].files
    assert file.resolve().is_relative_to(out / "samples")
    assert load_config(out / "samples.yaml").samples[name].group == name
    cards = [path for kind in ("mg5", "dat", "cmnd", "tcl") for path in out.rglob(f"*.{kind}")]
    assert len(cards) == 5
    assert not any(name in path.read_text() for path in cards)


def test_the_command_prints_each_cross_section(cli, config, tmp_path):
    path = tmp_path / "sim.yaml"
    path.write_text(json.dumps(config()))
    ended = cli("simulate", path, "--out", tmp_path / "sim", "--events", 10)
    assert ended.status == 0
    assert ended.out.splitlines()[1].split() == ["top", "10", "10", "2", "±", "0.1", "pb"]
