import awkward as ak
import numpy as np
import pytest

from bsmkit.support.errors import InputError


def scaled_jets(events, factor):
    """The events that Delphes would have written with other jet momenta."""
    jets, missing = events["Jet"], events["MissingET"]
    gain = jets["PT"] * (factor - 1)
    x, y = (
        missing["MET"] * project(missing["Phi"]) - ak.sum(gain * project(jets["Phi"]), axis=1)
        for project in (np.cos, np.sin)
    )
    return events | {
        "Jet": jets | {"PT": jets["PT"] * factor, "Mass": jets["Mass"] * factor},
        "ScalarHT": {"HT": events["ScalarHT"]["HT"] + ak.sum(gain, axis=1)},
        "MissingET": missing | {"MET": np.hypot(x, y), "Phi": np.arctan2(y, x)},
    }


@pytest.mark.parametrize(
    ("size", "shift"),
    [
        ("10%", lambda jets: 0.1),
        (
            "where(abs(Jet.eta) > 1, 0.3, 0.01)",
            lambda jets: ak.where(abs(jets["Eta"]) > 1, 0.3, 0.01),
        ),
        (lambda events: events.Jet.eta / 10, lambda jets: jets["Eta"] / 10),
    ],
)
def test_the_jet_energy_scale_moves_jets_ht_and_met_through_the_selection(
    tmp_path, random_events, write_delphes, random_file, select, table_of, size, shift
):
    events, systematics = random_events(300), {"objects": {"jes": {"scale": {"Jet": size}}}}
    tables = select(random_file, extends="dilepton", systematics=systematics).tables
    for name, sign in (("jes_up", 1), ("jes_down", -1)):
        moved = scaled_jets(events, 1 + sign * shift(events["Jet"]))
        expected = table_of(write_delphes(tmp_path / name, moved), extends="dilepton")
        found = tables[name].to_pandas()
        assert set(found.pop("event")) != set(tables["nominal"]["event"].to_pylist())
        np.testing.assert_allclose(found, expected.drop(columns="event"), rtol=1e-4, atol=1e-3)
    assert tables["nominal"] == select(random_file, extends="dilepton").tables["nominal"]


def test_a_variation_of_large_jets_moves_neither_ht_nor_met_nor_the_hash(random_file, select):
    systematics = {"objects": {"large": {"scale": {"FatJet": 0.05}}}}
    tables = select(random_file, extends="dilepton", systematics=systematics).tables
    nominal, up = tables["nominal"].to_pandas(), tables["large_up"].to_pandas()
    np.testing.assert_allclose(up.fatjet1_mass, 1.05 * nominal.fatjet1_mass, rtol=1e-6)
    unmoved = ["event", "ht", "met", "met_phi", "jet1_pt"]
    assert up[unmoved].equals(nominal[unmoved])


@pytest.mark.parametrize(
    "scale", [{"Jet": 3}, {"jets": 0.03}, {"Jet": "jets.eta / 100"}, {"MissingET": 0.03}]
)
def test_a_scale_that_fits_no_stored_objects_is_refused(random_file, select, scale):
    with pytest.raises(InputError, match=r"systematics\.objects\.jes\.scale"):
        select(random_file, extends="dilepton", systematics={"objects": {"jes": {"scale": scale}}})


def test_weight_variations_multiply_the_weight_and_mirror_a_lone_side(random_file, table_of):
    weights = {"both": {"up": "1 + n_jets / 10", "down": 0.5}, "lone": {"up": "1 + ht / 1e4"}}
    table = table_of(
        random_file, extends="dilepton", weight_factor="2", systematics={"weights": weights}
    )
    assert (table.weight == 2).all()
    np.testing.assert_allclose(table.weight_both_up, 2 + table.n_jets / 5, rtol=1e-6)
    np.testing.assert_allclose(table.weight_both_down, 1)
    np.testing.assert_allclose(table.weight_lone_down, 2 - table.ht / 5e3, rtol=1e-6)


def test_a_factor_must_be_known_for_selected_events_only(random_file, table_of):
    table = table_of(random_file, extends="dilepton", weight_factor="leptons[1].pt")
    np.testing.assert_allclose(table.weight, table.lepton2_pt)
    with pytest.raises(InputError, match=r"weight_factor: is missing.*fill"):
        table_of(random_file, extends="dilepton", weight_factor="jets[7].pt")


