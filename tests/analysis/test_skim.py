"""A skim stands for its source, or says that it cannot."""

import json
import shutil
import sys
from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import uproot
from coffea import processor
from coffea.nanoevents import BaseSchema

import bsmkit
from bsmkit.analysis.event_rows import event_rows
from bsmkit.analysis.skim import skim
from bsmkit.configs import load_study
from bsmkit.processors import EventProcessor
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.skim_record import RECORD
from bsmkit.processors.writing import TreeWriter
from bsmkit.support.errors import InputError

STUDY = {
    "luminosity": "10 /fb",
    "chunk_size": 150,
    "objects": {"jets": "Jet[Jet.pt > 50]"},
    "cuts": {"jets": "count(jets) >= 3", "ht": "ht > 700"},
    "features": {"ht": "ScalarHT.HT", "met": "MissingET.pt", "tau": "FatJet[0].tau2"},
    "weight_factor": "1 + count(Muon) / 10",
    "systematics": {"objects": {"jes": {"scale": {"Jet": "5%"}}}},
}
_FOLDERS = count()


def changed(config, **sections):
    return config | {
        key: config.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in sections.items()
    }


def on(config, files, **sample):
    usual = {"files": list(map(str, files)), "kind": "background", "cross_section": "2 pb"}
    return config | {"samples": {"top": usual | sample}}


@pytest.fixture(scope="module")
def sources(tmp_path_factory, write_delphes):
    """Weights of both signs; a file with no selected event, and one with no event."""
    folder, weights = tmp_path_factory.mktemp("sources"), np.random.default_rng(1).normal(1, 1, 200)
    return [
        write_delphes(folder / "a.root", 200, seed=1, weights=weights),
        write_delphes(folder / "b: é [1].root", 100, seed=2),
        write_delphes(folder / "soft.root", 30, seed=3, hardness=0.01),
        write_delphes(folder / "empty.root", 0),
    ]


@pytest.fixture(scope="module")
def skimmed(sources, tmp_path_factory):
    return skim(on(STUDY, sources), tmp_path_factory.mktemp("skims"), workers=1)


@pytest.fixture
def outcome(tmp_path):
    def run(config):
        out = tmp_path / f"run{next(_FOLDERS)}"
        cutflow = bsmkit.run(config, out, until="events", workers=1).cutflow.set_index("cut")
        tables = {p.relative_to(out): p.read_bytes() for p in out.glob("events/**/*.parquet")}
        assert cutflow["events"].iloc[-1] > 0
        return SimpleNamespace(cutflow=cutflow, tables=tables)

    return run


def assert_same(found, expected, rows=slice(None)):
    pd.testing.assert_frame_equal(found.cutflow, expected.cutflow.loc[rows], check_exact=True)
    assert found.tables == expected.tables


def test_a_moved_skim_gives_the_same_bytes_under_every_variation(
    sources, skimmed, outcome, tmp_path
):
    moved = shutil.copytree(skimmed.config.parent, tmp_path / "moved [copy]")
    expected = outcome(on(STUDY, sources))
    assert_same(outcome(moved / "analysis.yaml"), expected)
    assert len(expected.tables) == 3
    top = skimmed.samples["top"]
    assert expected.cutflow["events"]["ht"] < top.events < top.events_before == 330
    before, after = bsmkit.inspect(sources[0]), bsmkit.inspect(top.files[0].with_name("a.root"))
    assert after.sum_of_weights == pytest.approx(before.sum_of_weights)
    assert set(before.collections) - set(after.collections) == {"Electron", "Photon"}


def test_a_tighter_study_on_skims_and_whole_files_omits_the_rows_it_cannot_know(
    sources, skimmed, outcome, capsys
):
    tighter = changed(STUDY, cuts={"jets": "3 < count(jets)", "met": "met > 20"})
    mixed = [sources[1], *(f for f in skimmed.samples["top"].files if f.name != sources[1].name)]
    assert_same(outcome(on(tighter, mixed)), outcome(on(tighter, sources)), ["all", "ht", "met"])
    assert "no row for jets" in capsys.readouterr().err


def test_another_weight_factor_leaves_only_the_rows_of_kept_events(sources, skimmed, outcome):
    other = changed(STUDY, weight_factor="2")
    found = outcome(on(other, skimmed.samples["top"].files))
    assert_same(found, outcome(on(other, sources)), ["ht"])


def test_a_typed_sum_of_weights_travels_through_two_skims(sources, outcome, tmp_path):
    typed, tighter = {"sum_of_weights": 1234.5}, changed(STUDY, cuts={"ht": "ht > 800"})
    first = skim(on(STUDY, sources[:2], **typed), tmp_path / "first", workers=1)
    second = skim(on(tighter, first.samples["top"].files), tmp_path / "second", workers=1)
    assert "sum_of_weights" not in first.config.read_text()
    assert_same(outcome(second.config), outcome(on(tighter, sources[:2], **typed)))
    with pytest.raises(InputError, match="ht: ht > 800"):
        skim(on(STUDY, second.samples["top"].files), tmp_path / "looser", workers=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cuts": {"ht": "ht >= 700"}}, '"ht: ht > 700".* looser'),
        ({"cuts": {"jets": None}}, r'"jets: count\(jets\) >= 3".* looser'),
        ({"cuts": {"ht": lambda events: events.ht > 700}}, "do not show"),
        ({"objects": {"jets": "Jet[Jet.pt > 40]"}}, '"jets" is now made otherwise'),
        ({"collections": {"Jet": "FatJet"}}, '"jets" is now made otherwise'),
        ({"systematics": {"objects": {"jes": {"scale": {"Jet": "6%"}}}}}, "objects.jes: could"),
        ({"systematics": {"objects": {"mu": {"scale": {"Muon": "1%"}}}}}, "objects.mu: could"),
        ({"features": {"photons": "count(Photon)"}}, "no collection Photon.* is a skim"),
        ({"features": {"eta": "MissingET.Weight"}}, 'no field "Weight".* is a skim'),
    ],
)
def test_what_a_skim_cannot_serve_is_refused(skimmed, outcome, changes, message):
    with pytest.raises(InputError, match=message):
        outcome(on(changed(STUDY, **changes), skimmed.samples["top"].files))


