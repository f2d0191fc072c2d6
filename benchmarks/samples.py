"""The dilepton samples as a config's `samples`, from the `samples.json` that describes them."""

import json
from pathlib import Path
from typing import Any

from bsmkit.configs import DEMOS, load_config


def dilepton_samples(folder: Path) -> dict[str, dict[str, Any]]:
    samples = {}
    for name, facts in json.loads((folder / "samples.json").read_bytes()).items():
        samples[name] = {
            "files": [str(folder.absolute() / facts["file"])],
            "kind": facts["kind"],
            "group": facts["group"],
            "cross_section": f"{facts['cross_section_pb']} pb",
            "sum_of_weights": facts["generated_sum_of_weights"],
        }
        if "mass_gev" in facts:
            samples[name] |= {"family": facts["family"], "parameters": {"mass": facts["mass_gev"]}}
    return samples


def demo_samples(folder: Path) -> Path:
    """Describe the packaged samples in a `samples.json` there."""
    facts = {
        name: {
            "file": sample.files[0],
            "kind": sample.kind,
            "group": sample.group,
            "cross_section_pb": sample.femtobarns / 1000,
            "generated_sum_of_weights": sample.sum_of_weights,
        }
        | (
            {"family": sample.family, "mass_gev": sample.parameters["mass"]}
            if sample.family
            else {}
        )
        for name, sample in load_config(DEMOS["dilepton"]).samples.items()
    }
    (folder / "samples.json").write_text(json.dumps(facts))
    return folder
