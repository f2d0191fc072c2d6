"""The values of an expression: objects and numbers, one an event or a list an event.

Both are flat arrays beside a count for each event. NaN marks what is missing.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import vector

from bsmkit.support.errors import suggest

COORDINATES = ("pt", "eta", "phi", "mass")
CARTESIAN = ("px", "py", "pz", "energy")
DERIVED = (*CARTESIAN, "p", "rapidity")
_PROJECTIONS = {"px": (np.cos, "phi"), "py": (np.sin, "phi"), "pz": (np.sinh, "eta")}


class ExpressionError(ValueError):
    """An expression that is well formed but means nothing. Whoever knows its place reports it."""


class NoSuchField(ExpressionError):
    """Perhaps only because a skim has left the branch out."""


@dataclass(frozen=True, eq=False)
class Lists:
    """How flat values split into events. Values belong together if they share this object."""

    counts: np.ndarray
    from_python: bool = False
    """What a user's function returned has no known origin, so only its counts can be compared."""

    def matches(self, other: Lists) -> bool:
        unknown = self.from_python or other.from_python
        return self is other or (unknown and np.array_equal(self.counts, other.counts))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def events(self) -> np.ndarray:
        """The event of each value."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def positions(self) -> np.ndarray:
        """The place of each value in its event's list."""
        return np.arange(len(self.events)) - self.starts[self.events]

    def where(self, mask: np.ndarray) -> Lists:
        return Lists(np.bincount(self.events[mask], minlength=len(self.counts)))

    def among(self, events: np.ndarray) -> tuple[Lists, np.ndarray]:
        """The lists of some events, and where their values are."""
        lists = Lists(self.counts[events])
        index = np.repeat(self.starts[events] - lists.starts, lists.counts)
        index += np.arange(len(index))
        return lists, index

    def index(self, position: int) -> np.ndarray:
        """Where each event's value at this position is; -1 if its list is too short."""
        if position < 0:
            return np.where(self.counts >= -position, self.starts + self.counts + position, -1)
        return np.where(self.counts > position, self.starts + position, -1)


def gather(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The values at an index, and NaN where that is -1."""
    return np.append(values, np.nan).take(index)


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray
    lists: Lists | None = None

    def take(self, index: np.ndarray, lists: Lists | None) -> Numbers:
        return Numbers(self.values[index] if lists else gather(self.values, index), lists)


class Objects:
    """Objects whose fields are made when first asked for.

    With `cartesian`, `fetch` also gives px, py, pz and energy. Objects that are picked from others
    get them so, since a jet may be in many pairs and its sines need be taken only once.
    """

    def __init__(
        self,
        lists: Lists | None,
        fields: Collection[str],
        fetch: Callable[[str], np.ndarray],
        *,
        parts: dict[str, Objects] | None = None,
        cartesian: bool = False,
    ) -> None:
        self.lists, self.fields, self.parts = lists, fields, parts or {}
        self._fetch, self._cartesian = fetch, cartesian
        self._values: dict[str, np.ndarray] = {}

    def __getitem__(self, field: str) -> np.ndarray:
        if field not in self._values:
            self._values[field] = self._make(field)
        return self._values[field]

    def _make(self, field: str) -> np.ndarray:
        derived = DERIVED if "pt" in self.fields else ()
        if field in self.fields or (self._cartesian and field in CARTESIAN and derived):
            return self._fetch(field)
        if field not in derived:
            known = [*self.fields, *derived, *self.parts]
            raise NoSuchField(f'there is no field "{field}". {suggest(field, known)}')
        if field == "energy":
            return np.sqrt(self["pt"] ** 2 + self["pz"] ** 2 + self["mass"] ** 2)
        if field in _PROJECTIONS:
            function, angle = _PROJECTIONS[field]
            return self["pt"] * function(self[angle])
        return getattr(four_vectors(self.__getitem__), field)

    @property
    def exists(self) -> np.ndarray:
        return ~np.isnan(self["pt" if "pt" in self.fields else next(iter(self.fields))])

    def relisted(self, lists: Lists) -> Objects:
        """The same objects, as another list."""
        parts = {name: part.relisted(lists) for name, part in self.parts.items()}
        return Objects(lists, self.fields, self.__getitem__, parts=parts, cartesian=True)

    def take(self, index: np.ndarray, lists: Lists | None) -> Objects:
        return Objects(
            lists,
            self.fields,
            lambda field: self[field][index] if lists else gather(self[field], index),
            parts={name: part.take(index, lists) for name, part in self.parts.items()},
            cartesian=True,
        )


def four_vectors(component: Callable[[str], np.ndarray]) -> vector.MomentumNumpy4D:
    return vector.array({name: component(name) for name in CARTESIAN})


def from_momenta(
    component: Callable[[str], np.ndarray],
    lists: Lists | None,
    *,
    charged: bool,
    parts: dict[str, Objects] | None = None,
) -> Objects:
    """Objects that were computed, given their Cartesian components and, if `charged`, charge."""
    component = cache(component)

    def fetch(field: str) -> np.ndarray:
        if field == "mass":  # the field most asked for, and rounding takes its square below zero
            px, py, pz, energy = map(component, CARTESIAN)
            return np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0))
        return getattr(four_vectors(component), field) if field in COORDINATES else component(field)

    fields = (*COORDINATES, *(["charge"] if charged else []))
    return Objects(lists, fields, fetch, parts=parts, cartesian=True)


Value = Numbers | Objects
