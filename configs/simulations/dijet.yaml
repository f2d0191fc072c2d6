# The monojet benchmarks with one and two hard partons, merged by MLM.
extends: monojet
analysis: dijet

processes:
  zjets:
    merging: &merging {max_jets: 2, xqcut: 20, qcut: 30}
    madgraph:
      generate: [p p > vl vl~ j, p p > vl vl~ j j]
      run: &two_jets {ptj: 20, ptj1min: 130}
  susy:
    merging: *merging
    madgraph:
      # At 100 TeV these add thousands of diagrams, and next to nothing to the amplitude.
      define: {heavy: ul ur cl cr dl dr sl sr go}
      generate: [p p > n1 n1 j / heavy, p p > n1 n1 j j / heavy]
      run: *two_jets
  alp:
    merging: *merging
    madgraph:
      generate: [p p > ax j ALP=1 QCD=1 QED=0, p p > ax j j ALP=1 QCD=2 QED=0]
      run: *two_jets
  eft:
    merging: *merging
    madgraph:
      generate: [p p > xd xd~ j DM=2 QED=0, p p > xd xd~ j j DM=2 QED=0]
      run: *two_jets
