import json
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import bsmkit
from bsmkit.classifiers.spaces import usual_space
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import History, Trainer
from bsmkit.classifiers.tuning import further_trials
from bsmkit.configs import load_config
from bsmkit.configs.classifier import ClassifierSettings


def bowl(settings, on_epoch):
    """Lowest at a rate of 1e-3."""
    value = np.log10(settings["learning_rate"] / 1e-3) ** 2
    for epoch in range(5):
        on_epoch(History(held_out=[value] * (epoch + 1)))
    return value


def trials(count, earlier=()):
    further = further_trials(
        bowl, usual_space(ClassifierSettings().training), list(earlier), seed=1
    )
    return list(islice(further, count))


def test_the_search_starts_at_the_recipe_prunes_and_finds_the_minimum():
    done = trials(40)
    assert done[0].settings["layers"] == ClassifierSettings().layers
    assert any(trial.value is None and len(trial.losses) < 5 for trial in done)
    assert min(trial.value for trial in done if trial.value is not None) < 0.01


def test_a_resumed_search_equals_an_unbroken_one():
    whole = trials(16)
    assert trials(6, earlier=whole[:10]) == whole[10:]


def test_tuning_sees_no_event_that_the_tuned_config_sets_limits_on(
    config, cli, tmp_path, monkeypatch, no_report
):
    seen, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *given: seen.append(given[1]) or fit(*given))
    path = tmp_path / "study.yaml"
    path.write_text(json.dumps(config()))
    for count in (1, 2):
        done = cli("tune", path, "--out", tmp_path, "--trials", count, "--workers", 1)
    assert (done.status, len(seen)) == (0, 2)
    assert done.out == (tmp_path / "tuning/best.yaml").read_text()
    table = pd.read_csv(tmp_path / "tuning/trials.csv")
    block = YAML(typ="safe").load(done.out)
    assert str(block["classifier"]["layers"]) == table["layers"][table["auc"].idxmax()]
    assert table["auc"].max() > 0.85

    tuned = load_config({"extends": str(path)} | block)
    assert not split(seen[0].events, tuned.classifier, tuned.seed).is_test.any()
    results = bsmkit.run(tuned, tmp_path, pair="heavy:heavy", workers=1)
    background = results.cutflow.groupby("sample").last().loc[["top", "z"]]
    share = results.bins["simulated_events"].sum() / background["events"].sum()
    assert share == pytest.approx(block["classifier"]["test"], abs=0.03)
    assert results.bins["background_yield"].sum() == pytest.approx(background["yield"].sum())


def test_the_limit_as_objective_is_near_the_studys(config, tmp_path, no_report):
    found = bsmkit.tune(
        config(), tmp_path, trials=1, objective="limit", signals=["light"], workers=1
    )
    limit = bsmkit.run(config(), tmp_path, pair="light:light", workers=1).limits["expected"][0]
    assert 0.8 < found.trials["limit"][0] / limit < 3  # an eighth of the events judge it


def test_a_table_is_tuned_for_one_signal_label_only(cli):
    done = cli("tune", "rows.csv", "--label", "kind", "--signal", "a", "--signal", "b")
    assert done.status == 2 and "Give it once" in done.err
