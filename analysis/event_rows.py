"""A study's model's features, for every event of a file of the kind that it read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from bsmkit.classifiers.input_checks import EVENT_COLUMN, parse_event_ids
from bsmkit.classifiers.model import Classifier, Rows
from bsmkit.configs import EventsConfig
from bsmkit.configs.definitions import Definition
from bsmkit.configs.expressions import names_in
from bsmkit.configs.reclustering import Collections, chunk_size_for
from bsmkit.processors.delphes import TreeSource, open_tree
from bsmkit.processors.identity import event_hashes
from bsmkit.processors.processor import BATCH
from bsmkit.processors.reclustering import as_configured
from bsmkit.processors.scope import Scope
from bsmkit.processors.sources import Source
from bsmkit.processors.whole import read_whole
from bsmkit.support.errors import InputError
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.table_names import match_names
from bsmkit.support.tables import Table
from bsmkit.support.urls import is_url


def event_rows(classifier: Classifier, path: str) -> Iterator[Rows]:
    """The column `selected` tells whether an event passes the study's cuts."""
    for config, stored in chunks_of(classifier, path):
        source = as_configured(stored, config.collections)
        hashes = event_hashes(stored, np.arange(stored.size))
        for events in np.split(np.arange(stored.size), range(BATCH, stored.size, BATCH)):
            scope = Scope(source, config, events)
            selected = scope.cuts_survived() == len(config.cuts)
            columns = [scope.column(f.name, f"features.{f.name}") for f in classifier.features]
            scope.release()
            kept = {"event": pa.array(hashes[events]), "selected": pa.array(selected)}
            yield Rows(np.array(columns, np.float32).T, kept, hashes[events])


def check_event_table(classifier: Classifier, path: str, batches: Iterable[Rows]) -> None:
    """If `path` is a table, reject an empty feature or an `event` column cast to floating point."""
    if kind_of(path) != "table":
        return
    column_check = classifier.create_empty_column_check()
    for rows in batches:
        column_check.add_batch(rows.features)
    column_check.raise_if_empty(path)
    table = Table(Path(path))
    for name in match_names([EVENT_COLUMN], table.names).values():
        for batch in table.batches([], [name]):
            parse_event_ids(batch.stored[0], np.zeros(len(batch.stored[0]), bool), path)


def chunks_of(classifier: Classifier, path: str) -> Iterator[tuple[EventsConfig, Source]]:
    """The file's events, with the model's definitions as they apply to them."""
    config = _definitions(classifier, path)
    if kind_of(path) != "delphes":
        if not (is_url(path) or Path(path).is_file()):
            raise InputError(f"{path}: there is no such file. Check the path.")
        yield read_whole(path, config)
        return
    with open_tree(path) as tree:
        if (skim := TreeSource(tree).skim) and skim.blind:
            raise InputError(
                f"{path}: is a skim of blind data, so its events reach no output. "
                "Skim it again with unblind: true."
            )
        for start in range(0, tree.num_entries, config.chunk_size):
            yield config, TreeSource(tree, start, start + config.chunk_size)


def _definitions(classifier: Classifier, path: str) -> EventsConfig:
    """The model's cuts and features, with the objects that they use."""
    context = classifier.context
    if "cuts" not in context:
        raise InputError(f"{path}: this model was trained on a table, so it can score only tables.")
    named = context["objects"] | context["features"]
    used: set[str] = set()

    def use(definition: Definition) -> None:
        if not isinstance(definition, str):
            raise InputError(
                f"{path}: the model's study uses a Python function, and a model never runs code. "
                "Make an event table with bsmkit run --until events, and score that."
            )
        for name in (named.keys() - used) & set(names_in(definition)):
            used.add(name)
            use(named[name])

    for definition in (*context["cuts"].values(), *(f.name for f in classifier.features)):
        use(definition)
    sections: dict[str, Any] = {
        section: {name: text for name, text in context[section].items() if name in used}
        for section in ("objects", "features")
    }
    # No setting is checked against the files here, so the study's own checks are skipped.
    return EventsConfig.model_construct(
        collections=TypeAdapter(Collections).validate_python(context["collections"]),
        chunk_size=chunk_size_for(context["collections"]),
        columns=context.get("columns", {}),
        cuts=context["cuts"],
        **sections,
    )
