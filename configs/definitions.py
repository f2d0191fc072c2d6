"""How an object, cut, feature or weight is defined: by an expression or a Python function."""

import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from os.path import isfile
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from bsmkit.configs.expressions import Extent, extent, names_in, parse
from bsmkit.configs.section import Section, WrittenAs
from bsmkit.support.bounds import WRITTEN_OUT_DEPTH, WRITTEN_OUT_PARTS
from bsmkit.support.errors import suggest


@dataclass(frozen=True)
class PythonFunction:
    """A user's function of the events."""

    name: str
    call: Callable[[Any], Any]


@contextmanager
def _neighbours(folder: Path) -> Iterator[None]:
    """Let a file import the modules beside it, then forget them, so that edits are seen."""
    imported, search_path = set(sys.modules), list(sys.path)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path[:] = search_path
        for name in set(sys.modules) - imported:
            source = Path(getattr(sys.modules[name], "__file__", None) or "")
            top = name.partition(".")[0]
            if source == folder / f"{top}.py" or source.is_relative_to(folder / top):
                del sys.modules[name]


def _load_function(reference: str) -> PythonFunction:
    file, _, name = reference.rpartition(":")
    if not isfile(file):  # noqa: PTH113 (never raises)
        raise ValueError(
            f'"{reference}" names no file. Write "my_file.py:my_function", relative to the config.'
        )
    try:
        with _neighbours(Path(file).parent):
            contents = runpy.run_path(file)
    except Exception as error:
        raise ValueError(f"{file} failed as it was loaded: {error!r}") from error
    functions = {key: value for key, value in contents.items() if callable(value)}
    if name not in functions:
        raise ValueError(f'{file} has no function "{name}". {suggest(name, functions)}')
    return PythonFunction(reference, functions[name])


def _definition(value: Any) -> str | PythonFunction:
    if isinstance(value, PythonFunction):
        return value
    if callable(value):
        return PythonFunction(getattr(value, "__qualname__", type(value).__name__), value)
    if isinstance(value, Mapping) and list(value) == ["python"]:
        return _load_function(str(value["python"]))
    if not isinstance(value, str | int | float):
        raise ValueError('write an expression, or {python: "my_file.py:my_function"}.')
    parse(str(value))
    return str(value)


def as_written(definition: str | PythonFunction) -> str | dict[str, str]:
    return definition if isinstance(definition, str) else {"python": definition.name}


class Python(Section):
    """A function in a file of yours, which is run."""

    python: str
    """`my_file.py:my_function`, relative to the config."""


Definition = Annotated[
    str | PythonFunction,
    PlainValidator(_definition),
    PlainSerializer(as_written),
    WrittenAs(str | Python),
]


def check_names(
    named: Mapping[str, Definition], everywhere: Mapping[str, Definition], collections: set[str]
) -> None:
    """Refuse a name that nothing defines, and definitions that go round or grow without bound.

    `everywhere` has every definition under its place in the config. A name with a capital is
    taken for a collection, which only the files can confirm.
    """
    for place, definition in everywhere.items():
        for name in names_used(definition):
            if name not in named and name not in collections and not name[0].isupper():
                raise ValueError(
                    f'{place}: "{name}" is no object or feature. {suggest(name, named)}'
                )
    try:
        order = [*TopologicalSorter({k: names_used(d) for k, d in named.items()}).static_order()]
    except CycleError as error:
        circle = " → ".join(error.args[1])
        raise ValueError(f"{circle}: defined in a circle. Give the new one a new name.") from None
    extents: dict[str, Extent] = {}
    for name in filter(named.__contains__, order):
        extents[name] = _bounded_extent(name, named[name], extents)
    for place, definition in everywhere.items():
        _bounded_extent(place, definition, extents)


def _bounded_extent(place: str, definition: Definition, named: Mapping[str, Extent]) -> Extent:
    parts, depth = extent(parse(definition), named) if isinstance(definition, str) else (1, 1)
    if parts > WRITTEN_OUT_PARTS or depth > WRITTEN_OUT_DEPTH:
        raise ValueError(
            f"{place}: with its names written out, it has over {WRITTEN_OUT_PARTS:,} parts or "
            f"nests over {WRITTEN_OUT_DEPTH} deep. Simplify it, or use a Python function."
        )
    return parts, depth


def check_collections(
    mapped: Mapping[str, str | None], named: Mapping[str, Definition], used: set[str]
) -> None:
    """Refuse a mapping that nothing uses, since the usual collection would be read instead."""
    collections = sorted(used - set(named))
    for name, stored in mapped.items():
        is_misspelt = name.lower() in map(str.lower, collections)
        if (stored is not None or is_misspelt) and name not in collections:
            raise ValueError(
                f"collections.{name}: no definition reads this collection. "
                + suggest(name, collections)
            )


def find_collections(
    definitions: Iterable[Definition], named: Mapping[str, Definition]
) -> set[str]:
    """Return the collections that `definitions` read, directly or through `named` ones."""
    pending, seen = list(definitions), set[str]()
    while pending:
        new = set(names_used(pending.pop())) - seen
        seen |= new
        pending += [named[name] for name in new if name in named]
    return seen - named.keys()


def names_used(definition: Definition) -> list[str]:
    return names_in(definition) if isinstance(definition, str) else []
