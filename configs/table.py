"""The config of a study that classifies the rows of one table."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from bsmkit.configs.arithmetic import check_formulas
from bsmkit.configs.classifier import (
    EVEN_CLASSES,
    Recipe,
    RecipeChanges,
    check_recipe_changes,
    without_name,
)
from bsmkit.configs.expressions import names_in
from bsmkit.configs.look import Look
from bsmkit.configs.section import Entries, OneOrMore, Section
from bsmkit.configs.units import Fraction
from bsmkit.support.errors import suggest

LARGE_TABLE = 200_000  # rows
CONTRASTS = 24
MOST_LABELS = 30

TABLE_RECIPES: dict[str, dict[str, Any]] = {
    # The HIGGS benchmark's model. Its selection part is a quarter of what the test part leaves.
    "paper": EVEN_CLASSES
    | {"folds": 1, "test": 0.0, "validation": 0.25, "sampling": "all"}
    | {"layers": [3], "activation": "tanh", "dropout": 0.0, "weight_decay": 0.0}
    | {"loss": "squared", "optimizer": "lbfgs", "epochs": 1000, "patience": 100}
    | {"learning_rate": 1e-2, "batch_size": 256, "schedule": "plateau"},
    "default": EVEN_CLASSES
    | {"folds": 10, "test": 1.0, "validation": 0.0, "sampling": "balanced"}
    | {"embedding": 12, "sparsity": 0.28}
    | {"layers": [48, 48], "activation": "silu", "dropout": 0.25, "weight_decay": 0.07}
    | {"optimizer": "adamw", "epochs": 20, "patience": 15, "max_steps": 15_000}
    | {"learning_rate": 4e-2, "batch_size": 128, "schedule": "cosine"},
}
MULTILABEL_RECIPES: dict[str, dict[str, Any]] = {
    # Table 5 of the HEPMLC paper. Its validation part is 15 of the 85% that the test part leaves.
    "paper": EVEN_CLASSES
    | {"folds": 1, "test": 0.0, "validation": 15 / 85, "sampling": "all", "yeo_johnson": True}
    | {"layers": [875, 938, 402], "activation": "relu", "batch_norm": True, "dropout": 0.117}
    | {"loss": "focal", "optimizer": "adam", "weight_decay": 0.0, "epochs": 500, "patience": 15}
    | {"learning_rate": 3e-4, "batch_size": 781, "schedule": "constant"},
    "default": EVEN_CLASSES
    | {"folds": 4, "test": 0.2, "validation": 0.0, "sampling": "balanced"}
    | {"embedding": 8, "layers": [64, 64, 64], "activation": "silu", "dropout": 0.0}
    | {
        "optimizer": "adamw",
        "weight_decay": 0.1,
        "epochs": 100,
        "patience": 15,
        "max_steps": 30_000,
    }
    | {"learning_rate": 1e-2, "batch_size": 128, "schedule": "cosine"},
}
# With rows to spare, one larger network with little regularisation beats several small ones.
_FOR_A_LARGE_TABLE = (
    {"folds": 1, "test": 0.05, "embedding": 16, "sparsity": 0.0, "weight_decay": 0.1}
    | {"layers": [192, 128, 64], "dropout": 0.0}
    | {"epochs": 10, "learning_rate": 5e-3, "batch_size": 1024}
)
_FOR_SHARP_EDGES = {"embedding": 8, "epochs": 100, "max_steps": 30_000}


def _uses_a_column(text: str) -> str:
    if not names_in(text):
        raise ValueError(f'"{text}" uses no column. Remove it.')
    return text


Formula = Annotated[str, AfterValidator(_uses_a_column)]


class TableConfig(Section):
    study: Literal["table"] = "table"
    """The kind of study, which a preset sets."""
    version: Literal[1] = 1
    """The format of the config."""
    seed: NonNegativeInt = 1
    """Decides the split and the training."""
    table: str
    """The CSV, TSV or Parquet file, relative to the config."""
    label: OneOrMore[str] = Field(min_length=1, max_length=MOST_LABELS)
    """The column with the two classes. Several make it multilabel."""
    signal: str | None = None
    """The label of the signal, where that is not plain from the two labels."""
    weight: str | None = None
    """The column of weights."""
    id: str | None = None
    """A column that `predict` passes on."""
    keep: OneOrMore[str] = []
    """The only features: names, positions or patterns."""
    also: OneOrMore[str] = []
    """Features beside the usual ones."""
    drop: OneOrMore[str] = []
    """Columns to leave out."""
    columns: list[str] = []
    """Names for the feature columns in their order, whatever the table calls them."""
    objects: Entries[Formula] = {}
    """Named expressions of the columns, for the features to use."""
    features: Entries[Formula] = {}
    """The networks' inputs, as expressions of the columns and objects."""
    inputs: OneOrMore[str] = []
    """The features that the networks see; by default all. The split does not depend on it."""
    contrasts: int | None = Field(default=None, ge=0, le=256)
    """How many ratios or differences of correlated inputs are added."""
    test: Fraction | None = None
    """The share that is held out; by default 0.15, or 0.2 for the paper's binary recipe."""
    threshold: Fraction = 0.5
    """The score at which rates are reported."""
    efficiencies: OneOrMore[Fraction] = [0.5, 0.8, 0.9]
    """The signal efficiencies to find thresholds for."""
    rejections: OneOrMore[Fraction] = [0.9, 0.99]
    """The background rejections to find thresholds for."""
    update: str | None = None
    """A saved model, from which the training goes on."""
    classifier: RecipeChanges = {}
    """The networks and their training."""
    plots: Look = Look()
    """How the figures look."""

    @property
    def recipe_name(self) -> str:
        return str(self.classifier.get("recipe", "default"))

    @property
    def is_multilabel(self) -> bool:
        return len(self.label) > 1

    @property
    def changes(self) -> dict[str, Any]:
        """The user's own settings of the recipe."""
        return without_name(self.classifier)

    @property
    def test_share(self) -> float:
        return self.test or (
            0.2 if self.recipe_name == "paper" and not self.is_multilabel else 0.15
        )

    def contrast_count(self, rows: int) -> int:
        """A preset's features, or many rows, make them needless."""
        usual = self.recipe_name == "default" and rows <= LARGE_TABLE and not self.features
        return CONTRASTS * usual if self.contrasts is None else self.contrasts

    def recipe(self, rows: int) -> Recipe:
        """The named recipe for a table of this size, with the user's changes."""
        own = (MULTILABEL_RECIPES if self.is_multilabel else TABLE_RECIPES)[self.recipe_name]
        if self.recipe_name == "default" and rows > LARGE_TABLE:
            own = own | _FOR_A_LARGE_TABLE | (_FOR_SHARP_EDGES if self.is_multilabel else {})
        return Recipe.model_validate(own | self.changes)

    @model_validator(mode="after")
    def _classifier_is_a_recipe(self) -> Self:
        if (name := self.recipe_name) not in TABLE_RECIPES:
            known = suggest(name, TABLE_RECIPES)
            raise ValueError(f'classifier.recipe: "{name}" is no recipe. {known}')
        for recipe in (self.recipe(0), self.recipe(LARGE_TABLE + 1)):
            if not (recipe.test or recipe.validation):
                raise ValueError("classifier: calibration needs a test or validation share.")
        return self

    @model_validator(mode="after")
    def _reject_ineffective_settings(self) -> Self:
        if self.changes.get("inputs", "plain") != "plain":
            raise ValueError(
                "classifier.inputs: a table's columns are always plain inputs. Remove it, and "
                "write any transformation under features."
            )
        if self.is_multilabel:
            # A stored run lists the default working points too, so only other values count.
            written = {*self.model_dump(exclude_defaults=True)}
            written |= {f"classifier.{key}" for key in self.changes}
            for key in ("efficiencies", "rejections", "classifier.signal_share"):
                if key in written:
                    raise ValueError(f"{key}: has no effect with several labels. Remove it.")
        if self.objects and not self.features:
            raise ValueError("objects: have no effect without features. Add those, or remove them.")
        if not self.update:  # an update is checked against the saved model's recipe
            try:
                check_recipe_changes(self.recipe(0), self.changes)
            except ValueError as error:
                raise ValueError(f"classifier.{error}") from None
        return self

    @model_validator(mode="after")
    def _formulas_fit_together(self) -> Self:
        if bool(self.columns) != bool(self.features):
            raise ValueError("columns and features go together: the features use those names.")
        if self.features and self.contrasts:
            raise ValueError("contrasts are for a table without features. Write them as features.")
        check_formulas(self.columns, self.objects, self.features)
        return self
