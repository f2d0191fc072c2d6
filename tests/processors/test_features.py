"""The preset's features against a loop over events, with one `vector` object for each particle."""

from itertools import combinations
from math import cos, nan, sqrt
from types import SimpleNamespace

import numpy as np
import pytest
import uproot
import vector

from bsmkit.processors import delphes

Z_MASS = 91.1876


def particles(arrays, name):
    """Each event's objects by falling pT, with their other branches as attributes."""
    branches = {k.split(".")[1]: v for k, v in arrays.items() if k.startswith(f"{name}.")}
    for values in zip(*branches.values(), strict=True):
        rows = [dict(zip(branches, row, strict=True)) for row in zip(*values, strict=True)]
        yield [
            SimpleNamespace(
                p4=vector.obj(
                    pt=r["PT"], eta=r["Eta"], phi=r["Phi"], mass=max(r.get("Mass", 0), 0)
                ),
                kind=name,
                tau=r.get("Tau[5]"),
                charge=r.get("Charge"),
                tagged=r.get("BTag", 0) & 1,
            )
            for r in sorted(rows, key=lambda r: -r["PT"])
        ]


def events_in(path, stop=300):
    wanted = r"/^(Electron|Muon|Jet|FatJet|MissingET|ScalarHT)\.(%s)$/" % (  # noqa: UP031
        r"PT|Eta|Phi|Mass|Charge|BTag|Tau\[5\]|MET|HT"
    )
    with uproot.open(path) as file:
        branches = file["Delphes"].itervalues(filter_name=wanted)
        arrays = {b.name: b.array(entry_stop=stop).tolist() for b in branches}
    lists = (particles(arrays, name) for name in ("Electron", "Muon", "Jet", "FatJet"))
    for i, (electrons, muons, jets, fatjets) in enumerate(zip(*lists, strict=True)):
        yield SimpleNamespace(
            electrons=electrons,
            muons=muons,
            jets=jets,
            fatjets=fatjets,
            leptons=sorted(electrons + muons, key=lambda lepton: -lepton.p4.pt),
            bjets=[jet for jet in jets if jet.tagged],
            met=vector.obj(pt=arrays["MissingET.MET"][i][0], phi=arrays["MissingET.Phi"][i][0]),
            ht=arrays["ScalarHT.HT"][i][0],
        )


def best_z(e):
    pairs = [
        a.p4 + b.p4
        for a, b in combinations(e.leptons, 2)
        if a.kind == b.kind and a.charge != b.charge
    ]
    return sorted(pairs, key=lambda z: abs(z.mass - Z_MASS))[0]


def hadronic(e):
    return [j for j in e.fatjets if all(j.p4.deltaR(lepton.p4) >= 0.8 for lepton in e.leptons)]


def mt_ll(e):
    ll = e.leptons[0].p4 + e.leptons[1].p4
    return sqrt((ll.Mt + e.met.pt) ** 2 - (ll.to_Vector2D() + e.met).pt ** 2)


def leading(kind, count, fields):
    return {
        f"{kind}{i + 1}_{field}": lambda e, i=i, f=field: getattr(getattr(e, f"{kind}s")[i].p4, f)
        for i in range(count)
        for field in fields
    }


FORMULAS = {
    **leading("jet", 5, ("pt", "eta", "phi", "mass")),
    **leading("fatjet", 5, ("pt", "eta", "phi", "mass")),
    **leading("electron", 2, ("pt", "eta", "phi")),
    **leading("muon", 2, ("pt", "eta", "phi")),
    **{
        f"n_{kind}": lambda e, kind=kind: len(getattr(e, kind))
        for kind in ("jets", "fatjets", "electrons", "muons", "bjets")
    },
    **{f"fatjet1_tau{i + 1}": lambda e, i=i: e.fatjets[0].tau[i] for i in range(5)},
    "met": lambda e: e.met.pt,
    "met_phi": lambda e: e.met.phi,
    "ht": lambda e: e.ht,
    "m_ll": lambda e: (e.leptons[0].p4 + e.leptons[1].p4).mass,
    "pt_ll": lambda e: (e.leptons[0].p4 + e.leptons[1].p4).pt,
    "m_z": lambda e: best_z(e).mass,
    "m_jj": lambda e: (e.jets[0].p4 + e.jets[1].p4).mass,
    "m_jjj": lambda e: (e.jets[0].p4 + e.jets[1].p4 + e.jets[2].p4).mass,
    "m_bb": lambda e: (e.bjets[0].p4 + e.bjets[1].p4).mass,
    "m_lb": lambda e: (e.leptons[0].p4 + e.bjets[0].p4).mass,
    "m_lb_min": lambda e: sorted((a.p4 + b.p4).mass for a in e.leptons for b in e.bjets)[0],
    "m_z_fatjet": lambda e: (best_z(e) + hadronic(e)[0].p4).mass,
    "mt_l1": lambda e: sqrt(
        2 * e.leptons[0].p4.pt * e.met.pt * (1 - cos(e.leptons[0].p4.phi - e.met.phi))
    ),
    "mt_ll": mt_ll,
    "m_eff": lambda e: e.ht + e.met.pt,
    "tau21": lambda e: e.fatjets[0].tau[1] / e.fatjets[0].tau[0],
    "tau32": lambda e: e.fatjets[0].tau[2] / e.fatjets[0].tau[1],
    "dr_ll": lambda e: e.leptons[0].p4.deltaR(e.leptons[1].p4),
    "dr_jj": lambda e: e.jets[0].p4.deltaR(e.jets[1].p4),
    "dphi_ll": lambda e: abs(e.leptons[0].p4.deltaphi(e.leptons[1].p4)),
    "dphi_j_met": lambda e: abs(e.jets[0].p4.deltaphi(e.met)),
}


