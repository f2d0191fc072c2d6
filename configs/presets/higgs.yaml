# The UCI HIGGS table (Baldi, Sadowski and Whiteson, arXiv:1402.4735), whose 28 features are
# rescaled. The inputs are those that a rotation about the beam or a mirror image leaves alone.
extends: table

columns: [
  lepton_pt, lepton_eta, lepton_phi, met, met_phi,
  jet1_pt, jet1_eta, jet1_phi, jet1_btag,
  jet2_pt, jet2_eta, jet2_phi, jet2_btag,
  jet3_pt, jet3_eta, jet3_phi, jet3_btag,
  jet4_pt, jet4_eta, jet4_phi, jet4_btag,
  m_jj, m_jjj, m_lv, m_jlv, m_bb, m_wbb, m_wwbb,
]

objects:
  # The table's scales, undone, in GeV and radians. Its φ ends at ±1.743 and its pT starts at
  # 15 GeV. With the other factors, pairs of jets give its own m_jj and m_bb to 0.3%.
  l: momentum(54.6 * lepton_pt, 1.027 * lepton_eta, pi / 1.743 * lepton_phi)
  j1: momentum(109.2 * jet1_pt, 1.010 * jet1_eta, pi / 1.743 * jet1_phi)
  j2: momentum(79.5 * jet2_pt, 1.029 * jet2_eta, pi / 1.743 * jet2_phi)
  j3: momentum(57.0 * jet3_pt, 1.099 * jet3_eta, pi / 1.743 * jet3_phi)
  j4: momentum(41.1 * jet4_pt, 1.201 * jet4_eta, pi / 1.743 * jet4_phi)
  missing: 58.3 * met
  jj_mass: 87.8 * m_jj
  bb_mass: 126.7 * m_bb

  # The W's mass gives the neutrino's distance in η from the lepton: inwards, or outwards.
  cos_l_nu: cos(pi / 1.743 * (lepton_phi - met_phi))
  cosh_l_nu: max(80.4**2 / (2 * l.pt * missing) + cos_l_nu, 1)
  outwards: where(lepton_eta > 0, 1, -1) * log(cosh_l_nu + sqrt(cosh_l_nu**2 - 1))
  w: l + momentum(missing, l.eta - outwards, pi / 1.743 * met_phi)
  w_far: l + momentum(missing, l.eta + outwards, pi / 1.743 * met_phi)

  # The b quarks are the pair with the most tags, and then the one nearest to the table's m_bb.
  t1: jet1_btag > 0
  t2: jet2_btag > 0
  t3: jet3_btag > 0
  t4: jet4_btag > 0
  fit12: t1 + t2 - abs(log((j1 + j2).mass / bb_mass))
  fit13: t1 + t3 - abs(log((j1 + j3).mass / bb_mass))
  fit14: t1 + t4 - abs(log((j1 + j4).mass / bb_mass))
  fit23: t2 + t3 - abs(log((j2 + j3).mass / bb_mass))
  fit24: t2 + t4 - abs(log((j2 + j4).mass / bb_mass))
  fit34: t3 + t4 - abs(log((j3 + j4).mass / bb_mass))
  best: max(fit12, fit13, fit14, fit23, fit24, fit34)
  b1: where(max(fit12, fit13, fit14) >= best, j1, where(fit34 < best, j2, j3))
  b2: where(fit12 >= best, j2, where(max(fit13, fit23) >= best, j3, j4))
  q1: where(fit12 >= best, j3, where(max(fit13, fit14) >= best, j2, j1))
  q2: where(fit34 >= best, j2, where(max(fit14, fit24) >= best, j3, j4))
  bb: b1 + b2
  qq: q1 + q2

  # Each top quark of the background, for either neutrino, and each step of the signal's cascade
  # H → W H± → W W h. Jets lose energy, so the masses come out below 173, 325 and 425 GeV.
  top_w_b1: min(abs((w + b1).mass - 165), abs((w_far + b1).mass - 165))
  top_w_b2: min(abs((w + b2).mass - 165), abs((w_far + b2).mass - 165))
  top_qq_b1: (qq + b1).mass - 165
  top_qq_b2: (qq + b2).mass - 165
  jets: bb + qq

