"""bsmkit's own Keras layers."""

from typing import Any

import numpy as np

from bsmkit.classifiers.backend import keras
from bsmkit.classifiers.forward import EMBEDDING_WIDTH, Tensor, embedded, standardised, yeo_johnson

ops = keras.ops


class Standardise(keras.layers.Layer):
    def __init__(self, transforms: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.transforms = transforms

    def build(self, shape: tuple[int, ...]) -> None:
        self.mean = self.add_weight(shape[-1:], "zeros", trainable=False, name="mean")
        self.scale = self.add_weight(shape[-1:], "ones", trainable=False, name="scale")
        if self.transforms:
            self.powers = self.add_weight(shape[-1:], "ones", trainable=False, name="powers")

    def call(self, inputs: Tensor) -> Tensor:
        values = yeo_johnson(ops, inputs, self.powers.value) if self.transforms else inputs
        return standardised(ops, values, self.mean, self.scale)


class Embed(keras.layers.Layer):
    def __init__(self, pieces: int, **options: Any) -> None:
        super().__init__(**options)
        self.pieces = pieces

    def build(self, shape: tuple[int, ...]) -> None:
        pieces, width = self.pieces, shape[-1]
        self.starts = self.add_weight((pieces, width), "zeros", trainable=False, name="starts")
        self.slopes = self.add_weight((pieces, width), "ones", trainable=False, name="slopes")
        self.kernel = self.add_weight((width, pieces + 1, EMBEDDING_WIDTH), "zeros", name="kernel")

    def call(self, inputs: Tensor) -> Tensor:
        return embedded(ops, inputs, self.starts.value, self.slopes.value, self.kernel.value)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], EMBEDDING_WIDTH * shape[1]


class HashDropout(keras.layers.Layer):
    """Dropout whose mask is an integer hash. Keras's own generator would take half the time."""

    def __init__(self, rate: float, **options: Any) -> None:
        super().__init__(**options)
        self.rate = rate

    def build(self, shape: tuple[int, ...]) -> None:
        self.counter = self.add_weight((), "zeros", "uint32", trainable=False, name="counter")

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return inputs
        self.counter.assign(self.counter + np.uint32(1))
        places = ops.reshape(ops.arange(np.prod(inputs.shape), dtype="uint32"), inputs.shape)
        kept = _hash(places + _hash(self.counter.value)) >= np.uint32(self.rate * 2**32)
        return ops.where(kept, inputs * (1 / (1 - self.rate)), 0.0)


def _hash(bits: Tensor) -> Tensor:
    """The finaliser of MurmurHash3."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ (bits >> np.uint32(shift))) * np.uint32(factor)
    return bits ^ (bits >> np.uint32(16))
