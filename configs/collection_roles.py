"""Which collections an object variation moves."""

import re
from collections.abc import Iterable

from bsmkit.configs.reclustering import Collections, Reclustering, stored_names

# Delphes sums one collection of each kind into HT and the missing momentum.
SUMMED_KINDS = ("Jet", "Electron", "Muon", "Photon")
SCALAR_HT = re.compile(r"(?!Gen)\w*ScalarHT")
MISSING_ET = re.compile(r"(?!Gen)\w*MissingET")
MIN_LARGE_RADIUS = 0.8
# Large-R jets hold the energy of the small ones again, and generator jets are not measured.
_NOT_SUMMED = re.compile(r"^Gen|Fat|Large|(?:AK|R|Jet)_?(?:0?8|1[0-5])(?!\d)", re.I)


class CollectionRoles:
    """Resolves the names in a config's `collections`, where one collection may have two."""

    def __init__(self, collections: Collections) -> None:
        self._collections, self._stored = collections, stored_names(collections)

    def get_canonical_name(self, name: str) -> str:
        """Return the one name that stands for all names of the same stored collection."""
        stored = self._stored.get(name, name)
        aliases = [alias for alias, target in self._stored.items() if stored and target == stored]
        return min(aliases, key=lambda alias: alias not in SUMMED_KINDS, default=name)

    def select_summed(self, names: Iterable[str]) -> list[str]:
        """Return those of the canonical `names` that HT and MET follow, one of each kind."""
        by_kind: dict[str, str] = {}
        for name in sorted(names, key=lambda name: name not in SUMMED_KINDS):
            if kind := self._get_summed_kind(name):
                by_kind.setdefault(kind, name)
        return [by_kind[kind] for kind in SUMMED_KINDS if kind in by_kind]

    def is_moved(self, name: str, scaled: str) -> bool:
        """Return whether scaling the collection `scaled` changes the collection `name`."""
        name, scaled = map(self.get_canonical_name, (name, scaled))
        if self._stored.get(scaled, scaled) is None:
            return False
        is_sum = SCALAR_HT.fullmatch(name) or MISSING_ET.fullmatch(name)
        return name == scaled or bool(is_sum and self._get_summed_kind(scaled))

    def find_unscaled_alternative(
        self, scaled: Iterable[str], read: Iterable[str]
    ) -> tuple[str, str] | None:
        """Return a `scaled` collection that is not `read`, and the unscaled one read instead.

        Such a variation would move HT and MET, but none of the objects that the study selects.
        """
        scaled_names = set(map(self.get_canonical_name, scaled))
        read_names = {self.get_canonical_name(name) for name in read if self.is_moved(name, name)}
        for name in self.select_summed(sorted(scaled_names)):
            kind = self._get_summed_kind(name)
            same_kind = {other for other in read_names if self._get_summed_kind(other) == kind}
            if same_kind and same_kind.isdisjoint(scaled_names):
                return name, min(same_kind)
        return None

    def _get_summed_kind(self, name: str) -> str | None:
        if name in SUMMED_KINDS:
            return name
        source = self._collections.get(name)
        if isinstance(source, Reclustering):
            return "Jet" if source.radius < MIN_LARGE_RADIUS and "Fat" not in name else None
        names = [name, source or name]
        if any(_NOT_SUMMED.search(each) or each.startswith("EFlow") for each in names):
            return None
        return next(
            (kind for kind in SUMMED_KINDS if kind.lower() in " ".join(names).lower()), None
        )
