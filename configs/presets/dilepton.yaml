# Two leptons, a b-tag and large HT: the search for tZ + X of arXiv:1912.04220.
# Momenta and masses are in GeV.
luminosity: 150 /fb

objects:
  electrons: by_pt(Electron)
  muons: by_pt(Muon)
  photons: by_pt(Photon)
  leptons: merge(electrons, muons)
  jets: by_pt(Jet)
  bjets: jets[bit(jets.BTag, 0)]
  fatjets: by_pt(FatJet)
  ptmiss: MissingET
  dileptons: pairs(leptons)
  z_candidates: >-
    dileptons[dileptons.charge == 0 and dileptons.first.flavour == dileptons.second.flavour]
  z: smallest(z_candidates, abs(z_candidates.mass - 91.1876))
  lepton_b_pairs: pairs(leptons, bjets)
  # Delphes leaves leptons inside large-R jets, so one of them may be the Z itself.
  hadronic_fatjets: away_from(fatjets, leptons, 0.8)
  lepton_jet_pairs: pairs(leptons, jets)
  dijets: pairs(jets[not bit(jets.BTag, 0)])
  w: smallest(dijets, abs(dijets.mass - 80.4))
  top_candidates: pairs(w, bjets)
  top: smallest(top_candidates, abs(top_candidates.mass - 172.5))
  visible: sum(merge(jets, leptons))

cuts:
  two_leptons: count(leptons) >= 2
  b_tag: count(bjets) >= 1
  ht: ht > 500

