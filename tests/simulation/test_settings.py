import pytest

from bsmkit.configs.simulation import SIMULATIONS, Detector, load_simulation
from bsmkit.simulation.detector_card import detector_card
from bsmkit.simulation.generators import find_generators
from bsmkit.simulation.pythia_card import pythia_card
from bsmkit.simulation.recipes import recipes_of
from bsmkit.support.errors import InputError


def recipes(source):
    return {recipe.name: recipe for recipe in recipes_of(load_simulation(source), "config", None)}


def test_the_dilepton_preset_has_the_papers_samples():
    names = list(recipes("dilepton"))
    assert [sum(name.startswith(each) for name in names) for each in ("ttbar", "zj", "di")] == [
        6,
        7,
        5,
    ]
    assert names[18:] == [
        *(f"{family}_{mass}" for family in ("tt", "hg") for mass in (1000, 1200, 1400)),
        "tz_fcnc",
    ]


@pytest.mark.parametrize("preset", SIMULATIONS)
def test_each_preset_has_a_signal_and_a_background(preset):
    assert {recipe.labels["kind"] for recipe in recipes(preset).values()} == {
        "signal",
        "background",
    }


def test_slices_and_their_parts_cover_the_spectrum_once(config):
    slices = [{"pt": 0, "emission": 150, "events": 7}, 250]
    settings = config({"pythia": "Top:all = on", "slices": slices, "decays": {"W": ["e", "mu"]}})
    hard, soft, high = recipes(settings).values()
    assert (hard.name, soft.name, high.name) == (
        "top_pt0_250_hard",
        "top_pt0_250_soft",
        "top_pt250_inf",
    )
    assert (hard.events, soft.events, high.events) == (7, 7, 20)
    assert {recipe.labels["group"] for recipe in (hard, soft, high)} == {"top"}
    cards = [pythia_card(load_simulation(settings), recipe) for recipe in (hard, soft, high)]
    assert "pTHatMax = 250.0\nBsmkit:emissionAbove = 150.0\n" in cards[0]
    assert "pTHatMax = 250.0\nBsmkit:emissionBelow = 150.0\n" in cards[1]
    assert (
        "pTHatMin = 250.0\nPhaseSpace:pTHatMax = -1\n24:onMode = off\n24:onIfAny = 11 13"
        in cards[2]
    )


def test_a_scan_of_two_parameters_is_a_grid(config):
    process = {
        "pythia": ["8:m0 = $m", "8:mWidth = ${m_w}", "8:mMin = ${m * 0.9}"],
        "scan": {"m": [1, 2], "m_w": 0.5},
    }
    found = recipes(config(process))
    assert list(found) == ["top_1_0.5", "top_2_0.5"]
    assert found["top_2_0.5"].process.pythia == ["8:m0 = 2", "8:mWidth = 0.5", "8:mMin = 1.8"]


def test_paths_are_relative_to_the_file_that_holds_them(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "a.yaml").write_text(
        "energy: 13 TeV\ndetector: {card: my.tcl}\n"
        "processes: {x: {kind: signal, madgraph: {model: ./ufo, generate: p p > x}}}"
    )
    (tmp_path / "b.yaml").write_text("extends: base/a.yaml\nevents: 5")
    settings = load_simulation(tmp_path / "b.yaml")
    assert settings.detector.card == tmp_path / "base" / "my.tcl"
    assert settings.processes["x"].madgraph.model == tmp_path / "base" / "ufo"


def madgraph(**settings):
    return {"madgraph": {"generate": "p p > t t~", **settings}}


