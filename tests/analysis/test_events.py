"""Event tables and the cutflow: weights, the hash, blinding."""

import json
import re
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot
import yaml

import bsmkit
from bsmkit.support.errors import InputError

LUMINOSITY = 150


def sample(*files, **settings):
    return {"files": list(files), "kind": "background", "cross_section": "2 fb"} | settings


@pytest.fixture
def run(tmp_path):
    def events(samples, *, out="out", workers=1, **settings):
        config = {"extends": "dilepton", "samples": samples} | settings
        return bsmkit.run(config, tmp_path / out, until="events", workers=workers)

    return events


def test_counts_and_yields_equal_roots_on_every_dilepton_sample(shared, run):
    facts = json.loads((shared / "dilepton" / "samples.json").read_bytes())
    samples = {
        name: sample(
            shared / "dilepton" / fact["file"],
            cross_section=f"{fact['cross_section_pb']} pb",
            sum_of_weights=fact["generated_sum_of_weights"],
        )
        for name, fact in facts.items()
    }
    results = run(samples)
    last = results.cutflow.groupby("sample").last()
    for name, fact in facts.items():
        fraction = fact["selected_sum_of_weights"] / fact["generated_sum_of_weights"]
        expected = 1000 * fact["cross_section_pb"] * LUMINOSITY * fraction
        table = results.events(name)
        assert last.events[name] == len(table) == fact["selected_events"]
        assert [last["yield"][name], table.weight.sum()] == pytest.approx([expected] * 2, rel=1e-6)


def weighted(weights, ht):
    return {"Event": {"Weight": np.array(weights, float)}, "ScalarHT": {"HT": np.array(ht, float)}}


HT_ONLY = {
    "extends": None,
    "luminosity": f"{LUMINOSITY} /fb",
    "cuts": {"ht": "ht > 500"},
    "features": {"ht": "ScalarHT.HT"},
}


@pytest.mark.parametrize("factor", [1, 1e4, 1e-12])
def test_a_weight_is_normalised_by_the_signed_sum_of_all_files_before_any_cut(
    tmp_path, write_delphes, run, factor
):
    files = [
        write_delphes(tmp_path / "a.root", weighted(factor * np.array([4, -1, 2]), [600, 700, 10])),
        write_delphes(tmp_path / "b.root", weighted(factor * np.array([8, -3]), [800, 20])),
    ]
    results = run({"s": sample(*files, k_factor=1.5)}, **HT_ONLY)
    unit = 2 * 1.5 * LUMINOSITY / 10
    assert list(results.events("s").sort_values("ht").weight / unit) == pytest.approx([4, -1, 8])
    assert list(results.cutflow.events) == [5, 3]
    assert list(results.cutflow["yield"] / unit) == pytest.approx([10, 11])
    assert list(results.cutflow.yield_error / unit) == pytest.approx([94**0.5, 9])


def test_a_skim_takes_its_sum_of_weights_from_the_config(tmp_path, write_delphes, run):
    path = write_delphes(tmp_path / "a.root", weighted([1, 1], [600, 700]))
    results = run({"s": sample(path, sum_of_weights=100)}, **HT_ONLY)
    assert list(results.events("s").weight) == pytest.approx([3, 3])
    with pytest.raises(InputError, match=r"samples\.s\.sum_of_weights: 1 is less than the 2"):
        run({"s": sample(path, sum_of_weights=1)}, **HT_ONLY)


def test_weights_that_cancel_are_refused(tmp_path, write_delphes, run):
    path = write_delphes(tmp_path / "a.root", weighted([1, -1], [600, 700]))
    with pytest.raises(InputError, match=r"samples\.s: its weights add up to 0"):
        run({"s": sample(path)}, **HT_ONLY)


def test_the_cross_section_never_comes_from_the_file(shared, run):
    path = shared / "delphes-variety" / "ttbar_cms_hepmc3_slim.root"
    assert run({"s": sample(path)}).cutflow["yield"][0] == pytest.approx(2 * LUMINOSITY)
    with pytest.raises(InputError, match="no cross_section for s"):
        run({"s": sample(path, cross_section=None)})


def test_varied_weights_and_tables_are_normalised_and_features_are_not(
    tmp_path, write_delphes, run
):
    results = run(
        {"s": sample(write_delphes(tmp_path / "a.root", 100))},
        features={"weight_class": 7},
        systematics={"weights": {"w": {"up": 1.5}}, "objects": {"jes": {"scale": {"Jet": "3%"}}}},
    )
    table = results.events("s")
    assert list(table.loc[0, ["weight", "weight_w_up", "weight_class"]]) == [3, 4.5, 7]
    assert set(pd.read_parquet(results.folder / "events/jes_up/s.parquet").weight) == {3}


