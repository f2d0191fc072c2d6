"""Drawing points from a box: uniformly, as a Latin hypercube, or from a Sobol sequence."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import count
from pathlib import Path

import numpy as np

from bsmkit.constraints.catalogue import find_model
from bsmkit.constraints.ini import Ini, checked_range, known_name, read_ini
from bsmkit.constraints.inputs import TYPE_NAMES
from bsmkit.constraints.model import Columns, Model, Ranges
from bsmkit.support.digest import mix
from bsmkit.support.errors import InputError

Changes = Mapping[str, Collection[str | float]]
Cube = Callable[[int, int, int, np.random.Generator], Iterator[np.ndarray]]
"""From the dimensions, a design's points and a block's to endless blocks in the unit cube.

A block has a row for each dimension.
"""


def scan_settings(model: Model, path: Path | None = None, changes: Changes | None = None) -> Ini:
    """The file's settings, or else the model's own ranges, with the changes."""
    ini = read_ini(path, model.ranges) if path else Ini(model.ranges)
    named = {known_name(name, model.ranges, "range"): v for name, v in (changes or {}).items()}
    ranges = ini.ranges | {name: checked_range(name, v, "range") for name, v in named.items()}
    if missing := [name for name in model.ranges if name not in ranges]:
        raise InputError(
            f"{path}: has no range for {', '.join(missing)}. Add a line such as "
            f'"{missing[0]} = {model.ranges[missing[0]][0]:g} {model.ranges[missing[0]][1]:g}" '
            "under [scan]."
        )
    return Ini({name: ranges[name] for name in model.ranges}, ini.severities, ini.numbers)


def points_and_seed(ini: Ini, points: int | None, seed: int | None) -> tuple[int, int]:
    """Those that are given, or else the file's."""
    points = ini.numbers.get("npoints", 0) if points is None else points
    if points < 1:
        raise InputError("--points: say how many points to draw, 1 or more.")
    return points, ini.numbers.get("seed", 1) if seed is None else seed


def draw(
    model: str | Model,
    points: int,
    *,
    ranges: Changes | None = None,
    sampler: str = "uniform",
    seed: int = 1,
) -> Columns:
    """Points with the names of ScannerS's `scan`, in the model's ranges with any changes."""
    if not (points >= 0 and points % 1 == 0):
        raise InputError(f"points: {points} is no number of points. Give one such as 1000.")
    box, points = scan_settings(find_model(model), changes=ranges).ranges, int(points)
    size = 2 ** points.bit_length()
    return in_box(box, next(unit_blocks(box, sampler, seed, max(points, 1), size))[:, :points])


def unit_blocks(
    box: Ranges, sampler: str, seed: int, design: int, block: int
) -> Iterator[np.ndarray]:
    """Endless blocks, of a power of 2 points. A Latin hypercube begins anew after `design`."""
    cube = _CUBES[known_name(sampler, _CUBES, "sampler")]
    # ScannerS's seeds have a sign.
    return cube(len(box), design, block, np.random.default_rng(seed % 2**64))


def in_box(box: Ranges, unit: np.ndarray) -> Columns:
    points = {}
    for (name, (low, high)), share in zip(box.items(), unit, strict=True):
        if name in TYPE_NAMES:
            points[name] = np.minimum(np.floor(low + share * (high - low + 1)), high)
        else:
            points[name] = low + share * (high - low)
    return points


def _uniform(
    width: int, design: int, block: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    while True:
        yield random.random((width, block))


def _sobol(
    width: int, design: int, block: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    from scipy.stats import qmc  # takes a second to import

    sequence = qmc.Sobol(width, bits=53, rng=random)
    while True:
        yield sequence.random(block).T


def _latin(
    width: int, design: int, block: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    keys = random.integers(2**64, size=width, dtype=np.uint64)
    for first in count(0, block):
        cube, place = np.divmod(np.arange(first, first + block, dtype=np.uint64), design)
        strata = np.array([_shuffled(place, design, mix(cube ^ key)) for key in keys])
        yield (strata + random.random(strata.shape)) / design


def _shuffled(places: np.ndarray, size: int, keys: np.ndarray) -> np.ndarray:
    """Where a random permutation of range(size) sends these places, without ever storing it.

    A Feistel network permutes the numbers of some even count of bits, and is applied again to
    those that land beyond the size.
    """
    half = ((size - 1).bit_length() + 1) // 2
    mask, result, pending = 2**half - 1, places.copy(), np.arange(len(places))
    while len(pending):
        left, right, key = result[pending] >> half, result[pending] & mask, keys[pending]
        for step in range(4):
            left, right = right, left ^ (mix(right ^ (key + (step << 48))) & mask)
        result[pending] = (left << half) | right
        pending = pending[result[pending] >= size]
    return result


_CUBES: dict[str, Cube] = {"uniform": _uniform, "lhs": _latin, "sobol": _sobol}
