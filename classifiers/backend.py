"""Keras on its JAX backend, and the one module that compiles for it."""

import os
import sys
from collections.abc import Callable
from threading import Lock
from typing import Any

# The training loop is written for JAX. The variable also overrides ~/.keras/keras.json.
if "keras" not in sys.modules:
    os.environ["KERAS_BACKEND"] = "jax"

import jax
import keras

from bsmkit.classifiers.fused import XLA_OPTIONS
from bsmkit.support.errors import InputError

__all__ = ["TRACING", "compiled", "keras", "on_device", "value_and_grad"]

if keras.backend.backend() != "jax":
    raise InputError(
        f"Keras was already imported with the {keras.backend.backend()} backend, and bsmkit trains "
        "on JAX. Restart Python with KERAS_BACKEND=jax, or run the bsmkit command."
    )

value_and_grad = jax.value_and_grad
on_device = jax.device_put

TRACING = Lock()  # Keras layers are not safe to build or trace from two threads


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile once for each shape of the arguments, however many threads call."""
    jitted, programs = jax.jit(function, compiler_options=XLA_OPTIONS), {}
    compiling = Lock()

    def call(*arguments: Any) -> Any:
        shapes = tuple(leaf.shape for leaf in jax.tree.leaves(arguments))
        if shapes not in programs:
            with compiling:
                if shapes not in programs:
                    with TRACING:
                        lowered = jitted.lower(*arguments)
                    programs[shapes] = lowered.compile()
        return programs[shapes](*arguments)

    return call
