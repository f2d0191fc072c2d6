"""The Keras model and the optimiser of a recipe."""

from bsmkit.classifiers.backend import keras
from bsmkit.classifiers.forward import BATCH_NORM_EPSILON
from bsmkit.classifiers.image_layers import Convolutions, DenseOnHistogram
from bsmkit.classifiers.layers import Embed, HashDropout, Standardise
from bsmkit.configs.classifier import ImageRecipe, Recipe

# Kernels are drawn outside Keras, which would compile a generator for each shape.
_UNSET = {"kernel_initializer": "zeros"}
# Every Keras optimiser decouples its weight decay, so Adam with a decay is AdamW.
_OPTIMIZERS = {"adam": "Adam", "adamw": "Adam", "nadam": "Nadam", "adadelta": "Adadelta"}


def build_model(recipe: Recipe, width: int, outputs: int = 1) -> keras.Model:
    layers = [keras.Input((width,)), *_first_layers(recipe)]
    for units in recipe.layers:
        if len(layers) == 1 and isinstance(recipe, ImageRecipe):
            layers.append(DenseOnHistogram(recipe.bins, units, recipe.activation, **_UNSET))
        else:
            layers.append(keras.layers.Dense(units, recipe.activation, **_UNSET))
        if recipe.batch_norm:
            layers.append(keras.layers.BatchNormalization(epsilon=BATCH_NORM_EPSILON))
        if recipe.dropout:
            layers.append(HashDropout(recipe.dropout))
    return keras.Sequential([*layers, keras.layers.Dense(outputs, **_UNSET)])


def _first_layers(recipe: Recipe) -> list[keras.layers.Layer]:
    if not isinstance(recipe, ImageRecipe):
        return [Embed(recipe.embedding) if recipe.embedding else Standardise(recipe.yeo_johnson)]
    return [Convolutions(recipe.bins, recipe.filters)] if recipe.filters else []


def build_optimizer(recipe: Recipe, model: keras.Model) -> keras.optimizers.Optimizer:
    kind = getattr(keras.optimizers, _OPTIMIZERS.get(recipe.optimizer, "Adam"))
    optimizer = kind(recipe.learning_rate, weight_decay=recipe.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    optimizer.build(model.trainable_variables)
    return optimizer
