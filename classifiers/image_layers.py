"""Keras layers for histograms of sets, which are given as the numbers of their events' pixels."""

from itertools import pairwise
from typing import Any

from bsmkit.classifiers.backend import keras
from bsmkit.classifiers.forward import Tensor

ops = keras.ops


class DenseOnHistogram(keras.layers.Dense):
    """A dense layer on the flattened image, computed from the pixels that are filled."""

    def __init__(self, bins: int, units: int, activation: str, **options: Any) -> None:
        super().__init__(units, activation, **options)
        self.bins = bins

    def build(self, shape: tuple[int, ...]) -> None:
        super().build((None, self.bins**2))
        self.input_spec = None

    def call(self, pixels: Tensor) -> Tensor:
        filled = self.kernel.value[ops.cast(pixels, "int32")]
        return self.activation(ops.mean(filled, axis=1) + self.bias)


class Convolutions(keras.layers.Layer):
    """The normalised image, through 3 × 3 convolutions with ReLU and 2 × 2 poolings, flattened.

    The first has a stride of 2, since nearly all pixels are empty. The sets are the last axis,
    and each convolution is one matrix product: on a CPU that trains ten times as fast as Conv2D.
    """

    def __init__(self, bins: int, filters: list[int], **options: Any) -> None:
        super().__init__(**options)
        self.bins, self.filters, self.shrinks = bins, filters, 2 ** (len(filters) + 1)
        self.side = bins + -bins % self.shrinks

    def build(self, shape: tuple[int, ...]) -> None:
        self.pairs = [
            (
                self.add_weight((3, 3, *sizes), "zeros"),
                self.add_weight(sizes[1:], "zeros", name="bias"),
            )
            for sizes in pairwise([1, *self.filters])
        ]

    def call(self, pixels: Tensor) -> Tensor:
        (sets, events), side, whole = pixels.shape, self.side, ops.cast(pixels, "int32")
        places = (whole // self.bins * side + whole % self.bins) * sets + ops.arange(sets)[:, None]
        shares = ops.full(sets * events, 1 / events)
        maps = ops.segment_sum(shares, ops.ravel(places), num_segments=side**2 * sets)
        for number, (kernel, bias) in enumerate(self.pairs):
            stride, margins = (1, (1, 1)) if number else (2, (0, 1))
            padded = ops.pad(
                ops.reshape(maps, (-1, side, side, sets)), ((0, 0), margins, margins, (0, 0))
            )
            windows = [slice(first, first + side, stride) for first in range(3)]
            patches = ops.concatenate([padded[:, a, b] for a in windows for b in windows])
            maps = ops.reshape(kernel, (len(patches), -1)).T @ ops.reshape(
                patches, (len(patches), -1)
            )
            side //= 2 * stride
            pooled = ops.max(ops.reshape(maps, (-1, side, 2, side, 2, sets)), axis=(2, 4))
            maps = ops.relu(pooled + bias[:, None, None, None])
        return ops.reshape(maps, (-1, sets)).T

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], self.filters[-1] * (self.side // self.shrinks) ** 2
