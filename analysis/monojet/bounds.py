"""How much of an impostor could hide among a WIMP's events: an expected CLs limit."""

import json
from itertools import product

import numpy as np
import pandas as pd

from bsmkit.analysis.monojet.pooled import Pooled, mixed
from bsmkit.analysis.monojet.processes import Process, Processes, with_role
from bsmkit.analysis.results import workspace_file
from bsmkit.analysis.workspaces import limit_row, solved
from bsmkit.configs import MonojetConfig
from bsmkit.configs.statistics import Systematics
from bsmkit.stats import weighted
from bsmkit.stats.background import Background
from bsmkit.stats.builder import at_luminosity, build_workspace
from bsmkit.stats.simulation_error import estimate_simulation_error
from bsmkit.stats.templates import Templates, build_templates
from bsmkit.support.executor import Executor
from bsmkit.support.folder import RunFolder

LUMINOSITY_FACTORS = (0.1, 1.0, 10.0)
BAND = ["expected", "minus2", "minus1", "plus1", "plus2"]
_OPTIONS = {"precision": 0.03, "observed": False}


def bounds(
    config: MonojetConfig,
    processes: Processes,
    pooled: Pooled,
    folder: RunFolder,
    executor: Executor,
) -> pd.DataFrame:
    """In fb, without the background and, if that has its cross-sections, with it."""
    others = [p for p in processes.values() if p.sample.kind == "background"]
    choices = [[], others] if others and all(p.femtobarns for p in others) else [[]]
    wimps = [process for process in with_role(processes, "wimp") if process.femtobarns]
    rows, workspaces, relative_errors = [], [], []
    for wimp, impostor, beside in product(wimps, with_role(processes, "impostor"), choices):
        channel = _build_channel(config, impostor, [wimp, *beside], pooled)
        workspace = build_workspace(impostor.name, {"selected": channel}, Systematics())
        name = workspace_file(wimp.name, impostor.name, background=bool(beside))
        folder.write(name, json.dumps(workspace, indent=1))
        for factor in LUMINOSITY_FACTORS:
            rows.append((wimp.name, impostor.name, bool(beside), factor * config.luminosity))
            workspaces.append(at_luminosity(workspace, factor))
            error = estimate_simulation_error(
                [channel], systematics=Systematics(), luminosity_factor=factor
            )
            relative_errors.append(error.total)
    limits = solved(limit_row, list(workspaces), _OPTIONS, folder, executor, "Setting bounds")
    cases = pd.DataFrame(rows, columns=["wimp", "impostor", "background", "luminosity"])
    table = cases.join(pd.DataFrame(limits, columns=[*BAND, "method", "problem"]))
    return table.assign(simulation_error=table["expected"].astype(float) * relative_errors)


def _build_channel(
    config: MonojetConfig, impostor: Process, known: list[Process], pooled: Pooled
) -> Templates:
    """The impostor is the signal, at 1 fb. It is binned in its likelihood ratio to the rest."""
    yields = {process.name: float(process.table["weight"].sum()) for process in known}

    def template(process: Process, factor: float = 1.0) -> weighted.Process:
        logits, outputs = pooled.logits[process.name], pooled.outputs
        ratios = logits[:, outputs.index(impostor.name)] - mixed(logits, outputs, yields)
        weights = factor * process.table["weight"].to_numpy()
        samples = np.full(len(weights), outputs.index(process.name))
        provenance = weighted.Provenance(samples, process.table["event"].to_numpy(), weights)
        return weighted.Process(weighted.Weighted(ratios, weights, provenance))

    # Without a cross-section, a weight is the event's share of those that were generated.
    per_femtobarn = 1 / impostor.femtobarns if impostor.femtobarns else config.luminosity
    background = Background({process.name: template(process) for process in known})
    return build_templates(template(impostor, per_femtobarn), background)
