"""Stands in for Pythia and Delphes. Main:spareWord1 in the card makes it misbehave."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

card, _, output, counts = sys.argv[1:]
lines = (line.partition("=") for line in Path(card).read_text().splitlines())
settings = {name.strip(): value.strip() for name, _, value in lines}
behaviour, first = settings.get("Main:spareWord1"), int(settings["Bsmkit:firstNumber"])
home = Path(os.environ["BSMKIT_GENERATORS"])
with (home / "calls").open("a") as calls:
    print("shower", first, file=calls)

if behaviour == "crash" or (home / f"crash-at-{first}").exists():
    print("a banner\n PYTHIA Error: input string not found in settings databases::\n   Top:typo")
    sys.stdout.flush()
    os.kill(os.getpid(), signal.SIGKILL)
if behaviour == "silent":
    print("nothing to do")
    sys.exit()

wanted = int(settings["Bsmkit:events"])
if "Beams:LHEF" in settings:
    events = re.split("<event[^>]*>", Path(settings["Beams:LHEF"]).read_text())[1:]
    tried = [float(event.split()[2]) for event in events][: 1 if behaviour == "short" else None]
else:
    tried = [1.0] * wanted * (2 if "Bsmkit:filterLeptons" in settings else 1)
vetoes = "Bsmkit:filterLeptons" in settings or "JetMatching:merge" in settings
passed = [] if behaviour == "veto" else tried[:: 2 if vetoes else 1]
fraction = 0.1 if "Bsmkit:forced" in settings and "Beams:LHEF" in settings else 1


def tally(weights):
    return {"events": len(weights), "weights": sum(weights), "squares": sum(w * w for w in weights)}


shutil.copyfile(home / "events.root", output)
result = {
    "pythia_pb": 2.0 if first == 1 else 5.0,
    "pythia_error_pb": 0.1,
    "tried": tally(tried),
    "passed": tally(passed),
    "generated": tally([weight * fraction for weight in passed]),
    "written": len(passed) // (2 if "Bsmkit:ht" in settings else 1),
    "failed": 0,
}
Path(counts).write_text(json.dumps(result))
