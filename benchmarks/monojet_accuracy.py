"""Images against the pooled network, on the monojet paper's two-jet tables.

python -m benchmarks.monojet_accuracy TABLES [--seeds 1 2 3]

Gives the mean AUC over the six pairs of a neutralino with an impostor.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import bsmkit

ROLES = dict.fromkeys(("susy1", "susy2", "susy3"), "wimp") | dict.fromkeys(
    ("alp", "eft"), "impostor"
)


def dijet_samples(tables: Path) -> dict[str, dict]:
    samples = {name: {"kind": "signal", "role": role} for name, role in ROLES.items()}
    samples["sm"] = {"kind": "background"}
    return {
        name: own | {"files": [str(tables / f"{name}.csv.gz")]} for name, own in samples.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    given, found = parser.parse_args(), []
    config = {"extends": "dijet", "samples": dijet_samples(given.tables)}
    config |= {"methods": ["image_dnn", "pooled"], "events_per_sample": [7, 20]}
    config |= {"scan_events": [], "signal_fractions": []}
    with tempfile.TemporaryDirectory() as out:
        for seed in given.seeds:
            auc = bsmkit.run(config | {"seed": seed}, out).auc
            rivals = (auc["a"].map(ROLES) == "wimp") & (auc["b"].map(ROLES) == "impostor")
            found.append(auc[rivals].assign(seed=seed))
    means = pd.concat(found).pivot_table(
        "auc", ["method", "events_per_sample"], "seed", margins=True
    )
    print(means.iloc[:-1].to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
