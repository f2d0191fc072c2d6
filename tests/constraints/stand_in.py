"""A stand-in for ScannerS's N2HDMDarkD: its command line, files and exit codes, with toy labels.

`behaviour.json` beside the program can make it slow, make it crash, or replay genuine rows.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

HOME = Path(sys.argv[0]).parent
BEHAVIOUR = json.loads((HOME / "behaviour.json").read_text())
PARAMETERS = ["mHa", "mHb", "mHD", "mAD", "mHDp", "alpha", "m22sq", "L2", "L8", "vs"]
COLUMNS = ["mH1", "mH2", *PARAMETERS[2:]]
PASSES = {
    "BFB": lambda p: p["L8"] > 0,
    "Uni": lambda p: p["L2"] < 8,
    "STU": lambda p: p["mAD"] < 1000,
    "Higgs": lambda p: p["alpha"] > 0,
    "DM": lambda p: p["mHD"] > 2000,
    "vacstab": lambda p: p["vs"] > 100,
}
CONSTRAINTS = [name for name in PASSES if name not in BEHAVIOUR.get("lacks", ())]
SEVERITIES = {"apply": 1, "1": 1, "ignore": 0, "0": 0, "skip": -1, "-1": -1}


def fail(code, message):
    print(message, file=sys.stderr)
    sys.exit(code)


def number(kind, text):
    try:
        return kind(text)
    except ValueError:
        fail(104, f"Could not convert: {text}")


def read_config(path):
    settings, section = {}, ""
    if not Path(path).is_file():
        fail(103, f"{path} was not readable")
    for line in Path(path).read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]") + "."
        elif line.strip() and line[0] not in ";#":
            key, value = line.split("=")
            settings[section + key.strip().lower()] = value.split()
    return settings


def parse(arguments):
    out, command, source, given, config = "N2HDMDarkD.tsv", None, None, {}, {}
    while arguments:
        word = arguments.pop(0)
        name = word.lstrip("-").lower()
        if command is None and word in ("scan", "check"):
            command = word
        elif command is None and word == "--config":
            config = read_config(arguments.pop(0))
        elif command is None and word[0] == "-" and name in map(str.lower, CONSTRAINTS):
            given[name] = [arguments.pop(0)]
        elif command == "scan" and name in ("n", "npoints", "seed"):
            given["scan.seed" if name == "seed" else "scan.npoints"] = [arguments.pop(0)]
        elif command == "scan" and name in map(str.lower, PARAMETERS):
            given[f"scan.{name}"], arguments = arguments[:2], arguments[2:]
        elif word[0] == "-" or command == "scan":
            fail(109, f"The following argument was not expected: {word}")
        elif command:
            source = word
        else:
            out = word
    if command is None or (command == "check" and source is None):
        fail(106, "A subcommand and its input are required")
    return out, source, config | given


def drawn(settings):
    seed = number(int, settings.get("scan.seed", [os.getpid()])[0])
    if not -(2**31) <= seed < 2**31:
        fail(104, f"Could not convert: --seed = {seed}")
    print(f"scan.seed={seed}")
    ranges = [
        settings.get(f"scan.{p.lower()}") or fail(106, f"--{p} is required") for p in PARAMETERS
    ]
    if any(len(ends) != 2 for ends in ranges):
        fail(114, "Expected two values")
    ranges, generator = [[number(float, x) for x in ends] for ends in ranges], random.Random(seed)
    if any(low > high for low, high in ranges):
        os.abort()
    while True:
        yield None, dict(zip(COLUMNS, (generator.uniform(*ends) for ends in ranges), strict=True))


def rows_in(path):
    if not Path(path).is_file():
        fail(105, f"File does not exist: {path}")
    header, *lines = (line.split("\t") for line in Path(path).read_text().splitlines())
    assert header[0] == ""
    return [(c[0], dict(zip(header[1:], map(float, c[1:]), strict=True))) for c in lines]


def start_higgs_tools():
    """A second process in this folder, or beside the one that writes the cache, would clash."""
    Path("Key.dat").touch(exist_ok=False)
    if not (HOME / "cache").exists():
        (HOME / "writing_cache").touch(exist_ok=False)
        time.sleep(0.05)
        (HOME / "cache").touch()


def main():
    if "--help" in sys.argv:
        options = (f"  --{name} ENUM:{{apply->1,ignore->0,skip->-1}}" for name in CONSTRAINTS)
        return print("Options:", "  -h,--help", "  --config", *options, sep="\n")
    out, source, settings = parse(sys.argv[1:])
    words = {name: settings.get(name.lower(), ["apply"])[0].lower() for name in CONSTRAINTS}
    if not set(words.values()) <= set(SEVERITIES):
        fail(105, "Bad severity")
    severity = {name: SEVERITIES[word] for name, word in sorted(words.items())}
    start_higgs_tools()
    replay = (
        {row["vs"]: row for _, row in rows_in(BEHAVIOUR["replay"])} if "replay" in BEHAVIOUR else {}
    )
    wanted, written = None if source else number(int, settings.get("scan.npoints", [1])[0]), 0
    with Path(out).open("w") as file:
        for index, point in rows_in(source) if source else drawn(settings):
            if written == wanted:
                break
            if written == BEHAVIOUR.get("stops_after"):
                print("7\t125.09\t3", end="", file=file, flush=True)
                time.sleep(600) if BEHAVIOUR["by"] == "hanging" else fail(BEHAVIOUR["by"], "Broken")
            passes = {name: PASSES[name](point) for name in severity}
            if point["mHDp"] <= min(point["mHD"], point["mAD"]):
                continue
            if any(severity[name] == 1 and not passes[name] for name in passes):
                continue
            row = {name: point[name] for name in COLUMNS} | {"hb_ratio": float("inf")}
            row |= {f"valid_{name}": passes[name] for name in passes if severity[name] == 0}
            row = replay.get(point["vs"], row)
            if not written:
                print("", *row, sep="\t", file=file)
            cells = (f"{value:.17g}" for value in row.values())
            print(index or written, *cells, sep="\t", file=file, flush=True)
            written += 1
    return None


if __name__ == "__main__":
    main()
