"""What a rerun uses again, and Python functions from file to worker."""

import importlib
import os
import sys
import threading

import awkward as ak
import pytest

import bsmkit
from bsmkit.processors import EventProcessor
from bsmkit.processors import files as input_files
from bsmkit.support.errors import InputError

CONFIG = """
extends: dilepton
chunk_size: 60
samples:
  a: {files: a.root, kind: background, cross_section: 1 pb}
  b: {files: b.root, kind: signal, cross_section: 1 fb}
"""


@pytest.fixture
def run(tmp_path, write_delphes):
    """Runs two samples of two chunks each, with changes to their config."""
    for seed, name in enumerate("ab"):
        write_delphes(tmp_path / f"{name}.root", 100, seed=seed)
    (tmp_path / "base.yaml").write_text(CONFIG)

    def events(config=None, *, workers=1, out="out", **changes):
        config = config or {"extends": tmp_path / "base.yaml"} | changes
        return bsmkit.run(config, tmp_path / out, until="events", workers=workers)

    return events


@pytest.fixture
def processed(monkeypatch):
    """The sample of each chunk that is processed."""
    seen, select = [], EventProcessor.select

    def counted(self, source, sample):
        seen.append(sample.group)
        return select(self, source, sample)

    monkeypatch.setattr(EventProcessor, "select", counted)
    return seen


def test_a_rerun_reads_no_event_and_writes_no_table(run, processed):
    table = run().folder / "events" / "a.parquet"
    written = table.stat()
    run(seed=5, classifier={"recipe": "paper"})
    assert processed == list("aabb")
    assert (table.stat().st_ino, table.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_a_new_luminosity_rescales_without_reading_events(run, processed):
    before = run().events("a").weight
    assert run(luminosity="300 /fb").events("a").weight.equals(2 * before)
    assert processed == list("aabb")


@pytest.mark.parametrize(
    "change",
    [
        {"cuts": {"ht": "ht > 700"}},
        {"objects": {"jets": "Jet[Jet.pt > 50]"}},
        {"features": {"met": "2 * ptmiss.pt"}},
        {"collections": {"FatJet": None}},
        {"weight_factor": "n_jets"},
        {"channels": {"only": {"cut": "n_jets > 4"}}},
        {"systematics": {"weights": {"w": {"up": 1.1}}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_setting_gives_what_a_fresh_run_gives(run, change):
    before = run().events("a")
    after, fresh = run(**change), run(out="fresh", **change)
    assert after.events("a").equals(fresh.events("a"))
    assert after.cutflow.equals(fresh.cutflow)
    assert not after.events("a").equals(before)


def test_a_file_changed_in_place_is_read_again_though_its_date_is_put_back(
    tmp_path, run, processed
):
    before, path = run().events("b"), tmp_path / "b.root"
    status = path.stat()
    old, new = (value.astype(">f4").tobytes() for value in before.met[:2].to_numpy()[:, None])
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run().events("b").met[0] == before.met[1]
    assert processed == list("aabbbb")


def test_a_lost_part_of_the_cache_or_a_damaged_table_is_made_again(run):
    results = run()
    before = results.events("a")
    (results.folder / "events" / "a.parquet").write_bytes(b"damaged")
    for part in results.folder.rglob("*.arrow"):
        part.unlink()
    assert run().events("a").equals(before)


def test_a_removed_sample_leaves_no_table(tmp_path, run):
    run()
    only = {"b": {"files": tmp_path / "b.root", "kind": "signal", "cross_section": "1 fb"}}
    folder = run(samples=only).folder
    assert [path.name for path in folder.rglob("*.parquet")] == ["b.parquet"]
    assert len(list(folder.rglob("*.arrow"))) == 2


def test_an_edit_to_a_function_or_its_neighbour_is_seen_by_every_worker(tmp_path, run):
    config = tmp_path / "analysis.yaml"
    config.write_text("extends: base.yaml\nfeatures:\n  x: {python: code/mine.py:x}\n")
    (tmp_path / "code").mkdir()
    for workers, factor, offset in ((1, 2, 1), (1, 3, 10), (2, 4, 100)):
        (tmp_path / "code" / "helper.py").write_text(f"def offset():\n    return {offset}\n")
        (tmp_path / "code" / "mine.py").write_text(
            f"import helper\ndef x(e):\n    return {factor} * e.n_jets + helper.offset()\n"
        )
        table = run(config, workers=workers).events("a")
        assert table.x.equals(factor * table.n_jets + offset)


def test_a_reloaded_module_and_a_closure_reach_the_workers(tmp_path, run, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 20):
        (tmp_path / "edited.py").write_text(f"def x(events):\n    return 0 * events.ht + {value}\n")
        sys.modules.pop("edited", None)
        features = {"x": importlib.import_module("edited").x}
        cuts = {"jets": lambda events, value=value: ak.num(events.jets) % 5 == value % 5}
        table = run(features=features, cuts=cuts, workers=2).events("b")
        assert set(table.x) == {value}
        assert set(table.n_jets % 5) == {value % 5}


def test_a_function_that_cannot_travel_to_a_worker_is_refused(run):
    lock = threading.Lock()
    with pytest.raises(InputError, match="use one worker"):
        run(features={"x": lambda events: events.ht + lock.locked()}, workers=2)


def test_a_table_that_changes_during_a_run_is_not_cached_as_the_old_one(tmp_path, monkeypatch):
    table, find = tmp_path / "a.csv", input_files.find_files
    table.write_text("jet1_pt,jet1_eta,jet1_phi\n200,0,0\n")

    def find_then_change(config):
        found = find(config)
        table.write_text("jet1_pt,jet1_eta,jet1_phi\n300,0,0\n")
        return found

    monkeypatch.setattr(input_files, "find_files", find_then_change)
    (tmp_path / "b.csv").write_text("jet1_pt,jet1_eta,jet1_phi\n400,0,0\n")
    samples = {name: {"files": tmp_path / f"{name}.csv", "kind": "signal"} for name in "ab"}
    with pytest.raises(bsmkit.BsmkitError, match=r"a\.csv: has changed during the run"):
        bsmkit.run({"extends": "monojet", "samples": samples}, tmp_path, until="events", workers=1)
