# The demo: the dilepton study on a part of each sample, simulated at 13 TeV with MadGraph 5,
# Pythia 8 and Delphes's CMS card. The files are skims, so each states its sum of weights.
extends: dilepton
luminosity: 150 /fb
seed: 1
plots: {energy: 13 TeV}
samples:
  hg_1000:
    files: [hg_1000.root]
    kind: signal
    cross_section: 0.012058 pb
    sum_of_weights: 276.752637
    family: hg
    parameters: {mass: 1000}
  hg_1200:
    files: [hg_1200.root]
    kind: signal
    cross_section: 0.0093028 pb
    sum_of_weights: 228.482613
    family: hg
    parameters: {mass: 1200}
  hg_1400:
    files: [hg_1400.root]
    kind: signal
    cross_section: 0.0048512 pb
    sum_of_weights: 124.074124
    family: hg
    parameters: {mass: 1400}
  tt_1000:
    files: [tt_1000.root]
    kind: signal
    cross_section: 0.0099363 pb
    sum_of_weights: 7001.68707
    family: tt
    parameters: {mass: 1000}
  tt_1200:
    files: [tt_1200.root]
    kind: signal
    cross_section: 0.0027848 pb
    sum_of_weights: 7380.0738
    family: tt
    parameters: {mass: 1200}
  tt_1400:
    files: [tt_1400.root]
    kind: signal
    cross_section: 0.00085471 pb
    sum_of_weights: 7875.16407
    family: tt
    parameters: {mass: 1400}
  tz_fcnc:
    files: [tz_fcnc.root]
    kind: signal
    cross_section: 0.016558 pb
    sum_of_weights: 2007.07561
  diboson_pt0_250_hard:
    files: [diboson_pt0_250_hard.root]
    kind: background
    group: diboson
    cross_section: 0.59035 pb
    sum_of_weights: 36000
  diboson_pt0_250_soft:
    files: [diboson_pt0_250_soft.root]
    kind: background
    group: diboson
    cross_section: 10.375 pb
    sum_of_weights: 64000
  diboson_pt250_500:
    files: [diboson_pt250_500.root]
    kind: background
    group: diboson
    cross_section: 0.060127 pb
    sum_of_weights: 26000
  diboson_pt500_800:
    files: [diboson_pt500_800.root]
    kind: background
    group: diboson
    cross_section: 0.0034264 pb
    sum_of_weights: 6003.13633
  diboson_pt800_inf:
    files: [diboson_pt800_inf.root]
    kind: background
    group: diboson
    cross_section: 0.00038802 pb
    sum_of_weights: 6003.71327
  ttbar_pt0_250_hard:
    files: [ttbar_pt0_250_hard.root]
    kind: background
    group: ttbar
    cross_section: 1.8611 pb
    sum_of_weights: 20598.8938
  ttbar_pt0_250_soft:
    files: [ttbar_pt0_250_soft.root]
    kind: background
    group: ttbar
    cross_section: 48.317 pb
    sum_of_weights: 176000
  ttbar_pt250_500_hard:
    files: [ttbar_pt250_500_hard.root]
    kind: background
    group: ttbar
    cross_section: 0.29581 pb
    sum_of_weights: 19502.9191
  ttbar_pt250_500_soft:
    files: [ttbar_pt250_500_soft.root]
    kind: background
    group: ttbar
    cross_section: 2.9281 pb
    sum_of_weights: 26868.9891
  ttbar_pt500_800:
    files: [ttbar_pt500_800.root]
    kind: background
    group: ttbar
    cross_section: 0.14181 pb
    sum_of_weights: 37005.0251
  ttbar_pt800_inf:
    files: [ttbar_pt800_inf.root]
    kind: background
    group: ttbar
    cross_section: 0.010376 pb
    sum_of_weights: 20000
  zjets_pt80_125:
    files: [zjets_pt80_125.root]
    kind: background
    group: zjets
    cross_section: 81.726 pb
    sum_of_weights: 120000
  zjets_pt125_175:
    files: [zjets_pt125_175.root]
    kind: background
    group: zjets
    cross_section: 21.325 pb
    sum_of_weights: 80000
  zjets_pt175_250:
    files: [zjets_pt175_250.root]
    kind: background
    group: zjets
    cross_section: 7.3607 pb
    sum_of_weights: 80000
  zjets_pt250_350:
    files: [zjets_pt250_350.root]
    kind: background
    group: zjets
    cross_section: 1.9097 pb
    sum_of_weights: 71873.9496
  zjets_pt350_500:
    files: [zjets_pt350_500.root]
    kind: background
    group: zjets
    cross_section: 0.49097 pb
    sum_of_weights: 62270.9149
  zjets_pt500_800:
    files: [zjets_pt500_800.root]
    kind: background
    group: zjets
    cross_section: 0.10598 pb
    sum_of_weights: 53741.3697
  zjets_pt800_inf:
    files: [zjets_pt800_inf.root]
    kind: background
    group: zjets
    cross_section: 0.0096917 pb
    sum_of_weights: 20000
