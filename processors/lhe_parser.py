"""The parser of Les Houches event files (hep-ph/0609017).

Real files are often not well-formed XML, so only the tags that delimit data are interpreted.
"""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from bsmkit.processors.lhe_header import NUMBER_PATTERN, LheHeader
from bsmkit.support.errors import InputError

ENCODING = "latin-1"  # decodes any byte; the tags and numbers are ASCII
BLOCK_CHARACTERS = 2**20
INCOMING_STATUS, FINAL_STATUS = -1, 1

_GZIP_MAGIC = b"\x1f\x8b"
_BEAM_LINE = re.compile(rf"^[ \t]*(?:{NUMBER_PATTERN}[ \t]+){{9}}\d+\b", re.M)
_INIT_START = re.compile(r"<init(?:\s[^>]*)?>")
_EVENT_START = re.compile(r"<event(\s[^>]*)?>")
_EVENT_END = re.compile(r"</event\s*>")
_TAG_LINE = re.compile(r"\n[ \t]*<")
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_ROOT_TAG = "LesHouchesEvent"
_ROOT_END = re.compile(r"</LesHouchesEvents?\s*>", re.I)


# For each kind of line, the indices of the columns that are parsed.
_BEAMS = {"energy1": 2, "energy2": 3, "strategy": 8, "process_count": 9}
_PROCESS = {"cross_section_pb": 0, "error_pb": 1}
_EVENT = {"particle_count": 0, "weight": 2}
_PARTICLE = {"code": 0, "status": 1, "mother1": 2, "px": 6, "py": 7, "pz": 8, "mass": 10}
_INTEGER_COLUMNS = {"strategy", "process_count", "particle_count", "code", "status", "mother1"}
_PARTICLE_FIELD_COUNT = 13


class LheInit(NamedTuple):
    """The `<init>` block."""

    lines: list[str]
    """The beam line, then one line for each process."""
    beams: np.void
    """Includes `energy1`, `energy2` and `strategy`, which is IDWTUP."""
    processes: NDArray[np.void]
    """`cross_section_pb` and `error_pb` of each process."""


class EventText(NamedTuple):
    attributes: str
    """Those of the `<event>` tag."""
    table: str
    """The event line, then one line for each particle."""
    trailer: str
    """The comment lines and the tags, such as `<rwgt>`."""


@dataclass(frozen=True)
class EventBatch:
    texts: list[EventText]
    events: NDArray[np.void]
    """`particle_count` and `weight`, shape `(event_count,)`."""
    particles: NDArray[np.void]
    """`code`, `status`, `mother1`, `px`, `py`, `pz` and `mass`, for all events in order."""

    @property
    def event_indices(self) -> NDArray[np.intp]:
        """For each particle, the index of its event in the batch."""
        return np.repeat(np.arange(len(self.events)), self.events["particle_count"])


class _FormatError(Exception):
    """A violation of the format, without the path and the location."""


class LheReader:
    """Parses the header and `<init>` on construction, and the events on demand."""

    def __init__(self, path: str | PathLike[str], file: TextIO) -> None:
        self._path, self._file, self._buffer = path, file, ""
        self._event_count = 0
        with self._translate_errors():
            self.header, self.init = self._read_preamble()

    def iterate_batches(self, max_events: int | None = None) -> Iterator[EventBatch]:
        """Yield non-empty batches. The file's end is validated only if it is reached."""
        with self._translate_errors():
            for elements in self._iterate_elements():
                limit = None if max_events is None else max_events - self._event_count
                if selected := elements[:limit]:
                    yield self._parse_batch(selected)
                if self._event_count == max_events:
                    return

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (_FormatError, EOFError, OSError, zlib.error) as error:
            raise InputError(
                f"{self._path}: is truncated or damaged after {self._event_count:,} whole events "
                f"({error}). Copy or generate the LHE file again."
            ) from None

    def _read_block(self) -> bool:
        block = self._file.read(BLOCK_CHARACTERS)
        self._buffer += block
        return bool(block)

    def _read_preamble(self) -> tuple[LheHeader, LheInit]:
        offset = 0
        while True:
            if (end := self._buffer.find("</init>", offset)) < 0:
                if not self._read_block():
                    raise _FormatError("there is no complete <init> block")
                continue
            # A card or a comment may mention the tags; the real block has a beam line.
            starts = list(_INIT_START.finditer(self._buffer, offset, end))
            offset = end + len("</init>")
            block = _COMMENT.sub("", self._buffer[starts[-1].end() : end]) if starts else ""
            if beam_line := _BEAM_LINE.search(block):
                header, self._buffer = LheHeader(self._buffer[:offset]), self._buffer[offset:]
                return header, _parse_init(block[beam_line.start() :])

    def _iterate_elements(self) -> Iterator[list[str]]:
        """Yield, block by block, the text that precedes each `</event>`."""
        while True:
            text, opener, open_comment = self._buffer, "", ""
            if "!" in text:  # much faster than the search for comments
                text, opener, open_comment = _COMMENT.sub("", text).partition("<!--")
            *elements, remainder = _EVENT_END.split(text)
            self._buffer = remainder + opener + open_comment
            yield elements
            if not self._read_block():
                break
        if not (root_end := _ROOT_END.search(remainder)):
            raise _FormatError("it ends before </LesHouchesEvents>")
        if _EVENT_START.search(remainder, root_end.end()):
            raise self._build_joined_error()
        if _EVENT_START.search(remainder):
            raise _FormatError("the next event has no </event>")

    def _build_joined_error(self) -> InputError:
        return InputError(
            f"{self._path}: has events after its end. List joined files one by one instead."
        )

    def _parse_batch(self, elements: list[str]) -> EventBatch:
        try:
            batch = _parse_events(elements)
        except _FormatError:
            if any(_ROOT_TAG in element for element in elements):
                raise self._build_joined_error() from None
            for element in elements:  # raises at the first invalid event, with its index
                _parse_events([element])
                self._event_count += 1
            raise
        self._event_count += len(elements)
        return batch


