"""The settings of the classifiers. A recipe is a set of defaults for them."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PositiveFloat, PositiveInt, model_validator

from bsmkit.configs.section import OneOrMore, Section, WrittenAs
from bsmkit.support import bounds

MAX_REPEATS = 20


class Recipe(Section):
    """All that decides what a network learns from given events."""

    folds: int = Field(ge=1, le=20)
    """The `test` events fall into so many folds, each scored by a network of its own."""
    test: float = Field(ge=0, le=1)
    """The share of all events that is scored. The rest is only learned from."""
    validation: float = Field(ge=0, lt=1)
    """The share of all events that decides when to stop. With 0, every epoch is run."""
    inputs: Literal["raw", "physical", "plain"]
    """`physical` drops azimuths, mirrors η and takes asinh; `raw` has 0 for what is missing."""
    embedding: int = Field(default=0, ge=0, le=64)
    """The pieces of each input's learned piecewise-linear functions. 0 standardises it instead."""
    yeo_johnson: bool = False
    """Whether a power transform makes each input more Gaussian before it is standardised."""
    sparsity: float = Field(default=0.0, ge=0)
    """How hard inputs that do not help are switched off."""
    layers: list[Annotated[int, Field(ge=1, le=bounds.UNITS)]] = Field(
        min_length=1, max_length=bounds.LAYERS
    )
    """The units of each hidden layer."""
    activation: Literal["selu", "silu", "relu", "leaky_relu", "tanh"]
    """The function after each hidden layer."""
    batch_norm: bool = False
    """Whether batch normalisation follows each activation."""
    dropout: float = Field(ge=0, lt=1)
    """The share of units that each step leaves out."""
    optimizer: Literal["adam", "nadam", "adamw", "adadelta", "lbfgs"]
    """What minimises the loss."""
    loss: Literal["entropy", "squared", "focal"] = "entropy"
    """Cross-entropy, squared error or the focal loss."""
    gamma: float = Field(default=2.0, ge=0)
    """The focal loss's power."""
    learning_rate: PositiveFloat
    """The optimiser's rate, before the schedule changes it."""
    weight_decay: float = Field(ge=0)
    """How fast the kernels shrink towards zero."""
    l1: float = Field(default=0.0, ge=0)
    """The factor on the kernels' summed sizes, which the loss gains."""
    l2: float = Field(default=0.0, ge=0)
    """The factor on the kernels' summed squares, which the loss gains."""
    batch_size: int = Field(ge=2, le=bounds.BATCH_SIZE)
    """The events in a step."""
    schedule: Literal["constant", "plateau", "cosine"]
    """How the learning rate falls."""
    epochs: int = Field(ge=1, le=bounds.EPOCHS)
    """The most passes over the events."""
    max_steps: PositiveInt = 100_000
    """The most steps of balanced sampling, which shortens its epochs to keep within them."""
    patience: PositiveInt
    """The epochs without gain before training stops."""
    plateau: PositiveInt = 5
    """The epochs without gain after which the `plateau` schedule cuts the rate."""
    sampling: Literal["all", "balanced"]
    """`all` takes each event once an epoch; `balanced` draws them by the root of their weight."""
    weight_power: float = Field(ge=0, le=2)
    """An event of weight w counts as sign(w) |w|^power in training."""
    signal_share: float = Field(gt=0, le=0.5)
    """The signals' part of the training weight. The log-odds are corrected for it."""

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if self.validation + self.test / self.folds >= 1:
            raise ValueError("no event is left to train on. Lower test, or take more folds.")
        if self.yeo_johnson and self.embedding:
            raise ValueError("yeo_johnson: an embedding has no use for it. Set embedding: 0.")
        if sum(a * b for a, b in pairwise(self.layers)) > bounds.NETWORK_WEIGHTS:
            raise ValueError(
                f"layers: have over {bounds.NETWORK_WEIGHTS:,} weights. Take fewer or smaller ones."
            )
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class ImageRecipe(Recipe):
    """For a network that sees a histogram. Its inputs are the numbers of its events' pixels."""

    bins: int = Field(ge=2, le=256)
    """The pixels along each of the two axes, which `image.bins` sets."""
    filters: list[Annotated[int, Field(ge=1, le=bounds.FILTERS)]] = Field(max_length=4)
    """The filters of each convolution, which a pooling follows."""


class NamedRecipe(Recipe):
    """A recipe by its name, with changes to any of its settings."""

    recipe: Literal["default", "paper"] = "default"
    """The set of defaults for the other settings."""


RecipeChanges = Annotated[dict[str, Any], WrittenAs(NamedRecipe)]


