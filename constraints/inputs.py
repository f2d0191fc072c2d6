"""Which columns a model needs, and which values mean nothing."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from bsmkit.constraints.flavour import YUKAWA_TYPES
from bsmkit.constraints.model import Columns, Model
from bsmkit.support.errors import InputError, suggest

TYPE_NAMES = ("type", "yuktype")


@dataclass(frozen=True)
class Rule:
    holds: Callable[[np.ndarray], np.ndarray]
    wanted: str


def rule_for(name: str) -> Rule:
    if name in TYPE_NAMES:
        return Rule(lambda values: np.isin(values, YUKAWA_TYPES), "a Yukawa type: 1, 2, 3 or 4")
    if name.startswith(("mH", "mA")) or name == "tbeta":
        return Rule(lambda values: (values > 0) & (values < np.inf), "a number above 0")
    if name in ("vs", "vx"):
        return Rule(lambda values: np.isfinite(values) & (values != 0), "a vev other than 0")
    return Rule(np.isfinite, "a finite number")


def input_names(model: Model, columns: Collection[str], origin: str) -> list[str]:
    """The names of ScannerS's `check` if the columns have them all, or else those of its `scan`."""
    choices = list(model.inputs), list(model.ranges)
    nearest = min(choices, key=lambda names: sum(name not in columns for name in names))
    if missing := [name for name in nearest if name not in columns]:
        hint = suggest(missing[0], [name for name in columns if name not in nearest])
        either = " or ".join(dict.fromkeys(f"[{' '.join(names)}]" for names in choices))
        raise InputError(
            f"{origin}: has no column {', '.join(missing)}. "
            f"{hint + ' ' if hint.endswith('?') else ''}{model.name} takes {either}."
        )
    return nearest


def refuse_bad_values(
    points: Columns, refusal: Callable[[int, str, str], InputError], first: int = 0
) -> None:
    """Raise what `refusal` makes of the first bad value's row, its column and the problem."""
    bad = {name: ~rule_for(name).holds(values) for name, values in points.items()}
    if found := [(int(rows.argmax()), name) for name, rows in bad.items() if rows.any()]:
        row, name = min(found)
        value = "an empty cell or NaN" if np.isnan(points[name][row]) else f"{points[name][row]:g}"
        raise refusal(first + row, name, f"{value} cannot be used. Give {rule_for(name).wanted}.")
