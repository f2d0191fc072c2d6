"""Keras networks, scikit-learn baselines, metrics and saved models."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.classifiers.model import Classifier, load_classifier

__all__ = ["Classifier", "load_classifier"]
__getattr__ = exports(__name__, dict.fromkeys(__all__, "model"))
