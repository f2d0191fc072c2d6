"""Limits, significances and fits of pyhf models."""

from bsmkit.stats.diagnostics import fit, impacts
from bsmkit.stats.fit_results import Fit, Impact
from bsmkit.stats.inference import cls, significance, upper_limit
from bsmkit.stats.results import ActiveBound, Band, CLs, Limit, Significance, ToyCount
from bsmkit.stats.workspace import load_model

__all__ = [
    "ActiveBound",
    "Band",
    "CLs",
    "Fit",
    "Impact",
    "Limit",
    "Significance",
    "ToyCount",
    "cls",
    "fit",
    "impacts",
    "load_model",
    "significance",
    "upper_limit",
]
