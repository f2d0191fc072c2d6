"""What a program's log says about its failure."""

import re
import signal
from itertools import islice, pairwise

from bsmkit.support.errors import BsmkitError
from bsmkit.support.programs import Ended

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMPLAINT = re.compile(
    r"(error|exception|abort|invalidcmd|zeroresult|not installable|does not exist)\b(?! and)", re.I
)
_LINES_SHOWN = 8


class GeneratorError(BsmkitError):
    """An outside program that failed, or made no events."""


def failure(what: str, ended: Ended, fault: str) -> GeneratorError:
    """`fault` tells what is wrong if the program claims to have succeeded."""
    if ended.code and ended.code < 0:
        fault = f"crashed ({signal.strsignal(-ended.code)})"
    elif ended.code and ended.code - 128 in (signal.SIGSEGV, signal.SIGABRT):  # ROOT catches them
        fault = f"crashed ({signal.strsignal(ended.code - 128)})"
    elif ended.code:
        fault = f"ended with status {ended.code}"
    cause = "".join(f"\n  {line[:300]}" for line in _complaints(ended) or ended.last_lines())
    return GeneratorError(f"{what} {fault}.{cause}\nThe whole log: {ended.log}")


def _complaints(ended: Ended) -> list[str]:
    """The first lines that speak of an error, each with the next if that completes it."""
    text = _COLOUR.sub("", ended.log.read_text(encoding="utf-8", errors="replace"))
    lines = ["", *filter(None, map(str.strip, text.splitlines()))]
    found = (
        line
        for before, line in pairwise(lines)
        if _COMPLAINT.search(line) or (_COMPLAINT.search(before) and before.endswith(":"))
    )
    return list(islice(dict.fromkeys(found), _LINES_SHOWN))
