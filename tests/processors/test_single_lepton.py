import numpy as np
import pytest
import vector

import bsmkit


def test_the_seven_masses_are_those_of_a_top_pair_built_by_hand(write_delphes, tmp_path):
    def p4(pt, eta, phi, mass=0.0):
        return vector.obj(pt=pt, eta=eta, phi=phi, mass=mass)

    lepton, b_near, b_far = p4(50, 0.8, 0.1), p4(70, 0.2, 2.0, 5), p4(200, -1.5, -1.0, 5)
    light = [p4(90, 0.6, 3.0, 8), p4(40, -0.4, -2.3, 4)]
    # A massless neutrino of this pT has the W's mass with the lepton at this pseudorapidity.
    gap = np.arccosh(80.37**2 / (2 * 50 * 30) + np.cos(1.2))
    neutrino = p4(30, 0.8 - gap, 1.3)
    jets = [b_far, light[0], b_near, light[1]]
    branches = {"PT": "pt", "Eta": "eta", "Phi": "phi", "Mass": "mass"}
    events = {
        "Event": {"Number": [1], "Weight": [1.0]},
        "Jet": {k: [[getattr(j, v) for j in jets]] for k, v in branches.items()}
        | {"BTag": [[1, 0, 1, 0]]},
        "Muon": {"PT": [[50.0]], "Eta": [[0.8]], "Phi": [[0.1]], "Charge": [[1]]},
        "Electron": {"PT": [[12.0]], "Eta": [[0.0]], "Phi": [[0.0]], "Charge": [[1]]},
        "MissingET": {"MET": [30.0], "Eta": [3.0], "Phi": [1.3]},
    }
    path = write_delphes(tmp_path / "one.root", events)
    sample = {"files": str(path), "kind": "signal", "cross_section": "1 pb"}
    config = {"extends": "single_lepton", "samples": {"s": sample}}
    row = bsmkit.run(config, tmp_path / "out", until="events").events("s").iloc[0]
    w, w_leptonic = light[0] + light[1], lepton + neutrino
    masses = {
        "m_jj": w,
        "m_jjj": w + b_near,
        "m_lv": w_leptonic,
        "m_jlv": w_leptonic + b_far,
        "m_bb": b_near + b_far,
        "m_wbb": w + b_near + b_far,
        "m_wwbb": w + w_leptonic + b_near + b_far,
    }
    assert row[list(masses)].to_dict() == pytest.approx(
        {k: v.mass for k, v in masses.items()}, rel=1e-5
    )
    assert len(bsmkit.configs.load_config("single_lepton").inputs) == 28


def test_a_new_feature_reaches_the_network_and_the_baseline_does_not():
    config = {"extends": "single_lepton", "features": {"transverse": "mt(lepton, ptmiss)"}}
    inputs = bsmkit.configs.load_config(config).inputs
    assert ("transverse" in inputs, "ht" in inputs, len(inputs)) == (True, False, 29)
