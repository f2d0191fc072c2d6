"""How small skims are, whether they give their sources' limits, and how reclustered jets compare.

python -m benchmarks.skim size FILE
python -m benchmarks.skim limits DILEPTON_SAMPLES
python -m benchmarks.skim jets FILE --radius 0.8
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import bsmkit
from benchmarks.samples import dilepton_samples
from bsmkit.analysis.skim import skim
from bsmkit.configs.reclustering import Reclustering
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.reclustering import recluster

STUDY = {"extends": "dilepton", "systematics": {"objects": {"jes": {"scale": {"Jet": "3%"}}}}}
NO_CUTS = {"cuts": dict.fromkeys(("two_leptons", "b_tag", "ht"))}


def size(file: Path, out: Path) -> None:
    samples = {"one": {"files": str(file), "kind": "background", "cross_section": "1 pb"}}
    for name, changes in (("the preset's cuts", {}), ("no cuts", NO_CUTS)):
        one = skim(STUDY | changes | {"samples": samples}, out, workers=1).samples["one"]
        print(
            f"{name}: {one.events} of {one.events_before} events, {one.source_size:,} to "
            f"{one.size:,} bytes, {one.source_size / one.size:.0f} times smaller"
        )


def limits(folder: Path, out: Path) -> None:
    samples = dilepton_samples(folder)
    samples = {k: v for k, v in samples.items() if v["kind"] == "background" or k == "tz_fcnc"}
    config = STUDY | {"samples": samples, "cuts": {"ht": "ht > 700"}}
    config["statistics"] = {"method": "asymptotic"}
    runs = [
        bsmkit.run(study, out / name, pair="tz_fcnc:tz_fcnc", workers=1)
        for name, study in (("a", config), ("b", skim(config, out / "skims", workers=1).config))
    ]
    print("expected limits:", [float(run.limits["expected"][0]) for run in runs])
    print("same cutflow:", runs[0].cutflow.equals(runs[1].cutflow))
    print(
        "same events:", all(runs[0].events(name).equals(runs[1].events(name)) for name in samples)
    )


def jets(file: Path, radius: float) -> None:
    with open_tree(str(file)) as tree:
        stored, settings = TreeSource(tree), Reclustering(radius=radius)
        recluster(stored, settings, "jets")  # reads the branches
        start = time.process_time()
        own, counts = recluster(stored, settings, "jets")
        print(f"{1e3 * (time.process_time() - start) / stored.size:.1f} ms an event")
        print(f"{counts.sum()} jets; counts agree: {(counts == stored.counts('FatJet')).all()}")
        for branch in ("PT", "Tau[5]"):
            theirs = stored.read("FatJet", branch)
            relative = abs(own[branch] - theirs) / np.maximum(theirs, 1e-6)
            print(branch, "largest relative difference:", relative.max(axis=0))
        groomed = tree["FatJet.SoftDroppedJet"].array()
        squares = groomed.fE**2 - groomed.fP.fX**2 - groomed.fP.fY**2 - groomed.fP.fZ**2
        theirs = {b: stored.read("FatJet", b) for b in ("Eta", "Phi", "Mass")}
        theirs["SoftDropMass"] = np.sqrt(np.maximum(np.concatenate(squares.tolist()), 0))
        for branch, values in theirs.items():
            print(branch, "largest difference:", abs(own[branch] - values).max())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["size", "limits", "jets"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--radius", type=float, default=0.8)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.what == "jets":
            jets(arguments.path, arguments.radius)
        else:
            {"size": size, "limits": limits}[arguments.what](arguments.path, Path(scratch))
