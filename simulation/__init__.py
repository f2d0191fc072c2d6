"""Drives Pythia, MadGraph and Delphes."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.simulation.diagnosis import Diagnosis, doctor
    from bsmkit.simulation.driver import simulate
    from bsmkit.simulation.installer import install_generators
    from bsmkit.simulation.record import SimulatedSample, simulated_samples

__all__ = [
    "Diagnosis",
    "SimulatedSample",
    "doctor",
    "install_generators",
    "simulate",
    "simulated_samples",
]
__getattr__ = exports(
    __name__,
    {"simulate": "driver", "install_generators": "installer"}
    | dict.fromkeys(("Diagnosis", "doctor"), "diagnosis")
    | dict.fromkeys(("SimulatedSample", "simulated_samples"), "record"),
)
