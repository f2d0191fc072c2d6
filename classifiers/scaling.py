"""The offset and scale of a network's inputs, from its training events."""

import numpy as np

from bsmkit.classifiers.forward import yeo_johnson
from bsmkit.configs.classifier import ImageRecipe, Recipe

POWERS = (-0.5, 2.5)
NEAREST_TO_A_POLE = 0.02


def scaling(values: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, ...]:
    """The first layer's fixed weights."""
    if isinstance(recipe, ImageRecipe):
        return ()
    if recipe.embedding:
        return starts_and_slopes(values, recipe.embedding)
    if not recipe.yeo_johnson:
        return mean_and_scale(values)
    powers = np.array([_power(column[~np.isnan(column)]) for column in values.T.astype(float)])
    return *mean_and_scale(yeo_johnson(np, values.astype(float), powers)), powers


def _power(values: np.ndarray) -> float:
    """The most likely one, among those that single precision can bear."""
    from scipy.optimize import minimize_scalar
    from scipy.stats import yeojohnson_llf

    if len(np.unique(values)) < 3:
        return 1.0
    best = minimize_scalar(lambda power: -yeojohnson_llf(power, values), bounds=POWERS).x
    pole = 2 * round(best / 2)
    return float(best if abs(best - pole) > NEAREST_TO_A_POLE else pole + NEAREST_TO_A_POLE)


def mean_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For zero mean and unit variance. An input that never varies is switched off."""
    present = np.ma.masked_invalid(values.astype(np.float64))
    mean, spread = present.mean(axis=0).filled(0.0), present.std(axis=0).filled(0.0)
    varies = spread > 1e-7 * np.abs(mean)
    return mean, varies / np.where(varies, spread, 1)


def starts_and_slopes(values: np.ndarray, pieces: int) -> tuple[np.ndarray, np.ndarray]:
    """Pieces that hold equal numbers of events, so that no unit or outlier matters."""
    levels, knots = np.linspace(0, 1, pieces + 1), []
    for column in values.T.astype(np.float64):
        present = column[~np.isnan(column)]
        distinct = np.unique(np.quantile(present, levels)) if len(present) else np.zeros(1)
        knots.append(np.interp(levels, np.linspace(0, 1, len(distinct)), distinct))
    edges = np.transpose(knots)
    widths = np.diff(edges, axis=0)
    varies = widths > 1e-30
    return edges[:-1], varies / np.where(varies, widths, 1)
