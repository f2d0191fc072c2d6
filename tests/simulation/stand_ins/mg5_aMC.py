"""Stands in for MadGraph: writes a process folder, whose generate_events is a stand-in too."""

import os
import shutil
import sys
from pathlib import Path

script = Path(sys.argv[1]).read_text()
if "unicorn" in script:
    print('Command "generate p p > unicorn" interrupted with error:\nNo particle unicorn in model')
    sys.exit()

for folder in ("Cards", "bin/internal", "Events/run_01"):
    Path("process", folder).mkdir(parents=True)
Path("process/Cards/param_card.dat").write_text(
    "Block mass\n    6 1.730000e+02 # MT\n   24 8.041900e+01 # w+ : cmath.sqrt(MZ)\n"
    "DECAY   6 1.491500e+00 # WT\n"
)
Path("process/Cards/run_card.dat").write_text(
    " 10000 = nevents ! events\n 0 = iseed\n 6500.0 = ebeam1\n 6500.0 = ebeam2\n 20.0 = ptj\n"
    f" 0 = ptjmax\n True = use_syst\n 5 = maxjetflavor\n {int(' j j' in script)} = ickkw\n"
)
Path("process/bin/internal/banner.py").write_text('add_param("xqcut", 0)\nadd_param("ptj1min", 0)')
shutil.copy(Path(os.environ["BSMKIT_GENERATORS"], "generate_events"), "process/bin")