def test_empty_files_and_empty_selections_give_zeros(tmp_path, shared, write_delphes, run):
    results = run(
        {
            "empty": sample(shared / "delphes-variety" / "zero_events.root"),
            "soft": sample(write_delphes(tmp_path / "soft.root", 20, hardness=0.01)),
            "mixed": sample(write_delphes(tmp_path / "0.root", 0), write_delphes(tmp_path / "1")),
        }
    )
    cutflow = results.cutflow.set_index(["sample", "cut"])
    assert (cutflow.loc["empty"] == 0).all(axis=None)
    assert list(cutflow.loc["soft", "ht"]) == [0, 0, 0]
    assert cutflow.loc["mixed", "all"]["yield"] == pytest.approx(2 * LUMINOSITY)
    assert results.events("empty").dtypes.equals(results.events("mixed").dtypes)


def test_a_file_listed_twice_or_copied_is_refused_with_both_names(tmp_path, write_delphes, run):
    path = write_delphes(tmp_path / "first.root", 5)
    copy = shutil.copy(path, tmp_path / "second.root")
    with pytest.raises(InputError, match=r"first\.root is the same file as .*first\.root"):
        run({"s": sample(path, path)})
    with pytest.raises(InputError, match=r"b\.files: .*second\.root .*first\.root in samples\.a"):
        run({"a": sample(path), "b": sample(copy)})


def test_one_bad_file_stops_the_run_and_is_named(tmp_path, write_delphes, run):
    good, bad = (write_delphes(tmp_path / name, 5) for name in ("good.root", "bad.root"))
    bad.write_bytes(bad.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"bad\.root: is truncated"):
        run({"s": sample(tmp_path / "*.root")})
    with pytest.raises(InputError, match=r"no file matches .*absent_\*\.root"):
        run({"s": sample(good, tmp_path / "absent_*.root")})
    assert not (tmp_path / "out" / "cutflow.csv").exists()


def test_a_url_is_read_like_a_path(tmp_path, write_delphes, run):
    path = write_delphes(tmp_path / "a.root", 20)
    by_url = run({"s": sample(path.as_uri())}).events("s")
    assert by_url.equals(run({"s": sample(path)}, out="again").events("s"))


def test_order_location_chunk_size_and_workers_change_no_bit(tmp_path, write_delphes, run):
    weights = np.random.default_rng(0).normal(1, 1, 120) * np.logspace(-8, 3, 120)
    files = [
        write_delphes(tmp_path / f"{seed}.root", 120, seed=seed, weights=weights, basket=50)
        for seed in range(3)
    ]
    first = run({"s": sample(*files)})
    (tmp_path / "là [1]: 100%").mkdir()
    moved = [
        shutil.copy(f, tmp_path / "là [1]: 100%" / name)
        for f, name in zip(files, "cba", strict=True)
    ]
    second = run({"s": sample(*reversed(moved))}, out="again", chunk_size=43, workers=2)
    assert second.events("s").equals(first.events("s"))
    assert second.cutflow.equals(first.cutflow)


def test_the_hash_tells_events_apart_and_depends_on_no_setting_or_skim(
    tmp_path, random_events, write_delphes, run
):
    events = random_events(200)
    files = [write_delphes(tmp_path / "a.root", events), write_delphes(tmp_path / "b.root", seed=1)]
    both = run({"s": sample(*files)}).events("s")
    assert both.event.dtype == np.uint64
    assert both.event.is_unique

    kept = {"Event": ("Number", "Weight"), "Jet": ("PT",), "ScalarHT": ("HT",)}
    skim = {name: {b: events[name][b][::2] for b in branches} for name, branches in kept.items()}
    skimmed = sample(write_delphes(tmp_path / "skim.root", skim), sum_of_weights="files")
    other = run({"t": skimmed}, out="skim", seed=9, collections={"Jet": None}, **HT_ONLY).events(
        "t"
    )
    shared_events = other.merge(both, on="ht")
    assert len(shared_events) > 30
    assert shared_events.event_x.equals(shared_events.event_y)


