"""Names that pyhf, ROOT, HEPData and every file system accept."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, count

LONGEST = 60  # HEPData takes 64, which leaves room for a number
# pyhf keeps these two among the names of a patch set's patches.
_RESERVED = ("name", "values")


def distinct(names: Sequence[str]) -> list[str]:
    """For each name, one of letters, digits and `_` that no other has, in any letter case."""
    found, taken = [re.sub(r"[^A-Za-z0-9_]", "_", name)[:LONGEST] for name in names], {*_RESERVED}
    # A name that needs no change has the first claim to itself.
    for place in sorted(range(len(names)), key=lambda place: found[place] != names[place]):
        options = chain([found[place]], (f"{found[place]}_{number}" for number in count(2)))
        found[place] = next(option for option in options if option.lower() not in taken)
        taken.add(found[place].lower())
    return found


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """The same by name, where equal names mean the same thing."""
    unique = list(dict.fromkeys(names))
    return dict(zip(unique, distinct(unique), strict=True))
