"""Searches for new physics with simulated collider events."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.analysis.constraints import balance, check, label, plane, scan
    from bsmkit.analysis.exports.publish import Publication, publish
    from bsmkit.analysis.models import export, predict
    from bsmkit.analysis.monojet.identify import Identification, identify
    from bsmkit.analysis.report.redraw import draw, plot
    from bsmkit.analysis.results import Results, load
    from bsmkit.analysis.run import demo, run, train
    from bsmkit.analysis.skim import Skim, skim
    from bsmkit.analysis.starter.init import Start, init
    from bsmkit.analysis.tuning import Tuning, tune
    from bsmkit.processors.inspection import inspect
    from bsmkit.simulation import doctor, install_generators, simulate
    from bsmkit.support.errors import BsmkitError

__all__ = [
    "BsmkitError",
    "Identification",
    "Publication",
    "Results",
    "Skim",
    "Start",
    "Tuning",
    "balance",
    "check",
    "demo",
    "doctor",
    "draw",
    "export",
    "identify",
    "init",
    "inspect",
    "install_generators",
    "label",
    "load",
    "plane",
    "plot",
    "predict",
    "publish",
    "run",
    "scan",
    "simulate",
    "skim",
    "train",
    "tune",
]
__getattr__ = exports(
    __name__,
    {"inspect": "processors.inspection", "BsmkitError": "support.errors"}
    | dict.fromkeys(("balance", "check", "label", "plane", "scan"), "analysis.constraints")
    | dict.fromkeys(("doctor", "install_generators", "simulate"), "simulation")
    | dict.fromkeys(("export", "predict"), "analysis.models")
    | dict.fromkeys(("Identification", "identify"), "analysis.monojet.identify")
    | dict.fromkeys(("Publication", "publish"), "analysis.exports.publish")
    | dict.fromkeys(("draw", "plot"), "analysis.report.redraw")
    | dict.fromkeys(("Results", "load"), "analysis.results")
    | dict.fromkeys(("demo", "run", "train"), "analysis.run")
    | dict.fromkeys(("Skim", "skim"), "analysis.skim")
    | dict.fromkeys(("Start", "init"), "analysis.starter.init")
    | dict.fromkeys(("Tuning", "tune"), "analysis.tuning"),
)
