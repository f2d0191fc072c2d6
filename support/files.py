"""Writing files so that each appears whole or not at all."""

import errno
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

from bsmkit.support.errors import BsmkitError, InputError

_SCRATCH = f".bsmkit-partial-{crc32(platform.node().encode()):08x}"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_numbers = count()


@contextmanager
def scratch_file(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`, with its extension, whose file is gone after the block."""
    endings = "".join(path.suffixes[-2:])[-32:]
    scratch = path.with_name(f"{_SCRATCH}-{os.getpid()}-{next(_numbers)}{endings}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_leftovers(path.parent)
        yield scratch
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise BsmkitError(
            f"{path}: cannot be written ({os.strerror(error.errno)}). "
            "Free some space and run again; what was finished is kept."
        ) from None
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            scratch.unlink()


@cache
def _remove_leftovers(folder: Path) -> None:
    """Those of this machine's processes that were killed as they wrote."""
    for path in folder.glob(f"{_SCRATCH}-*"):
        import psutil

        with suppress(ValueError, OSError):
            if not psutil.pid_exists(int(path.name.split("-")[3])):
                path.unlink()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    with scratch_file(path) as partial:
        yield partial
        partial.replace(path)


def refuse_foreign(path: Path, is_ours: Callable[[], bool] | None = None) -> None:
    """A file outside a run's folder is replaced only if it shows itself to be such an output."""
    if path.is_file() and path.stat().st_size and not (is_ours and is_ours()):
        whose = ", and is no earlier output of this command" if is_ours else ""
        raise InputError(f"{path}: exists already{whose}. Remove it, or give another name.")


def refuse_unmarked(path: Path, mark: bytes) -> None:
    refuse_foreign(path, lambda: mark in path.read_bytes())


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8")


def file_name(name: str) -> str:
    """A user's name for something, as a file name that stays in its folder and is unique to it."""
    escaped = "".join(c if c.isalnum() or c in "_-+.=, " else quote(c, safe="") for c in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped
