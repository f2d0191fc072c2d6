"""Using a saved model: scoring a file of any size, and exporting the model."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from bsmkit.analysis.table.kept_rows import infer_training_record, load_kept_rows
from bsmkit.classifiers.input_checks import EVENT_COLUMN, find_empty_rows, parse_event_ids
from bsmkit.classifiers.model import Classifier, Rows, load_classifier
from bsmkit.support.errors import InputError
from bsmkit.support.executor import executor_for
from bsmkit.support.file_kinds import is_lhe
from bsmkit.support.files import refuse_unmarked, write_text, written_whole
from bsmkit.support.progress import console
from bsmkit.support.table_writing import refuse_other_table, table_writer
from bsmkit.support.tables import Table
from bsmkit.support.urls import name_in

ModelLike = Classifier | str | PathLike[str]
IN_TRAINING = "in_training"


def predict(
    model: ModelLike,
    file: str | PathLike[str],
    out: str | PathLike[str],
    *,
    id: str | None = None,
    by_position: bool = False,
    drop: Sequence[str] = (),
    parameters: Mapping[str, float] | None = None,
    workers: int | None = None,
) -> int:
    """Score each row of a table, or each event of a Delphes or LHE file. Returns their number.

    `out` gets `event`, `model_version` and `score`, or for each of several labels a 0 or 1 and its
    probability. The last column, `in_training`, marks the rows that a scoring network learned
    from. Columns are matched by name in any letter case, or else `by_position`, among
    those that are neither dropped, the identifier nor the model's label.
    """
    classifier, source, target = _loaded(model), Path(file), Path(out)
    classifier.point(parameters)
    if target.exists() and source.exists() and target.samefile(source):
        raise InputError(f"{target}: is the input. Write the scores to another file.")
    refuse_other_table(target, "model_version")
    if drop and not by_position:
        raise InputError("--drop applies only with --by-position. Add that option, or remove it.")
    # `kind_of` takes any unknown extension for Delphes, but here a table may have any extension.
    of_events = is_lhe(str(file)) or name_in(str(file)).lower().endswith(".root")
    batches: Iterable[Rows]
    if of_events or classifier.context.get("columns"):  # the study itself read tables
        if id or by_position:
            raise InputError(
                f"{file}: is read with the definitions of the model's study, so "
                f"{'--id' if id else '--by-position'} does not apply. Remove it."
            )
        batches = _read_event_batches(classifier, str(file), is_table=not of_events)
    else:
        batches = _table_rows(classifier, Table(source), id, by_position, drop)
    version, count, trained_count, unknown_count = classifier.version, 0, 0, 0

    def scored(rows: Rows) -> pa.Table:
        scores = classifier.score_rows(rows, parameters)
        (event, ids), *others = rows.kept.items()
        columns = {event: ids, "model_version": pa.repeat(version, len(scores))}
        marks = {IN_TRAINING: pa.array(classifier.match_training_rows(rows))}
        return pa.table(columns | _answers(classifier, scores) | dict(others) | marks)

    empty = scored(Rows(np.empty((0, len(classifier.features))), {"event": pa.array([], "int64")}))
    with threadpool_limits(1), table_writer(target, empty) as write:
        for table in executor_for(workers).map_in_threads(scored, batches):
            write(table)
            count += len(table)
            trained_count += sum(chunk.true_count for chunk in table[IN_TRAINING].chunks)
            unknown_count += table[IN_TRAINING].null_count
    if trained_count:
        console.print(
            f"Note: {trained_count:,} of {count:,} rows are scored by a network that learned from "
            f'them, which biases their scores. The column "{IN_TRAINING}" marks them.'
        )
    if unknown_count:
        console.print(
            f'Note: "{IN_TRAINING}" is empty for {unknown_count:,} rows, because the model has no '
            "complete record of its training rows. Train it again to get one."
        )
    return count


def _read_event_batches(classifier: Classifier, path: str, *, is_table: bool) -> Iterable[Rows]:
    from bsmkit.analysis.event_rows import check_event_table, event_rows  # imports coffea

    if not is_table:
        return event_rows(classifier, path)
    batches = list(event_rows(classifier, path))  # the study's reader loads a table whole anyway
    check_event_table(classifier, path, batches)
    return batches


def _answers(classifier: Classifier, scores: np.ndarray) -> dict[str, pa.Array]:
    """Return the output columns, with a null wherever the score is NaN."""
    if not classifier.outputs:
        return {"score": pa.array(scores, from_pandas=True)}
    columns = {}
    for name, own in zip(classifier.outputs, scores.T, strict=True):
        if classifier.kind == "labels":
            decisions = (own >= classifier.context["threshold"]).astype(np.int8)
            columns[name] = pa.array(decisions, mask=np.isnan(own))
        columns[f"{name}_probability"] = pa.array(np.ascontiguousarray(own), from_pandas=True)
    return columns


def _table_rows(
    classifier: Classifier, table: Table, id: str | None, by_position: bool, drop: Sequence[str]
) -> Iterator[Rows]:
    for note in table.notes:
        console.print(f"Note: {note}")
    roles, required = classifier.context, [feature.name for feature in classifier.features]
    role_names = (*roles.get("labels", ()), roles.get("weight"), roles.get("id"), EVENT_COLUMN)
    table.respell_columns([*required, *filter(None, role_names)])
    dropped = [table.find(name, "--drop") for name in drop]
    usual = (
        name
        for name in (roles.get("id"), EVENT_COLUMN)
        if name in table.names and name not in [*required, *roles.get("labels", ()), *dropped]
    )
    ids = table.find(id, "the identifier") if id else next(usual, None)
    if by_position:
        # A table without a header has nothing by which to know the label.
        known = (*roles.get("labels", ()), roles.get("weight")) if table.has_header else ()
        others = {ids, *known, *dropped}
        names = [name for name in table.names if name not in others]
        if len(names) != len(required):
            raise InputError(
                f"{table.path}: has {len(names)} columns for the model's {len(required)} features. "
                "Leave out the label and any others with --drop."
            )
    elif not table.has_header and table.names != roles.get("names"):
        raise InputError(
            f"{table.path}: has no header to match the model's features by. Add one, or use "
            "--by-position."
        )
    elif missing := [name for name in required if name not in table.names]:
        raise InputError(
            f"{table.path}: lacks the model's {', '.join(missing)}. {table.hint(missing[0])} "
            "If the columns are in the model's order under other names, use --by-position."
        )
    else:
        names = required
    by_event = classifier.by_event and EVENT_COLUMN in table.names
    stored = [name for name in (ids, EVENT_COLUMN if by_event else None) if name]
    if not (table.has_header or by_position):
        console.print(
            f"Note: {table.path.name} has no header, so it is read as laid out in training."
        )
    column_check, origin = classifier.create_empty_column_check(), str(table.path)
    for batch in table.batches(names, stored, blank=True):
        column_check.add_batch(batch.numbers)
        numbers = pa.array(np.arange(batch.first, batch.first + len(batch.numbers)))
        hashes = None
        if by_event:
            hashes = parse_event_ids(batch.stored[-1], find_empty_rows(batch.numbers), origin)
        yield Rows(
            batch.numbers, {"event": batch.stored[0] if ids else numbers}, hashes, batch.first
        )
    column_check.raise_if_empty(origin)


def export(model: ModelLike, out: str | PathLike[str]) -> Path:
    """Write the model as ONNX, with its preprocessing inside. Returns the path of its schema."""
    from bsmkit.classifiers.onnx_export import as_onnx, schema_of

    classifier, target = _loaded(model), Path(out)
    if target.suffix.lower() != ".onnx":
        raise InputError(f"{target}: end its name in .onnx.")
    schema = target.with_suffix(".schema.json")
    for path in (target, schema):
        refuse_unmarked(path, b'"model_version": "')
    with written_whole(target) as partial:
        partial.write_bytes(as_onnx(classifier).SerializeToString())
    write_text(schema, json.dumps(schema_of(classifier), indent=1))
    return schema


def _loaded(model: ModelLike) -> Classifier:
    if isinstance(model, Classifier):
        return model
    classifier = load_classifier(model)
    if len(classifier.training_record.missing_fractions):
        return classifier
    record = infer_training_record(classifier, load_kept_rows(Path(model)))
    return replace(classifier, training_record=record)
