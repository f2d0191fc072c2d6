"""What to distrust in any study's training."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

OVERTRAINED = 1.25  # the held-out loss over the training loss


def overtrained(histories: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Judged at each fold's best epoch."""
    losses = [
        (history["training"][best], history["held_out"][best])
        for history in histories
        if history["held_out"]
        for best in [np.argmin(history["held_out"])]
    ]
    training, held_out = np.mean(losses or [(0, 0)], axis=0)
    if held_out > OVERTRAINED * training:
        yield (
            f"The network is overtrained: its loss is {training:.3g} where it learned and "
            f"{held_out:.3g} where it did not. The results hold, but a larger sample would help."
        )
