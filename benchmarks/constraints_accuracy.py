"""The exact labels with the packaged surrogate, on points that it never learned from.

python -m benchmarks.constraints_accuracy higgs_labelled.tsv.gz [--genuine genuine_N2HDMDarkD.tsv]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.constraints_data import LABELS, read_scanners, split_points
from bsmkit.analysis.constraints import Referral, label


def judged(points: pd.DataFrame) -> dict[str, float]:
    ours = pd.DataFrame(label("N2HDMDarkD", points), index=points.index)
    known = ours["valid_Higgs"].notna()
    wrong = (ours[LABELS] != points[LABELS])[known]
    truth, found = points["valid_Higgs"] == 1, ours["valid_Higgs"] == 1
    doubtful = ours["Higgs_probability"].between(Referral.doubt, 1 - Referral.doubt)
    return {
        "points": len(points),
        "left empty": (~known).sum(),
        "subset accuracy of the others": 1 - wrong.any(axis=1).mean(),
        **{f"errors in {name}": wrong[name].sum() for name in LABELS},
        "truly pass Higgs": truth.sum(),
        "of those left empty": (truth & ~known).sum(),
        "precision": truth[found].mean(),
        "recall, where not empty": found[truth & known].mean(),
        "doubtful": doubtful.sum(),
        "errors among the doubtful": np.sum(wrong["valid_Higgs"] & doubtful[known]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=Path)
    parser.add_argument("--genuine", type=Path, help="output of ScannerS with all four labels")
    given = parser.parse_args()
    results = {"held out": judged(split_points(given.points)[1])}
    if given.genuine:
        results["genuine"] = judged(read_scanners(given.genuine))
    print(pd.DataFrame(results).to_string(float_format="{:.5g}".format))


if __name__ == "__main__":
    main()
