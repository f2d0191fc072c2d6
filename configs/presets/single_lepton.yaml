# One lepton and four jets: the 28 kinds of feature of the UCI HIGGS table (arXiv:1402.4735), in
# its order. They are in GeV and radians, so they do not fit a model trained on that table.
luminosity: 150 /fb

objects:
  all_leptons: merge(Electron, Muon)
  leptons: all_leptons[all_leptons.pt > 20 and abs(all_leptons.eta) < 2.5]
  lepton: leptons[0]
  jets: by_pt(Jet[Jet.pt > 20 and abs(Jet.eta) < 2.5])
  ptmiss: MissingET
  # Of the four leading jets, tagged ones and then the hardest are the two b quarks.
  four: jets[:4]
  b1: largest(four, four.pt + 1e6 * bit(four.BTag, 0))
  three: four[delta_r(four, b1) > 0]
  b2: largest(three, three.pt + 1e6 * bit(three.BTag, 0))
  w_hadronic: sum(three[delta_r(three, b2) > 0])
  w_leptonic: lepton + neutrino(lepton, ptmiss)
  bs: merge(b1, b2)
  b_hadronic: smallest(bs, abs((bs + w_hadronic).mass - 172.5))
  b_leptonic: largest(bs, delta_r(bs, b_hadronic))

cuts:
  one_lepton: count(leptons) == 1
  four_jets: count(jets) >= 4

features:
  lepton_pt: lepton.pt
  lepton_eta: lepton.eta
  lepton_phi: lepton.phi
  met: ptmiss.pt
  met_phi: ptmiss.phi
  jet1_pt: jets[0].pt
  jet1_eta: jets[0].eta
  jet1_phi: jets[0].phi
  jet1_btag: bit(jets[0].BTag, 0)
  jet2_pt: jets[1].pt
  jet2_eta: jets[1].eta
  jet2_phi: jets[1].phi
  jet2_btag: bit(jets[1].BTag, 0)
  jet3_pt: jets[2].pt
  jet3_eta: jets[2].eta
  jet3_phi: jets[2].phi
  jet3_btag: bit(jets[2].BTag, 0)
  jet4_pt: jets[3].pt
  jet4_eta: jets[3].eta
  jet4_phi: jets[3].phi
  jet4_btag: bit(jets[3].BTag, 0)
  m_jj: w_hadronic.mass
  m_jjj: (w_hadronic + b_hadronic).mass
  m_lv: w_leptonic.mass
  m_jlv: (w_leptonic + b_leptonic).mass
  m_bb: (b1 + b2).mass
  m_wbb: (w_hadronic + b1 + b2).mass
  m_wwbb: (w_leptonic + w_hadronic + b1 + b2).mass
  ht: sum(jets.pt) + lepton.pt  # the baseline, and no input

kinematics:
  m_bb: m(bb) [GeV]
  m_wwbb: m(WWbb) [GeV]

classifier:
  features: ["!ht"]
