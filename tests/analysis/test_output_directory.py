"""A run removes no finished result that it does not replace."""

import shutil

import pandas as pd
import pytest

import bsmkit
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(scope="module")
def build_study(config):
    """Two signals and no network, so that a run takes a second."""

    def build(samples=None, **sections):
        untrained = {name: {"train": False, "family": None} for name in ("light", "heavy")}
        return config(untrained | {"middle": None} | (samples or {}), **sections)

    return build


@pytest.fixture
def finished(build_study, tmp_path):
    return bsmkit.run(build_study(), tmp_path / "out", workers=1)


def read_outputs(directory):
    paths = (path for path in directory.rglob("*") if ".cache" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file() and path.name != "run.json"}


@pytest.mark.parametrize(
    ("scope", "cell_count"), [({"until": "events"}, 0), ({"pair": "ht:heavy"}, 1)]
)
def test_partial_run_keeps_every_result(build_study, finished, scope, cell_count):
    before = read_outputs(finished.folder)
    partial = bsmkit.run(build_study(chunk_size=2000), finished.folder, workers=1, **scope)
    assert len(partial.limits) == cell_count
    assert read_outputs(finished.folder).keys() == before.keys()
    pd.testing.assert_frame_equal(bsmkit.load(finished.folder).limits, finished.limits)


@pytest.mark.parametrize("scope", [{"until": "events"}, {"pair": "ht:heavy"}])
def test_partial_run_with_other_settings_is_refused(build_study, finished, scope):
    before = read_outputs(finished.folder)
    with pytest.raises(InputError, match=r"stale \(changed: cuts\).*--overwrite"):
        bsmkit.run(build_study(cuts={"ht": "ht > 600"}), finished.folder, workers=1, **scope)
    assert read_outputs(finished.folder) == before
    assert len(bsmkit.load(finished.folder).limits) == 2


def test_second_pair_keeps_the_first(build_study, tmp_path):
    for signal in ("light", "heavy"):
        cell = bsmkit.run(build_study(), tmp_path, pair=f"ht:{signal}", workers=1)
        assert list(cell.limits["signal"]) == [signal]
    assert list(bsmkit.load(tmp_path).limits["signal"]) == ["light", "heavy"]


def test_edited_config_reruns(build_study, finished):
    results = bsmkit.run(
        build_study({"light": None}, luminosity="40 /fb"), finished.folder, workers=1
    )
    assert results.limits["expected"].item() < finished.limits["expected"].iloc[-1]


def test_other_study_is_refused_until_overwrite(finished, write_delphes, cli, tmp_path):
    before = read_outputs(finished.folder)
    samples = {
        name: {"files": str(write_delphes(tmp_path / f"{name}.root", seed=seed)), "kind": "signal"}
        | {"cross_section": "1 fb"}
        for seed, name in enumerate("ab")
    }
    for preset, cause in (("monojet", "this is a monojet study"), ("dilepton", "shares no sample")):
        with pytest.raises(InputError, match=rf"{cause}.*--overwrite"):
            bsmkit.run({"extends": preset, "samples": samples}, finished.folder, until="events")
    table = finished.events("top")[["ht", "met"]].assign(label=lambda rows: rows.index % 2)
    table.to_csv(tmp_path / "rows.csv", index=False)
    refusal = cli("train", tmp_path / "rows.csv", "--label", "label", "--out", finished.folder)
    assert (refusal.status, "--overwrite" in refusal.err) == (2, True)
    assert read_outputs(finished.folder) == before

    other = {"extends": "monojet", "samples": samples}
    bsmkit.run(other, finished.folder, until="events", overwrite=True, workers=1)
    assert bsmkit.load(finished.folder).limits.empty


def test_going_back_to_blind_removes_the_observed_limit(build_study, files, tmp_path):
    data = {"observed_run": {"files": [str(files / "data.root")], "kind": "data"}}
    unblinded = bsmkit.run(build_study(data, unblind=True), tmp_path / "out", workers=1)
    bsmkit.publish(unblinded)
    observed = f"{unblinded.limits['observed'][0]:.12f}"[:6].encode()
    counts = (
        (unblinded.folder / "workspaces/ht__light.json").read_text().partition("observations")[2]
    )
    shutil.copytree(unblinded.folder, tmp_path / "before")

    def find_traces(directory):
        paths = (
            p
            for p in directory.rglob("*")
            if p.is_file() and p.suffix not in (".arrow", ".npz", ".parquet")
        )
        return {
            path.relative_to(directory).parts[0]
            for path in paths
            if observed in path.read_bytes() or counts[:200].encode() in path.read_bytes()
        }

    bsmkit.run(build_study(data), unblinded.folder, workers=1)
    assert find_traces(tmp_path / "before") >= {".cache", "publication", "limits.csv"}
    assert not find_traces(unblinded.folder)
    assert not (unblinded.folder / "events/observed_run.parquet").exists()


@pytest.mark.parametrize("unblind", [False, True])
def test_skim_of_data_shows_its_count_only_if_unblinded(build_study, files, cli, tmp_path, unblind):
    study = build_study(unblind=unblind)
    study["samples"] = {"run": {"files": [str(files / "data.root")], "kind": "data"}}
    skim = bsmkit.skim(study, tmp_path / "skims", workers=1)
    (path,) = skim.samples["run"].files
    assert bsmkit.inspect(path).events == skim.samples["run"].events
    assert ("events          blind" in cli("inspect", path).out) != unblind
    record = bsmkit.run(skim.config, tmp_path / "out", until="events", workers=1).record
    assert ("size" in record["inputs"]["run"][0]) == unblind
