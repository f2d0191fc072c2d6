"""Reading a user's JSON file."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from bsmkit.support import bounds
from bsmkit.support.errors import InputError


def read_json(path: Path) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(unique := dict(pairs)) < len(pairs):  # the json module would keep the last
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f'{path}: "{key}" is given twice in {str(unique)[:80]}. Remove one.')
        return unique

    content = bounds.bounded_bytes(path, bounds.JSON_MEGABYTES)
    try:
        document = json.loads(content, object_pairs_hook=mapping, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}. Check "
            "that it is whole, with double quotes, no comments and no comma before a ] or }."
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is not JSON in UTF-8. Unpack it, or save it so.") from None
    except RecursionError:
        raise bounds.too_deep(path) from None
    bounds.check_extent(path, document, bounds.JSON_VALUES)
    return document


def _whole_number(digits: str) -> int | float:
    """numpy takes a number beyond 64 bits for an object."""
    return (
        number
        if len(digits) <= 20 and -(2**63) <= (number := int(digits)) < 2**64
        else float(digits)
    )
