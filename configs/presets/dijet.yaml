# The monojet selection with a second jet, and eight features. Momenta are in GeV.
extends: monojet

cuts:
  second_jet: jet2_pt > 25

features:
  jet1_phi: null
  raw_jet1_phi: null
  jet2_pt: jets[1].pt
  jet2_eta: jets[1].eta
  met: MissingET.pt
  # Plain differences run from −2π to 2π. The paper's tables and its PCA leave them so.
  raw_dphi_jj: jets[0].phi - jets[1].phi
  raw_dphi_met_j1: MissingET.phi - jets[0].phi
  raw_dphi_met_j2: MissingET.phi - jets[1].phi
  dphi_jj: (raw_dphi_jj + pi) % (2 * pi) - pi
  dphi_met_j1: (raw_dphi_met_j1 + pi) % (2 * pi) - pi
  dphi_met_j2: (raw_dphi_met_j2 + pi) % (2 * pi) - pi

spectators: [raw_dphi_jj, raw_dphi_met_j1, raw_dphi_met_j2]

columns:
  jet2_pt: PTj2
  jet2_eta: Etaj2
  raw_dphi_jj: [phijj, dphi_jj]
  raw_dphi_met_j1: [metphij1, dphi_met_j1]
  raw_dphi_met_j2: [metphij2, dphi_met_j2]

kinematics:
  jet2_pt: pT(j2) [GeV]
  jet2_eta: η(j2)
  met: MET [GeV]
  dphi_jj: Δφ(j1, j2)
  dphi_met_j1: Δφ(MET, j1)
  dphi_met_j2: Δφ(MET, j2)

image:
  y: dphi_met_j1
  ranges:
    jet2_pt: [25, 1000]
    jet2_eta: [-4, 4]
    met: [0, 2000]
    dphi_jj: [-3.1416, 3.1416]
    dphi_met_j1: [-3.1416, 3.1416]
    dphi_met_j2: [-3.1416, 3.1416]

# What a mirror image leaves alone, and the momentum that the two jets do not balance.
pooled_inputs:
  log_jet2_pt: log(jet2_pt)
  log_met: log(1 + met)
  abs_jet2_eta: abs(jet2_eta)
  abs_deta_jj: abs(jet1_eta - jet2_eta)
  abs_dphi_jj: abs(dphi_jj)
  abs_dphi_met_j1: abs(dphi_met_j1)
  abs_dphi_met_j2: abs(dphi_met_j2)
  met_over_jet1_pt: met / jet1_pt
  recoil: >-
    (momentum(met, 0, 0) + momentum(jet1_pt, 0, dphi_met_j1) + momentum(jet2_pt, 0, dphi_met_j2)).pt

components:
  paper: [
    jet1_pt, jet2_pt, jet1_eta, jet2_eta, raw_dphi_jj, met, raw_dphi_met_j1, raw_dphi_met_j2,
  ]
  wrapped: [jet1_pt, jet2_pt, jet1_eta, jet2_eta, dphi_jj, met, dphi_met_j1, dphi_met_j2]
