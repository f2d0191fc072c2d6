"""Object variations, such as the jet energy scale."""

from collections.abc import Iterator, Mapping

import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.configs.collection_roles import MISSING_ET, SCALAR_HT, CollectionRoles
from bsmkit.configs.definitions import Definition
from bsmkit.configs.samples import Sample
from bsmkit.configs.statistics import MIN_PLAUSIBLE_FACTOR
from bsmkit.processors.functions import aligned, expect, lists_of
from bsmkit.processors.objects import Lists, Numbers, Objects
from bsmkit.processors.scope import Scope
from bsmkit.processors.sources import Layer
from bsmkit.support.errors import InputError

_SCALED = ("PT", "ET", "Mass", "SoftDropPT", "SoftDropMass")
_MIN_CHECKED_OBJECTS = 20  # a few soft objects can all have a large uncertainty


def varied_scopes(
    nominal: Scope, config: EventsConfig, sample: Sample | None
) -> Iterator[tuple[str, Scope]]:
    """The events under each object variation of their sample, up and down."""
    roles = CollectionRoles(config.collections)
    for name, variation in config.variations(sample, "objects").items():
        for direction, sign in (("up", 1), ("down", -1)):
            source = Shifted(nominal, roles, variation.scale, sign, f"systematics.objects.{name}")
            varied = Scope(source, config)
            yield f"{name}_{direction}", varied
            varied.release()


class Shifted(Layer):
    """Events whose objects' momenta are scaled, with HT and the missing momentum following."""

    def __init__(
        self,
        nominal: Scope,
        roles: CollectionRoles,
        scale: Mapping[str, Definition],
        sign: int,
        place: str,
    ) -> None:
        super().__init__(nominal.source)
        self._nominal, self._roles = nominal, roles
        self._arrays: dict[tuple[str, str], np.ndarray] = {}
        self._shifts = {
            roles.get_canonical_name(name): sign * self._shift(name, size, f"{place}.scale.{name}")
            for name, size in scale.items()
        }

    def lists(self, collection: str) -> Lists:
        return self._source.lists(collection)

    def read(self, collection: str, branch: str) -> np.ndarray:
        if (collection, branch) not in self._arrays:
            self._arrays[collection, branch] = self._shifted(collection, branch)
        return self._arrays[collection, branch]

    def _shifted(self, collection: str, branch: str) -> np.ndarray:
        values = self._source.read(collection, branch)
        name = self._roles.get_canonical_name(collection)
        if name in self._shifts and branch in _SCALED:
            return values * (1 + self._shifts[name])
        if len(values) and SCALAR_HT.fullmatch(name) and branch == "HT":
            return values + self._gained("pt")
        if len(values) and MISSING_ET.fullmatch(name) and branch in ("MET", "Phi"):
            missing = expect(self._nominal.lookup(name), Objects)
            x, y = missing["px"] - self._gained("px"), missing["py"] - self._gained("py")
            return np.hypot(x, y) if branch == "MET" else np.arctan2(y, x)
        return values

    def _gained(self, component: str) -> np.ndarray:
        gained = np.zeros(self.size)
        for collection in self._roles.select_summed(self._shifts):
            objects = expect(self._nominal.lookup(collection), Objects)
            change = objects[component] * self._shifts[collection]
            gained += np.bincount(lists_of(objects).events, change, self.size)
        return gained

    def _shift(self, collection: str, size: Definition, place: str) -> np.ndarray:
        objects, shift = self._nominal.value(collection, place), self._nominal.value(size, place)
        if collection in self._nominal.named or not objects.lists:
            raise InputError(f"{place}: name a collection of the file, such as Jet or Electron.")
        if isinstance(shift, Numbers) and not shift.lists:
            shift = aligned(objects, shift)[0][1]
        if (
            not isinstance(shift, Numbers)
            or not lists_of(shift).matches(objects.lists)
            or not np.all(np.abs(shift.values) < 1)
        ):
            raise InputError(
                f'{place}: give a fraction below 1, such as 0.03 or "3%", '
                f"or an expression of {collection} that gives one for each object."
            )
        if len(shift.values) >= _MIN_CHECKED_OBJECTS and shift.values.min() > MIN_PLAUSIBLE_FACTOR:
            raise InputError(
                f"{place}: changes every object by {shift.values.min():.0%} or more. It is a "
                "relative change, not a factor: write 0.03 for 0.97."
            )
        return shift.values
