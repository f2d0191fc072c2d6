"""Samples that lack generated events, or repeat them, never give a silently wrong yield."""

import json

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

import bsmkit
from bsmkit.configs import DEMOS, load_config
from bsmkit.processors.skim_record import RECORD
from bsmkit.support.errors import InputError

DEMO_FILE = DEMOS["dilepton"].parent / "tt_1200.root"
DEMO_SAMPLE = {"files": DEMO_FILE, "kind": "signal", "cross_section": "2.7848 fb"}
DEMO_SUM_OF_WEIGHTS = 7380.0738
STUDY = {"luminosity": "150 /fb", "features": {"ht": "ScalarHT.HT"}}


@pytest.fixture
def run_events(tmp_path):
    def run(samples, **settings):
        config = STUDY | {"samples": samples} | settings
        return bsmkit.run(config, tmp_path / "out", until="events", workers=1, overwrite=True)

    return run


def build_sample(*files, **settings):
    return {"files": list(files), "kind": "background", "cross_section": "2 fb"} | settings


def remove_optional_keys(skim_path):
    """Rewrite a skim's record as release 0.1.0 wrote it."""
    with uproot.open(skim_path) as file:
        record = json.loads(str(file[RECORD]))
    del record["blind"], record["dropped"]["external_weight"], record["dropped"]["gapped_file"]
    with uproot.update(skim_path) as file:
        file[RECORD] = json.dumps(record)


def merge_events(*jobs):
    return {
        collection: {name: ak.concatenate([job[collection][name] for job in jobs]) for name in own}
        for collection, own in jobs[0].items()
    }


@pytest.mark.parametrize("chunk_size", [1000, 100_000])
def test_externally_skimmed_file_needs_sum_of_weights(run_events, chunk_size):
    with pytest.raises(InputError, match=r"samples\.tt\.sum_of_weights: .*tt_1200\.root"):
        run_events({"tt": DEMO_SAMPLE}, chunk_size=chunk_size)


def test_skim_command_needs_sum_of_weights_too(tmp_path):
    with pytest.raises(InputError, match=r"samples\.tt\.sum_of_weights"):
        bsmkit.skim(STUDY | {"samples": {"tt": DEMO_SAMPLE}}, tmp_path, workers=1)


def test_sum_of_weights_files_declares_the_files_complete(run_events):
    cutflow = run_events({"tt": DEMO_SAMPLE | {"sum_of_weights": "files"}}).cutflow
    assert cutflow[["cut", "events"]].to_numpy().tolist() == [["all", 1500]]
    assert cutflow["yield"][0] == pytest.approx(2.7848 * 150)


@pytest.mark.parametrize(
    ("numbers", "is_complete"),
    [
        ([0, 1, 2, 0, 1, 2], True),  # merged jobs
        ([3, 0, 5, 1, 4, 2], True),  # a threaded job
        ([0, 2, 1, 2, 0, 2], False),  # merged skims, whose numbers together have no gap
        ([0, 1, 2, 4, 5, 6], False),  # a gap on a chunk boundary
    ],
)
def test_gaps_are_told_from_other_numberings(
    run_events, random_events, write_delphes, tmp_path, numbers, is_complete
):
    events = random_events(6)
    events["Event"]["Number"] = np.array(numbers)
    samples = {"a": build_sample(write_delphes(tmp_path / "a.root", events))}
    if is_complete:
        assert run_events(samples, chunk_size=3).cutflow["yield"][0] == pytest.approx(300)
    else:
        with pytest.raises(InputError, match="sum_of_weights"):
            run_events(samples, chunk_size=3)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_event_table_of_a_run_needs_sum_of_weights(run_events, write_delphes, tmp_path, suffix):
    results = run_events({"a": build_sample(write_delphes(tmp_path / "a.root", 20))})
    events, path = results.events("a"), tmp_path / f"a.{suffix}"
    getattr(events, f"to_{suffix}")(path, index=False)
    with pytest.raises(InputError, match=rf"sum_of_weights: .*a\.{suffix}"):
        run_events({"a": build_sample(path)})
    rerun = run_events({"a": build_sample(path, sum_of_weights="files")})
    assert list(rerun.events("a")["event"]) == list(events["event"])


