"""Figures. Each plot takes its data and an `ax`, and leaves matplotlib's global style alone."""

from typing import TYPE_CHECKING

from bsmkit.support.lazy import exports

if TYPE_CHECKING:
    from bsmkit.plots.balance import Feature, class_counts, feature_histogram, label_counts
    from bsmkit.plots.comparisons import Grid, Line, Lines, Picture, grid, lines, picture, scatter
    from bsmkit.plots.figure import add_header
    from bsmkit.plots.inference import (
        cls_scan,
        correlations,
        impacts,
        likelihood_scan,
        pulls,
        templates,
    )
    from bsmkit.plots.limits import MassCurve, Matrix, heat_map, mass_limits
    from bsmkit.plots.planes import Plane, constraint_plane
    from bsmkit.plots.scores import Rocs, reliability, roc_curves
    from bsmkit.plots.stacks import Distributions, distributions
    from bsmkit.plots.style import styled
    from bsmkit.plots.training import (
        FittedBins,
        fitted_bins,
        importance,
        learning_curves,
        overtraining,
    )

__all__ = [
    "Distributions",
    "Feature",
    "FittedBins",
    "Grid",
    "Line",
    "Lines",
    "MassCurve",
    "Matrix",
    "Picture",
    "Plane",
    "Rocs",
    "add_header",
    "class_counts",
    "cls_scan",
    "constraint_plane",
    "correlations",
    "distributions",
    "feature_histogram",
    "fitted_bins",
    "grid",
    "heat_map",
    "impacts",
    "importance",
    "label_counts",
    "learning_curves",
    "likelihood_scan",
    "lines",
    "mass_limits",
    "overtraining",
    "picture",
    "pulls",
    "reliability",
    "roc_curves",
    "scatter",
    "styled",
    "templates",
]
_MODULES = {
    "balance": ("Feature", "class_counts", "feature_histogram", "label_counts"),
    "comparisons": ("Grid", "Line", "Lines", "Picture", "grid", "lines", "picture", "scatter"),
    "figure": ("add_header",),
    "inference": ("cls_scan", "correlations", "impacts", "likelihood_scan", "pulls", "templates"),
    "limits": ("MassCurve", "Matrix", "heat_map", "mass_limits"),
    "planes": ("Plane", "constraint_plane"),
    "scores": ("Rocs", "reliability", "roc_curves"),
    "stacks": ("Distributions", "distributions"),
    "style": ("styled",),
    "training": ("FittedBins", "fitted_bins", "importance", "learning_curves", "overtraining"),
}
__getattr__ = exports(__name__, {name: file for file, own in _MODULES.items() for name in own})
