"""The exact constraints on arrays of points."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from bsmkit.constraints.catalogue import find_model
from bsmkit.constraints.inputs import input_names, refuse_bad_values
from bsmkit.constraints.model import Columns, Model, Spectrum, length, rows_of
from bsmkit.constraints.oblique import CHISQ_BOUND, oblique_parameters
from bsmkit.constraints.potential import UNITARITY_BOUND, is_bounded, largest_eigenvalue
from bsmkit.support.errors import InputError

LABEL = "valid_"
DRAWN = "scan_"
UNPHYSICAL = "unphysical"
CHARGED_MASS_COLUMN, CHARGED_MASS_BOUND = "charged_above_70", 70.0  # GeV
NOT_FINITE = "couplings_not_finite"

BLOCK = 2**14  # points, so that every step's arrays stay in the processor's cache
# Once glibc has freed an array this large, it keeps each block's memory for the next block, and
# no longer hands it back to the system. That saves a fifth of the time.
np.empty(24 * 2**20, np.uint8)


def evaluate(
    model: str | Model,
    points: Mapping[str, Any],
    more: Callable[[Columns], Columns] | None = None,
) -> Columns:
    """ScannerS's columns for points given by name, as arrays, numbers or a DataFrame.

    A label is 1, 0, or NaN where it has no value. `unphysical` is None or else the reason why
    ScannerS would drop the point. `more` adds columns to each block of the others.
    """
    model = find_model(model)
    names = input_names(model, list(points), "points")
    try:
        arrays = np.broadcast_arrays(*(np.asarray(points[name], float) for name in names))
    except (ValueError, TypeError) as error:
        raise InputError(f"points: give numbers, as many for each parameter ({error}).") from None
    given = {name: array.ravel() for name, array in zip(names, arrays, strict=True)}
    refuse_bad_values(
        given, lambda row, name, problem: InputError(f'points["{name}"][{row}]: {problem}')
    )
    return labelled(model, given, more)


def labelled(
    model: Model, points: Columns, more: Callable[[Columns], Columns] | None = None
) -> Columns:
    """As `evaluate`, for points that are known to be sound."""
    whole: Columns = {}
    for first in range(0, max(length(points), 1), BLOCK):
        with np.errstate(all="ignore"):
            block = _block(model, rows_of(points, slice(first, first + BLOCK)))
        for name, values in (block | more(block) if more else block).items():
            if name not in whole:
                whole[name] = np.empty(length(points), values.dtype)
            whole[name][first : first + BLOCK] = values
    return whole


def _block(model: Model, points: Columns) -> Columns:
    spectrum, count = model.spectrum(model.inputs_from(points)), length(points)
    numbers = oblique_parameters(spectrum.scalars)
    numbers["maxEV"] = largest_eigenvalue(spectrum.quartic)
    passes = _cheap_checks(model, spectrum, numbers["maxEV"])
    passes["STU"] = numbers["STU_chisq"] < CHISQ_BOUND
    undefined = ~np.isfinite(numbers["maxEV"] + numbers["STU_chisq"])
    labels = {LABEL + name: np.where(undefined, np.nan, passes[name]) for name in sorted(passes)}
    if spectrum.scalars.charged is not None:
        labels[CHARGED_MASS_COLUMN] = 1.0 * (spectrum.scalars.charged > CHARGED_MASS_BOUND)
    faults = {**spectrum.faults, NOT_FINITE: undefined}
    reasons = np.array([None, *faults])[np.select([*faults.values()], range(1, len(faults) + 1))]
    # Sorting the states changes masses and angles, so a scan's own numbers are kept too.
    drawn = {
        DRAWN + name: values
        for name, values in points.items()
        if spectrum.columns.get(name) is not values and set(points) != set(model.inputs)
    }
    own = {k: v if np.ndim(v) else np.broadcast_to(v, count) for k, v in spectrum.columns.items()}
    return own | numbers | labels | {UNPHYSICAL: reasons} | drawn


def _cheap_checks(model: Model, spectrum: Spectrum, largest: np.ndarray) -> Columns:
    further = {name: check(spectrum.columns) for name, check in model.further.items()}
    return {"BFB": is_bounded(spectrum.quartic), "Uni": largest < UNITARITY_BOUND, **further}


def sieve(
    model: Model, points: Columns, applied: Collection[str]
) -> tuple[Columns, dict[str, int]]:
    """The physical points that pass the applied constraints but STU, and how many each rejects.

    S, T and U are most of the work, which a search for rare points can spare on all the others.
    """
    with np.errstate(all="ignore"):
        spectrum = model.spectrum(model.inputs_from(points))
        passes = _cheap_checks(model, spectrum, largest_eigenvalue(spectrum.quartic))
    failing = {**spectrum.faults, **{name: ~passes[name] for name in passes if name in applied}}
    kept = ~np.any([np.zeros(length(points), bool), *failing.values()], axis=0)
    return rows_of(points, np.flatnonzero(kept)), {k: int(v.sum()) for k, v in failing.items()}


def is_physical(columns: Columns) -> np.ndarray:
    return ~columns[UNPHYSICAL].astype(bool)


def label_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(LABEL)]
