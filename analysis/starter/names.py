"""What the names of files say: which belong together, and what they may hold."""

import re
from collections.abc import Iterable
from pathlib import Path

from bsmkit.configs.samples import Kind
from bsmkit.support.file_kinds import LHE_ENDINGS

_ENDING = re.compile(
    rf"(\.(root|csv|tsv|parquet)(\.gz|\.zst)?|{'|'.join(map(re.escape, LHE_ENDINGS))})$", re.I
)
# What MadGraph and Delphes call the files and folders of any process.
_GENERIC = re.compile(r"(tag_1_)?(delphes_|unweighted_)?(events|delphes|output)", re.I)
_JOB = re.compile(r"(.+?)[-_.](part|job|run|seed|file|batch|chunk)[-_]?\d+", re.I)
_EXTENSION = re.compile(r"[-_.]ext(ension)?[-_]?\d*(?=$|[-_.])", re.I)
_NUMBERED = re.compile(r"(.+)[-_](\d+)")
_PARAMETER = re.compile(r"(.*[-_])?(m[a-z]{0,3}|pt|ht|g[a-z]?|kappa|ctau)", re.I)
_SLICE = re.compile(r"(.+?)[-_](pt|pthat|ht|mll)[-_]?(\d+).*", re.I)
_BACKGROUND = re.compile(
    r"sm|qcd|multijets?|dy(jets)?(to\w+)?|drellyan|ttbar|ttto\w+|ttjets?|singletop"
    r"|tt[wz]|[wzv](vv|nunu|ll|lnu)?jets?|z(vv|nunu|ll)|ww|wz|zz|vv|dibosons?"
)
_SAYS_BACKGROUND = re.compile(r"bkg\d*|bg|backgrounds?")
_UNTELLING = re.compile(r"|mc\d*|sim|samples?|pp|delphes|monojet|dijet|dilepton|\d+(tev)?")
_DATA = re.compile(r"(data|observed)([-_]?(run)?\d+[a-z]?)*", re.I)


def stem(path: Path) -> str:
    return _ENDING.sub("", path.name)


def name_of(path: Path, folder: Path) -> str:
    """A file's folders and stem, without those that say nothing or are said again."""
    parts = [*path.relative_to(folder).parent.parts, stem(path)]
    telling = [part for part in parts if not _GENERIC.fullmatch(part)] or [folder.name]
    following = [*telling[1:], ""]
    kept = [
        part for part, then in zip(telling, following, strict=True) if not then.startswith(part)
    ]
    return "_".join(kept).strip() or "sample"


def without_counters(names: Iterable[str]) -> dict[str, str]:
    """Each name without the number of its job or extension. A mass or a slice's edge stays."""
    originals = {name: _EXTENSION.sub("", name) or name for name in names}
    bases = {name: job[1] if (job := _JOB.fullmatch(name)) else name for name in originals.values()}
    numbered: dict[str, dict[str, str]] = {}
    for name in [name for name, base in bases.items() if base == name]:
        if match := _NUMBERED.fullmatch(name):
            numbered.setdefault(match[1], {})[name] = match[2]
    for base, numbers in numbered.items():
        if _count_jobs(base, list(numbers.values())):
            bases |= dict.fromkeys(numbers, base)
    return {name: bases[original] for name, original in originals.items()}


def _count_jobs(base: str, texts: list[str]) -> bool:
    """Counters lie close together, and are padded unless the name leaves them no other meaning."""
    numbers = sorted(map(int, texts))
    close = numbers[-1] - numbers[0] < 3 * len(numbers) and (len(numbers) > 1 or numbers[0] <= 1)
    if not close or _PARAMETER.fullmatch(base) or all(n and n % 5 == 0 for n in numbers):
        return False
    if any(text.startswith("0") and len(text) > 1 for text in texts):
        return True
    settled = guess_kind(base) != "signal" or bool(re.search(r"\d{3}", base))
    return settled and len(numbers) > 1 and numbers[0] <= 1


def guess_kind(name: str) -> Kind:
    words = re.split(r"[^a-z0-9]+", name.lower())
    if _DATA.fullmatch(name):
        return "data"
    if {"signal", "signals", "sig"} & set(words):
        return "signal"
    # Later words are as often what a signal decays to, as in zprime_ttbar.
    first = next((word for word in words if not _UNTELLING.fullmatch(word)), "")
    named = _BACKGROUND.fullmatch(first) or any(map(_SAYS_BACKGROUND.fullmatch, words))
    return "background" if named else "signal"


def get_slice_label(name: str) -> str | None:
    """Return the variable and the lower edge of a slice's name, such as `pt250`."""
    match = _SLICE.fullmatch(name)
    return match and (match[2] + match[3]).lower()


def process_of(name: str) -> str:
    """The name without its slice. In a signal's name, a bare number is more likely a mass."""
    if match := _SLICE.fullmatch(name):
        return match[1]
    if guess_kind(name) == "background" and (match := re.fullmatch(r"(.+?)[-_]\d.*", name)):
        return match[1]
    return name
