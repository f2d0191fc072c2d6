"""The settings that a search may change, and their ranges."""

from dataclasses import dataclass
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from bsmkit.configs.classifier import Recipe


@dataclass(frozen=True)
class Space:
    start: dict[str, Any]
    ranges: dict[str, BaseDistribution]


def settings_at(point: dict[str, Any]) -> dict[str, Any]:
    """A point has `units` for all layers, or for each as `units_0` and so on."""
    layers = [point.get("units") or point[f"units_{k}"] for k in range(point["depth"])]
    others = {key: v for key, v in point.items() if not key.startswith(("depth", "units"))}
    short = {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in others.items()}
    return {"layers": layers, **short}


class _Around:
    """Ranges that are widened, if need be, to hold the recipe that the search starts from."""

    def __init__(self, recipe: Recipe, **more: Any) -> None:
        self.start = recipe.model_dump() | {"depth": len(recipe.layers)} | more
        self.ranges: dict[str, BaseDistribution] = {}

    def between(self, key: str, low: Any, high: Any, log: bool = False) -> None:
        kind = IntDistribution if isinstance(low, int) else FloatDistribution
        self.ranges[key] = kind(min(low, self.start[key]), max(high, self.start[key]), log=log)

    def among(self, key: str, *choices: Any) -> None:
        self.ranges[key] = CategoricalDistribution(list(dict.fromkeys((*choices, self.start[key]))))


def usual_space(recipe: Recipe, inputs: int | None = None) -> Space:
    """Given the number of `inputs`, the search also chooses how many of them to use."""
    space, depth = _Around(recipe, units=max(recipe.layers), inputs=inputs), len(recipe.layers)
    if inputs:
        space.between("inputs", 1, inputs)
    if recipe.optimizer == "lbfgs":  # for small networks, which have only their neurons to choose
        space.between("depth", depth, depth)
        space.between("units", 1, 32, log=True)
    else:
        space.between("depth", 1, 5)
        space.between("units", 16, 512, log=True)
        space.among("activation", "silu", "selu", "relu")
        space.between("dropout", 0.0, 0.5)
        space.between("learning_rate", 1e-4, 3e-2, log=True)
    return Space(space.start, space.ranges)


def multilabel_papers_space(recipe: Recipe) -> Space:
    """Section 4 of the HEPMLC paper, with the batch size, which its table 5 shows was tuned."""
    widths = [*recipe.layers, *[recipe.layers[-1]] * (3 - len(recipe.layers))]
    units = {f"units_{number}": width for number, width in enumerate(widths)}
    space = _Around(recipe, **units)
    space.between("depth", 2, 3)
    for key in units:
        space.between(key, 128, 1024)
    space.among("activation", "relu", "leaky_relu")
    space.between("dropout", 0.1, 0.5)
    space.among("batch_norm", True, False)
    space.among("optimizer", "adam", "nadam")
    space.between("learning_rate", 1e-5, 1e-2, log=True)
    space.between("batch_size", 32, 1024)
    return Space(space.start, space.ranges)
