"""Ratios and differences of correlated columns, as further inputs.

What such columns do not share is a small part of each, which a network needs many rows to find.
The choice looks at no label.
"""

import numpy as np
import pandas as pd

from bsmkit.classifiers.formulas import Formulas

LEAST_CORRELATION = 0.25
FEWEST_VALUES = 10  # of a column that is no flag or count


def with_contrasts(values: np.ndarray, count: int) -> Formulas | None:
    """The columns, and contrasts of so many pairs: those of the highest rank correlation."""
    frame = pd.DataFrame(values, dtype=float)
    frame = frame.loc[:, frame.nunique() >= FEWEST_VALUES]
    strengths = np.triu(np.nan_to_num(correlations := frame.rank().corr().to_numpy()), 1)
    positive, spreads = ~(frame <= 0).any(), frame.std()
    contrasts = []
    for place in np.argsort(-abs(strengths), axis=None, kind="stable")[:count]:
        pair = np.unravel_index(place, strengths.shape)
        if abs(strengths[pair]) < LEAST_CORRELATION:
            break
        a, b = frame.columns[list(pair)]
        sign = np.sign(correlations[pair])
        if positive[a] and positive[b]:
            contrasts.append(f"x{a} {'/' if sign > 0 else '*'} x{b}")
        else:
            contrasts.append(f"x{a} - {sign * spreads[a] / spreads[b]:.6g} * x{b}")
    columns = [f"x{place}" for place in range(values.shape[1])]
    return (
        Formulas(columns, {}, {text: text for text in columns + contrasts}) if contrasts else None
    )