features:
  lepton_pt: lepton_pt
  met: met
  jet1_pt: jet1_pt
  m_jj: m_jj
  m_jjj: m_jjj
  m_lv: m_lv
  m_jlv: m_jlv
  m_bb: m_bb
  m_wbb: m_wbb
  m_wwbb: m_wwbb
  wwbb_over_wbb: m_wwbb / m_wbb
  wbb_over_bb: m_wbb / m_bb
  jjj_over_jj: m_jjj / m_jj
  n_btags: t1 + t2 + t3 + t4
  ht: j1.pt + j2.pt + j3.pt + j4.pt
  lepton_abs_eta: abs(lepton_eta)
  cos_lepton_met: cos_l_nu
  b1_pt: b1.pt
  b2_pt: b2.pt
  q1_pt: q1.pt
  q2_pt: q2.pt
  q1_abs_eta: abs(q1.eta)
  q2_abs_eta: abs(q2.eta)
  bb_abs_rapidity: abs(bb.rapidity)
  bb_pt: bb.pt
  w_pt: w.pt
  qq_pt: qq.pt
  recoil: (jets + w).pt
  bb_w_pt: (bb + w).pt
  qq_w_pt: (qq + w).pt
  jets_pt: jets.pt
  # Above the floor, which hides rounding, the table's mass took a jet that the table lacks.
  bb_mismatch: max(abs(log(bb.mass / bb_mass)), 0.015)
  qq_mismatch: max(abs(log(qq.mass / jj_mass)), 0.015)
  m_qq: qq.mass
  # A massless pair's m² / (pT pT) is 2 (cosh Δη − cos Δφ), which is ΔR² when it is close.
  apart_bb: bb.mass**2 / (b1.pt * b2.pt)
  apart_qq: qq.mass**2 / (q1.pt * q2.pt)
  apart_l_b1: (l + b1).mass**2 / (l.pt * b1.pt)
  apart_l_b2: (l + b2).mass**2 / (l.pt * b2.pt)
  apart_l_q1: (l + q1).mass**2 / (l.pt * q1.pt)
  apart_l_q2: (l + q2).mass**2 / (l.pt * q2.pt)
  apart_q1_b: min((q1 + b1).mass**2 / b1.pt, (q1 + b2).mass**2 / b2.pt) / q1.pt
  apart_q2_b: min((q2 + b1).mass**2 / b1.pt, (q2 + b2).mass**2 / b2.pt) / q2.pt
  m_lb_low: min((l + b1).mass, (l + b2).mass)
  m_lb_high: max((l + b1).mass, (l + b2).mass)
  m_q1b_low: min((q1 + b1).mass, (q1 + b2).mass)
  m_q2b_low: min((q2 + b1).mass, (q2 + b2).mass)
  top_near: min(top_w_b1, top_w_b2)
  top_far: max(top_w_b1, top_w_b2)
  other_top: where(top_w_b1 < top_w_b2, top_qq_b2, top_qq_b1)
  wrong_top: where(top_w_b1 < top_w_b2, top_qq_b1, top_qq_b2)
  both_tops: min(top_w_b1**2 + top_qq_b2**2, top_w_b2**2 + top_qq_b1**2)
  m_lbb: (l + bb).mass
  charged_w: min(abs((w + bb).mass - 315), abs((w_far + bb).mass - 315))
  m_w_bb: (w + bb).mass
  m_jets: jets.mass
  heavy: min(abs((w + jets).mass - 415), abs((w_far + jets).mass - 415))
  m_ww: min((w + qq).mass, (w_far + qq).mass)
  m_visible: (l + jets).mass
