"""Opening Delphes files and reading their branches with uproot."""

import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import uproot
from pydantic import ValidationError

from bsmkit.processors.baskets import flat_values, stored_type
from bsmkit.processors.skim_record import RECORD, SkimRecord
from bsmkit.processors.sources import Source
from bsmkit.support.errors import BsmkitError, InputError
from bsmkit.support.urls import is_url

TREE = "Delphes"
_FORMAT_HINT = "The name selects the format, so an LHE file needs the extension .lhe or .lhe.gz. "
# fNbytes and fSeekKey of a TKey, with 32-bit and 64-bit offsets. A freed one has fNbytes < 0.
_KEY_FORMATS = (struct.Struct(">i14xi"), struct.Struct(">i14xq"))
_MAX_KEY_PREFIX_BYTES = 40  # up to the end of the class name "TFile"
_FIRST_OBJECT_TYPE = 40  # ROOT's streamer types below this are numbers, or fixed arrays of them


@contextmanager
def _reading(path: str, what: str) -> Iterator[None]:
    """A damaged file makes uproot raise almost anything; name the file whatever it is."""
    try:
        yield
    except BsmkitError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except (PermissionError, IsADirectoryError, ConnectionError, ImportError) as error:
        raise InputError(f"{path}: cannot be opened ({error}). Give a readable file.") from error
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        hint = _FORMAT_HINT if cause.startswith("not a ROOT file") else ""
        raise InputError(
            f"{path}: cannot read {what} ({cause}). {hint}"
            "If it is a Delphes ROOT file, it is damaged: copy or make it again."
        ) from (None if is_url(path) else error)  # uproot's own message has the whole URL


@contextmanager
def open_file(path: str) -> Iterator[Any]:
    """The top directory of a ROOT file that was written to its end."""
    # Plain reads: a memory map would count the whole file against a worker's memory.
    options = {"handler": uproot.MultithreadedFileSource, "use_threads": False}
    if is_url(path):
        from bsmkit.processors.remote_source import RemoteSource

        options = {"handler": RemoteSource}
    with _reading(path, "its header"):
        file = uproot.ReadOnlyFile(path, array_cache=None, object_cache=None, **options)
    with file:
        with _reading(path, "its header"):
            size, written = file.source.num_bytes, file.fEND
        if size < written:
            raise InputError(
                f"{path}: is truncated, with {size:,} of its {written:,} bytes. Copy it again."
            )
        if size > written and not _is_closed(file, path):
            raise InputError(
                f"{path}: was never closed, as when its job is killed. Make it again, "
                "or take it out of the sample."
            )
        with _reading(path, "its list of contents"):
            directory = file.root_directory
        yield directory


def _is_closed(file: Any, path: str) -> bool:
    """Return whether the bytes after `fEND` are freed records, as `Purge()` leaves them.

    A killed job leaves no list of free segments, or records that the header does not cover.
    """
    if file.fSeekFree == 0:
        return False
    with _reading(path, "its end"):
        stop = min(file.source.num_bytes, file.fEND + _MAX_KEY_PREFIX_BYTES)
        prefix = bytes(file.source.chunk(file.fEND, stop).raw_data)
    for key_format in _KEY_FORMATS:
        if len(prefix) >= key_format.size:
            record_bytes, offset = key_format.unpack_from(prefix)
            if record_bytes > 0 and offset == file.fEND and b"\x05TFile" not in prefix:
                return False
    return True


def _tree_key(directory: Any, path: str) -> Any:
    if TREE not in directory.keys(cycle=False, recursive=False, filter_classname="TTree"):
        kinds = directory.classnames(recursive=False, cycle=False)
        contents = (f"{name} ({kind})" for name, kind in kinds.items())
        raise InputError(
            f'{path}: has no tree "{TREE}"; it holds {", ".join(contents) or "nothing"}. '
            "Give a file that Delphes wrote."
        )
    return directory.key(TREE)


@contextmanager
def open_tree(path: str) -> Iterator[Any]:
    with open_file(path) as directory:
        with _reading(path, "its tree"):
            tree = _tree_key(directory, path).get()
        yield tree


def count_events(directory: Any) -> int:
    """The tree's length, without its branches' descriptions, which take 100 times as long."""
    path = str(directory.file.file_path)
    with _reading(path, "its tree"):
        chunk, cursor = _tree_key(directory, path).get_uncompressed_chunk_cursor()
        uproot.deserialization.numbytes_version(chunk, cursor, {})
        for _ in ("TNamed", "TAttLine", "TAttFill", "TAttMarker"):  # what stands before fEntries
            cursor.skip_over(chunk, {})
        return cursor.field(chunk, struct.Struct(">q"), {})