def test_cutflow_starts_at_cross_section_times_luminosity(run_events, write_delphes, tmp_path):
    samples = {
        "tt": DEMO_SAMPLE | {"sum_of_weights": DEMO_SUM_OF_WEIGHTS},
        "complete": build_sample(write_delphes(tmp_path / "a.root", 20)),
    }
    cutflow = run_events(samples, cuts={"ht": "ht > 0"}).cutflow
    yields = cutflow.pivot(index="sample", columns="cut", values="yield")
    assert list(cutflow["cut"]) == ["all", "external_preselection", "ht"] * 2
    assert yields["all"].to_dict() == pytest.approx({"tt": 2.7848 * 150, "complete": 300})
    expected = {"tt": 2.7848 * 150 * 1500 / DEMO_SUM_OF_WEIGHTS, "complete": 300}
    assert yields["external_preselection"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("has_optional_keys", [True, False])
def test_skim_keeps_the_external_preselection(run_events, tmp_path, has_optional_keys):
    samples = {"tt": DEMO_SAMPLE | {"sum_of_weights": DEMO_SUM_OF_WEIGHTS}}
    cuts = {"ht": "ht > 2000"}
    skim = bsmkit.skim(STUDY | {"samples": samples, "cuts": cuts}, tmp_path / "skims", workers=1)
    (path,) = skim.samples["tt"].files
    if not has_optional_keys:
        remove_optional_keys(path)
    expected = run_events(samples, cuts=cuts).cutflow
    actual = run_events({"tt": DEMO_SAMPLE | {"files": path}}, cuts=cuts).cutflow
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@pytest.mark.parametrize("chunk_size", [100, 100_000])
def test_legacy_skim_needs_sum_of_weights_only_if_its_source_had_gaps(
    run_events, random_events, write_delphes, tmp_path, chunk_size
):
    complete_file = write_delphes(tmp_path / "complete.root", random_events(300))
    samples = {
        "tt": DEMO_SAMPLE | {"sum_of_weights": "files"},
        "complete": build_sample(complete_file),
    }
    settings = {"cuts": {"ht": "ht > 800"}, "chunk_size": chunk_size}
    skim = bsmkit.skim(STUDY | settings | {"samples": samples}, tmp_path / "skims", workers=1)
    paths = {name: sample.files[0] for name, sample in skim.samples.items()}
    for path in paths.values():
        remove_optional_keys(path)
    cutflow = run_events({"complete": build_sample(paths["complete"])}, **settings).cutflow
    assert cutflow["events"][0] == 300 > cutflow["events"][1] > 0
    with pytest.raises(InputError, match=r"samples\.tt\.sum_of_weights: is missing"):
        run_events({"tt": DEMO_SAMPLE | {"files": paths["tt"]}}, **settings)


@pytest.mark.parametrize("settings", [{}, {"kind": "data", "cross_section": None}])
def test_jobs_beside_their_merged_file_are_refused(
    run_events, random_events, write_delphes, tmp_path, settings
):
    jobs = [random_events(40, seed=seed) for seed in (1, 2)]
    job = write_delphes(tmp_path / "job.root", jobs[1])
    merged = write_delphes(tmp_path / "merged.root", merge_events(*jobs))
    with pytest.raises(InputError, match=r"(?=.*job\.root)(?=.*merged\.root).*count twice"):
        run_events({"a": build_sample(job, merged, **settings)}, unblind=bool(settings))
    with pytest.raises(InputError, match=r"in samples\.b hold the same events"):
        samples = {"a": build_sample(job, **settings), "b": build_sample(merged, **settings)}
        run_events(samples, unblind=bool(settings))


def test_job_merged_twice_is_refused(run_events, random_events, write_delphes, tmp_path):
    merged = write_delphes(tmp_path / "merged.root", merge_events(*[random_events(40)] * 2))
    with pytest.raises(InputError, match=r"merged\.root holds events more than once"):
        run_events({"a": build_sample(merged)}, chunk_size=30)


@pytest.mark.parametrize("generator_seeds", [(1, 1), (1, 2)])
def test_one_generator_seed_is_found_under_other_detector_seeds(
    run_events, random_events, write_delphes, tmp_path, generator_seeds
):
    paths = []
    for index, seed in enumerate(generator_seeds):
        events = random_events(40, seed=index)
        fractions = np.random.default_rng(seed).uniform(0, 0.5, (2, 40))
        events["Event"] |= {"X1": fractions[0], "X2": fractions[1]}
        paths.append(write_delphes(tmp_path / f"job_{index}.root", events))
    if len(set(generator_seeds)) == 1:
        with pytest.raises(InputError, match=r"(?=.*job_0)(?=.*job_1).*one seed"):
            run_events({"a": build_sample(*paths)})
    else:
        assert len(run_events({"a": build_sample(*paths)}).events("a")) == 80


def test_events_without_jets_are_no_duplicates(run_events, random_events, write_delphes, tmp_path):
    paths = []
    for seed in (1, 2):
        events = random_events(40, seed=seed)
        events["Jet"] = {name: values[:, :0] for name, values in events["Jet"].items()}
        paths.append(write_delphes(tmp_path / f"job_{seed}.root", events))
    hashes = run_events({"a": build_sample(*paths)}).events("a")["event"]
    assert (len(hashes), hashes.nunique()) == (80, 40)


def test_table_beside_its_parts_is_refused(run_events, tmp_path):
    rows = pd.DataFrame({"ht": np.random.default_rng(1).uniform(0, 1000, 100)})
    rows.to_csv(tmp_path / "whole.csv", index=False)
    rows[:30].to_csv(tmp_path / "part.csv", index=False)
    with pytest.raises(InputError, match="hold the same events"):
        run_events({"a": build_sample(tmp_path / "whole.csv", tmp_path / "part.csv")})


def test_empty_preselected_files_still_start_at_the_cross_section(
    run_events, write_delphes, tmp_path
):
    sample = build_sample(write_delphes(tmp_path / "a.root", 0), sum_of_weights=50)
    assert list(run_events({"a": sample}).cutflow["yield"]) == [300, 0]


def test_invalid_sum_of_weights_names_both_forms():
    with pytest.raises(InputError, match=r'sum_of_weights: "file" is invalid.*"files"'):
        load_config(STUDY | {"samples": {"a": build_sample("a.root", sum_of_weights="file")}})


def test_momentum_fractions_of_an_on_shell_resonance_match_only_by_chance(
    run_events, write_delphes, tmp_path
):
    def write_job(name, seed, event_count=200_000):
        ratios = np.exp(np.random.default_rng(seed).uniform(-1, 1, event_count))[:, None]
        event = {
            "Number": np.arange(event_count)[:, None],
            "Weight": np.ones((event_count, 1), np.float32),
            "X1": np.float32(0.1 * ratios),
            "X2": np.float32(0.1 / ratios),
        }
        columns = {"Event": event, "ScalarHT": {"HT": event["Weight"]}}
        events = {
            collection: {branch: ak.from_regular(values) for branch, values in own.items()}
            for collection, own in columns.items()
        }
        return write_delphes(tmp_path / name, events)

    first, second, copy = write_job("a.root", 1), write_job("b.root", 2), write_job("c.root", 1)
    assert run_events({"h": build_sample(first, second)}).cutflow["events"][0] == 400_000
    with pytest.raises(InputError, match=r"a\.root and .*c\.root hold the same events"):
        run_events({"h": build_sample(first, copy)})
