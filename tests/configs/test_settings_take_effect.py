"""A setting that could have no effect, or another than intended, is refused."""

import pytest

from bsmkit.configs import load_study
from bsmkit.support.errors import InputError

TOP = {"files": "a.root", "kind": "background", "cross_section": "1 pb"}
SIGNAL = TOP | {"kind": "signal", "family": "t"}
FAMILY = {f"t{mass}": SIGNAL | {"parameters": {"mass": mass}} for mass in (1, 2, 3)}


def vary_weights(**sides):
    return {"systematics": {"weights": {"x": sides}}}


def vary_objects(**scale):
    return {"systematics": {"objects": {"x": {"scale": scale}}}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (vary_weights(up=0.03), r"weights\.x: up: .*Did you mean 1\.03\?"),
        (vary_weights(up=10, down=10), r"Did you mean 1\.1 and 0\.9\?"),
        (vary_weights(up=0.5, down=0.5), r"Did you mean 1\.5 and 0\.5\?"),
        (vary_weights(up=1.03, down=0.03), r"down: .*Did you mean 0\.97\?"),
        (vary_weights(up=1.03, down=-0.03), r"down: .*Did you mean 0\.97\?"),
        (vary_weights(up=3), r"negative\. Give down, or write 1\.03"),
        (vary_weights(up=1), "changes no weight"),
        (vary_weights(up=1.1, groups=[]), "groups"),
        (vary_objects(Jet=0.97), r"Did you mean 0\.03\?"),
        (vary_objects(Jet=0), "moves nothing"),
        (vary_objects(GenJet=0.03), "moves nothing"),
        (vary_objects(FatJet=0.03) | {"collections": {"FatJet": None}}, "moves nothing"),
        (vary_objects(ParticleFlowJet04=0.1), "only HT and MET.* Scale Jet"),
        (
            vary_objects(Jet=0.1) | {"objects": {"jets": "by_pt(JetPUPPI)"}},
            "only HT and MET.* Scale JetPUPPI",
        ),
        (
            vary_objects(Jet=0.1, Muon=0.01) | {"objects": {"muons": "by_pt(MuonTight)"}},
            "only HT and MET.* Scale MuonTight",
        ),
        (vary_objects(Jet=0.1, AK4=0.1) | {"collections": {"Jet": "AK4"}}, "one collection twice"),
        ({"channels": {"a": {"cut": "ht > 0", "edges": [1]}}}, r"channels\.a: .*edges"),
        ({"collections": {"Fatjet": None}}, 'Did you mean "FatJet"'),
        ({"objects": {"jet": "Jet[Jet.pt > 50]"}}, 'nothing uses it. Did you mean "jets"'),
        ({"columns": {"meet": "MET"}}, '"meet" is no feature'),
        ({"samples": {"a": TOP | {"train": False}}}, r"a\.train: applies only to a signal"),
        ({"samples": {"a": TOP | {"family": "t"}}}, r"a\.family: applies only to a signal"),
        ({"samples": {"a": SIGNAL | {"role": "wimp"}}}, "only a monojet study"),
        ({"samples": FAMILY | {"a": SIGNAL | {"parameters": {"Mass": 4}}}}, "lacks the mass"),
        ({"samples": {"a": SIGNAL}, "classifier": {"leave_one_out": True}}, "needs 2 or more"),
        ({"classifier": {"features": []}}, "features: is empty"),
        (
            {"samples": FAMILY, "statistics": {"masses": {"t": 1.5}}}
            | {"classifier": {"parameterised": False}},
            "needs classifier.parameterised",
        ),
        (
            {"samples": FAMILY | {"t3": FAMILY["t3"] | {"train": False}}}
            | {"statistics": {"masses": {"t": 2.5}}},
            "2.5 is outside",
        ),
        ({"extends": "monojet", "kinematics": {"jet_pt": "pT"}}, '"jet_pt" is no feature'),
        ({"extends": "monojet", "image": {"ranges": {"jet_pt": [0, 1]}}}, "is no feature"),
        ({"extends": "monojet", "classifier": {"loss": "focal"}}, "has no effect"),
        ({"extends": "monojet", "paper": {"image_dnn": {"embedding": 3}}}, "has no effect"),
        ({"extends": "monojet", "paper": {"image_dnn": {"bins": 9}}}, "Set image.bins"),
        (
            {"extends": "monojet", "methods": "pooled", "paper": {"dnn": {"epochs": 9}}},
            "not among the methods",
        ),
        (
            {"extends": "monojet", "samples": {"a": TOP | {"cross_section": None, "k_factor": 2}}},
            "k_factor has no cross_section",
        ),
    ],
)
def test_ineffective_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        load_study({"extends": "dilepton"} | settings)


@pytest.mark.parametrize("sides", [{"up": 0.9}, {"up": 2}, {"up": 4, "down": 0.25}, {"up": 0}])
def test_large_or_inverted_weight_factors_are_accepted(sides):
    config = load_study({"extends": "dilepton"} | vary_weights(**sides))
    assert float(config.systematics.weights["x"].up) == sides["up"]


@pytest.mark.parametrize(
    "settings",
    [
        vary_objects(Photon=0.01),
        vary_objects(Jet=0.1, JetPUPPI=0.1) | {"objects": {"jets": "by_pt(JetPUPPI)"}},
        vary_objects(Jet=0.1) | {"features": {"n_puppi_jets": "count(JetPUPPI)"}},
    ],
)
def test_variation_without_an_unscaled_alternative_is_accepted(settings):
    assert "x" in load_study({"extends": "dilepton"} | settings).systematics.objects
