"""Changes to MadGraph's cards. Its own `set` command only warns of a name that it does not know."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bsmkit.support.errors import InputError, suggest

_BLOCK = re.compile(r"\s*block\s+(\w+)", re.I)
_ENTRY = re.compile(
    r"(?P<decay>decay)?(?P<index>(?:\s*\d+\s)+)\s*(?P<value>[^\s#]+)\s*(?:#(?P<note>.*))?", re.I
)


class _Entry(NamedTuple):
    line: int
    value: slice
    names: list[str]
    """What it can be set by. None for one that follows from others."""
    formula: str


def with_parameters(card: str, values: Mapping[str, str], place: str) -> str:
    """Set entries of a parameter card, each by its name or by its block and index."""
    lines = card.splitlines()
    entries = list(_entries(lines))
    free = {name: entry for entry in entries for name in entry.names}
    changed = list(lines)
    for name, value in values.items():
        if (chosen := free.get(name.lower())) is None:
            raise InputError(
                f'{place}: the model has no free parameter "{name}". {suggest(name, free)}'
            )
        # MadGraph refuses a card in which a copy differs from its original.
        for entry in [chosen, *(copy for copy in entries if copy.formula in chosen.names)]:
            line = lines[entry.line]
            changed[entry.line] = line[: entry.value.start] + value + line[entry.value.stop :]
    return "\n".join(changed) + "\n"


def _entries(lines: list[str]) -> Iterator[_Entry]:
    block = ""
    for number, line in enumerate(map(str.lower, lines)):
        if opened := _BLOCK.match(line):
            block = opened[1]
        elif (entry := _ENTRY.fullmatch(line)) and (entry["decay"] or block):
            address = " ".join([entry["decay"] or block, *entry["index"].split()])
            block = "" if entry["decay"] else block  # branching fractions may follow
            # The note is "name", "particle : formula", or for tied parameters "1*name, 1*other".
            note, _, formula = (entry["note"] or "").partition(" : ")
            names = [*(re.findall(r"\*(\w+)", note) or note.split()[:1]), address]
            yield _Entry(
                number, slice(*entry.span("value")), [] if formula else names, formula.strip()
            )


def with_run_settings(
    card: str, values: Mapping[str, object], known: Iterable[str], place: str
) -> str:
    """Set entries of a run card. Those that the card hides are added to it."""
    for name, value in values.items():
        entry = re.compile(rf"^[^#!\n]*=[ \t]*{name}\b", re.I | re.M)
        card, count = entry.subn(f" {value} = {name}", card)
        if count == 0 and name.lower() not in known:
            raise InputError(f'{place}: the run card has no "{name}". {suggest(name, known)}')
        if count == 0:
            card += f"\n {value} = {name}\n"
    return card


def run_settings_known(banner_code: str) -> list[str]:
    """All that a run card can hold, from the code of MadGraph's that reads one."""
    return [name.lower() for name in re.findall(r"add_param\(\s*['\"](\w+)", banner_code)]