features:
  # The paper's features.
  jet1_pt: jets[0].pt
  jet1_eta: jets[0].eta
  jet1_phi: jets[0].phi
  jet1_mass: jets[0].mass
  jet2_pt: jets[1].pt
  jet2_eta: jets[1].eta
  jet2_phi: jets[1].phi
  jet2_mass: jets[1].mass
  jet3_pt: jets[2].pt
  jet3_eta: jets[2].eta
  jet3_phi: jets[2].phi
  jet3_mass: jets[2].mass
  jet4_pt: jets[3].pt
  jet4_eta: jets[3].eta
  jet4_phi: jets[3].phi
  jet4_mass: jets[3].mass
  jet5_pt: jets[4].pt
  jet5_eta: jets[4].eta
  jet5_phi: jets[4].phi
  jet5_mass: jets[4].mass
  fatjet1_pt: fatjets[0].pt
  fatjet1_eta: fatjets[0].eta
  fatjet1_phi: fatjets[0].phi
  fatjet1_mass: fatjets[0].mass
  fatjet2_pt: fatjets[1].pt
  fatjet2_eta: fatjets[1].eta
  fatjet2_phi: fatjets[1].phi
  fatjet2_mass: fatjets[1].mass
  fatjet3_pt: fatjets[2].pt
  fatjet3_eta: fatjets[2].eta
  fatjet3_phi: fatjets[2].phi
  fatjet3_mass: fatjets[2].mass
  fatjet4_pt: fatjets[3].pt
  fatjet4_eta: fatjets[3].eta
  fatjet4_phi: fatjets[3].phi
  fatjet4_mass: fatjets[3].mass
  fatjet5_pt: fatjets[4].pt
  fatjet5_eta: fatjets[4].eta
  fatjet5_phi: fatjets[4].phi
  fatjet5_mass: fatjets[4].mass
  electron1_pt: electrons[0].pt
  electron1_eta: electrons[0].eta
  electron1_phi: electrons[0].phi
  electron2_pt: electrons[1].pt
  electron2_eta: electrons[1].eta
  electron2_phi: electrons[1].phi
  muon1_pt: muons[0].pt
  muon1_eta: muons[0].eta
  muon1_phi: muons[0].phi
  muon2_pt: muons[1].pt
  muon2_eta: muons[1].eta
  muon2_phi: muons[1].phi
  n_jets: count(jets)
  n_fatjets: count(fatjets)
  n_electrons: count(electrons)
  n_muons: count(muons)
  met: ptmiss.pt
  met_phi: ptmiss.phi
  ht: ScalarHT.HT
  fatjet1_tau1: fatjets[0].tau1
  fatjet1_tau2: fatjets[0].tau2
  fatjet1_tau3: fatjets[0].tau3
  fatjet1_tau4: fatjets[0].tau4
  fatjet1_tau5: fatjets[0].tau5

  # Leptons of either flavour, and b-jets.
  n_leptons: count(leptons)
  n_bjets: count(bjets)
  lepton1_pt: leptons[0].pt
  lepton2_pt: leptons[1].pt
  lepton3_pt: leptons[2].pt
  bjet1_pt: bjets[0].pt
  bjet2_pt: bjets[1].pt
  charge_ll: leptons[0].charge * leptons[1].charge

  # Masses. Two or three objects of a kind are the leading ones.
  m_ll: (leptons[0] + leptons[1]).mass
  pt_ll: (leptons[0] + leptons[1]).pt
  m_z: z.mass
  z_offset: abs(z.mass - 91.1876)
  pt_z: z.pt
  m_jj: (jets[0] + jets[1]).mass
  m_jjj: (jets[0] + jets[1] + jets[2]).mass
  m_bb: (bjets[0] + bjets[1]).mass
  m_lb: (leptons[0] + bjets[0]).mass
  m_lb_min: min(lepton_b_pairs.mass)
  m_z_fatjet: (z + hadronic_fatjets[0]).mass
  mt_l1: mt(leptons[0], ptmiss)
  mt_l2: mt(leptons[1], ptmiss)
  mt_ll: mt(leptons[0] + leptons[1], ptmiss)
  m_eff: ht + met

  # Substructure and angles.
  tau21: fatjets[0].tau2 / fatjets[0].tau1
  tau32: fatjets[0].tau3 / fatjets[0].tau2
  dr_ll: delta_r(leptons[0], leptons[1])
  dr_jj: delta_r(jets[0], jets[1])
  dr_lb_min: min(delta_r(lepton_b_pairs.first, lepton_b_pairs.second))
  dphi_ll: abs(delta_phi(leptons[0], leptons[1]))
  dphi_ll_met: abs(delta_phi(leptons[0] + leptons[1], ptmiss))
  dphi_j_met: abs(delta_phi(jets[0], ptmiss))

  # Large-R jets that hold no lepton: boosted tops, W, Z and Higgs bosons.
  n_hadronic_fatjets: count(hadronic_fatjets)
  n_heavy_fatjets: count(hadronic_fatjets.mass > 60)
  hadronic_mass_sum: sum(hadronic_fatjets.mass)
  hadronic1_pt: hadronic_fatjets[0].pt
  hadronic1_mass: hadronic_fatjets[0].mass
  hadronic1_tau21: hadronic_fatjets[0].tau2 / hadronic_fatjets[0].tau1
  hadronic1_tau32: hadronic_fatjets[0].tau3 / hadronic_fatjets[0].tau2
  hadronic2_pt: hadronic_fatjets[1].pt
  hadronic2_mass: hadronic_fatjets[1].mass
  hadronic2_tau21: hadronic_fatjets[1].tau2 / hadronic_fatjets[1].tau1
  hadronic2_tau32: hadronic_fatjets[1].tau3 / hadronic_fatjets[1].tau2

  # Resolved top quarks.
  jet1_btag: bit(jets[0].BTag, 0)
  jet2_btag: bit(jets[1].BTag, 0)
  jet3_btag: bit(jets[2].BTag, 0)
  m_w: w.mass
  m_top: top.mass
  pt_top: top.pt
  m_top_z: (top + z).mass
  m_lj_min: min(lepton_jet_pairs.mass)
  dr_lj_min: min(delta_r(lepton_jet_pairs.first, lepton_jet_pairs.second))

  # The whole event.
  ht_jets: sum(jets.pt)
  ht_bjets: sum(bjets.pt)
  ht_leptons: sum(leptons.pt)
  met_significance: met / sqrt(ht)
  m_visible: visible.mass
  m_jets: sum(jets).mass
  rapidity_visible: visible.rapidity
  rapidity_ll: (leptons[0] + leptons[1]).rapidity

kinematics:
  ht: HT [GeV]
  fatjet1_pt: Leading large-R jet pT [GeV]

classifier:
  paper_features:
    - jet[1-5]_pt
    - jet[1-5]_eta
    - jet[1-5]_phi
    - jet[1-5]_mass
    - fatjet[1-5]_pt
    - fatjet[1-5]_eta
    - fatjet[1-5]_phi
    - fatjet[1-5]_mass
    - electron[12]_pt
    - electron[12]_eta
    - electron[12]_phi
    - muon[12]_pt
    - muon[12]_eta
    - muon[12]_phi
    - n_jets
    - n_fatjets
    - n_electrons
    - n_muons
    - met
    - met_phi
    - ht
    - fatjet1_tau[1-5]