def without_name(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that a `classifier` section makes to the recipe that it names."""
    return {key: value for key, value in settings.items() if key != "recipe"}


def check_recipe_changes(
    recipe: Recipe, changed_keys: Collection[str], *, has_classes: bool = False
) -> None:
    """Raise ValueError if a setting that the user wrote has no effect in `recipe`.

    Args:
        recipe: The effective recipe, with the user's changes applied.
        changed_keys: The settings that the user wrote.
        has_classes: Whether the network has one softmax output for each class.
    """
    is_lbfgs = recipe.optimizer == "lbfgs"
    if is_lbfgs and recipe.batch_norm and {"optimizer", "batch_norm"} & set(changed_keys):
        raise ValueError(
            "batch_norm: optimizer lbfgs does not update its statistics. Change one of the two."
        )
    step_keys = ("learning_rate", "weight_decay", "batch_size", "schedule", "plateau", "max_steps")
    image_keys = ("inputs", "embedding", "yeo_johnson")
    never_stops = not recipe.validation
    rules = [
        (
            has_classes,
            ("inputs", "loss", "gamma", "signal_share"),
            "in a network of several classes",
        ),
        (isinstance(recipe, ImageRecipe), image_keys, "in an image network"),
        (is_lbfgs, step_keys, "with optimizer: lbfgs"),
        (recipe.loss != "focal", ("gamma",), "without loss: focal"),
        (recipe.sampling != "balanced", ("max_steps",), "without sampling: balanced"),
        (recipe.schedule != "plateau", ("plateau",), "without schedule: plateau"),
        (never_stops, ("patience", "plateau"), "with validation: 0"),
        (never_stops and recipe.schedule == "plateau", ("schedule",), "with validation: 0"),
        (recipe.plateau >= recipe.patience, ("plateau",), "unless it is below patience"),
    ]
    for applies, keys, condition in rules:
        for key in keys:
            if applies and key in changed_keys:
                raise ValueError(f"{key}: has no effect {condition}. Remove it, or change that.")


EVEN_CLASSES = {"inputs": "plain", "weight_power": 1.0, "signal_share": 0.5}
RECIPES: dict[str, dict[str, Any]] = {
    # Section IV and table 1 of arXiv:1912.04220.
    "paper": {
        "folds": 1,
        "test": 0.5,
        "validation": 0.2,
        "inputs": "raw",
        "layers": [352, 352, 352],
        "activation": "selu",
        "dropout": 0.1,
        "optimizer": "nadam",
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
        "batch_size": 2048,
        "schedule": "plateau",
        "epochs": 1000,
        "patience": 15,
        "plateau": 5,
        "sampling": "all",
        "weight_power": 1.0,
        "signal_share": 0.5,
        "repeats": 1,
        "combined": False,
        "parameterised": False,
    },
    "default": {
        "folds": 4,
        "test": 1.0,
        "validation": 0.0,
        "inputs": "physical",
        "embedding": 6,
        "sparsity": 1.0,
        "layers": [48, 48],
        "activation": "silu",
        "dropout": 0.2,
        "optimizer": "adamw",
        "learning_rate": 6e-3,
        "weight_decay": 0.3,
        "batch_size": 256,
        "schedule": "cosine",
        "epochs": 6,
        "patience": 15,
        "sampling": "balanced",
        # A bin's variance is Σw from counting plus Σw² from simulation: halfway between the two.
        "weight_power": 1.5,
        # A limit is set where signal is as common as background, far from most of the latter.
        "signal_share": 0.001,
        "repeats": 2,
        "combined": True,
        "parameterised": True,
    },
}


def _find_changed_keys(values: Mapping[str, Any]) -> list[str]:
    """Return the keys that the user wrote. A dump of a whole recipe also holds its defaults."""
    if not any(defaults.keys() - {"repeats"} <= values.keys() for defaults in RECIPES.values()):
        return list(values)
    field_defaults = {name: field.default for name, field in Recipe.model_fields.items()}
    sources = (field_defaults, *RECIPES.values())
    return [key for key, value in values.items() if all(s.get(key) != value for s in sources)]


class ClassifierSettings(NamedRecipe):
    """A recipe with the user's changes, and which classifiers a study trains."""

    test: float = Field(gt=0, le=1)
    """The share of all events that is scored. The rest is only learned from."""
    features: OneOrMore[str] | None = None
    """Names or patterns, as "jet*", or "!ht" to omit one; by default all, or `paper_features`."""
    paper_features: OneOrMore[str] = ["*"]
    """The features that `recipe: paper` takes."""
    repeats: int = Field(ge=1, le=MAX_REPEATS)
    """How often the training is repeated with other folds. The log-odds are averaged."""
    combined: bool
    """Whether one network also learns all training signals together."""
    parameterised: bool
    """Whether each family gets a network that takes the mass as an input."""
    leave_one_out: bool = False
    """Whether each signal gets a combined network that never saw it."""
    baselines: OneOrMore[Literal["logistic", "trees"]] = []
    """Simpler classifiers to compare with."""

    @model_validator(mode="wrap")
    @classmethod
    def _apply_recipe_defaults(cls, values: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(values, Mapping):
            return handler(values)
        defaults = RECIPES.get(str(values.get("recipe")), RECIPES["default"])
        settings = handler(defaults | dict(values))
        check_recipe_changes(settings, _find_changed_keys(values))
        # With `exclude_unset`, a dump then omits the defaults, so a config that extends it can
        # still select another recipe.
        settings.model_fields_set.intersection_update(values)
        return settings

    @property
    def training(self) -> Recipe:
        return Recipe(**self.model_dump(include=set(Recipe.model_fields)))
