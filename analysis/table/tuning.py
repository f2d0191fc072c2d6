"""Rating a recipe on a table, without its test part."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.feature_selection import mutual_info_classif

from bsmkit.analysis.table.data import read_table
from bsmkit.classifiers.metrics import roc
from bsmkit.classifiers.multilabel import custom_score, metrics_of
from bsmkit.classifiers.spaces import multilabel_papers_space, usual_space
from bsmkit.classifiers.splits import split
from bsmkit.classifiers.training import History, Trainer
from bsmkit.classifiers.tuning import trial_recipe
from bsmkit.configs import TableConfig
from bsmkit.configs.classifier import Recipe
from bsmkit.support.digest import code_digest, digest

JUDGED = 0.25  # of the rows outside the test part
RANKING_ROWS = 10_000


class TableJudge:
    """Trains one network on so many of the most telling inputs, and gives minus its AUC.

    For several labels it takes all inputs, and gives minus the custom score.
    """

    def __init__(self, config: TableConfig) -> None:
        self._config, self._data = config, read_table(config)
        data = self._data
        self._contrasts = config.contrast_count(len(data.inputs))
        self.recipe = trial_recipe(data.recipe, JUDGED)
        parts = split(data.learning.events, self.recipe, config.seed)
        self._judged, training = data.learning[parts.is_test], data.learning[~parts.is_test]
        some = training.sampled(RANKING_ROWS)
        self._ranked = np.arange(data.inputs.shape[1])
        if config.is_multilabel:
            papers = config.recipe_name == "paper"
            self.space = (multilabel_papers_space if papers else usual_space)(self.recipe)
        else:
            values = np.nan_to_num(data.inputs[some.rows]).astype(float)
            telling = mutual_info_classif(values, some.labels, random_state=0)
            self._ranked = np.argsort(-telling, kind="stable")
            self.space = usual_space(self.recipe, len(self._ranked))
        self.key = digest(
            code_digest("classifiers", "analysis/table", libraries=("keras", "optuna")),
            [self.recipe.model_dump(), config.seed, self._contrasts, data.inputs, data.learning],
        )

    def __call__(self, changes: dict[str, Any], on_epoch: Callable[[History], None]) -> float:
        data, judged, chosen = self._data, self._judged, self._chosen(changes)
        recipe = Recipe(**self.recipe.model_dump() | _without_inputs(changes))
        fewer = replace(data, inputs=data.inputs[:, chosen])
        trainer = Trainer(fewer.contrasted(self._contrasts).inputs, recipe)
        weights, _ = trainer.fit(data.learning, 0, self._config.seed, on_epoch)
        logits = trainer.logits(weights, judged)
        if judged.task:
            return -custom_score(metrics_of(recipe, logits, judged))
        return -roc(logits, judged.labels, judged.weights).auc

    def block(self, best: dict[str, Any]) -> dict[str, Any]:
        """The whole config, since the split depends on which columns are features."""
        config = self._config
        return config.model_dump(exclude_defaults=True) | {
            "study": config.study,
            "seed": config.seed,
            "test": config.test_share,
            "inputs": [self._data.input_names[number] for number in self._chosen(best)],
            "classifier": config.classifier | _without_inputs(best),
        }

    def _chosen(self, settings: dict[str, Any]) -> np.ndarray:
        return np.sort(self._ranked[: settings.get("inputs")])


def _without_inputs(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "inputs"}
