"""Events from a table that already holds their features."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from bsmkit.configs import EventsConfig
from bsmkit.configs.definitions import Definition, names_used
from bsmkit.processors.identity import HASH
from bsmkit.processors.sources import Absent, ArraySource
from bsmkit.support.digest import row_hashes
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

WEIGHT = "weight"
MISSING = "0 / 0"
HASHED = 2
MAX_EVENT_NUMBER = 2**48  # a larger value in the column `event` is a hash


class _EventTableSource(ArraySource):
    """An event table of a run, which holds only the events that the run selected."""

    def lacks_events(self) -> bool:
        return True


def table_source(path: str, config: EventsConfig) -> tuple[EventsConfig, ArraySource]:
    """The rows as the collection `Table`, and the config with its columns as the features."""
    table = Table(Path(path))
    found = _columns(table, config, sorted(config.features))
    features = config.features | {name: f"Table.C{place}" for place, name in enumerate(found)}
    adapted = config.model_copy(update={"features": features, "collections": {}})
    for name in found.keys() - config.columns.keys():
        # A column stands in only for a feature that cannot be computed from the other columns.
        definition = config.features[name]
        if isinstance(definition, str) and not _needs_objects(definition, adapted):
            features[name] = definition
    for name in _lacking(table, adapted):
        features[name] = MISSING

    # The preset's first columns, so that no choice of features moves an event to another fold.
    hashed = list(_columns(table, config, list(config.columns)[:HASHED]).values())
    hashed = hashed if len(hashed) == HASHED else list(found.values())
    weight = [name for name in table.names if name.lower() == WEIGHT][:1]
    numbers, stored = [*found.values(), *hashed, *weight], ["event"] * ("event" in table.names)
    batches = list(table.batches(numbers, stored, double=True))
    values = np.concatenate([np.empty((0, len(numbers))), *(batch.numbers for batch in batches)])
    weights = values[:, -1] if weight else np.ones(len(values))
    for row in np.flatnonzero(np.isnan(weights)):
        raise table.refusal(int(row), weight[0], "the weight is missing. Fill it in.")
    hashes = _parse_event_hashes([column for batch in batches for column in batch.stored])
    source = (ArraySource if hashes is None else _EventTableSource)(path, len(values))
    if hashes is None:
        hashes = row_hashes(values[:, len(found) :][:, : len(hashed)].astype(np.float32))
    source.add("Event", {HASH: hashes, "Weight": weights})
    source.add("Table", {f"C{place}": values[:, place] for place in range(len(found))})
    return adapted, source


def _parse_event_hashes(chunks: list[pa.Array]) -> np.ndarray | None:
    """Return the `event` column if it holds the hashes of a run's event table, also as text."""
    if not chunks or not (chunks[0].type == pa.uint64() or pa.types.is_string(chunks[0].type)):
        return None
    try:
        hashes = np.concatenate([chunk.cast("uint64").to_numpy() for chunk in chunks])
    except pa.ArrowInvalid:
        return None
    return hashes if chunks[0].type == pa.uint64() or hashes.max() > MAX_EVENT_NUMBER else None


def _columns(table: Table, config: EventsConfig, names: list[str]) -> dict[str, str]:
    """The column of each feature that the table has, in any letter case, by the features' names."""
    present = {name.lower(): name for name in reversed(table.names)}
    lent = {other.lower() for others in config.columns.values() for other in others}
    found: dict[str, str] = {}
    for name in names:
        own = [] if name.lower() in lent else [name]
        for option in (*config.columns.get(name, ()), *own):
            if option.lower() in present:
                found.setdefault(name, present[option.lower()])
    return found


def _needs_objects(definition: Definition, config: EventsConfig) -> bool:
    named = config.objects | config.features
    return any(
        _needs_objects(named[name], config) if name in named else name != "Table"
        for name in names_used(definition)
    )


def _lacking(table: Table, config: EventsConfig) -> list[str]:
    """The features that the table cannot give. Refuses it unless the study can do without."""
    lacking = [name for name, text in config.features.items() if _needs_objects(text, config)]
    # One that follows from another lacking feature comes with that.
    if set(lacking) - set(config.optional_features):
        first = [n for n in lacking if not set(lacking) & set(names_used(config.features[n]))]
        options = " or ".join(f'"{name}"' for name in (first[0], *config.columns.get(first[0], ())))
        raise Absent(
            f"{table.path}: has no column for {', '.join(first)}. {table.hint(first[0])} Name the "
            f'column {options}, or give its name with "columns: {{{first[0]}: NAME}}".'
        )
    for place, definition in config.definitions.items():
        if not place.startswith(("objects.", "features.")) and _needs_objects(definition, config):
            raise InputError(
                f"{place}: needs objects, and {table.path} has only features. Write it in those."
            )
    return lacking
