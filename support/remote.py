"""Files behind a URL, read through fsspec. A request that fails is made again, a few times."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from string import punctuation
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from fsspec.core import url_to_fs

from bsmkit.support.errors import InputError
from bsmkit.support.files import file_name
from bsmkit.support.urls import name_in, without_secrets

WAITS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 5.0, 5.0)  # seconds before each further try
SILENCE = 30  # seconds without a byte, after which a try has failed
GIVE_UP = 120  # seconds
REQUESTS_AT_ONCE = 16
BYTES_A_REQUEST = 2**24
_XROOTD_REFUSAL = re.compile(r"\[(3010|3011|3016)\]|Auth failed")


class RemoteFile:
    def __init__(self, url: str) -> None:
        self.url = url
        self._files, self._path = open_file_system(url)
        facts = call_with_retries(url, lambda: self._files.info(self._path))
        if facts["size"] is None:
            raise InputError(f"{url}: the server does not tell its size. Fetch the file.")
        self.size: int = facts["size"]
        self.modified = str(facts.get("ETag") or facts.get("Last-Modified") or facts.get("mtime"))

    def read(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        """Each range's bytes, up to the end of the file. Only those that fail are asked again."""
        spans = [(int(start), int(min(stop, self.size))) for start, stop in ranges]
        found = {span: b"" for span in spans if span[0] >= span[1]}

        def ask() -> None:
            starts, stops = map(list, zip(*(s for s in spans if s not in found), strict=True))
            paths, failure = [self._path] * len(starts), None
            answers = self._files.cat_ranges(paths, starts, stops, batch_size=REQUESTS_AT_ONCE)
            for start, stop, answer in zip(starts, stops, answers, strict=True):
                if isinstance(answer, ValueError) and "range requests" in str(answer):
                    raise InputError(
                        f"{self.url}: the server does not support range requests. "
                        "Use another server, or download the file."
                    )
                if isinstance(answer, Exception):
                    failure = answer
                elif len(answer) != stop - start:
                    failure = ConnectionError(f"received {len(answer)} of {stop - start} bytes")
                else:
                    found[start, stop] = answer
            if failure:
                with suppress(OSError):  # an XRootD handle does not outlive its connection
                    self._files.invalidate_cache(self._path)
                raise failure

        if found.keys() != set(spans):
            call_with_retries(self.url, ask)
        return [found[span] for span in spans]


@contextmanager
def local_copy(url: str) -> Iterator[str]:
    """For a reader of whole files. Its messages name the URL."""
    remote = RemoteFile(url)
    with TemporaryDirectory(prefix="bsmkit-") as folder:
        path = Path(folder, file_name(name_in(url)))
        with path.open("wb") as file:
            for start in range(0, remote.size, BYTES_A_REQUEST):
                file.writelines(remote.read([(start, start + BYTES_A_REQUEST)]))
        try:
            yield str(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), url)) from None


def split_url(url: str) -> SplitResult:
    with suppress(ValueError):
        if not (parts := urlsplit(url)).fragment and parts.port != 0:
            return parts
    # What is at fault may be a password that cannot be told from the rest.
    raise InputError(
        f"The URL that ends in {name_in(url.rpartition('@')[2])} is malformed. Check its port, "
        "and percent-encode any of / ? # [ ] in its password."
    )


def open_file_system(url: str) -> tuple[Any, str]:
    options: dict[str, Any] = {}
    if (scheme := split_url(url).scheme) in ("http", "https"):
        from aiohttp import ClientTimeout

        timeout = ClientTimeout(sock_connect=SILENCE, sock_read=SILENCE)
        options = {"client_kwargs": {"timeout": timeout, "trust_env": True}, "encoded": True}
        options["retries"] = 0  # fsspec's own retries would multiply ours, and log the URL's token
        url = quote(url, safe=punctuation)  # a signed query must arrive as it was written
    elif scheme == "root":
        options = {"timeout": SILENCE, "use_listings_cache": False}
    try:
        return url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        lacks_xrootd = scheme == "root" and isinstance(error.__cause__ or error, ImportError)
        cure = (
            'In bsmkit\'s folder, run: pip install ".[xrootd]"' * lacks_xrootd or "Check the URL."
        )
        raise InputError(f"{url}: cannot be opened ({error}). {cure}") from None


def call_with_retries[Answer](url: str, ask: Callable[[], Answer]) -> Answer:
    deadline, waits = time.monotonic() + GIVE_UP, iter(WAITS)
    while True:
        try:
            return ask()
        except InputError:
            raise
        except Exception as error:  # each protocol's library has errors of its own
            cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
            failure = cause or error
        said = without_secrets(str(getattr(failure, "message", failure)) or repr(failure)).strip()
        if _is_final(failure):
            raise InputError(
                f"{url}: is not there, or is refused to you ({said}). "
                "Check the URL, and any token or password."
            )
        if (wait := next(waits, None)) is None or time.monotonic() > deadline:
            raise InputError(
                f"{url}: the server fails again and again ({said}). Check the connection and "
                "run again; what was finished is kept."
            )
        time.sleep(wait)


def _is_final(failure: BaseException) -> bool:
    """Whether the server has answered, and would say the same again."""
    status = getattr(failure, "status", 0)
    return (
        (400 < status < 500 and status not in (408, 429))
        or isinstance(failure, FileNotFoundError | PermissionError)
        or bool(_XROOTD_REFUSAL.search(str(failure)))
    )