def or_missing(formula, event):
    try:
        return formula(event)
    except IndexError, ZeroDivisionError:
        return nan


def check_against_the_loop(path, table_of):
    events = list(events_in(path))
    cuts = dict.fromkeys(("two_leptons", "b_tag", "ht"))
    table = table_of(path, extends="dilepton", cuts=cuts).head(len(events))
    for name, formula in FORMULAS.items():
        expected = [or_missing(formula, event) for event in events]
        np.testing.assert_allclose(table[name], expected, rtol=1e-6, atol=1e-5, err_msg=name)
    return events, table


def test_features_and_cuts_of_random_events_equal_a_loop(random_file, table_of):
    events, table = check_against_the_loop(random_file, table_of)
    assert table[list(FORMULAS)].notna().any().all()
    passed = [len(e.leptons) >= 2 and len(e.bjets) >= 1 and e.ht > 500 for e in events]
    selected = table_of(random_file, extends="dilepton")
    assert selected.equals(table[passed].reset_index(drop=True))


def test_features_of_simulated_events_equal_a_loop(variety, table_of):
    check_against_the_loop(variety / "tz_fcnc_cms_lhe_slim.root", table_of)


def test_a_missing_object_is_null_and_never_a_number(random_file, select):
    table = select(random_file, extends="dilepton").tables["nominal"]
    assert table["jet5_pt"].null_count == np.sum(table["n_jets"].to_numpy() < 5) > 0


def test_an_electron_added_to_a_muon_and_a_boost_are_right(tmp_path, write_delphes, table_of):
    events = {
        "Event": {"Weight": [1.0]},
        "Electron": {"PT": [40.0], "Eta": [0.5], "Phi": [0.25], "Charge": [1]},
        "Muon": {"PT": [30.0], "Eta": [-1.0], "Phi": [3.0], "Charge": [-1]},
    }
    features = {name: f"pair.{name}" for name in ("mass", "px", "pz", "energy", "charge")} | {
        "decay_momentum": "boost(Electron[0], pair).p",
        "at_rest": "(boost(Electron[0], pair) + boost(Muon[0], pair)).p",
    }
    path = write_delphes(tmp_path / "emu.root", events)
    row = table_of(path, objects={"pair": "Electron[0] + Muon[0]"}, features=features).iloc[0]
    mass = sqrt(2 * 40 * 30 * (np.cosh(1.5) - cos(2.75)))
    assert dict(row[list(features)]) == pytest.approx(
        {
            "mass": mass,
            "px": 40 * cos(0.25) + 30 * cos(3),
            "pz": 40 * np.sinh(0.5) - 30 * np.sinh(1),
            "energy": 40 * np.cosh(0.5) + 30 * np.cosh(1),
            "charge": 0,
            "decay_momentum": mass / 2,
            "at_rest": 0,
        },
        abs=1e-4,
    )


def test_the_size_of_met_is_its_branch_whatever_its_eta(variety, table_of):
    path = variety / "ttbar_cms_hepmc3_slim.root"
    with uproot.open(path) as file:
        met, eta = (file["Delphes"][f"MissingET.{name}"].array()[:, 0] for name in ("MET", "Eta"))
    assert np.abs(eta).to_numpy().mean() > 1
    features = {name: f"MissingET.{name}" for name in ("pt", "p", "energy")}
    table = table_of(path, features=features)
    for name in features:
        np.testing.assert_allclose(table[name], met, rtol=1e-6)


def test_only_the_branches_in_use_are_read(random_file, table_of, monkeypatch):
    read, values = set(), delphes.flat_values
    monkeypatch.setattr(delphes, "flat_values", lambda b, *r: read.add(b.name) or values(b, *r))
    table_of(random_file, features={"x": "Muon[0].eta"})
    for_weight_and_hash = {"Event_size", "Event.Weight", "Event.Number", "Jet_size", "Jet.PT"}
    assert read == for_weight_and_hash | {"Muon_size", "Muon.Eta"}
