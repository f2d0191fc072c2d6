"""How large an input may be. Each bound is well above real use, and stands in docs/bounds.md."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bsmkit.support.errors import InputError

NESTING = 20
CONFIG_MEGABYTES = 20
CONFIG_VALUES = 200_000
EXTENDED_CONFIGS = 20
JSON_MEGABYTES = 500
JSON_VALUES = 20_000_000

EXPRESSION_LENGTH = 4000
EXPRESSION_DEPTH = 60
WRITTEN_OUT_PARTS = 100_000
WRITTEN_OUT_DEPTH = 100
COMBINATIONS = 15_000_000  # at up to 200 bytes each, 3 GB for a worker

BINS = 10_000
PARAMETERS = 10_000
FINEST_PRECISION = 0.001  # which bounds the toys

LAYERS = 32
UNITS = 8192
NETWORK_WEIGHTS = 100_000_000
FILTERS = 512
EPOCHS = 1_000_000
BATCH_SIZE = 1_000_000

SCAN_POINTS = 10_000
SIMULATED_EVENTS = 1_000_000_000


def bounded_bytes(path: Path, megabytes: int) -> bytes:
    """The whole of a file, unless it is larger than any of its kind."""
    try:
        if path.stat().st_size > megabytes * 10**6:
            raise InputError(f"{path}: is over {megabytes} MB. Check that it is the right file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple) else ()


def too_deep(origin: object) -> InputError:
    return InputError(
        f"{origin}: nests over {NESTING} deep, or holds itself. Check its brackets and references."
    )


def check_extent(
    origin: object, root: Any, most: int, contents: Callable[[Any], Iterable[Any]] = _contents
) -> None:
    """A part counts wherever it is used, since a few lines of references can mean billions."""
    level, left = [root], most
    for _ in range(NESTING):
        if not (level := list(islice(chain.from_iterable(map(contents, level)), left + 1))):
            return
        if (left := left - len(level)) < 0:
            raise InputError(
                f"{origin}: has over {most:,} values, with each alias or copy written out. "
                "Remove some."
            )
    raise too_deep(origin)
