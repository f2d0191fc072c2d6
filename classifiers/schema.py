"""What a classifier knows about its inputs and outputs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# The two files of a saved model.
DESCRIPTION = "model.json"
WEIGHTS = "weights.npz"
HISTORIES = "histories.json"  # in the cache, and written last, so it marks a model as whole


@dataclass(frozen=True)
class Feature:
    name: str
    definition: str = ""
    kind: Literal["number", "azimuth", "pseudorapidity"] = "number"


Kind = Literal["signals", "classes", "labels"]


class Outputs(NamedTuple):
    """Log-odds: of `signals` against one background, merged into one score; of `classes`, of which
    an event has one; or of `labels`, of which it has any."""

    kind: Kind = "signals"
    size: int = 1


ONE_SIGNAL = Outputs()
