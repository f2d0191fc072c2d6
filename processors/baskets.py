"""The numbers of a branch, straight from its baskets.

All branches of a collection share their counts, so building a jagged array for each, as
`branch.array` does, would cost as much again as the reading.
"""

import struct
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np
import uproot

from bsmkit.support.urls import is_url

_KEY = struct.Struct(">i2xi4xh")  # fNbytes, fObjlen, fKeylen
_END_OF_KEY = struct.Struct(">iix")  # fNevBuf, fLast
_types: dict[tuple, np.dtype | None] = {}

# Decompression is half the work of reading, and libdeflate does it in a third of zlib's time.
# uproot's reader takes the setting from a base class, and would not see it on ZLIB itself.
for _class in uproot.ZLIB.__mro__:
    if "library" in vars(_class):
        _class.library = "deflate"


def stored_type(branch: Any) -> np.dtype | None:
    """That of one value, if it is a number. Asking uproot anew for each file would cost 4%."""
    leaves = [
        (leaf.classname, *map(leaf.member, ("fTitle", "fLen", "fLenType", "fIsUnsigned")))
        for leaf in branch.member("fLeaves")
    ]
    kind = branch.title, branch.member("fStreamerType", none_if_missing=True), *leaves
    if kind not in _types:
        content = getattr(branch.interpretation, "content", branch.interpretation)
        _types[kind] = content.from_dtype if isinstance(content, uproot.AsDtype) else None
    return _types[kind]


def flat_values(branch: Any, dtype: np.dtype, start: int, stop: int) -> np.ndarray:
    """Those of the entries from `start` up to `stop`. `dtype` is that of one stored value."""
    offsets, source, pieces = branch.entry_offsets, branch.file.source, []
    numbers = range(bisect_right(offsets, start) - 1, bisect_left(offsets, stop))
    places, sizes = (branch.member(name).tolist() for name in ("fBasketSeek", "fBasketBytes"))
    # The last basket may be stored within the branch itself.
    apart = branch.num_baskets - len(branch.embedded_baskets)
    spans = {k: (places[k], places[k] + sizes[k]) for k in numbers if k < apart}
    if is_url(str(branch.file.file_path)):
        source.read_ahead(list(spans.values()))
    for number in numbers:
        first, last = offsets[number], offsets[number + 1]
        if number in spans:
            data, starts = _unpacked(source.chunk(*spans[number]), last - first)
        else:
            data, starts = (basket := branch.basket(number)).data, basket.byte_offsets
        begin, end = (
            entry * dtype.itemsize if starts is None else starts[entry] - starts[0]
            for entry in (max(start, first) - first, min(stop, last - 1) - first)
        )
        pieces.append(data[begin : end if stop < last else None].view(dtype.base))
    flat = np.concatenate([np.zeros(0, dtype.base), *pieces], dtype=dtype.base.newbyteorder("="))
    return flat.reshape(-1, *dtype.shape)


def _unpacked(chunk: Any, entries: int) -> tuple[np.ndarray, np.ndarray | None]:
    """A basket's bytes, and where each entry starts. uproot's own object for it is much slower."""
    stored = chunk.raw_data
    size, unpacked_size, key = _KEY.unpack_from(stored)
    count, last = _END_OF_KEY.unpack_from(stored, key - _END_OF_KEY.size)
    if (size, count) != (len(stored), entries) or not 0 <= last - key <= unpacked_size:
        raise ValueError("a basket's header does not fit its branch")
    content = stored[key:]
    if len(content) != unpacked_size:
        cursor = uproot.source.cursor.Cursor(chunk.start + key)
        content = uproot.compression.decompress(
            chunk, cursor, {}, len(content), unpacked_size
        ).raw_data
    data, rest = content[: last - key], content[last - key :]
    return data, rest.view(">i4")[1:] if len(rest) else None
