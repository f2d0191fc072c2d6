# One jet and missing energy: the benchmarks of the monojet study, at leading order.
# Momenta and masses are in GeV.
analysis: monojet
energy: 14 TeV
events: 50000
levels: [parton, detector]
pythia: PartonLevel:MPI = off

detector:
  card: ATLAS
  skip: [NeutrinoFilter, GenJetFinder, GenMissingET, TauTagging]

processes:
  zjets:
    kind: background
    madgraph:
      generate: p p > vl vl~ j
      run: &one_jet {ptj: 130, etaj: 5}

  # Bino-like neutralinos. The squarks and the gluino, which alone could take part, weigh 100 TeV.
  susy:
    kind: signal
    role: wimp
    scan: {mass: [100, 200, 300]}
    madgraph:
      model: MSSM_SLHA2
      generate: p p > n1 n1 j
      parameters:
        {mneu1: $mass, msu1: 1.0e+5, msu4: 1.0e+5, msd1: 1.0e+5, msd4: 1.0e+5, mgo: 1.0e+5}
      run: *one_jet

  alp:
    kind: signal
    role: impostor
    madgraph:
      model: alp
      generate: p p > ax j ALP=1 QCD=1 QED=0
      parameters: {malp: 0.001, gagg: 1.1e-5}
      run: *one_jet

  eft:
    kind: signal
    role: impostor
    madgraph:
      model: spin1_mediator
      generate: p p > xd xd~ j DM=2 QED=0
      parameters: {mxd: 10, my1: 1000, gxd: 1, gq: 0.25}
      run: *one_jet
