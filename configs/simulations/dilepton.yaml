# The samples of the search for tZ + X of arXiv:1912.04220, at leading order.
# Momenta and masses are in GeV.
analysis: dilepton
energy: 13 TeV
events: 50000
pythia:
  - Tune:pp = 18            # CUETP8M1
  - PartonLevel:MPI = off

detector:
  card: CMS
  set:
    FastJetFinder.ParameterR: 0.4
    FatJetFinder.ParameterR: 1.0
    FatJetFinder.ComputeTrimming: 0
    FatJetFinder.ComputePruning: 0
    FatJetFinder.ComputeSoftDrop: 0
  skip: [NeutrinoFilter, GenJetFinder, GenMissingET, TauTagging]

# Well below the study's two leptons and HT > 500 GeV.
preselection: {ht: 350, leptons: 2, lepton_pt: 6, lepton_eta: 2.7}

processes:
  ttbar:
    kind: background
    pythia: [Top:gg2ttbar = on, Top:qqbar2ttbar = on]
    decays: {W: [e, mu, tau]}
    # The low slices reach a large HT mostly through a hard emission.
    slices: [{pt: 0, emission: 250}, {pt: 250, emission: 250}, 500, 800]

  zjets:
    kind: background
    pythia:
      - WeakBosonAndParton:qqbar2gmZg = on
      - WeakBosonAndParton:qg2gmZq = on
      - 23:mMin = 50
    decays: {Z: [e, mu, tau]}
    slices: [80, 125, 175, 250, 350, 500, 800]

  diboson:
    kind: background
    pythia:
      - WeakDoubleBoson:ffbar2WW = on
      - WeakDoubleBoson:ffbar2ZW = on
      - WeakDoubleBoson:ffbar2gmZgmZ = on
      - 23:mMin = 50
    filter: {leptons: 2}
    slices: [{pt: 0, emission: 150}, 250, 500, 800]

  # T pairs through gluons. T decays isotropically to tZ and tH, half each.
  tt:
    kind: signal
    scan: {mass: [1000, 1200, 1400]}
    pythia:
      - FourthTop:gg2tPrimetPrimebar = on
      - FourthTop:qqbar2tPrimetPrimebar = on
      - 8:m0 = $mass
      # The line shape ends 15 widths from the peak, as in MadGraph. That leaves out 4% of pairs.
      - 8:mMin = ${mass - 150}
      - 8:mMax = ${mass + 150}
      - 8:mWidth = 10
      - 8:doForceWidth = on
      - 8:oneChannel = 1 0.5 100 6 23
      - 8:addChannel = 1 0.5 100 6 25
    filter: {leptons: 2}

  # T pairs through a 3 TeV heavy gluon alone: no QCD production, and no interference.
  hg:
    kind: signal
    scan: {mass: [1000, 1200, 1400]}
    madgraph:
      model: heavy_gluon
      generate: p p > gh > tp tp~ HG=2 QCD=0 QED=0
      parameters: {mtp: $mass, mgh: 3000, wgh: 300, gq: -0.33, gtp: 1}
    pythia:
      - 8:m0 = $mass
      - 8:mWidth = 10
      - 8:doForceWidth = on
      - 8:oneChannel = 1 0.5 100 6 23
      - 8:addChannel = 1 0.5 100 6 25
    filter: {leptons: 2}

  tz_fcnc:
    kind: signal
    madgraph:
      model: fcnc
      generate: [p p > t z FCNC=1 QED=0, p p > t~ z FCNC=1 QED=0]
      parameters: {kappa: 1.0e-4, xl: 0}   # kappa is over the scale, in 1/GeV
    decays: {Z: [e, mu, tau]}
