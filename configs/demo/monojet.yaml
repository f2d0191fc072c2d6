# The demo: the monojet study on a part of each sample, simulated at 14 TeV with MadGraph 5,
# Pythia 8 and Delphes's ATLAS card. The Delphes files keep two jets an event.
extends: monojet
seed: 1
plots: {energy: 14 TeV}
samples:
  zjets:
    files: [monojet_zjets.root]
    kind: background
    cross_section: 53.6429 pb
  susy1:
    files: [monojet_susy1.root]
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 100}
    cross_section: 9.1356e-06 pb
  susy2:
    files: [monojet_susy2.root]
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 200}
    cross_section: 1.25905e-06 pb
  susy3:
    files: [monojet_susy3.root]
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 300}
    cross_section: 3.28104e-07 pb
  alp:
    files: [monojet_alp.root]
    kind: signal
    role: impostor
    cross_section: 0.08039562 pb
  eft:
    files: [monojet_eft.root]
    kind: signal
    role: impostor
    cross_section: 1.245528 pb
  zjets_parton:
    files: [monojet_zjets.lhe.gz]
    group: zjets
    kind: background
  susy1_parton:
    files: [monojet_susy1.lhe.gz]
    group: susy1
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 100}
  susy2_parton:
    files: [monojet_susy2.lhe.gz]
    group: susy2
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 200}
  susy3_parton:
    files: [monojet_susy3.lhe.gz]
    group: susy3
    kind: signal
    role: wimp
    family: susy
    parameters: {mass: 300}
  alp_parton:
    files: [monojet_alp.lhe.gz]
    group: alp
    kind: signal
    role: impostor
  eft_parton:
    files: [monojet_eft.lhe.gz]
    group: eft
    kind: signal
    role: impostor
