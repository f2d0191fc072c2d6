"""Telling models apart. In the toys, η is a unit Gaussian whose mean is the only difference."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm

import bsmkit
from bsmkit.analysis.monojet import study
from bsmkit.analysis.monojet.components import components
from bsmkit.analysis.monojet.contests import Contest
from bsmkit.analysis.monojet.paper import PaperMethods
from bsmkit.analysis.monojet.processes import load_processes
from bsmkit.configs import DEMOS, load_study
from bsmkit.stats import load_model, upper_limit

MEANS = {"wimp": 0.4, "twin": 0.4, "impostor": 0.0, "zjets": -0.4}
SIZE, R = 12_000, 5
ROLES = {
    "wimp": {
        "kind": "signal",
        "role": "wimp",
        "parameters": {"mass": 100},
        "cross_section": "2 fb",
    },
    "twin": {"kind": "signal"},
    "impostor": {"kind": "signal", "role": "impostor"},
    "zjets": {"kind": "background"},
}


def toy(mean, size=SIZE, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"PTJ1": 131 + rng.exponential(100, size), "Etaj1": rng.normal(mean, 1, size)}
    return pd.DataFrame(columns | {"phij1": rng.uniform(0, 2 * np.pi, size), "signal": mean > 0})


def config_of(folder, frames, **settings):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    samples = {name: ROLES[name] | {"files": folder / f"{name}.csv"} for name in frames}
    quick = {
        "events_per_sample": [R],
        "scan_events": [R],
        "scan_shares": [],
        "signal_fractions": [0.5],
    }
    signed = {"pooled_inputs": {"abs_jet1_eta": None}, "classifier": {"folds": 2}}
    return {"extends": "monojet", "samples": samples} | quick | signed | settings


def processes_of(results):
    config = load_study(results.record["config"])
    paths = {
        name: {"nominal": results.folder / f"events/{name}.parquet"} for name in config.samples
    }
    return config, load_processes(config, paths)


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monojet")
    frames = {name: toy(mean, seed=seed) for seed, (name, mean) in enumerate(MEANS.items(), 10)}
    short = {"dnn": {"epochs": 15}, "image_dnn": {"epochs": 15}}
    return bsmkit.run(config_of(folder, frames, paper=short), folder / "run", workers=1)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(study, "report", lambda *arguments: None)


def rows_of(table, a, b):
    return table[(table["a"] == a) & (table["b"] == b)].set_index("method")


def test_auc_has_one_row_for_each_unordered_pair_and_method(toys):
    assert list(toys.auc.columns[:6]) == [
        "a",
        "b",
        "method",
        "events_per_sample",
        "auc",
        "auc_error",
    ]
    pairs = toys.auc[["a", "b"]].apply(frozenset, axis=1)
    assert (pairs.nunique(), len(toys.auc)) == (6, 6 * 5)


def test_two_halves_of_one_sample_give_one_half_by_every_method(toys):
    halves = rows_of(toys.auc, "wimp", "twin")
    assert ((halves["auc"] - 0.5).abs() <= 3 * halves["auc_error"]).all()
    assert toys.events_needed.set_index(["a", "b"])["events"].isna()["wimp", "twin"]


@pytest.mark.parametrize(("other", "distance"), [("impostor", 0.4), ("zjets", 0.8)])
def test_pooled_reaches_the_closed_form_and_no_method_passes_it(toys, other, distance):
    found = rows_of(toys.auc, "wimp", other)
    best = norm.cdf(distance * np.sqrt(found["events_per_sample"] / 2))
    pulls = (found["auc"] - best) / found["auc_error"]
    assert abs(pulls["pooled"]) < 3 and abs(pulls["logistic"]) < 3 and pulls.max() < 3
    assert (found["auc"] - 0.5 > (best - 0.5) / 2).all()
    needed = toys.events_needed.set_index(["a", "b"])["events"]["wimp", other]
    assert needed == pytest.approx((2 * 1.645 / distance) ** 2, rel=0.17)


def test_accuracy_and_the_chance_of_a_mistake_are_the_closed_forms(toys):
    right = norm.cdf(0.4 * np.sqrt(R) / 2)
    assert rows_of(toys.accuracy, "wimp", "impostor")["accuracy"]["pooled"] == pytest.approx(
        right, abs=0.015
    )
    assert toys.mistaken.set_index("method")["mistaken"]["pooled"] == pytest.approx(
        1 - right, abs=0.03
    )


def test_the_confusion_matrix_is_that_of_the_nearest_mean(toys):
    shares = toys.confusion.set_index(["true", "predicted"])["fraction"]
    assert shares["zjets", "zjets"] == pytest.approx(norm.cdf(0.2 * np.sqrt(R)), abs=0.025)


def densities(eta, mean, background):
    return (1 - background) * norm.pdf(eta, mean) + background * norm.pdf(eta, MEANS["zjets"])


def test_a_mixture_reaches_the_auc_of_its_own_likelihood(toys):
    rng, sums = np.random.default_rng(0), []
    for mean in (0.4, 0.0):
        eta = rng.normal(np.where(rng.random((50_000, R)) < 0.5, mean, MEANS["zjets"]))
        sums.append(np.log(densities(eta, 0.4, 0.5) / densities(eta, 0.0, 0.5)).sum(axis=1))
    found = toys.mixtures.set_index(["method", "signal_fraction"])["auc"]
    assert found["pooled", 0.5] == pytest.approx(np.mean(sums[0] > sums[1]), abs=0.015)
    assert 0.55 < found["image_cnn", 0.5] < found["image_cnn", 1.0]


@pytest.mark.parametrize("background", [0.0, 0.5])
def test_identify_gives_the_exact_posterior(toys, background, cli, tmp_path):
    events = toy(0.1, 12, seed=9)
    events.to_parquet(tmp_path / "seen.parquet")
    given = toys.folder, tmp_path / "seen.parquet", "--background-fraction", background
    found = json.loads(cli("identify", *given, "--json").out)
    exact = softmax(
        [np.log(densities(events["Etaj1"], m, background)).sum() for m in MEANS.values()]
    )
    assert found["events"] == 12
    assert [found["probabilities"][name] for name in MEANS] == pytest.approx(exact, abs=0.06)


def test_the_bound_is_near_the_fisher_information_and_its_workspace_gives_it(toys):
    # The WIMP's 600 events are known, and the impostor's lie 0.4σ away.
    expected = toys.bounds.set_index("luminosity")["expected"][300]
    assert expected * 300 == pytest.approx(1.96 * np.sqrt(600 / np.exp(0.4**2)), rel=0.12)
    again = upper_limit(*load_model(toys.folder / "workspaces/wimp__impostor.json"))
    assert again.expected.median == pytest.approx(expected, rel=0.03)


def test_the_report_says_what_was_left_out(toys):
    page = (toys.folder / "report.html").read_text(encoding="utf-8")
    assert "Parton against detector level is left out" in page
    assert "The bound ignores the background" in page
    assert page.count("data:image/png") == len(list(toys.folder.glob("plots/*.png"))) == 12


def test_no_event_is_in_a_training_set_and_a_test_set(toys):
    dealt = PaperMethods(*processes_of(toys))._dealt(
        [Contest("wimp", "impostor", "image_dnn", 20, 0.5)]
    )
    used = [
        np.concatenate([getattr(own, part).members.ravel() for own in dealt.values()])
        for part in ("training", "validation", "test")
    ]
    assert len(np.unique(np.concatenate(used))) == sum(len(np.unique(rows)) for rows in used)


def test_angles_are_wrapped_and_the_signal_column_is_no_feature(toys):
    events = toys.events("wimp")
    assert events["jet1_phi"].abs().max() <= np.float32(np.pi) < events["raw_jet1_phi"].max()
    assert [f.name for f in toys.model("pooled").features] == ["jet1_pt", "jet1_eta", "jet1_phi"]


def test_predict_reads_a_table_as_the_study_did(toys, tmp_path):
    bsmkit.predict(
        toys.folder / "models/pooled", toys.folder.parent / "wimp.csv", tmp_path / "s.csv"
    )
    found, events = pd.read_csv(tmp_path / "s.csv"), toys.events("wimp")
    assert list(found["event"]) == list(events["event"])
    assert found.filter(like="_probability").to_numpy() == pytest.approx(
        toys.model("pooled").score(events), abs=1e-6
    )


def test_an_event_keeps_its_hash_without_a_feature_and_in_its_own_table(toys, tmp_path):
    files = {"twin": toys.folder.parent / "twin.csv", "zjets": toys.folder / "events/zjets.parquet"}
    samples = {name: ROLES[name] | {"files": file} for name, file in files.items()}
    config = {
        "extends": "monojet",
        "samples": samples,
        "features": {"jet1_phi": None, "raw_jet1_phi": None},
    }
    again = bsmkit.run(config, tmp_path, until="events", workers=1)
    for name in files:
        assert list(again.events(name)["event"]) == list(toys.events(name)["event"])


def test_weights_count_and_two_samples_suffice(tmp_path, no_figures):
    """The same distribution twice, with weights that move one's mean to 0.4."""
    moved = toy(0.0, seed=1)
    moved["Weight"] = np.exp(0.4 * moved["Etaj1"])
    twins = toy(2.0, 600, seed=2).assign(Weight=1.0)
    moved = pd.concat([moved, twins, toy(2.0, 600, seed=3).assign(Weight=-1.0)])
    frames = {"twin": moved, "zjets": toy(0.0).drop(columns="phij1")}
    results = bsmkit.run(
        config_of(tmp_path, frames, methods="pooled", drop="jet1_phi"), tmp_path, workers=1
    )
    assert results.auc["auc"][0] == pytest.approx(norm.cdf(0.4 * np.sqrt(R / 2)), abs=0.025)
    assert results.events("zjets")["jet1_phi"].isna().all()
    assert set(results.components["feature"]) == {"jet1_pt", "jet1_eta"}
    assert sum("left out" in note for note in results.notes) == 4


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (
            lambda f: f[:300],
            {"events_per_sample": 50},
            "twin: has 300 selected events, and sets of 50 need 800",
        ),
        (lambda f: f.drop(columns="Etaj1"), {}, "twin.csv: has no column for jet1_eta"),
        (lambda f: f, {"cuts": {"few": "count(jets) < 4"}}, "cuts.few: needs objects"),
        (lambda f: f, {"drop": "phi"}, 'drop: "phi" is no feature'),
        (lambda f: f, {"image": {"ranges": {"jet1_pt": [9, 1]}}}, "reversed"),
        (lambda f: f.assign(PTJ1=f["PTJ1"] / 99), {}, "twin: no event passes the cut leading_jet"),
        (lambda f: f, {"scan_pair": ["twin", "twin"]}, "twice"),
        (lambda f: f, {"spectators": "jet1_etaa"}, 'Did you mean "jet1_eta"'),
        (lambda f: f, {"methods": "dnn"}, "classifier.folds: is for the pooled network"),
        (lambda f: f, {"unblind": True}, "only a search"),
    ],
)
def test_a_study_that_cannot_run_is_refused_with_the_cause(change, settings, message, tmp_path):
    frames = {"twin": change(toy(0.0, 1000)), "zjets": toy(0.0, 1000, seed=1)}
    with pytest.raises(bsmkit.BsmkitError, match=message):
        bsmkit.run(config_of(tmp_path, frames, **settings), tmp_path / "run", workers=1)


