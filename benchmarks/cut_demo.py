"""Cut the demo's samples from the full dilepton samples. Needs ROOT's Python bindings.

python -m benchmarks.cut_demo FULL_SAMPLES configs/demo

A sample keeps its first events. Its sum of weights shrinks as its selected events' does, so
the demo's selected yields are those of the full samples.
"""

import json
import sys
from pathlib import Path

import ROOT

MOST_EVENTS = {"signal": 1500, "background": 3000}
SELECTED = "Electron_size + Muon_size >= 2 && Sum$(Jet.BTag & 1) >= 1 && ScalarHT.HT[0] > 500"
HEADER = """\
# The demo: the dilepton study on a part of each sample, simulated at 13 TeV with MadGraph 5,
# Pythia 8 and Delphes's CMS card. The files are skims, so each states its sum of weights.
extends: dilepton
luminosity: 150 /fb
seed: 1
plots: {energy: 13 TeV}
samples:
"""


def cut(source: Path, target: Path, events: int) -> float:
    """Copy the first events, and return the weight of those among them that are selected."""
    with ROOT.TFile(str(source)) as full, ROOT.TFile(str(target), "RECREATE", "", 109) as part:
        tree = full["Delphes"].CloneTree(events)
        part.WriteTObject(tree)
        selected = tree.Draw("Event.Weight[0]", SELECTED, "goff")
        return sum(tree.GetV1()[i] for i in range(selected))


def main(full: Path, demo: Path) -> None:
    text = HEADER
    for name, facts in json.loads((full / "samples.json").read_bytes()).items():
        events = min(MOST_EVENTS[facts["kind"]], facts["events_in_file"])
        kept = cut(full / facts["file"], demo / facts["file"], events)
        generated = facts["generated_sum_of_weights"] * kept / facts["selected_sum_of_weights"]
        text += f"  {name}:\n    files: [{facts['file']}]\n    kind: {facts['kind']}\n"
        text += f"    group: {facts['group']}\n" if facts["group"] != name else ""
        text += f"    cross_section: {facts['cross_section_pb']} pb\n"
        text += f"    sum_of_weights: {generated:.9g}\n"
        if "mass_gev" in facts:
            text += (
                f"    family: {facts['family']}\n    parameters: {{mass: {facts['mass_gev']}}}\n"
            )
    (demo / "dilepton.yaml").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
