"""A search's rows, whose features are read from the event tables a block at a time."""

import numpy as np
import pandas as pd
import pytest

import bsmkit
from bsmkit.analysis.search import dataset as module
from bsmkit.analysis.search.dataset import Dataset
from bsmkit.configs import load_config


@pytest.fixture(scope="module")
def study(config, tmp_path_factory):
    settings = load_config(config(chunk_size=700))
    results = bsmkit.run(settings, tmp_path_factory.mktemp("run"), until="events", workers=1)
    paths = {name: results.folder / f"events/{name}.parquet" for name in sorted(settings.samples)}
    whole = pd.concat(pd.read_parquet(path).sort_values("event") for path in paths.values())
    return settings, {name: {"nominal": path} for name, path in paths.items()}, whole


@pytest.mark.parametrize("block", [97, 1000, 2**16])
def test_any_rows_have_their_own_features_whatever_the_block(study, monkeypatch, block):
    config, paths, whole = study
    fingerprints = Dataset(config, paths).fingerprints
    monkeypatch.setattr(module, "BLOCK", block)
    dataset, rows = Dataset(config, paths), np.random.default_rng(0).permutation(len(whole))[:500]
    np.testing.assert_array_equal(dataset.events, whole["event"])
    np.testing.assert_array_equal(dataset.values(rows), whole[config.inputs].iloc[rows])
    np.testing.assert_array_equal(dataset.column("jet5_pt"), whole["jet5_pt"])
    assert dataset.fingerprints == fingerprints


def test_a_large_process_is_thinned_for_training_and_keeps_its_share(study, monkeypatch):
    dataset = Dataset(*study[:2])
    every = dataset.examples({"light": []})
    monkeypatch.setattr(module, "MOST_BACKGROUND", 1000)
    some = dataset.examples({"light": []})
    assert np.sum(every.process == 0) > 2000
    assert np.sum(some.process == 0) == pytest.approx(1000, abs=100)
    assert np.sum(some.process == 1) == np.sum(every.process == 1)
    assert np.bincount(some.process, some.weights) == pytest.approx([1, 1], rel=1e-5)
