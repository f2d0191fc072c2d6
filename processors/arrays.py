"""To and from the awkward arrays that a user's Python function works on."""

import re
from functools import partial
from typing import Any

import awkward as ak
import numpy as np
import vector

from bsmkit.processors.objects import COORDINATES, ExpressionError, Lists, Numbers, Objects, Value

_WHOLE_NUMBERS = re.compile(
    r"[Cc]harge|flavour|(BTag|Flavor)(Algo|Phys)?|Tau(Tag|Flavor)|PID|Status|Number"
)
_RELATIVES = ("M1", "M2", "D1", "D2")  # of a particle; a jet's D2 is a real number
# vector would take these for coordinates, beside pt, eta, phi and mass.
_RIVAL_COORDINATES = {
    *("x", "y", "z", "t", "px", "py", "pz", "rho", "theta", "tau"),
    *("E", "e", "energy", "M", "m"),
}


class _Jets(vector.backends.awkward.MomentumArray4D):
    """To vector, tau2 is the squared mass. Here it is the N-subjettiness, as in expressions."""

    @property
    def tau2(self) -> ak.Array:
        return self["tau2"] if "tau2" in self.fields else super().tau2

    @property
    def mass2(self) -> ak.Array:
        return super().tau2

    m2 = M2 = mass2


_BEHAVIOR = {**vector.backends.awkward.behavior, ("*", "Momentum4D"): _Jets}


def to_awkward(value: Value, size: int) -> ak.Array:
    """Objects become `vector` momenta whose fields are read on first use; missing is None."""
    if isinstance(value, Numbers):
        if value.lists:
            return ak.unflatten(value.values, value.lists.counts)
        return ak.nan_to_none(ak.Array(value.values))
    dtypes = {
        field: "int64" if _is_whole(value, field) else "float64"
        for field in value.fields
        if field not in _RIVAL_COORDINATES or "pt" not in value.fields
    }
    form = ak.forms.RecordForm(
        [ak.forms.NumpyForm(dtype, form_key=field) for field, dtype in dtypes.items()],
        list(dtypes),
        parameters={"__record__": "Momentum4D"} if "pt" in dtypes else {},
    )
    buffers = {f"{field}-data": partial(_buffer, value, field, dtypes[field]) for field in dtypes}
    length = int(value.lists.counts.sum()) if value.lists else size
    flat = ak.from_buffers(form, length, buffers, behavior=_BEHAVIOR)
    if value.lists:
        return ak.unflatten(flat, value.lists.counts)
    return flat if value.exists.all() else ak.mask(flat, value.exists)


def _is_whole(objects: Objects, field: str) -> bool:
    """It goes by the name, since the type is needed before the field is read."""
    return "PID" in objects.fields if field in _RELATIVES else bool(_WHOLE_NUMBERS.fullmatch(field))


def _buffer(objects: Objects, field: str, dtype: str) -> np.ndarray:
    if dtype == "int64" and np.any(objects[field] % 1 > 0):
        raise ExpressionError(
            f"{field} has fractions, and Delphes keeps that name for whole numbers. Rename it."
        )
    return np.ascontiguousarray(objects[field], dtype)


def from_awkward(result: Any, size: int) -> Value:
    """What a user's function returned: numbers or objects, one or a list an event."""
    if isinstance(result, list):
        result = ak.from_iter(result)
    elif not isinstance(result, ak.Array):
        if np.ndim(result) == 0:
            raise ExpressionError(
                f"the function returned {repr(result)[:60]}. Return one entry an event."
            )
        result = ak.from_numpy(np.asanyarray(result))
    if len(result) != size or result.ndim > 2:
        raise ExpressionError(
            f"the function returned {result.type} for {size} events. Return one entry an event."
        )
    lists = None
    if result.ndim == 2:
        if result.fields:  # padding is no object
            result = ak.drop_none(result, axis=1)
        lists = Lists(ak.to_numpy(ak.fill_none(ak.num(result), 0)), from_python=True)
        result = ak.flatten(result)
    if not result.fields:
        return Numbers(_numbers(result), lists)
    kinematics = [name for name in COORDINATES if hasattr(result, name)]
    rivals = _RIVAL_COORDINATES if "pt" in kinematics else ()
    fields = dict.fromkeys([*kinematics, *(f for f in result.fields if f not in rivals)])

    def fetch(field: str) -> np.ndarray:
        values = result[field] if field in result.fields else getattr(result, field)
        return _numbers(values).astype(float)

    return Objects(lists, fields, fetch)


def _numbers(array: ak.Array) -> np.ndarray:
    values = None if array.fields or array.ndim > 1 else ak.to_numpy(ak.materialize(array))
    if values is None or values.dtype.kind not in "biuf":
        raise ExpressionError(f"the function gave {array.type.content}, where numbers are needed.")
    if values.dtype == bool:
        return np.ma.filled(values, False)
    return np.ma.filled(values.astype(np.float64), np.nan)
