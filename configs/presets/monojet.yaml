# A hard jet against missing momentum: which dark-matter model made it? Momenta are in GeV.
study: monojet
luminosity: 300 /fb

objects:
  jets: by_pt(Jet)

cuts:
  leading_jet: jet1_pt > 130

features:
  jet1_pt: jets[0].pt
  jet1_eta: jets[0].eta
  raw_jet1_phi: jets[0].phi
  jet1_phi: (raw_jet1_phi + pi) % (2 * pi) - pi

spectators: [raw_jet1_phi]

columns:
  jet1_pt: [PTj1, PTj]
  jet1_eta: [Etaj1, Etaj]
  raw_jet1_phi: [Phij1, Phij, jet1_phi]

kinematics:
  jet1_pt: pT(j1) [GeV]
  jet1_eta: η(j1)
  jet1_phi: φ(j1)

image:
  x: jet1_pt
  y: jet1_eta
  ranges: {jet1_pt: [130, 2000], jet1_eta: [-4, 4], jet1_phi: [-3.1416, 3.1416]}

pooled_inputs:
  log_jet1_pt: log(jet1_pt)
  abs_jet1_eta: abs(jet1_eta)
