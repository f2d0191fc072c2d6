"""A study must be at least as tight as the preselection and the filter of its samples."""

import pytest

import bsmkit
from bsmkit.configs import load_config
from bsmkit.processors.generator_cuts import check_generator_cuts
from bsmkit.support.errors import InputError

PRESELECTION = {"preselection": {"ht": 350, "leptons": 2, "lepton_pt": 6, "lepton_eta": 2.7}}
HARD_LEPTONS = {"preselection": {"leptons": 2, "lepton_pt": 25}}
FILTER = {"filter": {"leptons": 2}}


def build_config(generator_cuts, file="unread.root", **sections):
    sample = {"files": file, "kind": "background", "cross_section": "1 pb"} | generator_cuts
    return {"extends": "dilepton", "samples": {"top": sample}} | sections


def select_leptons(min_pt):
    return {"all": "merge(Electron, Muon)", "leptons": f"all[all.pt > {min_pt}]"}


@pytest.mark.parametrize(
    ("generator_cuts", "sections"),
    [
        (PRESELECTION | FILTER, {}),
        (PRESELECTION, {"cuts": {"ht": "sum(jets.pt) + leptons[0].pt > 400"}}),
        (PRESELECTION, {"cuts": {"ht": "jets[0].pt > 350"}}),
        (PRESELECTION, {"cuts": {"two_leptons": "count(muons) > 1 or count(electrons) == 2"}}),
        (PRESELECTION, {"cuts": {"two_leptons": "count(muons) > 0 and count(electrons) > 0"}}),
        (PRESELECTION, {"cuts": {"two_leptons": None}, "channels": {"a": {"cut": "n_muons > 1"}}}),
        (HARD_LEPTONS, {"objects": select_leptons(30)}),
    ],
)
def test_tighter_study_is_accepted(generator_cuts, sections):
    assert check_generator_cuts(load_config(build_config(generator_cuts, **sections))) is None


@pytest.mark.parametrize(
    ("generator_cuts", "sections", "key"),
    [
        (PRESELECTION, {"cuts": {"ht": "ht > 200"}}, "preselection"),
        (PRESELECTION, {"cuts": {"ht": "ht + met > 500"}}, "preselection"),
        (PRESELECTION, {"cuts": {"ht": "sum(jets.pt) + sum(jets.pt) > 500"}}, "preselection"),
        (PRESELECTION, {"cuts": {"two_leptons": "count(leptons) >= 1"}}, "preselection"),
        (FILTER, {"cuts": {"two_leptons": "count(muons) > 1 or count(electrons) > 0"}}, "filter"),
        (FILTER, {"cuts": {"two_leptons": "count(muons) > 0 and count(leptons) > 0"}}, "filter"),
        (FILTER, {"cuts": {"two_leptons": None}}, "filter"),
        (HARD_LEPTONS, {}, "preselection"),
        (HARD_LEPTONS, {"objects": select_leptons(20)}, "preselection"),
    ],
)
def test_looser_study_is_refused_with_a_cut_that_fixes_it(generator_cuts, sections, key, tmp_path):
    config = build_config(generator_cuts, **sections)
    with pytest.raises(InputError, match=rf"samples\.top\.{key}: ") as refusal:
        bsmkit.run(config, tmp_path, until="events")
    suggested = str(refusal.value).split('"')[1]
    check_generator_cuts(load_config(config | {"cuts": config.get("cuts", {}) | {"x": suggested}}))


def test_detector_with_a_wider_acceptance_is_refused(random_events, write_delphes, tmp_path):
    events = random_events(100)
    config = build_config(PRESELECTION, write_delphes(tmp_path / "a.root", events))
    assert len(bsmkit.run(config, tmp_path / "out", until="events", workers=1).events("top")) > 20
    events["Muon"]["Eta"] = events["Muon"]["Eta"] * 1.6
    write_delphes(tmp_path / "a.root", events)
    with pytest.raises(InputError, match=r"preselection: .*abs\(Muon\.eta\) <= 2\.7"):
        bsmkit.run(config, tmp_path / "out", until="events", workers=1)
