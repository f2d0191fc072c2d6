"""Cut the monojet demo's samples from the full ones: their first events, and few branches.

python -m benchmarks.cut_monojet_demo FULL_SAMPLES configs/demo
"""

import gzip
import json
import sys
from pathlib import Path

import uproot

from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.sources import ArraySource
from bsmkit.processors.writing import TreeWriter

EVENTS, PARTON_EVENTS, JETS = 9000, 1000, 2
BRANCHES = {"Event": ("Number", "Weight"), "Jet": ("PT", "Eta", "Phi"), "MissingET": ("MET", "Phi")}
HEADER = """\
# The demo: the monojet study on a part of each sample, simulated at 14 TeV with MadGraph 5,
# Pythia 8 and Delphes's ATLAS card. The Delphes files keep two jets an event.
extends: monojet
seed: 1
plots: {energy: 14 TeV}
samples:
"""


def cut_delphes(source: Path, target: Path) -> None:
    with open_tree(str(source)) as tree:
        whole = TreeSource(tree, 0, EVENTS)
        part = ArraySource(whole.origin, whole.size)
        for name, branches in BRANCHES.items():
            leading = whole.lists(name).positions < JETS
            values = {branch: whole.read(name, branch)[leading] for branch in branches}
            part.add(name, values, whole.counts(name).clip(max=JETS))
    with uproot.recreate(target, compression=uproot.LZMA(9)) as file:
        TreeWriter(file).append(part)


def cut_lhe(source: Path, target: Path) -> None:
    first = gzip.decompress(source.read_bytes()).split(b"<event>")[: PARTON_EVENTS + 1]
    target.write_bytes(gzip.compress(b"<event>".join(first) + b"</LesHouchesEvents>\n", mtime=0))


def main(full: Path, demo: Path) -> None:
    samples, partons = "", ""
    for name, facts in json.loads((full / "samples.json").read_bytes()).items():
        cut_delphes(full / facts["file"], demo / f"monojet_{name}.root")
        cut_lhe(full / facts["lhe_file"], demo / f"monojet_{name}.lhe.gz")
        shared = f"    kind: {facts['kind']}\n"
        if facts["kind"] == "signal":
            shared += f"    role: {'wimp' if facts.get('family') == 'susy' else 'impostor'}\n"
        if facts.get("family") == "susy":
            shared += f"    family: {facts['family']}\n"
            shared += f"    parameters: {{mass: {facts['mass_gev']}}}\n"
        samples += f"  {name}:\n    files: [monojet_{name}.root]\n{shared}"
        samples += f"    cross_section: {facts['cross_section_pb']} pb\n"
        partons += f"  {name}_parton:\n    files: [monojet_{name}.lhe.gz]\n"
        partons += f"    group: {name}\n{shared}"
    (demo / "monojet.yaml").write_text(HEADER + samples + partons)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