def test_selected_counts_are_roots(shared, tmp_path):
    facts = json.loads((shared / "monojet/samples.json").read_bytes())
    samples = {
        f"{name}_{key}": {
            "files": shared / "monojet" / own[key],
            "kind": own["kind"],
            "group": name,
        }
        for name, own in facts.items()
        for key in ("file", "lhe_file")
    }
    results = bsmkit.run(
        {"extends": "monojet", "samples": samples}, tmp_path, until="events", workers=1
    )
    counts = results.cutflow.groupby("sample")["events"].last()
    for name, own in facts.items():
        assert counts[f"{name}_file"] == own["selected_events"]
        assert counts[f"{name}_lhe_file"] == own["lhe_events"]


def test_the_components_are_the_papers_tables(shared, tmp_path):
    names = {
        "alp": "ALP",
        "susy3": "SUSY3",
        "sm": "Background",
        "eft": "EFT",
        "susy1": "SUSY1",
        "susy2": "SUSY2",
    }
    samples = {k: {"files": shared / f"dijet-tables/{k}.csv.gz", "kind": "signal"} for k in names}
    results = bsmkit.run(
        {"extends": "dijet", "samples": samples}, tmp_path, until="events", workers=1
    )
    found = (
        components(*processes_of(results))
        .set_index(["features", "process"])
        .sort_index(kind="stable")
    )
    lines = (shared.parent / "papers/monojet.txt").read_text(encoding="utf-8").splitlines()
    for name, title in names.items():
        start = next(
            i for i, x in enumerate(lines) if x.startswith(title) and x.endswith("PCA correlations")
        )
        printed = np.array([line.split()[1:] for line in lines[start + 2 : start + 10]], float)
        ours = found.loc["paper", name]["loading"].to_numpy().reshape(8, 8)
        signs = np.sign(np.sum(ours * printed, axis=1, keepdims=True))
        assert ours * signs == pytest.approx(printed, abs=0.01)


def test_the_demos_samples_are_small_and_give_both_levels(tmp_path):
    assert sum(path.stat().st_size for path in DEMOS["monojet"].parent.glob("monojet*")) < 3e6
    samples = load_study(DEMOS["monojet"]).model_dump(exclude_none=True)["samples"]
    some = {name: own for name, own in samples.items() if own["group"] in ("susy3", "alp")}
    config = {
        "extends": "monojet",
        "samples": some,
        "methods": "pooled",
        "classifier": {"folds": 2},
    }
    results = bsmkit.run(config, tmp_path, workers=1)
    assert list(results.levels["level"]) == ["parton", "detector"]
    assert results.levels["auc"].min() > 0.85
    assert (tmp_path / "plots/levels.pdf").exists()
    found = bsmkit.identify(tmp_path, DEMOS["monojet"].parent / "monojet_alp.root")
    assert found.probabilities["alp"] == pytest.approx(1) and "own error" in found.notes[0]
    with pytest.raises(bsmkit.BsmkitError, match="is at parton level"):
        bsmkit.identify(tmp_path, DEMOS["monojet"].parent / "monojet_alp.lhe.gz")
