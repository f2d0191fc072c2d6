# One signal and one background, few enough for a first limit in minutes.
extends: dilepton
events: 2000
events_per_job: 1000
processes:
  tt:
    scan: {mass: [1200]}
  zjets: null
  diboson: null
  hg: null
  tz_fcnc: null
