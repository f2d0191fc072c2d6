"""What every part of a config has in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    TypeAdapter,
    model_validator,
)

from bsmkit.support.errors import suggest

Key = TypeVar("Key")
Item = TypeVar("Item")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


@dataclass(frozen=True)
class WrittenAs:
    """Tells the JSON schema what users write: another type, or a change to the usual schema."""

    form: Any = None
    change: Callable[[dict[str, Any]], dict[str, Any]] = dict

    def __get_pydantic_json_schema__(self, usual: Any, handler: GetJsonSchemaHandler) -> Any:
        return self.change(handler(TypeAdapter(self.form).core_schema if self.form else usual))


def _or_one_item(items: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [items["items"], items]}


def _with_nulls(entries: dict[str, Any]) -> dict[str, Any]:
    return entries | {
        "additionalProperties": {"anyOf": [entries["additionalProperties"], {"type": "null"}]}
    }


OneOrMore = Annotated[list[Item], BeforeValidator(as_list), WrittenAs(change=_or_one_item)]
"""A list, whose brackets may be left out around a single item."""


def without_nulls(entries: Any) -> Any:
    """A null removes an entry that a config inherits."""
    if not isinstance(entries, Mapping):
        return entries
    return {name: value for name, value in entries.items() if value is not None}


Table = Annotated[dict[Key, Item], BeforeValidator(without_nulls), WrittenAs(change=_with_nulls)]
"""A mapping from which a null removes an inherited entry."""

Entries = Table[str, Item]


class _Written(str):
    """Text that knows the folder of the file in which it stood."""

    folder: Path


def with_folders(value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping):
        return {str(key): with_folders(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [with_folders(item, folder) for item in value]
    if isinstance(value, str):
        value = _Written(value)
        value.folder = folder
    return value


def _from_its_file(path: Any) -> Any:
    if not isinstance(path, str | Path):
        return path
    return getattr(path, "folder", Path.cwd()) / expanduser(path)  # noqa: PTH111 (never raises)


ConfigPath = Annotated[Path, BeforeValidator(_from_its_file)]
"""A path, relative to the file that holds it."""


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        str_min_length=1,
    )

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'"{key}" is no setting. {suggest(str(key), cls.model_fields)}')
        return values
