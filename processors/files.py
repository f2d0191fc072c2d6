"""Finding a study's files, and telling them apart."""

from dataclasses import dataclass
from pathlib import Path

from bsmkit.configs import EventsConfig
from bsmkit.processors.delphes import count_events, open_file, skim_record
from bsmkit.support.digest import content_digest, digest
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor
from bsmkit.support.file_kinds import kind_of
from bsmkit.support.globbing import expand_local_glob
from bsmkit.support.urls import is_url

OPENED_AT_ONCE = 16  # remote files, which mostly wait


@dataclass(frozen=True)
class InputFile:
    path: str
    uuid: str
    """ROOT's identifier, or else a digest of the content. A copy or a skim shares it."""
    size: int
    modified: str
    events: int | None = None
    """Of a ROOT file, which alone can be entered in the middle."""

    @property
    def identity(self) -> str:
        """It does not change with the file's name, or with a URL's token."""
        return digest(self.uuid, self.size, self.modified)

    def describe(self, *, blind: bool) -> dict[str, str | int]:
        """Return what a run records. The event count or a skim's size would reveal blind data."""
        hidden = ("events", "size") if blind else ("events",)
        return {name: value for name, value in vars(self).items() if name not in hidden}


def find_files(config: EventsConfig) -> dict[str, list[InputFile]]:
    """Each sample's files, in an order that depends on neither their names nor the config's."""
    listed = [
        (name, path)
        for name, sample in config.samples.items()
        for pattern in sample.files
        for path in _matches(pattern, name)
    ]
    paths = [path for _, path in listed]
    each = Executor(OPENED_AT_ONCE).map_in_threads if any(map(is_url, paths)) else map
    seen: dict[str, tuple[str, str]] = {}
    found: dict[str, list[InputFile]] = {name: [] for name in config.samples}
    for (name, path), file in zip(listed, each(identify_file, paths), strict=True):
        if file.uuid in seen:
            raise InputError(
                f"samples.{name}.files: {path} is the same file as {seen[file.uuid][0]} in "
                f"samples.{seen[file.uuid][1]}, or they come from one by a skim, so its events "
                "would count twice. Remove one."
            )
        seen[file.uuid] = path, name
        found[name].append(file)
    return {name: sorted(files, key=lambda file: file.uuid) for name, files in found.items()}


def _matches(pattern: str, sample: str) -> list[str]:
    if is_url(pattern):
        from bsmkit.support.remote_globbing import expand_url_glob

        paths = expand_url_glob(pattern)
        cure = "Check the URL, and that the server lists its folders."
    else:
        paths = expand_local_glob(pattern)
        cure = "Paths are relative to the config."
    if not paths:
        raise InputError(f"samples.{sample}.files: no file matches {pattern}. {cure}")
    return paths


def identify_file(path: str) -> InputFile:
    if kind_of(path) != "delphes":
        return _whole_file(path)
    with open_file(path) as directory:
        file, skim = directory.file, skim_record(directory)
        uuid, events = skim.source if skim else str(file.uuid), count_events(directory)
    if is_url(path):
        return InputFile(path, uuid, file.fEND, file.source.remote.modified, events)
    # The change time also moves when a tool rewrites a file and puts its date back.
    status = Path(path).stat()
    return InputFile(path, uuid, file.fEND, f"{status.st_mtime_ns} {status.st_ctime_ns}", events)


def changed(path: str) -> InputError:
    return InputError(
        f"{path}: has changed during the run, or a worker sees another file there. "
        "Run again when it is finished, and the same on every machine."
    )


def _whole_file(path: str) -> InputFile:
    if is_url(path):
        from bsmkit.support.remote import local_copy

        with local_copy(path) as copy:
            own = _whole_file(copy)
        return InputFile(path, own.uuid, own.size, "")
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    return InputFile(path, content_digest(Path(path)), Path(path).stat().st_size, "")
