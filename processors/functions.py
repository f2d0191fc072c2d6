"""What the functions and operators of the expression language compute."""

from collections.abc import Callable
from copy import copy
from functools import partial, reduce
from typing import Any

import awkward as ak
import numpy as np

from bsmkit.configs.expressions import ELEMENTWISE
from bsmkit.processors.objects import (
    COORDINATES,
    ExpressionError,
    Lists,
    Numbers,
    Objects,
    Value,
    four_vectors,
    from_momenta,
)
from bsmkit.support.bounds import COMBINATIONS

W_MASS_GEV = 80.37


def expect[Kind: (Numbers, Objects)](value: Value, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        if kind is Numbers:
            raise ExpressionError("a number is needed, not objects. Take a field, such as .pt.")
        raise ExpressionError("objects are needed, not a number.")
    return value


def lists_of(value: Value) -> Lists:
    if value.lists is None:
        raise ExpressionError("a list for each event is needed, such as jets or jets.pt.")
    return value.lists


def truth(values: np.ndarray) -> np.ndarray:
    """What is missing is false."""
    return values if values.dtype == bool else (values != 0) & ~np.isnan(values)


def aligned(*values: Value) -> tuple[list[Any], Lists | None]:
    """Repeat what an event has once, to go with what it has for each object of a list."""
    every = sorted((v.lists for v in values if v.lists), key=lambda lists: lists.from_python)
    if not every:
        return list(values), None
    lists = every[0]
    if not all(map(lists.matches, every)):
        raise ExpressionError(
            "it joins two different lists. Pick objects, as in jets[0], or use pairs(a, b)."
        )
    return [value if value.lists else value.take(lists.events, lists) for value in values], lists


def elementwise(operation: Callable[..., np.ndarray], *values: Value) -> Numbers:
    numbers, lists = aligned(*(expect(value, Numbers) for value in values))
    return Numbers(operation(*(number.values for number in numbers)), lists)


def arithmetic(operation: Callable[..., np.ndarray], *values: Value) -> Numbers:
    """As `elementwise`, with true as 1 and false as 0. An infinite result is missing."""
    result = elementwise(lambda *each: operation(*(np.asarray(a, float) for a in each)), *values)
    infinite = np.isinf(result.values)
    return Numbers(np.where(infinite, np.nan, result.values), result.lists)


def _of_two_objects(formula: Callable[[Objects, Objects], np.ndarray], *two: Value) -> Numbers:
    (a, b), lists = aligned(*(expect(value, Objects) for value in two))
    return Numbers(formula(a, b), lists)


def add(left: Value, right: Value) -> Value:
    if isinstance(left, Numbers):
        return arithmetic(np.add, left, right)
    (a, b), lists = aligned(left, expect(right, Objects))
    return from_momenta(
        lambda field: a[field] + b[field],
        lists,
        charged="charge" in a.fields and "charge" in b.fields,
        parts={"first": a, "second": b},
    )


def boost(moving: Value, frame: Value) -> Objects:
    """`moving`, as seen in the rest frame of `frame`."""
    (a, b), lists = aligned(expect(moving, Objects), expect(frame, Objects))
    boosted = four_vectors(a.__getitem__).boostCM_of_p4(four_vectors(b.__getitem__))
    return from_momenta(
        lambda field: a[field] if field == "charge" else getattr(boosted, field),
        lists,
        charged="charge" in a.fields,
    )


def neutrino(lepton: Value, missing: Value) -> Objects:
    """The missing momentum, with the smaller pz that gives it and the lepton the W's mass.

    Where the transverse mass is too large for that, it gets the real part of the two solutions.
    """
    (a, b), lists = aligned(expect(lepton, Objects), expect(missing, Objects))
    half = W_MASS_GEV**2 / 2 + a["px"] * b["px"] + a["py"] * b["py"]
    root = a["energy"] * np.sqrt(np.maximum(half**2 - (a["pt"] * b["pt"]) ** 2, 0))
    pz = (half * a["pz"] - np.copysign(root, half * a["pz"])) / a["pt"] ** 2
    found = {"px": b["px"], "py": b["py"], "pz": pz, "energy": np.hypot(b["pt"], pz)}
    return from_momenta(found.__getitem__, lists, charged=False)


def momentum(*coordinates: Value) -> Objects:
    """A massless object, from its pT, η and φ."""
    numbers, lists = aligned(*(expect(value, Numbers) for value in coordinates))
    pt, eta, phi = (np.asarray(number.values, float) for number in numbers)
    return Objects(
        lists, COORDINATES, {"pt": pt, "eta": eta, "phi": phi, "mass": 0 * pt}.__getitem__
    )


def _delta_phi(a: Objects, b: Objects) -> np.ndarray:
    difference = a["phi"] - b["phi"]
    return difference - 2 * np.pi * np.rint(difference / (2 * np.pi))


def _delta_r(a: Objects, b: Objects) -> np.ndarray:
    return np.sqrt((a["eta"] - b["eta"]) ** 2 + _delta_phi(a, b) ** 2)


def _transverse_mass(a: Objects, b: Objects) -> np.ndarray:
    """mT² = ma² + mb² + 2 (ETa ETb − pTa · pTb), with ET² = m² + pT²."""
    energy_a, energy_b = (np.sqrt(x["mass"] ** 2 + x["pt"] ** 2) for x in (a, b))
    product = energy_a * energy_b - a["pt"] * b["pt"] * np.cos(a["phi"] - b["phi"])
    return np.sqrt(np.maximum(a["mass"] ** 2 + b["mass"] ** 2 + 2 * product, 0))


def select(value: Value, condition: Value) -> Value:
    """The objects that meet a condition. A single one that fails it becomes missing."""
    (value, condition), lists = aligned(value, expect(condition, Numbers))
    mask = truth(expect(condition, Numbers).values)
    if lists is None:
        return value.take(np.where(mask, np.arange(len(mask)), -1), None)
    return value.take(np.flatnonzero(mask), lists.where(mask))


def by_pt(value: Value) -> Objects:
    objects, lists = expect(value, Objects), lists_of(value)
    pt, events = objects["pt"], lists.events
    if not np.any((pt[1:] > pt[:-1]) & (events[1:] == events[:-1])):
        # Still a list of its own, or an expression would work or fail by the events in a chunk.
        return objects.relisted(copy(lists))
    # Positive floats sort as their bits do, so one nearly sorted integer key does both levels.
    key = (events << 32) - pt.astype(np.float32).view(np.int32)
    return objects.take(np.argsort(key, kind="stable"), Lists(lists.counts))


def _as_list(value: Value) -> Objects:
    objects = expect(value, Objects)
    if objects.lists:
        return objects
    return objects.take(np.flatnonzero(objects.exists), Lists(objects.exists.astype(np.int64)))


def _check_size(counts: np.ndarray) -> None:
    if (size := counts.sum(dtype=float)) > COMBINATIONS:
        raise ExpressionError(
            f"it makes {size:,.0f} items of {len(counts):,} events, and {COMBINATIONS:,} is the "
            "most. Select fewer objects first, or lower chunk_size."
        )


def merge(*values: Value) -> Objects:
    """One list of all, by falling pT, with the fields that all have."""
    parts = [_as_list(value) for value in values]
    counts = np.sum([lists_of(part).counts for part in parts], axis=0)
    _check_size(counts)
    order = np.argsort(np.concatenate([lists_of(part).events for part in parts]), kind="stable")
    return by_pt(
        Objects(
            Lists(counts),
            [field for field in parts[0].fields if all(field in part.fields for part in parts)],
            lambda field: np.concatenate([part[field] for part in parts])[order],
            cartesian=True,
        )
    )


def _paired(*values: Value) -> tuple[Objects, Objects]:
    """Every two of one list, or each of one with each of another."""
    sides = [_as_list(value) for value in values]
    a, b = (lists_of(side).counts.astype(float) for side in (sides[0], sides[-1]))
    _check_size(a * (a - 1) / 2 if len(sides) == 1 else a * b)
    places = [ak.unflatten(np.arange(lists_of(s).counts.sum()), lists_of(s).counts) for s in sides]
    both = ak.combinations(places[0], 2) if len(sides) == 1 else ak.cartesian(places)
    lists = Lists(ak.to_numpy(ak.num(both)))
    first, second = (ak.to_numpy(ak.flatten(side)) for side in ak.unzip(both))
    return sides[0].take(first, lists), sides[-1].take(second, lists)


def away_from(value: Value, others: Value, distance: Value) -> Value:
    """The objects that have none of the others within a ΔR."""
    objects, rivals = _as_list(value), _as_list(others)
    lists = lists_of(objects)
    too_close = elementwise(np.less, _of_two_objects(_delta_r, *_paired(objects, rivals)), distance)
    owners = Lists(lists_of(rivals).counts[lists.events])
    return select(objects, Numbers(owners.where(too_close.values).counts == 0, lists))


def _reduced(operation: np.ufunc, empty: float, value: Value) -> Numbers:
    lists, values = lists_of(value), np.asarray(expect(value, Numbers).values, float)
    result = np.full(len(lists.counts), empty)
    filled = lists.counts > 0
    result[filled] = operation.reduceat(values, lists.starts[filled])
    return Numbers(result)


def _extreme(operation: np.ufunc, *values: Value) -> Numbers:
    """Over a list, or over several numbers. What is missing is passed over."""
    if len(values) == 1:
        return _reduced(operation, np.nan, values[0])
    return arithmetic(lambda *arrays: reduce(operation, arrays), *values)


def _best(operation: np.ufunc, value: Value, key: Value) -> Value:
    lists = lists_of(value)
    is_best = elementwise(np.equal, key, _extreme(operation, key))
    winners = select(value, is_best)
    return winners.take(lists.where(is_best.values).index(0), None)


def count(value: Value) -> Numbers:
    """How many objects there are, or how many meet a condition."""
    if isinstance(value, Numbers) and value.values.dtype == bool:
        return Numbers(lists_of(value).where(value.values).counts)
    return Numbers(value.lists.counts if value.lists else exists(value).values.astype(np.int64))


def exists(value: Value) -> Numbers:
    if value.lists:
        return Numbers(value.lists.counts > 0)
    return Numbers(value.exists if isinstance(value, Objects) else ~np.isnan(value.values))


def total(value: Value) -> Value:
    """The sum of a list of numbers or of four-momenta."""
    if isinstance(value, Numbers):
        return _reduced(np.add, 0.0, value)

    lists = lists_of(value)
    return from_momenta(
        lambda field: _reduced(np.add, np.nan, Numbers(value[field], lists)).values,
        None,
        charged="charge" in value.fields,
    )


def _bit(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    whole = np.where(np.isfinite(values), values, 0).astype(np.int64)
    return (whole >> place.astype(np.int64)) & 1 == 1


def _fill(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), others, values)


def _where(condition: np.ndarray, met: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(truth(condition), met, otherwise)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(arithmetic, getattr(np, name)) for name in ELEMENTWISE},
    "count": count,
    "sum": total,
    "any": lambda value: Numbers(count(elementwise(truth, value)).values > 0),
    "all": lambda value: Numbers(count(elementwise(lambda v: ~truth(v), value)).values == 0),
    "exists": exists,
    "by_pt": by_pt,
    "delta_r": partial(_of_two_objects, _delta_r),
    "delta_phi": partial(_of_two_objects, _delta_phi),
    "delta_eta": partial(_of_two_objects, lambda a, b: a["eta"] - b["eta"]),
    "mt": partial(_of_two_objects, _transverse_mass),
    "boost": boost,
    "neutrino": neutrino,
    "momentum": momentum,
    "bit": partial(elementwise, _bit),
    "fill": partial(arithmetic, _fill),
    "smallest": partial(_best, np.fmin),
    "largest": partial(_best, np.fmax),
    "min": partial(_extreme, np.fmin),
    "max": partial(_extreme, np.fmax),
    "where": partial(elementwise, _where),
    "away_from": away_from,
    "merge": merge,
    "pairs": lambda *values: add(*_paired(*values)),
}
