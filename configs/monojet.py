"""The config of a study that tells models apart by the shapes of their events."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from bsmkit.configs.arithmetic import is_momentum
from bsmkit.configs.classifier import (
    EVEN_CLASSES,
    ImageRecipe,
    Recipe,
    RecipeChanges,
    check_recipe_changes,
    without_name,
)
from bsmkit.configs.events import EventsConfig, require
from bsmkit.configs.expressions import names_in
from bsmkit.configs.samples import Level
from bsmkit.configs.section import Entries, OneOrMore, Section, WrittenAs
from bsmkit.configs.table import Formula
from bsmkit.configs.units import Fraction

Method = Literal["logistic", "dnn", "image_dnn", "image_cnn", "pooled"]
PAPER_METHODS: list[Method] = ["logistic", "dnn", "image_dnn", "image_cnn"]
IMAGE_METHODS = ("image_dnn", "image_cnn")
PAPERS_SET = 20  # events in an image
_SPLIT = {"folds", "test", "validation"}

# Sections 4.2 to 4.4 of the paper. A seventh of its 70% decides when to stop.
_PAPER = (
    EVEN_CLASSES
    | {"folds": 1, "test": 0.3, "validation": 0.1, "sampling": "all", "activation": "relu"}
    | {"optimizer": "adadelta", "learning_rate": 1.0, "weight_decay": 0.0, "schedule": "constant"}
    | {"epochs": 300, "batch_size": 500, "patience": 10}
)
_OF_A_METHOD: dict[str, dict[str, Any]] = {
    "dnn": {"dropout": 0.2, "patience": 20},
    "image_dnn": {"layers": [20, 20], "dropout": 0.05, "filters": []},
    # The paper gives no sizes for this one.
    "image_cnn": {"layers": [20], "dropout": 0.05, "filters": [4, 8]}
    | {"optimizer": "adam", "learning_rate": 6e-3, "schedule": "cosine", "sampling": "balanced"}
    | {"epochs": 5, "batch_size": 32, "max_steps": 400},
}
_POOLED = (
    EVEN_CLASSES
    | {"folds": 4, "test": 1.0, "validation": 0.0, "sampling": "balanced"}
    | {"embedding": 8, "sparsity": 0.1, "layers": [48, 48], "activation": "silu", "dropout": 0.0}
    | {"optimizer": "adamw", "learning_rate": 1e-2, "weight_decay": 0.1, "schedule": "cosine"}
    | {"epochs": 8, "batch_size": 512, "patience": 15, "max_steps": 10_000}
)

_PaperChanges = Annotated[dict[str, Any], WrittenAs(ImageRecipe)]
SetSizes = Annotated[
    OneOrMore[Annotated[int, Field(ge=1, le=10_000)]], AfterValidator(lambda r: sorted(set(r)))
]


def _rising(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError(f"{list(limits)} is reversed or empty. Write [low, high].")
    return limits


class Image(Section):
    x: str
    """The feature along the first axis."""
    y: str
    """The feature along the second axis."""
    bins: int = Field(default=29, ge=2, le=256)
    """The pixels along each axis."""
    ranges: Entries[Annotated[tuple[float, float], AfterValidator(_rising)]] = {}
    """The lowest and the highest value of each feature."""


class MonojetConfig(EventsConfig):
    study: Literal["monojet"] = "monojet"
    """The kind of study, which a preset sets."""
    events_per_sample: SetSizes = Field(default=[1, 5, 20, 50], min_length=1)
    """The numbers of events that are classified together."""
    methods: OneOrMore[Method] = Field(default=[*PAPER_METHODS, "pooled"], min_length=1)
    """The classifiers to compare."""
    spectators: OneOrMore[str] = []
    """Features that stand in the event tables, and that no classifier sees."""
    drop: OneOrMore[str] = []
    """Features that no classifier of single events sees."""
    image: Image
    """The histogram that the image networks see."""
    pooled_inputs: Entries[Formula] = {}
    """The pooled network's inputs, as expressions of the features."""
    components: Entries[OneOrMore[str]] = {}
    """Sets of features, each of which gets a principal component analysis."""
    scan_events: SetSizes = [1, 2, 5, 10, 20, 50, 100, 200]
    """The set sizes of the accuracy scan."""
    scan_shares: OneOrMore[Fraction] = [0.1, 0.3]
    """The shares of the sample that the accuracy scan tries beside the whole."""
    scan_pair: tuple[str, str] | None = None
    """The two processes whose accuracy is scanned."""
    signal_fractions: OneOrMore[Fraction] = [0.25, 0.5, 0.75]
    """The signal's shares in its mixtures with background."""
    classifier: RecipeChanges = {}
    """Changes to the pooled network's recipe. `recipe: paper` leaves that network out."""
    paper: dict[Literal["dnn", "image_dnn", "image_cnn"], _PaperChanges] = {}
    """Changes to the recipes of the paper's networks."""

    @property
    def used_methods(self) -> list[Method]:
        papers = self.classifier.get("recipe") == "paper"
        return [m for m in dict.fromkeys(self.methods) if not (papers and m == "pooled")]

    @property
    def inputs(self) -> list[str]:
        """The features that the classifiers of single events see."""
        return [name for name in self.features if name not in (*self.spectators, *self.drop)]

    @property
    def optional_features(self) -> list[str]:
        return [
            name for name in self.features if name not in (*self.inputs, self.image.x, self.image.y)
        ]

    @property
    def pooled_formulas(self) -> dict[str, str]:
        """Those whose features are there, and each feature that none of them uses."""
        inputs = set(self.inputs)
        kept = {k: text for k, text in self.pooled_inputs.items() if inputs >= {*names_in(text)}}
        used = {name for text in kept.values() for name in names_in(text)}
        return kept | {name: name for name in self.inputs if name not in used}

    @property
    def usual_set(self) -> PositiveInt:
        """The events in a set where an analysis takes one size: the nearest to the paper's."""
        return min(self.events_per_sample, key=lambda r: max(r / PAPERS_SET, PAPERS_SET / r))

    def recipe(self, method: Method) -> Recipe:
        if method == "pooled":
            return Recipe.model_validate(_POOLED | without_name(self.classifier))
        name = "dnn" if method == "logistic" else method
        own = _OF_A_METHOD[name] | self.paper.get(name, {})
        if method in IMAGE_METHODS:
            return ImageRecipe.model_validate(_PAPER | own | {"bins": self.image.bins})
        return Recipe.model_validate(_PAPER | {"layers": [len(self.inputs)] * 5} | own)

    def processes(self, level: Level | None = None) -> dict[str, list[str]]:
        """Each group's samples at one level; by default, at the furthest that it has."""
        groups: dict[str, dict[Level, list[str]]] = {}
        for name, sample in self.samples.items():
            groups.setdefault(sample.group, {}).setdefault(sample.simulated_to, []).append(name)
        if level:
            return {group: levels[level] for group, levels in groups.items() if level in levels}
        return {group: by.get("detector") or by["parton"] for group, by in groups.items()}

    @model_validator(mode="after")
    def _nothing_is_for_a_search(self) -> Self:
        for key in ("channels", "systematics", "unblind"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key}: only a search has this. Remove it.")
        return self

    @model_validator(mode="after")
    def _features_in_use_exist(self) -> Self:
        require("drop", self.drop, self.features, "feature")
        require("spectators", self.spectators, self.features | self.columns, "feature")
        if not self.inputs:
            raise ValueError("drop: no feature is left. Keep one.")
        for axis, name in (("x", self.image.x), ("y", self.image.y)):
            require(f"image.{axis}", [name], self.features, "feature")
            if name not in self.image.ranges:
                raise ValueError(f'image.ranges: lacks {name}. Add "{name}: [low, high]".')
        for name, text in self.pooled_inputs.items():
            # A preset's feature may have been removed, and still has its label.
            require(
                f"pooled_inputs.{name}", names_in(text), self.features | self.kinematics, "feature"
            )
            if is_momentum(text, {}):
                raise ValueError(f"pooled_inputs.{name}: is a four-momentum. Take a field of it.")
        for name, features in self.components.items():
            require(f"components.{name}", features, self.features | self.kinematics, "feature")
        return self

    @model_validator(mode="after")
    def _recipes_are_sound(self) -> Self:
        recipe = str(self.classifier.get("recipe", "default"))
        require("classifier.recipe", [recipe], ("default", "paper"), "recipe")
        if not self.used_methods:
            raise ValueError("methods: the paper's recipe has no pooled network. List another.")
        if "pooled" not in self.used_methods and (keys := without_name(self.classifier)):
            raise ValueError(
                f"classifier.{next(iter(keys))}: is for the pooled network, which is left out. "
                "Set the other networks under paper."
            )
        for name, changes in self.paper.items():
            if name not in self.used_methods:
                raise ValueError(f"paper.{name}: is not among the methods. Add it, or remove this.")
            if "bins" in changes:
                raise ValueError(f"paper.{name}.bins: has no effect here. Set image.bins.")
        for method in self.used_methods:
            place, own = (
                "classifier" if method == "pooled" else f"paper.{method}",
                self.recipe(method),
            )
            if method == "pooled" and (own.test != 1 or own.folds < 2):
                raise ValueError(
                    f"{place}: every event is scored, so keep test: 1 and 2 folds or more."
                )
            if method != "pooled" and own.model_dump(include=_SPLIT) != {
                k: _PAPER[k] for k in _SPLIT
            }:
                raise ValueError(f"{place}: the methods share one split. Leave it as it is.")
            sections: dict[Any, dict[str, Any]] = dict(self.paper)
            changes = self.classifier if method == "pooled" else sections.get(method, {})
            try:
                check_recipe_changes(own, changes, has_classes=method == "pooled")
            except ValueError as error:
                raise ValueError(f"{place}.{error}") from None
        return self

    @model_validator(mode="after")
    def _samples_can_be_compared(self) -> Self:
        for name in self.groups("data"):
            raise ValueError(
                f"samples.{name}: this study takes no data. Use bsmkit identify on it."
            )
        for level in ("detector", "parton"):
            for names in self.processes(level).values():
                blank = [name for name in names if self.samples[name].cross_section is None]
                if blank and len(names) > 1:
                    raise ValueError(
                        f"samples: no cross_section for {', '.join(blank)}, so the shares in the "
                        "group are unknown. Give each one, or list the files in one sample."
                    )
        trained = dict.fromkeys(sample.group for sample in self.samples.values() if sample.train)
        if self.samples and len(trained) < 2:
            raise ValueError("samples: there is only one process to train on. Add a second.")
        require("scan_pair", self.scan_pair or (), trained, "process")
        if self.scan_pair and len(set(self.scan_pair)) == 1:
            raise ValueError("scan_pair: names one process twice. Name two.")
        return self
