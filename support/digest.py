"""Fingerprints of a stage's inputs, which decide whether its result can be used again."""

import hashlib
import json
from dataclasses import is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

PACKAGE = Path(__file__).parents[1]
_COMPUTING = ("uproot", "numpy", "scipy", "jax", "keras", "pyhf")
FOLDERS = (
    *("analysis", "classifiers", "configs", "constraints", "plots"),
    *("processors", "simulation", "stats", "support"),
)


def digest(*inputs: Any) -> str:
    """Fingerprint of plain data, arrays and dataclasses. The order of a mapping counts."""
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, default=_as_json).encode())


def _as_json(value: Any) -> Any:
    if is_dataclass(value):
        return vars(value)
    content = np.ascontiguousarray(value).ravel().view(np.uint8)
    return [value.dtype.str, value.shape, xxhash.xxh3_128_hexdigest(content.data)]


@cache
def code_digest(*parts: str, libraries: tuple[str, ...] = ()) -> str:
    """Fingerprint of bsmkit's own code, so that no result outlives the fault that made it."""
    patterns = (part if part.endswith(".py") else f"{part}/**/*.py" for part in parts)
    sources = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern))
    texts = [path.read_text(encoding="utf-8") for path in sources]
    return digest(texts, [version(library) for library in libraries])


@cache
def edition() -> str:
    """The code, which differs between two commits of one version, and what computes for it."""
    libraries = ", ".join(f"{name} {version(name)}" for name in _COMPUTING)
    return f"bsmkit {version('bsmkit')} (code {code_digest(*FOLDERS)[:8]}, {libraries})"


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble 64-bit integers one to one (SplitMix64). Saved folds need it unchanged."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def row_hashes(values: np.ndarray) -> np.ndarray:
    """A 64-bit number for each row of float32 values. Equal rows share theirs."""
    hashes = np.zeros(len(values), np.uint64)
    for column in values.T:
        bits = np.where(np.isnan(column), np.float32(np.nan), column + np.float32(0)).view(
            np.uint32
        )
        hashes = mix(hashes ^ bits)
    return hashes
