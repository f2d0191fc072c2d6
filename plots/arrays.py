"""The arrays of a figure's data, which a run stores as lists."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.array(values, float)),
    PlainSerializer(lambda values: np.asarray(values, float).tolist()),
]
