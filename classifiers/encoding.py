"""From features to a network's inputs. Nothing here is fitted, so all networks can share it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bsmkit.classifiers.forward import Tensor
from bsmkit.classifiers.schema import Feature


def encoded(values: Tensor, features: Sequence[Feature], inputs: str, xp: Any = np) -> Tensor:
    """The inputs for rows of features, in which NaN is missing.

    `plain` inputs are the features, and `raw` ones have zero for what is missing. `physical`
    ones do not change when an event is rotated about the beam or mirrored along it: azimuths
    are left out, and the pseudorapidities take the sign that makes their sum positive. Other
    numbers pass through asinh, a logarithm that also takes zero and negative values.
    """
    if inputs == "plain":
        return values
    if inputs == "raw":
        return xp.where(xp.isnan(values), 0.0, values)
    numbers, etas = (
        xp.take(values, xp.asarray(np.flatnonzero([f.kind == kind for f in features])), axis=1)
        for kind in ("number", "pseudorapidity")
    )
    total = xp.sum(xp.where(xp.isnan(etas), 0.0, etas), axis=1, keepdims=True)
    return xp.concat([xp.asinh(numbers), xp.where(total < 0, -etas, etas)], axis=1)
