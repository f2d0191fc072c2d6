"""Going on from a saved model, with the rows that it kept so as not to forget them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bsmkit.analysis.table.kept_rows import EXAMPLE_COLUMNS, load_kept_rows
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.model import Classifier, load_classifier
from bsmkit.configs import TableConfig
from bsmkit.configs.classifier import Recipe, check_recipe_changes
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

# With no earlier rows to hold them in place, weights must move little.
RATE_FACTORS = {True: 0.3, False: 0.03}
_FREE = {"learning_rate", "epochs", "max_steps", "patience", "batch_size", "weight_decay"}


@dataclass(frozen=True)
class Earlier:
    model: Classifier
    kept: dict[str, np.ndarray]

    def open_table(self, config: TableConfig) -> Table:
        """Open the new table, with its columns spelled as in the model's first table."""
        table, context = Table(Path(config.table)), self.model.context
        table.respell_columns([*context["names"], *context["features"], *context["labels"]])
        return table

    def inherited(self, config: TableConfig) -> TableConfig:
        """The split stays the model's, so that no row which trained it becomes a test row."""
        context, origin = self.model.context, config.update
        table = self.open_table(config)
        if {table.find(name, "the label") for name in config.label} != set(context["labels"]):
            raise InputError(
                f"{origin}: has the labels {', '.join(context['labels'])}. Give those."
            )
        fixed = {
            "seed",
            "test",
            "keep",
            "drop",
            "features",
            "inputs",
            "contrasts",
            "signal",
        }
        given = (fixed & config.model_fields_set) | (config.classifier.keys() - _FREE)
        if given:
            raise InputError(
                f"{origin}: an update keeps the model's features, split and architecture. "
                f"Remove {', '.join(sorted(given))}."
            )
        for name in config.also:
            if table.find(name, "--also") not in context["features"]:
                raise InputError(
                    f'{origin}: an update cannot add the feature "{name}". Remove it from --also.'
                )
        own = {"label": context["labels"], "seed": self.model.seed, "test": context["test"]}
        usual = {"weight": context["weight"], "threshold": context.get("threshold")}
        usual["id"] = context["id"] if context["id"] in table.names else None
        own |= {k: v for k, v in usual.items() if v and k not in config.model_fields_set}
        return config.model_copy(update=own)

    def recipe(self, config: TableConfig) -> Recipe:
        first_rate = self.model.context["learning_rate"]
        gentler = {"learning_rate": first_rate * RATE_FACTORS[bool(self.kept)]}
        try:
            recipe = Recipe.model_validate(
                self.model.recipe.model_dump() | gentler | config.changes
            )
            check_recipe_changes(recipe, config.changes)
        except ValueError as error:
            raise InputError(f"{config.update}, classifier: {error}") from None
        return recipe

    def kept_beside(self, new: Examples) -> tuple[np.ndarray, Examples]:
        """Their features, and the kept rows as they follow the new, which replace their equals."""
        if not self.kept:
            return np.empty((0, len(self.model.features)), np.float32), new[:0]
        own = ~np.isin(self.kept["events"], new.events)
        events, process, weights = (self.kept[name][own] for name in EXAMPLE_COLUMNS)
        rows, parameters = len(new) + np.arange(own.sum()), np.empty((own.sum(), 0))
        return self.kept["values"][own], Examples(
            rows, events, process, weights, parameters, new.task
        )


def load_earlier(folder: Path, out: Path) -> Earlier:
    model = load_classifier(folder)
    if "labels" not in model.context:
        raise InputError(f"{folder}: was not trained on a table, so a table cannot update it.")
    if folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: holds the model that is updated. Choose another output folder.")
    return Earlier(model, load_kept_rows(folder))
