"""Separates the parameter bounds that a model states from pyhf's defaults."""

import numpy as np
import pyhf

from bsmkit.stats.arrays import Floats, Mask

# Newton's step control needs finite bounds, so these values represent infinity.
_MAX_FACTOR = 1e15
_MAX_PULL = 1e6

# For each modifier type: pyhf's default bounds, and the physical range that replaces them.
_SCALE_BOUNDS = ((0.0, 10.0), (0.0, _MAX_FACTOR))
_GAMMA_BOUNDS = ((1e-10, 10.0), (1e-10, _MAX_FACTOR))
_PULL_BOUNDS = ((-5.0, 5.0), (-_MAX_PULL, _MAX_PULL))
_BOUNDS_BY_TYPE = {
    "normfactor": _SCALE_BOUNDS,
    "shapefactor": _SCALE_BOUNDS,
    "staterror": _GAMMA_BOUNDS,
    "shapesys": _GAMMA_BOUNDS,
    "normsys": _PULL_BOUNDS,
    "histosys": _PULL_BOUNDS,
}


def read_bounds(model: pyhf.Model) -> tuple[Floats, Floats, Mask]:
    """Return each parameter's lower and upper bound, and whether the model states them.

    Bounds are stated if the specification lists them, or if they were changed on the model.
    """
    config = model.config
    listed = {entry["name"] for entry in model.spec.get("parameters", ()) if "bounds" in entry}
    bounds = np.array(config.suggested_bounds(), dtype=float)
    is_stated = np.ones(config.npars, dtype=bool)
    for name, modifier_type in dict(config.modifiers).items():
        if name not in listed and modifier_type in _BOUNDS_BY_TYPE:
            default, physical = _BOUNDS_BY_TYPE[modifier_type]
            indices = config.par_slice(name)
            is_stated[indices] = (bounds[indices] != default).any(axis=1)
            bounds[indices] = np.where(is_stated[indices, None], bounds[indices], physical)
    return bounds[:, 0].clip(min=-_MAX_FACTOR), bounds[:, 1].clip(max=_MAX_FACTOR), is_stated
