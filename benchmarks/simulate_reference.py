"""Compare a simulated folder with reference samples: cross-sections and selection efficiencies.

    python benchmarks/simulate_reference.py FOLDER DATA/dilepton/samples.json

The selection is applied here, with uproot alone. A pull is the difference over its error.
"""

import argparse
import json
import math
from pathlib import Path

import awkward as ak
import uproot
from scipy.special import rel_entr

from bsmkit.simulation import simulated_samples

REFERENCE_NAMES = {"susy_100": "susy1", "susy_200": "susy2", "susy_300": "susy3"}


def selected_weight(path, study):
    with uproot.open(path) as file:
        tree = file["Delphes"]
        if tree.num_entries == 0:
            return 0.0

        def read(branch):
            return tree[branch].array()

        if study == "dilepton":
            passes = read("Electron_size") + read("Muon_size") >= 2
            passes = (
                passes & ak.any(read("Jet.BTag") & 1, axis=1) & (read("ScalarHT.HT")[:, 0] > 500)
            )
        else:
            passes = ak.any(read("Jet.PT") > 130, axis=1)
        return float(ak.sum(read("Event.Weight")[passes]))


def pull_of(ours, our_events, theirs, their_events):
    """Two efficiencies' difference in σ, from the likelihood ratio, which holds for few events."""
    both = (ours * our_events + theirs * their_events) / (our_events + their_events)
    deviance = sum(
        2 * events * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
        for share, events in ((ours, our_events), (theirs, their_events))
    )
    return math.copysign(math.sqrt(deviance), ours - theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "reference", type=Path, help="a samples.json, in a folder named for its study"
    )
    options = parser.parse_args()
    references = json.loads(options.reference.read_text())

    print(f"{'sample':24} {'events':>6} {'σ/pb':>10} {'σ/ref':>6} {'±':>6} {'pull':>5}", end="")
    print(f" {'eff':>7} {'ref':>7} {'pull':>5}")
    pulls = []
    for name, sample in simulated_samples(options.folder).items():
        if (reference := references.get(REFERENCE_NAMES.get(name, name))) is None:
            continue
        ratio = sample.cross_section_pb / reference["cross_section_pb"]
        error = sample.cross_section_error_pb / reference["cross_section_pb"]
        study = options.reference.parent.name
        ours = sum(selected_weight(path, study) for path in sample.files) / sample.sum_of_weights
        theirs = reference["selected_sum_of_weights"] / reference["generated_sum_of_weights"]
        pulls.append(pull_of(ours, sample.events, theirs, reference["generated_events"]))
        print(
            f"{name:24} {sample.events:6} {sample.cross_section_pb:10.4g} {ratio:6.3f} {error:6.3f}"
            f" {(ratio - 1) / error:5.1f} {ours:7.4f} {theirs:7.4f} {pulls[-1]:5.1f}"
        )
    print(f"Efficiencies: χ² = {sum(pull**2 for pull in pulls):.1f} for {len(pulls)} samples")


if __name__ == "__main__":
    main()
