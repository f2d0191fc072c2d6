import sys

import awkward as ak
import numpy as np
import pytest

from bsmkit.configs import load_study
from bsmkit.configs.reclustering import Reclustering
from bsmkit.processors import reclustering
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.support.errors import InputError

FEATURES = {
    "n": "count(FatJet)",
    "pt": "FatJet[0].pt",
    "mass": "FatJet[0].mass",
    "groomed": "FatJet[0].SoftDropMass",
    "tau1": "FatJet[0].tau1",
    "tau2": "FatJet[0].tau2",
}


@pytest.fixture(scope="module")
def towers(tmp_path_factory, write_delphes):
    """Two prongs 0.6 apart with a soft particle beside them, then nothing, then one particle."""
    tower = {
        "ET": ak.Array([[200.0, 200.0, 5.0], [], [250.0]]),
        "Eta": ak.Array([[0.0, 0.0, 0.7], [], [1.0]]),
        "Phi": ak.Array([[0.3, -0.3, 0.0], [], [2.0]]),
    }
    events = {"Event": {"Number": [0, 1, 2], "Weight": [1.0] * 3}, "Tower": tower}
    return write_delphes(tmp_path_factory.mktemp("towers") / "towers.root", events)


def jets(**settings):
    return {"FatJet": {"constituents": "Tower", "min_pt": 100} | settings}


def test_the_jets_are_those_of_delphes(variety, monkeypatch, capfd):
    monkeypatch.setattr(reclustering, "BATCH", 25)
    with open_tree(str(variety / "tprime_cms_constituents.root")) as tree:
        stored = TreeSource(tree)
        own, counts = reclustering.recluster(stored, Reclustering(radius=0.8), "jets")
        assert np.array_equal(counts, stored.counts("FatJet"))
        for branch in ("PT", "Eta", "Phi", "Tau[5]"):
            assert own[branch] == pytest.approx(stored.read("FatJet", branch), rel=1e-4, abs=1e-6)
        assert own["Mass"] == pytest.approx(stored.read("FatJet", "Mass"), abs=1e-2)
    assert capfd.readouterr().out == ""


def test_the_radius_decides_what_is_one_jet_and_soft_drop_removes_the_soft(towers, table_of):
    wide = table_of(towers, collections=jets(radius=1.0), features=FEATURES)
    assert wide["n"].tolist() == [1, 0, 1]
    assert wide["groomed"][0] == pytest.approx(400 * np.sin(0.3))
    assert wide["mass"][0] > wide["groomed"][0] + 1
    assert wide["tau1"][0] > 10 * wide["tau2"][0] > 0
    assert wide.loc[2, ["pt", "groomed", "tau1"]].tolist() == pytest.approx([250, 0, 0], abs=1e-3)
    narrow = table_of(towers, collections=jets(radius=0.4), features=FEATURES)
    assert narrow["n"].tolist() == [2, 0, 1]
    gentle = table_of(
        towers, collections=jets(radius=1, soft_drop={"z_cut": 0.001}), features=FEATURES
    )
    assert gentle["groomed"][0] == pytest.approx(wide["mass"][0])
    assert not table_of(towers, collections=jets(radius=1, min_pt=900), features=FEATURES)[
        "n"
    ].any()


def test_a_variation_moves_the_groomed_mass_too(towers, select):
    systematics = {"objects": {"scale": {"scale": {"FatJet": "10%"}}}}
    tables = select(
        towers, collections=jets(radius=1), features=FEATURES, systematics=systematics
    ).tables
    assert tables["scale_up"]["groomed"][0].as_py() == pytest.approx(440 * np.sin(0.3))


def test_what_is_lacking_is_named(towers, table_of, monkeypatch):
    with pytest.raises(InputError, match=r"collections\.FatJet: .* no EFlowTrack .* Tower"):
        table_of(towers, collections={"FatJet": {"radius": 1}}, features=FEATURES)
    monkeypatch.setitem(sys.modules, "fastjet", None)
    with pytest.raises(InputError, match=r'pip install "\.\[jets\]"'):
        table_of(towers, collections=jets(radius=1), features=FEATURES)


def test_a_mistake_in_the_settings_gets_one_message():
    with pytest.raises(InputError, match=r'^config, collections\.FatJet: .* mean "radius"\?$'):
        load_study({"extends": "dilepton", "collections": {"FatJet": {"radios": 1}}})
