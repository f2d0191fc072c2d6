"""How a study's figures look."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bsmkit.configs.section import Entries, Section
from bsmkit.configs.units import Energy

Style = Literal["neutral", "ATLAS", "CMS"]


def _can_be_typeset(text: str) -> str:
    """A fault here would otherwise show only at the end of a run."""
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(text)
    except ValueError:
        raise ValueError(
            f"matplotlib cannot typeset {text}. Put mathematics between two $, as in $t\\bar t$."
        ) from None
    return text


class Look(Section):
    style: Style = "neutral"
    """ATLAS and CMS put the experiment's name on each figure. The neutral style claims none."""
    label: Annotated[str, Field(min_length=0)] | None = None
    """Such as Preliminary. By default Simulation, in a study of events that shows no data."""
    energy: Energy | None = None
    """Of the collisions, such as 13 TeV. The files do not tell it, so by default none is shown."""
    names: Entries[Annotated[str, AfterValidator(_can_be_typeset)]] = {}
    """What the figures show in place of a name or a word, with mathematics between two $."""
