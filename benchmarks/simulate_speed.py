"""The speed of `bsmkit simulate`.

    python benchmarks/simulate_speed.py pythia     # against DelphesPythia8 on the same cards
    python benchmarks/simulate_speed.py madgraph   # against mg5_aMC, then DelphesPythia8
    python benchmarks/simulate_speed.py workers    # two workers against one; needs two idle cores
    python benchmarks/simulate_speed.py filters    # the dilepton preset, with and without filters

Times are of the whole command, Python's start included.
"""

import argparse
import gzip
import json
import math
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from simulate_reference import selected_weight

from bsmkit.simulation import doctor, simulated_samples
from bsmkit.simulation.generators import find_generators

BSMKIT = Path(sys.executable).with_name("bsmkit")
PLAIN = {"energy": "13 TeV", "pythia": "PartonLevel:MPI = off"}
TOPS = {"kind": "background", "pythia": ["Top:gg2ttbar = on", "Top:qqbar2ttbar = on"]}


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed(command, folder):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = find_generators().environment
    with (folder / "log").open("ab") as log:
        wall, used = time.perf_counter(), cpu()
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
        return Seconds(time.perf_counter() - wall, cpu() - used)


def simulate(config, folder, *options, workers=1):
    folder.mkdir()
    (folder / "config.yaml").write_text(json.dumps(config))
    command = [BSMKIT, "simulate", "config.yaml", "--out", "sim", "--workers", str(workers)]
    return timed([*command, *options], folder)


def bare_shower(ours, folder, events):
    """One DelphesPythia8 for all events, on the cards of our first job."""
    job = next(ours.glob("sim/samples/*/delphes-*/1-*"))
    lines = [
        line for line in (job / "pythia.cmnd").read_text().splitlines() if "Bsmkit:" not in line
    ]
    (folder / "pythia.cmnd").write_text("\n".join([*lines, f"Main:numberOfEvents = {events}\n"]))
    program = find_generators().program("Delphes").with_name("DelphesPythia8")
    return timed([program, job / "detector.tcl", "pythia.cmnd", "events.root"], folder)


def compare(events, ours, bare):
    for name, seconds in (("simulate", ours), ("bare", bare)):
        print(f"{name:9} {events} events: {seconds.wall:.1f} s wall, {seconds.cpu:.1f} s CPU")
    print(f"simulate / bare: {ours.wall / bare.wall:.3f} wall, {ours.cpu / bare.cpu:.3f} CPU")


def pythia(folder, events=10_000):
    ours = simulate(PLAIN | {"events": events, "processes": {"top": TOPS}}, folder / "ours")
    compare(events, ours, bare_shower(folder / "ours", folder, events))


def madgraph(folder, events=5000):
    top = {"kind": "background", "madgraph": {"generate": "p p > t t~"}}
    ours = simulate(PLAIN | {"events": events, "processes": {"top": top}}, folder / "ours")
    run = next(folder.glob("ours/sim/samples/*/madgraph-*/1-*"))
    (folder / "bare.mg5").write_text(
        "set auto_update 0 --no_save\nset nb_core 1 --no_save\ngenerate p p > t t~\n"
        f"output process -nojpeg\nlaunch\ndone\n{run}/run_card.dat\n{run}/param_card.dat\ndone\n"
    )
    partons = timed([find_generators().program("MadGraph"), "bare.mg5"], folder)
    made = folder / "process/Events/run_01/unweighted_events.lhe.gz"
    (folder / "partons.lhe").write_bytes(gzip.decompress(made.read_bytes()))
    shower = bare_shower(folder / "ours", folder, events)
    compare(events, ours, Seconds(partons.wall + shower.wall, partons.cpu + shower.cpu))


def workers(folder, events=12_000):
    config = PLAIN | {"events": events, "events_per_job": events // 4, "processes": {"top": TOPS}}
    rates = [events / simulate(config, folder / str(n), workers=n).wall for n in (1, 2)]
    print(f"events a second: {rates[0]:.0f} on one core, {rates[1]:.0f} on two")
    print(f"two / one: {rates[1] / rates[0]:.2f}")


def filters(folder, events=4000):
    """Selected events for a second of CPU, without and with decays, filter and preselection."""
    samples = {"ttbar_pt500_800": "ttbar", "zjets_pt350_500": "zjets", "tt_1200": "tt"}
    for sample, process in samples.items():
        plain = {"preselection": None, "processes": {process: {"filter": None}}}
        if process != "tt":
            parent = {"ttbar": "W", "zjets": "Z"}[process]
            plain["processes"][process]["decays"] = {parent: None}
        rates, counts = [], []
        for label, changes in (("without", plain), ("with", {})):
            out = folder / f"{sample}-{label}"
            config = {"extends": "dilepton", "events": events} | changes
            seconds = simulate(config, out, "--only", sample)
            files = simulated_samples(out / "sim")[sample].files
            counts.append(sum(selected_weight(path, "dilepton") for path in files))
            rates.append(counts[-1] / seconds.cpu)
        gain = rates[1] / rates[0]
        error = gain * math.sqrt(sum(1 / count for count in counts))
        print(
            f"{sample}: {rates[0]:.2f} without, {rates[1]:.2f} with; gain {gain:.1f} ± {error:.1f}"
        )


def main():
    benchmarks = {each.__name__: each for each in (pythia, madgraph, workers, filters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--events", type=int)
    options = parser.parse_args()
    if advice := doctor().advice:  # also compiles, which happens once for an installation
        sys.exit("\n".join(advice))
    with TemporaryDirectory() as folder:
        benchmarks[options.benchmark](Path(folder), *filter(None, [options.events]))


if __name__ == "__main__":
    main()
