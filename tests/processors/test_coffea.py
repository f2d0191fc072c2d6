"""The processor in a user's own coffea job."""

from types import SimpleNamespace

import numpy as np
import pytest
from coffea import processor
from coffea.nanoevents import BaseSchema, DelphesSchema, NanoEventsFactory

from bsmkit.processors import EventProcessor, cutflow_rows, normalised, weight_scale
from bsmkit.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Skipping .* as it is")

SETTINGS = {
    "extends": "dilepton",
    "features": {"hard_jets": lambda events: np.sum(events.jets.pt > 50, axis=1)},
    "systematics": {"objects": {"jes": {"scale": {"Jet": "3%"}}}},
}


def assert_same(found, expected):
    assert found.tables == expected.tables
    assert len(found.tables["nominal"]) > 0
    assert found.totals.sum_of_weights == expected.totals.sum_of_weights
    assert np.array_equal(found.totals.cutflow, expected.totals.cutflow)


def test_a_runner_gives_the_same_tables_and_yields(variety, select):
    path = str(variety / "ttbar_cms_weighted.root")
    sample = {"files": path, "kind": "background", "cross_section": "44.6 pb"}
    own = EventProcessor(SETTINGS | {"samples": {"tt": sample}})
    runner = processor.Runner(
        processor.IterativeExecutor(status=False), schema=DelphesSchema, chunksize=500
    )
    result = runner({"tt": [path]}, own, treename="Delphes")["tt"]
    assert_same(result, select(path, **SETTINGS))

    rows = cutflow_rows(own.config, "tt", result.totals)
    scale = weight_scale(own.config, "tt", result.totals)
    table = normalised(own.config, result.tables["nominal"], scale)
    assert rows[0]["yield"] == pytest.approx(44.6e3 * 150)
    assert rows[-1]["yield"] == pytest.approx(table["weight"].to_numpy().sum())


@pytest.mark.parametrize(
    ("name", "schema"),
    [("ttbar_cms_full.root", DelphesSchema), ("public_delphes_3_4_2.root", BaseSchema)],
)
def test_nanoevents_give_the_same_tables(variety, select, name, schema):
    settings = SETTINGS | {"cuts": dict.fromkeys(("two_leptons", "b_tag", "ht"))}
    events = NanoEventsFactory.from_root({variety / name: "Delphes"}, schemaclass=schema).events()
    (result,) = EventProcessor(settings).process(events).values()
    assert_same(result, select(variety / name, **settings))


def test_events_that_are_not_in_memory_are_refused_with_the_cure():
    with pytest.raises(InputError, match='mode="virtual"'):
        EventProcessor().process(SimpleNamespace(metadata={}))


def test_a_tree_with_flat_branches_runs_under_the_base_schema(random_file, select):
    events = NanoEventsFactory.from_root({random_file: "Delphes"}, schemaclass=BaseSchema).events()
    (result,) = EventProcessor(SETTINGS).process(events).values()
    assert_same(result, select(random_file, **SETTINGS))
