"""How uproot gets the bytes of a file behind a URL."""

from queue import Queue
from typing import Any

from uproot.source.chunk import Chunk, Source

from bsmkit.support.remote import RemoteFile


class RemoteSource(Source):
    closed = False  # it holds no connection of its own

    def __init__(self, file_path: str, **_options: Any) -> None:
        super().__init__()
        self.remote = RemoteFile(file_path)
        self._file_path, self._num_bytes = file_path, self.remote.size
        self._ahead: dict[tuple[int, int], bytes] = {}

    def read_ahead(self, ranges: list[tuple[int, int]]) -> None:
        """Ask for many baskets at once, so that they wait for the network together."""
        self._ahead = dict(zip(ranges, self.remote.read(ranges), strict=True))

    def chunk(self, start: int, stop: int) -> Chunk:
        data = self._ahead.pop((start, stop), None) or self.remote.read([(start, stop)])[0]
        return Chunk.wrap(self, data, start)

    def chunks(self, ranges: list[tuple[int, int]], notifications: Queue) -> list[Chunk]:
        self.read_ahead(ranges)
        found = [self.chunk(*span) for span in ranges]
        for chunk in found:
            notifications.put(chunk)
        return found

    def __enter__(self) -> RemoteSource:
        return self

    def __exit__(self, *_error: object) -> None:
        self._ahead = {}
