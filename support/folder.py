"""A run's folder: its outputs, which always describe one run, and its cache."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bsmkit.support.digest import content_digest, digest
from bsmkit.support.errors import InputError
from bsmkit.support.files import write_text, written_whole
from bsmkit.support.progress import console

_FINISHED = "last-run"


class RunFolder:
    """Hands out the paths of outputs and remembers which files are bsmkit's own.

    Each output has a stamp in the cache, with the fingerprint of what it was made from.
    """

    def __init__(self, root: Path, owner: str = "outputs") -> None:
        self.root = root
        self._cache = root / ".cache" / "bsmkit"  # other programs keep a .cache too
        self._stamps = self._cache / owner
        self._claimed: set[str] = set()

    def cached(self, stage: str, name: str) -> Path:
        return self._cache / stage / name

    def prune(self, stage: str, keep: Callable[[Path], bool]) -> None:
        """Drop a stage's cached results, other than those to keep."""
        for path in (self._cache / stage).glob("*"):
            if not keep(path):
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def is_current(self, name: str, key: str) -> bool:
        """Claim an output for this run, and tell whether it stands there, made from `key`."""
        path, stamp = self.root / name, self._stamp(name)
        if path.exists() and not (stamp and path.is_file()):
            raise InputError(
                f"{path}: bsmkit did not write this file and will not replace it. "
                "Move it away, or choose another output folder."
            )
        self._claimed.add(name)
        return stamp.get("key") == key and self._content(name) == stamp["content"]

    def is_edited(self, name: str) -> bool:
        """Whether the user changed an output after it was written."""
        return self._is_edit(name, self._content(name))

    def adopt(self, name: str) -> None:
        """Take a file for an output that is out of date."""
        content = content_digest(self.root / name)
        self._write_stamp(name, "", content, before=content)

    def produce(self, name: str, key: str, write: Callable[[Path], object]) -> Path:
        """Write an output, unless it is current."""
        if not self.is_current(name, key):
            with written_whole(self.root / name) as partial:
                write(partial)
                before = self._content(name)
                if self._is_edit(name, before):
                    self._set_aside(self.root / name)
                    before = None
                self._write_stamp(name, key, content_digest(partial), before)
        return self.root / name

    def write(self, name: str, text: str) -> Path:
        return self.produce(name, digest(text), lambda path: path.write_text(text, "utf-8"))

    def copy(self, name: str, source: Path) -> Path:
        """Publish a cached file, whose path stands for its content."""
        key = source.relative_to(self._cache).as_posix()
        return self.produce(name, key, lambda path: shutil.copyfile(source, path))

    def list_outputs(self) -> list[str]:
        """Return the names of this owner's outputs that exist."""
        names = (json.loads(stamp.read_bytes())["name"] for stamp in self._stamps.glob("[0-9a-f]*"))
        return sorted(name for name in names if (self.root / name).is_file())

    def remove_stale(self, keep: Collection[str] = ()) -> None:
        """Remove what an earlier run wrote and this one did not, unless the user changed it."""
        for name in self.list_outputs():
            path = self.root / name
            is_inside = path.resolve().is_relative_to(self.root.resolve())
            if name in self._claimed or name in keep or not is_inside:
                continue
            if not self.is_edited(name):
                path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()

    def release_names(self) -> None:
        """Give up the names whose files are gone or never came, which the user may take next."""
        for stamp in self._stamps.glob("[0-9a-f]*"):
            if not (self.root / json.loads(stamp.read_bytes())["name"]).exists():
                stamp.unlink()

    def finish(self, key: str) -> None:
        """Note that this run's outputs are all that follows from `key`."""
        contents = {name: self._stamp(name)["content"] for name in sorted(self._claimed)}
        write_text(self._stamps / _FINISHED, json.dumps([key, contents]))

    def is_finished(self, key: str) -> bool:
        """Whether the last run had this key, and its outputs stand whole. They are then kept."""
        note = self._stamps / _FINISHED
        last, contents = json.loads(note.read_bytes()) if note.exists() else (None, {})
        if last != key or any(self._content(name) != was for name, was in contents.items()):
            return False
        self._claimed.update(contents)
        return True

    def _stamp(self, name: str) -> dict[str, str]:
        path = self._stamps / digest(name)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _is_edit(self, name: str, content: str | None) -> bool:
        stamp = self._stamp(name)
        return bool(stamp) and content not in (None, stamp["content"], stamp["before"])

    def _write_stamp(self, name: str, key: str, content: str, before: str | None) -> None:
        """It is written first and knows both contents, so a kill leaves no file unaccounted for."""
        stamp = {"name": name, "key": key, "content": content, "before": before}
        write_text(self._stamps / digest(name), json.dumps(stamp))

    def _content(self, name: str) -> str | None:
        return content_digest(path) if (path := self.root / name).is_file() else None

    @staticmethod
    def _set_aside(path: Path) -> None:
        names = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        console.print(f"Note: {path} was changed after bsmkit wrote it. That is now {kept.name}.")


@contextmanager
def open_folder(root: Path, owner: str = "outputs") -> Iterator[RunFolder]:
    """Take the folder for one run. The lock ends with the process, however that ends.

    A command that names another `owner` has outputs of its own, which no study replaces or removes.
    """
    folder = RunFolder(root, owner)
    lock = FileLock(folder.cached("", "lock"), timeout=0)
    try:
        root.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{root}: another run is writing here. Wait for it, or choose another output folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"{root}: cannot serve as a folder ({error.strerror}). Choose another output folder."
        ) from None
    try:
        yield folder
        folder.remove_stale()
    finally:
        folder.release_names()
        lock.release()
