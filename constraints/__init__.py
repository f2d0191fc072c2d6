"""Scalar models, their exact constraints, samplers and the ScannerS driver."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.constraints.catalogue import MODELS, find_model, model_of
    from bsmkit.constraints.exact import evaluate
    from bsmkit.constraints.model import Model
    from bsmkit.constraints.sampling import draw

__all__ = ["MODELS", "Model", "draw", "evaluate", "find_model", "model_of"]
__getattr__ = exports(
    __name__,
    {"evaluate": "exact", "Model": "model", "draw": "sampling"}
    | dict.fromkeys(("MODELS", "find_model", "model_of"), "catalogue"),
)