@pytest.mark.parametrize(
    ("process", "message"),
    [
        ({"pythia": "Top:all = on\nRandom:seed = 1"}, "is not one Pythia setting"),
        ({"pythia": "Random:seed = 1"}, "use seed"),
        (madgraph(generate="p p > t t~\n!touch x"), "is not one MadGraph process"),
        (madgraph(generate="p p > t t~; shell touch x"), "is not one MadGraph process"),
        (madgraph(generate="p p > t t~ $(touch x)"), "is not one MadGraph process"),
        (madgraph(generate="p p > t t~ [QCD]"), "at leading order"),
        (madgraph(define={"q": "u\n!touch x"}), "is not a list of particles"),
        (madgraph(define={"q; x": "u"}), "is not a label"),
        (madgraph(parameters={"mt": "1\nBlock x"}), "is not a number"),
        (madgraph(run={"ptj": "1 = nevents"}), "is not a value for the run card"),
        (madgraph(run={"iseed": 1}), "use seed"),
        (madgraph(restriction="a b"), "is not a name"),
        (madgraph() | {"slices": [0, 100]}, "slices are for Pythia"),
        (madgraph() | {"merging": {"max_jets": 1, "qcut": 10}}, "above xqcut"),
        ({"decays": {"W": "e"}}, "nothing makes its events"),
        ({"pythia": "Top:all = on", "decays": {"W": "muon"}}, 'Did you mean "mu"'),
        ({"pythia": "Top:all = on", "slices": [100, 0]}, "must rise"),
        ({"pythia": "Top:all = on", "scan": {"mass": [1]}}, "changes nothing"),
        ({"pythia": "6:m0 = $mas", "scan": {"mass": [1]}}, 'Did you mean "mass"'),
        ({"pythia": "6:m0 = $m", "scan": {"m": [1, 1]}}, "two samples are named top_1"),
        ({"pythia": "6:m0 = $m", "scan": {"m": [1]}, "kind": "background"}, "added up"),
        ({"pythia": "Top:all = on", "levels": "parton"}, "needs madgraph or lhe"),
    ],
)
def test_a_mistake_in_a_process_is_named(config, process, message):
    with pytest.raises(InputError, match=f"(?s)config, processes.top.*{message}"):
        recipes(config(process))


@pytest.mark.parametrize(
    ("shared", "message"),
    [
        ({"energy": 13}, 'energy: 13 has no unit. Write "13 TeV"'),
        ({"events": None}, "has no number of events"),
        ({"version": 2}, "version"),
        ({"analysis": "dileptn"}, 'Did you mean "dilepton"'),
        ({"detector": {"set": {"A.B": "1}; exec x; {"}}}, "without braces"),
        ({"detector": {"set": {"A.B": "abs(eta) * getpid()"}}}, "getpid is no function"),
        ({"detector": {"set": {"A.B": "(getpid)()"}}}, "no operator between them"),
        ({"detector": {"skip": "A;B"}}, "is not a name"),
    ],
)
def test_a_mistake_in_the_shared_settings_is_named(config, shared, message):
    with pytest.raises(InputError, match=message):
        recipes(config(**shared))


def card(**settings):
    return detector_card(Detector.model_validate(settings), find_generators(), "detector")


def test_a_detector_card_stands_alone_with_its_changes(stand_ins):
    text = card(set={"FastJetFinder.ParameterR": 0.4, "GenJetFinder.JetPTMin": "[x] $y"})
    assert "set ParameterR 0.5" in text
    assert "source" not in text
    assert "set FastJetFinder::ParameterR {0.4}\nset GenJetFinder::JetPTMin {[x] $y}\n" in text


@pytest.mark.parametrize(
    ("settings", "dropped"),
    [
        ({}, {"Particle"}),
        ({"keep": "all"}, set()),
        ({"keep": "all", "skip": "GenJetFinder"}, {"GenJet"}),
        ({"keep": ["Jet", "Particle"]}, {"GenJet"}),
    ],
)
def test_only_the_branches_to_keep_are_written(stand_ins, settings, dropped):
    text = card(**settings)
    assert {name for name in ("Particle", "GenJet", "Jet") if f'== "{name}"' in text} == dropped


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"card": "CSM"}, 'card: Delphes has no card "CSM"'),
        ({"card": "absent.tcl"}, "card: there is no file"),
        ({"set": {"FastJetFindr.ParameterR": 1}}, 'Did you mean "FastJetFinder"'),
        ({"set": {"FastJetFinder.ParametrR": 1}}, 'Did you mean "ParameterR"'),
        ({"skip": "Tau"}, 'skip: the card has no module "Tau"'),
        ({"keep": "Jets"}, 'Did you mean "Jet"'),
    ],
)
def test_a_mistake_in_the_detector_is_named(stand_ins, settings, message):
    with pytest.raises(InputError, match=message):
        card(**settings)


def test_a_scan_may_not_divide_by_zero(config):
    process = {"kind": "signal", "pythia": "6:m0 = ${m / 0}", "scan": {"m": 1}}
    with pytest.raises(InputError, match="divides by zero"):
        recipes(config(process))


def test_a_detector_formula_may_use_mathematics():
    formula = "(abs(eta) <= 2.5) * 0.85 * tanh(0.0025 * pt) * TMath::Erf(pt)"
    assert Detector(set={"A.B": formula}).set == {"A.B": formula}
