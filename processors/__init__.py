"""coffea processors: from Delphes files to objects, cuts, weights and features."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.processors.cutflow import cutflow_rows
    from bsmkit.processors.inspection import FileSummary, inspect
    from bsmkit.processors.normalisation import normalised, weight_scale
    from bsmkit.processors.processor import EventProcessor

__all__ = ["EventProcessor", "FileSummary", "cutflow_rows", "inspect", "normalised", "weight_scale"]
__getattr__ = exports(
    __name__,
    {"EventProcessor": "processor", "cutflow_rows": "cutflow"}
    | dict.fromkeys(("FileSummary", "inspect"), "inspection")
    | dict.fromkeys(("normalised", "weight_scale"), "normalisation"),
)
