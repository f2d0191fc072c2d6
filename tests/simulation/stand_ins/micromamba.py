"""Stands in for micromamba: "installs" the other stand-ins."""

import json
import os
import shutil
import sys
from pathlib import Path

home, command = Path(os.environ["BSMKIT_GENERATORS"]), sys.argv[1]
with (home / "calls").open("a") as calls:
    print("micromamba", *sys.argv[1:], file=calls)
if command == "search":
    print(json.dumps({"result": {"pkgs": [{"url": "madgraph", "md5": "0", "build_number": 1}]}}))
    sys.exit()
prefix = Path(sys.argv[sys.argv.index("--prefix") + 1])
if command == "create":
    prefix.mkdir(parents=True, exist_ok=True)
elif (home / "offline").exists():
    sys.exit("critical libmamba Download error: no network")
else:
    shutil.copytree(home, prefix, dirs_exist_ok=True)
