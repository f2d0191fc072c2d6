"""Where a chunk of events comes from: a Delphes tree, arrays, or coffea's NanoEvents."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from bsmkit.processors.objects import Lists
from bsmkit.processors.skim_record import SkimRecord
from bsmkit.support.errors import InputError, suggest


class Absent(InputError):
    """A collection or branch that a file lacks. For a skim, the cure is another."""

    def __init__(self, problem: str, cure: str = "") -> None:
        super().__init__(f"{problem} {cure}".rstrip())
        self.problem = problem


class Source(ABC):
    """A chunk of events, read a branch at a time. Values are flat; `counts` splits them."""

    origin: str
    size: int
    start = 0
    """The place of its first event in the file."""
    skim: SkimRecord | None = None

    @abstractmethod
    def collections(self) -> list[str]: ...

    @abstractmethod
    def branches(self, collection: str) -> list[str]:
        """The names as Delphes has them, such as "PT" and "Tau[5]"."""

    @abstractmethod
    def counts(self, collection: str) -> np.ndarray: ...

    @abstractmethod
    def read(self, collection: str, branch: str) -> np.ndarray: ...

    @cached_property
    def _lists(self) -> dict[str, Lists]:
        return {}

    def lists(self, collection: str) -> Lists:
        """The counts, with all that follows from them kept from batch to batch."""
        if collection not in self._lists:
            self._lists[collection] = Lists(self.counts(collection))
        return self._lists[collection]

    def has(self, collection: str, branch: str) -> bool:
        return collection in self.collections() and branch in self.branches(collection)

    def lacks_events(self) -> bool:
        """Return whether `Event.Number` has gaps, as after a skim by another program.

        Merged jobs may restart the numbering, and a threaded job may permute it.
        """
        if self.skim or not self.has("Event", "Number"):
            return False
        numbers = self.read("Event", "Number").astype(np.int64)
        return bool(np.any(np.diff(numbers) > 1) and np.any(np.diff(np.sort(numbers)) != 1))


class ArraySource(Source):
    """Events in memory: for each collection, its counts and its flat branches."""

    def __init__(self, origin: str, size: int) -> None:
        self.origin, self.size = origin, size
        self._counts: dict[str, np.ndarray] = {}
        self._branches: dict[str, dict[str, np.ndarray]] = {}

    def add(
        self, collection: str, branches: dict[str, np.ndarray], counts: np.ndarray | None = None
    ) -> None:
        """Without counts, each event has one."""
        self._counts[collection] = np.ones(self.size, np.int64) if counts is None else counts
        self._branches[collection] = branches

    def collections(self) -> list[str]:
        return list(self._branches)

    def branches(self, collection: str) -> list[str]:
        return list(self._branches[collection])

    def counts(self, collection: str) -> np.ndarray:
        return self._counts[collection]

    def read(self, collection: str, branch: str) -> np.ndarray:
        return self._branches[collection][branch]


class Layer(Source):
    """Another source's events, as they are unless a subclass changes them."""

    def __init__(self, source: Source) -> None:
        self.origin, self.size, self._source = source.origin, source.size, source

    def collections(self) -> list[str]:
        return self._source.collections()

    def branches(self, collection: str) -> list[str]:
        return self._source.branches(collection)

    def counts(self, collection: str) -> np.ndarray:
        return self._source.counts(collection)

    def read(self, collection: str, branch: str) -> np.ndarray:
        return self._source.read(collection, branch)


class Renamed(Layer):
    """A source under the config's names. A collection mapped to None has no objects."""

    def __init__(self, source: Source, names: Mapping[str, str | None]) -> None:
        super().__init__(source)
        self._names = names

    def collections(self) -> list[str]:
        return list(dict.fromkeys([*self._source.collections(), *self._names]))

    def branches(self, collection: str) -> list[str]:
        stored = self._stored(collection)
        return self._source.branches(stored) if stored else []

    def counts(self, collection: str) -> np.ndarray:
        stored = self._stored(collection)
        return self._source.counts(stored) if stored else np.zeros(self.size, np.int64)

    def read(self, collection: str, branch: str) -> np.ndarray:
        stored = self._stored(collection)
        if stored is None:
            return np.zeros(0)
        if branch not in (known := self._source.branches(stored)):
            raise Absent(f"{self.origin}: {stored} has no {branch}.", suggest(branch, known))
        return self._source.read(stored, branch)

    def lists(self, collection: str) -> Lists:
        """Two names for one stored collection share their lists, so that they combine."""
        stored = self._stored(collection)
        return self._source.lists(stored) if stored else super().lists(collection)

    def _stored(self, collection: str) -> str | None:
        stored, present = self._names.get(collection, collection), self._source.collections()
        if stored is None or stored in present:
            return stored
        problem = f"{self.origin}: has no collection {stored}, only {', '.join(present)}."
        holders = [name for name in present if stored in self._source.branches(name)]
        if holders and stored == collection:
            holder = min(holders, key=len)  # MissingET, and not GenMissingET
            field = "pt" if stored in ("PT", "MET") else stored
            raise Absent(f'{problem} {stored} is a branch: did you mean "{holder}.{field}"?')
        raise Absent(
            problem,
            f'Name its stand-in with "collections: {{{collection}: OtherName}}", '
            f'or go without it with "collections: {{{collection}: null}}".',
        )


class Watched(Layer):
    """A source that notes which collections and branches are used."""

    def __init__(self, source: Source, skim: SkimRecord | None) -> None:
        super().__init__(source)
        self.skim = skim
        self.used: dict[str, set[str]] = {}

    def counts(self, collection: str) -> np.ndarray:
        self.used.setdefault(collection, set())
        return self._source.counts(collection)

    def read(self, collection: str, branch: str) -> np.ndarray:
        self.used.setdefault(collection, set()).add(branch)
        return self._source.read(collection, branch)


class NanoEventsSource(Source):
    """The events that a coffea runner passes, under DelphesSchema or BaseSchema."""

    def __init__(self, events: ak.Array) -> None:
        if not isinstance(events, ak.Array):
            raise InputError(
                f"EventProcessor needs NanoEvents in memory, not {type(events).__module__}. "
                'Use a coffea Runner, or NanoEventsFactory with mode="virtual".'
            )
        self.origin, self.size = events.metadata.get("filename", "the events"), len(events)
        self.start, self._events = events.metadata.get("entrystart", 0), events
        self._paths: dict[str, dict[str, Any]] = {}
        for path in events.layout.form.columns():  # only numbers reach down to a column
            # DelphesSchema spells Tau[5] as Tau_5, and adds its own fields in lower case.
            if match := re.fullmatch(r"(?:\w+/)?(\w+)\.([A-Z][\w\[\]]*)", path):
                collection, name = match.groups()
                where = (collection, name) if path not in events.fields else path
                self._paths.setdefault(collection, {})[re.sub(r"_(\d+)$", r"[\1]", name)] = where

    def collections(self) -> list[str]:
        return list(self._paths)

    def branches(self, collection: str) -> list[str]:
        return list(self._paths[collection])

    def counts(self, collection: str) -> np.ndarray:
        branches = self.branches(collection)
        values = self._array(collection, "PT" if "PT" in branches else branches[0])
        return ak.to_numpy(ak.num(values)) if values.ndim > 1 else np.ones(self.size, np.int64)

    def read(self, collection: str, branch: str) -> np.ndarray:
        values = self._array(collection, branch)
        return ak.to_numpy(ak.flatten(values) if values.ndim > 1 else values)

    def _array(self, collection: str, branch: str) -> ak.Array:
        return ak.materialize(self._events[self._paths[collection][branch]])