def test_the_hash_follows_its_definition(tmp_path, write_delphes, run):
    def split_mix(z):
        z = (z + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    expected = 0
    for values in ([7.0], [80.5, 31.25]):
        expected = split_mix(expected + sum(map(split_mix, np.array(values).view("u8").tolist())))
    events = weighted([1], [600]) | {"Jet": {"PT": [[80.5, 31.25]]}}
    events["Event"]["Number"] = [7]
    files = [write_delphes(tmp_path / name, events) for name in ("a.root", "equal.root")]
    assert list(run({"s": sample(*files)}, **HT_ONLY).events("s").event) == [expected] * 2


def stored_rows(folder):
    """Every table under a run's folder, the cache's too."""
    tables = [pd.read_parquet(path) for path in folder.rglob("*.parquet")]
    tables += [pa.ipc.open_file(str(path)).read_pandas() for path in folder.rglob("*.arrow")]
    return [ht for table in tables for ht in table.ht]


@pytest.mark.parametrize("with_control", [False, True])
def test_blind_data_reach_no_output_even_after_an_unblinded_run(
    tmp_path, write_delphes, run, with_control
):
    ht = np.array([550.0] * 3 + [900.0] * 4321)
    data = {"files": write_delphes(tmp_path / "d.root", {"ScalarHT": {"HT": ht}}), "kind": "data"}
    channels = {"signal": {"cut": "ht > 600"}, "side": {"cut": "ht <= 600", "control": True}}
    settings = HT_ONLY | {"channels": channels if with_control else {}}

    opened = run({"data": data}, unblind=True, **settings)
    assert opened.cutflow["yield"].iloc[-1] == len(opened.events("data")) == 4324

    blind = run({"data": data}, **settings)
    assert blind.cutflow.empty
    assert set(stored_rows(blind.folder)) == ({550} if with_control else set())
    texts = [p.read_text() for p in blind.folder.rglob("*") if p.suffix in (".json", ".csv")]
    assert not re.search(r"(?<![\w.-])432[14](?![\w-])", " ".join(texts))


def test_weight_expression_that_gives_relative_changes_is_refused(tmp_path, write_delphes, run):
    systematics = {"weights": {"tagging": {"up": "0.01 * count(bjets)"}}}
    with pytest.raises(InputError, match=r"weights\.tagging, .*up: .*Did you mean 1\.02"):
        run({"s": sample(write_delphes(tmp_path / "s.root"))}, systematics=systematics)


def test_table_column_does_not_override_a_computable_feature(tmp_path, run):
    columns = {"jet1_pt": [200, 300], "corrected_pt": [400, 500], "jet1_eta": [1, 2]}
    pd.DataFrame(columns | {"jet1_phi": 0, "product": -1}).to_csv(tmp_path / "s.csv", index=False)
    pd.DataFrame(columns | {"jet1_phi": 1}).to_csv(tmp_path / "t.csv", index=False)
    results = run(
        {name: sample(tmp_path / f"{name}.csv") for name in "st"},
        extends="monojet",
        features={"product": "jet1_pt * jet1_eta"},
        columns={"jet1_pt": "corrected_pt"},
    )
    assert (
        list(results.events("s")["product"]) == list(results.events("t")["product"]) == [400, 1000]
    )


@pytest.mark.parametrize(
    ("card", "file"), [("HL-LHC", "ttbar_hllhc_slim.root"), ("IDEA", "eezh_idea_slim.root")]
)
def test_card_recipe_of_the_manual_selects_events(shared, run, card, file):
    page = (Path(__file__).parents[2] / "docs/config.md").read_text(encoding="utf-8")
    recipe = yaml.safe_load(re.search(rf"```yaml\n(# The {card} card.*?)```", page, re.S)[1])
    path = shared / "delphes-variety" / file
    events = run({"s": sample(path)}, **recipe).events("s")
    with uproot.open(path) as stored:
        arrays = stored["Delphes"].arrays(["Electron_size", "Muon_size", "Jet.BTag"])
        expected = (arrays["Electron_size"] + arrays["Muon_size"] >= 2) & ak.any(
            arrays["Jet.BTag"] & 1, axis=1
        )
        if card == "HL-LHC":
            expected = expected & (stored["Delphes"]["ScalarHT.HT"].array()[:, 0] > 500)
    assert len(events) == ak.sum(expected) > 5


def test_empty_selection_names_the_cut_and_the_constant_branch(
    shared, run, random_events, write_delphes, tmp_path
):
    samples = {"s": sample(shared / "delphes-variety/ttbar_hllhc_slim.root")}
    collections = {"Jet": "ParticleFlowJet04", "FatJet": None}
    cause = (
        r"no event passes the cut b_tag\. It reads ParticleFlowJet04\.BTag, which is 0 throughout"
    )
    _, note = run(samples, collections=collections).notes
    assert re.search(cause, note)
    events = random_events(50)
    signal = write_delphes(tmp_path / "signal.root", events | {"ParticleFlowJet04": events["Jet"]})
    samples["signal"] = sample(signal, kind="signal")
    config = {"extends": "dilepton", "samples": samples, "collections": collections}
    with pytest.raises(InputError, match=cause):
        bsmkit.run(config, tmp_path / "search", workers=1)
