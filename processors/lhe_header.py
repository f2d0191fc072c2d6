"""The header of an LHE file, or a MadGraph banner, which has the same cards.

Generators copy their cards into the header unescaped, so it is searched as text, not as XML.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

type Generator = Literal["MadGraph", "Sherpa", "POWHEG"]
type MergingScheme = Literal["none", "MLM", "FxFx or CKKW-L", "CKKW"]

NUMBER_PATTERN = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][-+]?\d+)?"
_GENERATOR_PATTERNS: dict[Generator, str] = {
    "Sherpa": r"created by SHERPA|<SHRunCard",
    "MadGraph": r"MadGraph|<MG",
    "POWHEG": r"(?i)POWHEG",
}


def parse_number(text: str) -> float:
    """Parse a float that may have a Fortran exponent, as in `1.5D+02`."""
    return float(text.upper().replace("D", "E"))


@dataclass(frozen=True)
class LheHeader:
    text: str

    def get_block(self, tag: str) -> str | None:
        """Return the content of the first `<tag>` element, or None if there is none."""
        match = re.search(rf"<{tag}(?:\s[^>]*)?>(.*?)</{tag}\s*>", self.text, re.S | re.I)
        return match[1] if match else None

    def get_run_setting(self, name: str) -> float | None:
        """Return a numeric entry of MadGraph's run card, or None if the card omits it."""
        match = re.search(rf"^[ \t]*({NUMBER_PATTERN})\s*=\s*{name}\b", self.text, re.M | re.I)
        return parse_number(match[1]) if match else None

    @cached_property
    def generator(self) -> Generator | None:
        patterns = _GENERATOR_PATTERNS.items()
        return next((name for name, pattern in patterns if re.search(pattern, self.text)), None)

    @cached_property
    def merging_scheme(self) -> MergingScheme | None:
        """The merging that the events were generated for. None without a run card."""
        if (sherpa_card := self.get_block("SHRunCard")) is not None:
            return "CKKW" if re.search(r"^[^#%\n]*\bCKKW\b", sherpa_card, re.M) else "none"
        ickkw = self.get_run_setting("ickkw")
        scales = (self.get_run_setting(name) or 0 for name in ("ktdurham", "ptlund"))
        if (ickkw or 0) > 1 or any(scale > 0 for scale in scales):
            return "FxFx or CKKW-L"
        if ickkw == 1:
            return "MLM"
        # MadGraph 3 omits ickkw from the run card of a process with one jet multiplicity.
        return None if ickkw is None and self.get_block("MGRunCard") is None else "none"

    @property
    def matched_shower(self) -> str | None:
        """The `parton_shower` of an MC@NLO run card, such as HERWIG6."""
        match = re.search(r"^[ \t]*'?(\w+)'?\s*=\s*parton_shower\b", self.text, re.M | re.I)
        return match[1].upper() if match else None
