"""Each process's principal components, and the image's axes that they suggest."""

import pandas as pd

from bsmkit.analysis.monojet.processes import Processes
from bsmkit.classifiers.components import principal_components
from bsmkit.configs import MonojetConfig

COLUMNS = ["features", "process", "component", "explained_variance", "feature", "loading"]


def components(config: MonojetConfig, processes: Processes) -> pd.DataFrame:
    """A row for each set of features, process, component and feature."""
    rows = []
    # One that a process lacks in most events would leave none to analyse.
    usual = pd.DataFrame([p.table.notna().mean() > 0.5 for p in processes.values()]).all()
    for set_name, listed in (config.components or {"inputs": config.inputs}).items():
        features = [name for name in listed if usual.get(name, False)]
        for process in processes.values() if len(features) > 1 else ():
            shares, vectors = principal_components(process.values(features), process.shares)
            for number, (share, vector) in enumerate(zip(shares, vectors, strict=True), start=1):
                loadings = zip(features, vector, strict=True)
                rows += [(set_name, process.name, number, share, *pair) for pair in loadings]
    return pd.DataFrame(rows, columns=COLUMNS)
