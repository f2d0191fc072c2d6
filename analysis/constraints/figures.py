"""Looking at labelled points: planes of two parameters, and how balanced the labels are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np

from bsmkit.analysis.constraints.points import PathName
from bsmkit.analysis.constraints.samples import Group, sampled
from bsmkit.analysis.constraints.surrogates import requires_higgs_label
from bsmkit.configs.look import Style
from bsmkit.constraints.catalogue import model_of
from bsmkit.constraints.classes import ALLOWED, class_name, failed
from bsmkit.constraints.exact import DRAWN, LABEL
from bsmkit.constraints.surrogate import HIGGS
from bsmkit.plots.balance import (
    MOST_CLASSES,
    Feature,
    class_counts,
    feature_histogram,
    label_counts,
)
from bsmkit.plots.figure import Panel, columns_for, draw_to
from bsmkit.plots.planes import Plane, constraint_plane
from bsmkit.support.errors import InputError
from bsmkit.support.tables import Table

# The paper accepts 6 : 1 between its largest and its smallest joint class.
LOPSIDED = 10


@dataclass(frozen=True)
class Balance:
    """Of the physical points that have every label."""

    rows: int
    passed: dict[str, int]
    classes: dict[str, int]
    advice: str | None
    """Which scan would mend a lopsided table."""
    figures: list[Path]


def plane(
    table: PathName,
    x: str,
    y: str,
    out: PathName,
    *,
    labels: Sequence[str] = (),
    style: Style = "neutral",
) -> list[Path]:
    """Draw two columns, coloured by the constraint that fails. Returns the PNG and the PDF."""
    source, path = Table(Path(table)), Path(out)
    if path.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{path}: end its name in .png or .pdf. Both are written.")
    axes = [_column(source, name, "an axis") for name in (x, y)]
    names, groups = sampled(source, axes, labels)
    if not labels and HIGGS not in names and requires_higgs_label(source.names):
        groups = [replace(group, is_complete=False) for group in groups]

    def points(chosen: list[Group]) -> np.ndarray:
        return np.vstack([np.empty((0, 2)), *(group.values for group in chosen)])

    def failing(count: range) -> list[Group]:
        return [group for group in groups if group.failing.bit_count() in count]

    every = max(len(names), 2)
    data = Plane(
        axes=(x, y),
        allowed=points([g for g in failing(range(1)) if g.is_complete]),
        undecided=points([g for g in failing(range(1)) if not g.is_complete]),
        only={
            name.removeprefix(LABEL): points([g for g in groups if g.failing == 2**place])
            for place, name in enumerate(names)
        },
        several=points(failing(range(2, every))),
        every=points(failing(range(every, every + 1))),
    )
    return draw_to(path.with_suffix(""), style, [(constraint_plane, data)], (9.5, 6))


def balance(
    table: PathName,
    out: PathName,
    *,
    labels: Sequence[str] = (),
    features: Sequence[str] = (),
    style: Style = "neutral",
) -> Balance:
    """Draw `features`, `labels` and `classes` in the folder. The features are a model's inputs."""
    source = Table(Path(table))
    if not (model := model_of(source.names)) and not features:
        raise InputError(f"{source.path}: has no model's inputs. Name its features with --feature.")
    columns = [_column(source, n, "a feature") for n in features or (model.inputs if model else ())]
    names, groups = sampled(source, columns, labels)
    if not (groups := [group for group in groups if group.is_complete]):
        raise InputError(f"{source.path}: no row has every label. Choose fewer with --label.")
    counts = dict.fromkeys(range(2 ** len(names)), 0) | {g.failing: g.count for g in groups}
    rows, classes = sum(counts.values()), {class_name(c, names): n for c, n in counts.items()}
    passed = {
        short: sum(n for joint, n in counts.items() if short not in failed(joint, names))
        for short in (name.removeprefix(LABEL) for name in names)
    }
    shapes, bars = _features(columns, groups), {name: (n, rows - n) for name, n in passed.items()}
    height = 0.5 + 3 * ceil(len(shapes) / columns_for(len(shapes)))
    list_height = 1.5 + 0.28 * min(len(classes), MOST_CLASSES)
    figures = [
        *draw_to(Path(out, "features"), style, shapes, (12, height)),
        *draw_to(Path(out, "labels"), style, [(label_counts, bars)], (8, 6)),
        *draw_to(Path(out, "classes"), style, [(class_counts, classes)], (9, list_height)),
    ]
    return Balance(rows, passed, classes, _advice(classes, model.name if model else None), figures)


def _advice(classes: dict[str, int], model: str | None) -> str | None:
    largest = max(classes.values())
    if not (thin := [name for name, count in classes.items() if count * LOPSIDED < largest]):
        return None
    if not any(classes[name] for name in thin) and len(thin) < len(classes) - 1:
        return (
            f"Of {len(classes)} joint classes, the {len(classes) - len(thin)} that have points are "
            "balanced. `bsmkit constraints scan --balanced` tells whether the others exist."
        )
    finding = (
        f"The table is lopsided: {len(thin)} of its {len(classes)} joint classes have less than "
        f"1/{LOPSIDED} of the largest one's {largest:,} points."
    )
    if model is None:
        return f"{finding} Add points of those classes."
    if thin == [class_name(ALLOWED, [])]:
        options = f"--valid --walk --points {largest - classes[thin[0]]}"
    else:
        # With this many more in every class, the emptiest has its tenth.
        options = f"--balanced --points {len(classes) * ceil(largest / (LOPSIDED - 1))}"
    return (
        f"{finding} Add the points of `bsmkit constraints scan {model} {options}` in the same "
        "ranges, with another seed. That scan names the classes that it cannot fill."
    )


def _features(columns: list[str], groups: list[Group]) -> list[Panel]:
    values = np.vstack([group.values for group in groups])
    sizes = [len(group.values) for group in groups]
    weights = np.repeat([group.count / len(group.values) for group in groups], sizes)
    allowed = np.repeat([group.failing == ALLOWED for group in groups], sizes)
    places = [k for k, v in enumerate(values.T) if len(np.unique(v)) > 1] or [0]
    return [
        (feature_histogram, Feature(columns[k], values[:, k], weights, allowed, k == places[0]))
        for k in places
    ]


def _column(table: Table, name: str, what: str) -> str:
    """A scan's own parameter, such as mHb, is found under its prefix too."""
    drawn = name not in table.names and DRAWN + name in table.names
    return DRAWN + name if drawn else table.find(name, what)