def test_variations_reach_only_their_groups_and_never_data(random_file, select):
    simulated = {"files": "unread.root", "kind": "background", "cross_section": "1 pb"}
    settings = {
        "extends": "dilepton",
        "unblind": True,
        "weight_factor": 3,
        "samples": {"a": simulated, "b": simulated, "d": {"files": "unread.root", "kind": "data"}},
        "systematics": {
            "weights": {"w": {"up": 1.1, "groups": "a"}},
            "objects": {"jes": {"scale": {"Jet": 0.03}, "groups": "b"}},
        },
    }
    tables = {name: select(random_file, sample=name, **settings).tables for name in "abd"}
    assert [len(some) for some in tables.values()] == [1, 3, 1]
    varied = ["weight_w_up" in some["nominal"].column_names for some in tables.values()]
    assert varied == [True, False, False]
    assert set(tables["d"]["nominal"]["weight"].to_pylist()) == {1}


def test_events_change_channel_under_a_variation(random_file, select):
    channels = {"low": {"cut": "600 < ht <= 800"}, "high": {"cut": "ht > 800"}}
    systematics = {"objects": {"jes": {"scale": {"Jet": "10%"}}}}
    result = select(random_file, extends="dilepton", channels=channels, systematics=systematics)
    for table in (table.to_pandas() for table in result.tables.values()):
        assert table.ht.min() > 600
        assert list(table.channel) == list(np.where(table.ht > 800, "high", "low"))
    *_, before, after = result.totals.cutflow[:, 0]
    assert before > after == len(result.tables["nominal"])


def test_channels_that_share_events_are_refused(random_file, select):
    channels = {"all_jets": {"cut": "n_jets > 0"}, "many": {"cut": "n_jets > 4"}}
    with pytest.raises(InputError, match=r"channels\.many: shares events .* with all_jets"):
        select(random_file, extends="dilepton", channels=channels)


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({"collections": {"Jet": "ParticleFlowJet04"}}, {"Jet": 0.1}),
        ({"collections": {"Jet": "ParticleFlowJet04"}}, {"ParticleFlowJet04": 0.1}),
        ({"collections": {"Jet": "ParticleFlowJet04"}}, {"ParticleFlowJet04": "0.1 + 0 * Jet.eta"}),
        ({"objects": {"jets": "by_pt(ParticleFlowJet04)"}}, {"ParticleFlowJet04": 0.1}),
    ],
)
def test_any_name_of_the_jets_moves_jets_ht_and_met(
    tmp_path, random_events, write_delphes, random_file, select, settings, scale
):
    def vary(path, scale, **settings):
        systematics = {"objects": {"jes": {"scale": scale}}}
        tables = select(path, extends="dilepton", systematics=systematics, **settings).tables
        return tables["jes_up"].drop_columns("event")

    events = random_events(300)
    events["ParticleFlowJet04"] = events.pop("Jet")
    renamed = write_delphes(tmp_path / "renamed.root", events)
    assert vary(renamed, scale, **settings) == vary(random_file, {"Jet": 0.1})


@pytest.mark.parametrize("name", ["ParticleFlowJet08", "JetPUPPIAK8", "GenJet"])
def test_large_or_generator_jets_move_no_sum(tmp_path, random_events, write_delphes, select, name):
    events = random_events(50)
    path = write_delphes(tmp_path / "a.root", events | {name: events["Jet"]})
    tables = select(
        path,
        features={"ht": "ScalarHT.HT", "met": "MissingET.pt", "sum_pt": f"sum({name}.pt)"},
        systematics={"objects": {"x": {"scale": {name: 0.1}}}},
    ).tables
    nominal, up = tables["nominal"].to_pandas(), tables["x_up"].to_pandas()
    np.testing.assert_allclose(
        up[["ht", "met", "sum_pt"]], nominal[["ht", "met", "sum_pt"]] * [1, 1, 1.1], rtol=1e-6
    )


def test_scale_expression_that_gives_factors_is_refused(random_file, select):
    def vary(size):
        systematics = {"objects": {"jes": {"scale": {"Jet": size}}}}
        return select(random_file, extends="dilepton", systematics=systematics)

    with pytest.raises(InputError, match=r"scale\.Jet: changes every object by 95%"):
        vary("where(abs(Jet.eta) < 1, 0.97, 0.95)")
    assert "jes_up" in vary("where(abs(Jet.eta) < 1, 0.03, 0.6)").tables