def test_a_variation_that_no_cut_feels_can_be_added(sources, skimmed, outcome):
    added = changed(STUDY, systematics={"objects": {"large": {"scale": {"FatJet": "20%"}}}})
    own = [file for file in skimmed.samples["top"].files if file.name == "a.root"]
    assert_same(outcome(on(added, own)), outcome(on(added, sources[:1])))


def test_a_python_cut_is_left_to_the_run(sources, outcome, tmp_path):
    (tmp_path / "my.py").write_text(
        "import numpy as np\nsoft = lambda events: np.sum(events.Electron.pt, axis=1) < 80\n"
    )
    config = on(changed(STUDY, cuts={"soft": {"python": f"{tmp_path}/my.py:soft"}}), sources[:1])
    done = skim(config, tmp_path / "skims", keep=["Photon"], workers=1)
    assert "cuts.soft rests on a Python function" in done.notes[0]
    assert_same(outcome(done.config), outcome(config))
    assert {"Electron", "Photon"} <= {*bsmkit.inspect(done.samples["top"].files[0]).collections}


def test_a_skim_beside_its_source_or_changed_since_is_refused(sources, skimmed, outcome, tmp_path):
    own = skimmed.config.parent / "top" / "a.root"
    with pytest.raises(InputError, match="would count twice"):
        outcome(on(STUDY, [sources[0], own]))
    with open_tree(str(own)) as tree:
        record = json.loads(tree.file.root_directory[RECORD])
        for name, version, message in (("cut", 1, "merged or cut"), ("new", 2, "later bsmkit")):
            with uproot.recreate(tmp_path / f"{name}.root") as file:
                TreeWriter(file).append(TreeSource(tree, 0, 5))
                file[RECORD] = json.dumps(record | {"format_version": version})
            with pytest.raises(InputError, match=message):
                outcome(on(STUDY, [tmp_path / f"{name}.root"]))


def test_the_command_replaces_only_its_own_files_and_keeps_data_blind(sources, cli, tmp_path):
    config, out = tmp_path / "study.yaml", tmp_path / "skims"
    config.write_text(json.dumps(on(STUDY, sources[:1], kind="data", cross_section=None)))
    arguments, target = ("skim", config, "--out", out, "--workers", 1), out / "top" / "a.root"
    assert cli(*arguments).out.splitlines()[1].split()[1:3] == ["blind", "blind"]
    written = target.stat().st_mtime_ns
    assert cli(*arguments).status == 0
    assert target.stat().st_mtime_ns == written
    assert "is an input" in cli("skim", out / "analysis.yaml", "--out", out).err
    assert "matches Jett" in cli(*arguments, "--keep", "Jett").err
    shutil.copy(sources[1], target)
    assert "a.root: is no skim that bsmkit wrote" in cli(*arguments).err
    assert target.read_bytes() == sources[1].read_bytes()
    (out / "analysis.yaml").write_text("seed: 2\n" + (out / "analysis.yaml").read_text())
    assert "has your changes" in cli(*arguments).err


@pytest.mark.parametrize("preset", ["dilepton", "dijet", "single_lepton"])
def test_the_written_config_is_the_same_study(sources, tmp_path, preset):
    config = on({"extends": preset, "classifier": {"recipe": "paper"}}, sources[2:3])
    config["samples"]["no"] = {"files": str(sources[3]), "kind": "signal", "cross_section": "1 fb"}
    expected, found = load_study(config), load_study(skim(config, tmp_path, workers=1).config)
    without_files = {"samples": {"__all__": {"files"}}}
    assert found.model_dump(exclude=without_files) == expected.model_dump(exclude=without_files)


def test_a_coffea_job_sees_the_sums_before_the_skim(sources, skimmed):
    own = EventProcessor(STUDY)
    runner = processor.Runner(
        processor.IterativeExecutor(status=False), schema=BaseSchema, chunksize=40
    )
    files = [str(skimmed.config.parent / "top" / name) for name in ("a.root", "soft.root")]
    totals = runner({"top": files}, own, treename="Delphes")["top"].totals
    assert totals.cutflow[0, 0] == 230
    assert totals.sum_of_weights == pytest.approx(bsmkit.inspect(sources[0]).sum_of_weights + 30)


def test_a_skim_holds_the_reclustered_jets_and_needs_no_fastjet(
    shared, outcome, tmp_path, monkeypatch
):
    source = shared / "delphes-variety" / "tprime_cms_constituents.root"
    config = on(changed(STUDY, collections={"FatJet": {"radius": 1.2}}), [source])
    expected, done = outcome(config), skim(config, tmp_path / "skims", workers=1)
    monkeypatch.setitem(sys.modules, "fastjet", None)
    assert_same(outcome(done.config), expected)
    (file,) = done.samples["top"].files
    model = SimpleNamespace(
        context=load_study(config).model_dump(mode="json"), features=[SimpleNamespace(name="tau")]
    )
    assert np.nanmax(next(event_rows(model, str(file))).features) > 0
    with pytest.raises(InputError, match=r"no EFlowTrack.* is a skim"):
        outcome(on(changed(STUDY, collections={"FatJet": {"radius": 1.0}}), [file]))
