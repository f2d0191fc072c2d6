# The monojet samples of the spin-1 mediator at several masses of the dark matter.
extends: monojet

processes:
  susy: null
  alp: null
  eft:
    scan: {mass: [10, 100, 200, 400]}
    madgraph:
      parameters: {mxd: $mass}
