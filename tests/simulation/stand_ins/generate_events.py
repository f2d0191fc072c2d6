"""Stands in for MadGraph's event generation. The cross-section in pb is the top's mass / 100."""

import gzip
import os
import re
import sys
from pathlib import Path

run_card = Path("Cards/run_card.dat").read_text()
run = {name: value for value, name in re.findall(r"(\S+) = (\w+)", run_card)}
with Path(os.environ["BSMKIT_GENERATORS"], "calls").open("a") as calls:
    print("madgraph", run["nevents"], file=calls)
if float(run["ptj"]) > 7000:
    print("Survey return zero cross section.")
    sys.exit()

picobarns = float(re.search(r"(\S+) # MT", Path("Cards/param_card.dat").read_text())[1]) / 100
init = f"2212 2212 {run['ebeam1']} {run['ebeam2']} 0 0 1 1 -4 1\n{picobarns} 0.01 1 1"
particles = "".join(f"{code} 1 0 0 0 0 50 0 0 200 0 0 9\n" for code in (6, -6))
events = f"<event>\n2 1 {picobarns} 91 0.007 0.1\n{particles}</event>\n" * int(run["nevents"])
with gzip.open("Events/run_01/unweighted_events.lhe.gz", "wt") as file:
    file.write(
        f"<LesHouchesEvents>\n{run_card}<init>\n{init}\n</init>\n{events}</LesHouchesEvents>"
    )
