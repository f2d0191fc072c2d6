"""Glob expansion that raises when a directory cannot be listed.

`glob.glob` and fsspec's `glob` omit such a directory, which would silently drop input files.
"""

import glob
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePath

from bsmkit.support.errors import InputError

type Segments = tuple[str, ...]
type Listing = Mapping[str, bool | None]
"""The names in a directory, each with whether it is a directory; None for a dangling link."""

MAX_DEPTH = 40  # bounds `**` where links form a cycle


def expand_glob(
    pattern: Sequence[str], list_directory: Callable[[Segments], Listing]
) -> list[Segments]:
    """Return the sorted paths of the files that match, relative to the root directory.

    Args:
        pattern: Path segments with `fnmatch` wildcards; `**` matches any number of directories.
            As in a shell, wildcards do not match a leading dot.
        list_directory: Lists the directory at a relative path.
    """
    list_cached = cache(list_directory)

    def walk(directory: Segments, remaining: Sequence[str]) -> Iterator[Segments]:
        segment, *rest = remaining
        if segment == "..":
            yield from walk((*directory, segment), rest) if rest else ()
            return
        if segment == "**":
            yield from walk(directory, rest or ["*"])
            rest = list(remaining) if len(directory) < MAX_DEPTH else []
        for name, is_directory in list_cached(directory).items():
            if not fnmatchcase(name, segment) or (name[0] == "." and segment[0] != "."):
                continue
            # A dangling link may be an unmounted directory, so listing it must raise. `**` is
            # exempt, because it also matches every unrelated link to a file.
            if rest and (is_directory or (is_directory is None and segment != "**")):
                yield from walk((*directory, name), rest)
            elif not rest and not is_directory:
                yield (*directory, name)

    return sorted(set(walk((), pattern)))


def expand_local_glob(pattern: str) -> list[str]:
    """Return the sorted paths that match `pattern` on the local file system."""
    segments = PurePath(pattern).parts
    first_wildcard = next(
        (i for i, segment in enumerate(segments) if glob.has_magic(segment)), None
    )
    if first_wildcard is None:
        return [pattern] if os.path.lexists(pattern) else []
    root = Path(*segments[:first_wildcard])

    def list_directory(relative: Segments) -> Listing:
        directory = root.joinpath(*relative)
        try:
            with os.scandir(directory) as entries:
                return {entry.name: _classify_entry(entry) for entry in entries}
        except OSError as error:
            if not relative and isinstance(error, FileNotFoundError | NotADirectoryError):
                return {}
            raise InputError(
                f"{directory}: cannot be listed ({error.strerror}), and may hold files that match "
                f"{pattern}. Make it readable, or use a pattern that excludes it."
            ) from None

    matches = expand_glob(segments[first_wildcard:], list_directory)
    return [str(root.joinpath(*match)) for match in matches]


def _classify_entry(entry: os.DirEntry[str]) -> bool | None:
    is_dangling = entry.is_symlink() and not Path(entry.path).exists()
    return None if is_dangling else entry.is_dir()