@contextmanager
def open_lhe(path: str | PathLike[str]) -> Iterator[LheReader]:
    """Open a plain or gzipped LHE file."""
    with _open_text(path) as file:
        yield LheReader(path, file)


def compute_text_digest(path: str | PathLike[str]) -> str:
    """Return a digest that a valid file shares with its gzipped copy."""
    hasher = xxhash.xxh3_128()
    with _open_text(path) as file:
        while block := file.read(BLOCK_CHARACTERS):
            hasher.update(block.encode(ENCODING))
    return hasher.hexdigest()


def _open_text(path: str | PathLike[str]) -> TextIO:
    """The content, not the name, determines whether the file is decompressed."""
    try:
        with Path(path).open("rb") as file:
            is_compressed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    return (gzip.open if is_compressed else open)(path, "rt", encoding=ENCODING)


def _parse_init(block: str) -> LheInit:
    lines = [line for line in map(str.strip, block.split("\n")) if line and line[0] not in "#<"]
    line_array = pa.array(lines, pa.string())
    (beams,) = _parse_rows(line_array[:1], _BEAMS, "the beam line of <init>")
    process_count = int(beams["process_count"])
    if len(lines) <= process_count:
        raise _FormatError(f"<init> has fewer than its {process_count} process lines")
    processes = _parse_rows(line_array[1 : 1 + process_count], _PROCESS, "a process line of <init>")
    return LheInit(lines[: 1 + process_count], beams, processes)


def _parse_events(elements: list[str]) -> EventBatch:
    texts = list(map(_split_event, elements))
    lines = pc.split_pattern(pa.array([text.table for text in texts]), "\n")
    event_lines, particle_lines = pc.list_element(lines, 0), pc.list_slice(lines, 1).flatten()
    events = _parse_rows(event_lines, _EVENT, "the next event's first line")
    particles = _parse_rows(particle_lines, _PARTICLE, "a particle line of the next event")
    return EventBatch(texts, events, particles)


def _split_event(element: str) -> EventText:
    start = _EVENT_START.search(element)
    if not start or _ROOT_TAG in element[: start.start()]:
        raise _FormatError("the next event has no <event>")
    body = element[start.end() :]
    numbers = body.partition("<")[0].partition("#")[0]
    table, trailer = numbers.strip(), body[len(numbers) :]
    if "<event" in trailer and _EVENT_START.search(trailer):
        raise _FormatError("the next event has no </event>")
    if not table.startswith(f"{table.count('\n')} "):
        table, trailer = _split_irregular_body(body)
    return EventText(start[1] or "", table, trailer)


def _split_irregular_body(body: str) -> tuple[str, str]:
    """Return the table and the trailer of an event with blank, comment or extra lines."""
    tag_index = tag.start() if (tag := _TAG_LINE.search(body)) else len(body)
    stripped_lines = list(filter(None, map(str.strip, body[:tag_index].split("\n"))))
    comments = "".join(f"{line}\n" for line in stripped_lines if line[0] == "#")
    lines = [line for line in stripped_lines if line[0] != "#"]
    try:
        line_count = 1 + int(lines[0].split()[0])
    except IndexError, ValueError:
        raise _FormatError("the next event does not start with its particle count") from None
    # Generators may append lines of their own, but one shaped like a particle means a wrong count.
    if len(lines) != line_count and (
        not 0 < line_count < len(lines) or len(lines[line_count].split()) == _PARTICLE_FIELD_COUNT
    ):
        raise _FormatError(
            f"the next event declares {line_count - 1} particles and has {len(lines) - 1} lines"
        )
    return "\n".join(lines[:line_count]), comments + body[tag_index + 1 :]


def _parse_rows(lines: pa.Array, columns: dict[str, int], description: str) -> NDArray[np.void]:
    """Parse `columns` of `lines` into a structured array of finite numbers."""
    dtype = [(name, "i4" if name in _INTEGER_COLUMNS else "f8") for name in columns]
    rows = np.empty(len(lines), dtype)
    fields = pc.ascii_split_whitespace(pc.ascii_ltrim_whitespace(lines))
    for name, index in columns.items():
        try:
            values = _parse_numbers(pc.list_element(fields, index))
            rows[name] = values.cast(pa.int32()) if name in _INTEGER_COLUMNS else values
        except pa.ArrowInvalid:
            raise _FormatError(f"{description} has a missing or invalid number") from None
        if not (is_finite := np.isfinite(rows[name])).all():
            raise _FormatError(f"{description} has the {name} {rows[name][~is_finite][0]}")
    return rows


def _parse_numbers(texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:  # Fortran writes 1.5D+02
        return pc.replace_substring(pc.ascii_lower(texts), "d", "e").cast(pa.float64())
