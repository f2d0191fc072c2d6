"""How well several labels are predicted at once. Weights count, with their signs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.losses import losses_of
from bsmkit.configs.classifier import Recipe

# Of subset accuracy, of the loss and of MCC: table 5 of the HEPMLC paper.
SCORE_WEIGHTS = (0.4, 0.4, 0.2)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole != 0)


def _rates(hits: np.ndarray, predicted: np.ndarray, true: np.ndarray) -> dict[str, np.ndarray]:
    f1 = _ratio(2 * hits, predicted + true)
    return {"precision": _ratio(hits, predicted), "recall": _ratio(hits, true), "f1": f1}


@dataclass(frozen=True)
class Answers:
    """A row for each event, and a column of 0 and 1 for each label."""

    predicted: np.ndarray
    true: np.ndarray
    weights: np.ndarray

    @property
    def right(self) -> np.ndarray:
        """Whether all of an event's labels are."""
        return (self.predicted == self.true).all(axis=1)

    def by_label(self) -> pd.DataFrame:
        cell = 2 * self.true.astype(int) + self.predicted
        tn, fp, fn, tp = (self.weights @ (cell == number) for number in range(4))
        counts = {
            "true_negative": tn,
            "false_positive": fp,
            "false_negative": fn,
            "true_positive": tp,
        }
        accuracy = (tp + tn) / self.weights.sum()
        return pd.DataFrame({"accuracy": accuracy} | _rates(tp, tp + fp, tp + fn) | counts)

    def summary(self) -> dict[str, float]:
        """MCC is of all answers together."""
        labels = self.by_label()
        tn, fp, fn, tp = labels.iloc[:, -4:].sum()
        spread = np.sqrt(abs((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
        return {
            "subset_accuracy": float(np.average(self.right, weights=self.weights)),
            "hamming_loss": float(1 - labels["accuracy"].mean()),
            "mcc": float(_ratio(tp * tn - fp * fn, spread)),
            "macro_f1": float(labels["f1"].mean()),
        }

    def powerset(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each combination of labels as a class: its rates, and the weight of each confusion."""
        both, places = np.unique(
            np.vstack([self.true, self.predicted]), axis=0, return_inverse=True
        )
        names = np.array(["_".join(map(str, row)) for row in both.astype(int)])
        true, predicted = places.reshape(2, -1)
        hits, answered, support = (
            np.bincount(place, weights, len(names))
            for place, weights in (
                (true, self.weights * self.right),
                (predicted, self.weights),
                (true, self.weights),
            )
        )
        rates = pd.DataFrame(
            {"joint_class": names, **_rates(hits, answered, support), "support": support}
        )
        pairs = pd.DataFrame(
            {"true": names[true], "predicted": names[predicted], "weight": self.weights}
        )
        return rates, pairs.groupby(["true", "predicted"], as_index=False).sum()


def custom_score(metrics: dict[str, float]) -> float:
    """From 0 to 1: what the HEPMLC paper's search maximises."""
    terms = metrics["subset_accuracy"], 1 / (1 + metrics["loss"]), (metrics["mcc"] + 1) / 2
    return float(np.dot(SCORE_WEIGHTS, terms))


def metrics_of(recipe: Recipe, logits: np.ndarray, examples: Examples) -> dict[str, float]:
    """The loss and the summary of a network's log-odds, before any calibration."""
    loss = losses_of(recipe, logits, examples).sum() / examples.weights.sum()
    return {
        "loss": float(loss),
        **Answers(logits > 0, examples.targets, examples.weights).summary(),
    }