def skim_record(directory: Any) -> SkimRecord | None:
    """What a file says of itself, if it is one of bsmkit's skims."""
    path = str(directory.file.file_path)
    if RECORD not in directory.keys(cycle=False, recursive=False):
        return None
    with _reading(path, "its record"):
        try:
            record = SkimRecord.model_validate_json(str(directory[RECORD]))
        except ValidationError:
            raise InputError(
                f"{path}: is a skim from a later bsmkit, or damaged. Upgrade, or skim again."
            ) from None
    if record.events != count_events(directory):
        raise InputError(
            f"{path}: was merged or cut after it was skimmed, so its sum of weights is wrong. "
            "List the skims as bsmkit wrote them."
        )
    return record


class KeptTree(threading.local):
    """The tree that was opened last. To open one costs as much as to read 100,000 events."""

    def __init__(self) -> None:
        self._open, self._identity, self._tree = ExitStack(), "", None

    def get(self, path: str, identity: str) -> Any:
        if identity != self._identity:
            self.close()
            self._tree, self._identity = self._open.enter_context(open_tree(path)), identity
        return self._tree

    def close(self) -> None:
        self._identity, self._tree = "", None
        self._open.close()


def _is_usable(name: str, branch: Any) -> bool:
    """Lower case marks ROOT's own members, of which fBits cannot be read safely."""
    kind = branch.member("fStreamerType", none_if_missing=True) or 0
    return name[:1].isupper() and kind < _FIRST_OBJECT_TYPE


class TreeSource(Source):
    """The events of a tree from `start` up to `stop`. Each branch is read once, when asked for."""

    def __init__(self, tree: Any, start: int = 0, stop: int | None = None) -> None:
        self.start = min(start, tree.num_entries)
        self._stop = tree.num_entries if stop is None else min(stop, tree.num_entries)
        self.origin, self.size = str(tree.file.file_path), self._stop - self.start
        self.skim, self._tree = skim_record(tree.file.root_directory), tree
        self._branches: dict[str, dict[str, Any]] = {}
        self._sizes: dict[str, Any] = {}
        self._arrays: dict[str, np.ndarray] = {}
        for top in tree.branches:
            if top.name.endswith("_size"):
                self._sizes.setdefault(top.name.removesuffix("_size"), top)
            elif top.name not in self._branches:  # of a branch stored twice, the first counts
                leaves = {b.name.partition(".")[2]: b for b in top.branches or [top]}
                if usable := {name: b for name, b in leaves.items() if _is_usable(name, b)}:
                    self._branches.setdefault(top.name.partition(".")[0], {}).update(usable)

    def collections(self) -> list[str]:
        return list(self._branches)

    def branches(self, collection: str) -> list[str]:
        return list(self._branches[collection])

    def counts(self, collection: str) -> np.ndarray:
        if collection not in self._arrays:
            with _reading(self.origin, collection):
                branch = self._sizes.get(collection)
                branch = self._any_branch(collection).count_branch if branch is None else branch
                counts = np.ones(self.size) if branch is None else self._values(branch)
                self._arrays[collection] = counts.astype(np.int64)
        return self._arrays[collection]

    def read(self, collection: str, branch: str) -> np.ndarray:
        name = f"{collection}.{branch}"
        if name not in self._arrays:
            with _reading(self.origin, name):
                values = self._values(self._branches[collection][branch])
            if len(values) != self.counts(collection).sum():
                raise InputError(
                    f"{self.origin}: {name} is out of step with {collection}_size. "
                    "The file is damaged: copy or make it again."
                )
            self._arrays[name] = values
        return self._arrays[name]

    def lacks_events(self) -> bool:
        """The first chunk answers for the whole file, so the chunk size has no effect."""
        if self.start or (self.skim and not self.skim.may_hide_gaps):
            return False
        if self.size != self._tree.num_entries:
            return TreeSource(self._tree).lacks_events()
        if not self.skim:
            return super().lacks_events()
        if not (self.size and self.has("Event", "Number")):
            return False
        # In a source without gaps, the range of Event.Number is at most the event count.
        source_event_count = self.size + int(self.skim.dropped.cutflow[0, 0])
        return bool(np.ptp(self.read("Event", "Number").astype(np.int64)) >= source_event_count)

    def _any_branch(self, collection: str) -> Any:
        return next(iter(self._branches[collection].values()))

    def _values(self, branch: Any) -> np.ndarray:
        if (dtype := stored_type(branch)) is None:
            raise InputError(
                f"{self.origin}: {branch.name} holds {branch.typename}, not numbers. "
                "Use a branch of numbers."
            )
        return flat_values(branch, dtype, self.start, self._stop)
