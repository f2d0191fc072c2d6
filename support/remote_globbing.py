"""Expanding a URL with wildcards, on a server that lists its directories."""

from html.parser import HTMLParser
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from bsmkit.support.globbing import Listing, Segments, expand_glob
from bsmkit.support.remote import call_with_retries, open_file_system, split_url


def expand_url_glob(pattern: str) -> list[str]:
    """Return the URLs that match `pattern`. Its query goes with every listing and every result."""
    parts = split_url(pattern)
    if "*" not in parts.path:
        return [pattern]
    address, separator, query = pattern.partition("?")
    root = address[
        : address.rindex("/", 0, len(address) - len(parts.path) + parts.path.index("*")) + 1
    ]
    is_http = parts.scheme in ("http", "https")
    encode, decode = (quote, unquote) if is_http else (str, str)

    def build_url(relative: Segments) -> str:
        return root + "/".join(map(encode, relative)) + separator + query

    def list_directory(relative: Segments) -> Listing:
        url = build_url((*relative, ""))
        return call_with_retries(url, lambda: (_list_http if is_http else _list_fsspec)(url))

    segments = [decode(segment) for segment in address.removeprefix(root).split("/") if segment]
    return [build_url(match) for match in expand_glob(segments, list_directory)]


def _list_fsspec(url: str) -> Listing:
    file_system, path = open_file_system(url)
    directory = path.partition("?")[0].rstrip("/")
    listing = {}
    for entry in file_system.ls(path, detail=True):
        if entry["name"].rstrip("/") not in (directory, path.rstrip("/")):
            listing[PurePosixPath(entry["name"]).name] = entry["type"] == "directory"
        elif url.startswith("root"):  # fsspec-xrootd returns this when the listing is denied
            raise PermissionError("the directory cannot be opened")
    return listing


class _LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.links.append(link)


def _list_http(url: str) -> Listing:
    """List the links of an index page that point to direct children of its directory."""
    file_system, path = open_file_system(url)
    parser = _LinkParser()
    parser.feed(file_system.cat_file(path).decode(errors="replace"))
    base, listing = urlsplit(url), dict[str, bool]()
    for target in (urlsplit(urljoin(url, link)) for link in parser.links):
        child = PurePosixPath(unquote(target.path))
        is_child = child.name and child.parent == PurePosixPath(unquote(base.path))
        if is_child and target.hostname == base.hostname:
            listing[child.name] = listing.get(child.name) or target.path.endswith("/")
    return listing
