"""L-BFGS on all training events at once, for small networks."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from bsmkit.classifiers.forward import Tensor, Weights
from bsmkit.classifiers.network import Batches, Network


def descend(
    network: Network,
    start: Weights,
    table: Tensor,
    batch: Batches,
    epochs: int,
    goes_on: Callable[[Weights, float], bool],
) -> None:
    """Call `goes_on` with the weights and the loss of each iteration, until it says no."""
    shapes = [array.shape for array in start.trainable]
    ends = np.cumsum([array.size for array in start.trainable])[:-1]

    def weights_of(flat: np.ndarray) -> Weights:
        parts = np.split(flat.astype(np.float32), ends)
        return Weights(list(map(np.reshape, parts, shapes, strict=True)), start.fixed)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        (value, _), gradients = network.gradients(*weights_of(flat), table, batch)
        return float(value), np.concatenate(gradients, axis=None, dtype=np.float64)

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        if not goes_on(weights_of(intermediate_result.x), intermediate_result.fun):
            raise StopIteration

    first = np.concatenate(start.trainable, axis=None, dtype=np.float64)
    options = {"maxiter": epochs}
    minimize(loss, first, jac=True, method="L-BFGS-B", callback=after_iteration, options=options)
