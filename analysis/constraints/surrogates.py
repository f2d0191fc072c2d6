"""A saved classifier as a model's Higgs surrogate: the packaged one, or a user's."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bsmkit.analysis.constraints.points import PathName
from bsmkit.analysis.table.kept_rows import load_kept_rows
from bsmkit.classifiers.model import Rows, load_classifier
from bsmkit.configs.loading import SURROGATE_FOLDER, SURROGATES
from bsmkit.constraints.catalogue import find_model, model_of
from bsmkit.constraints.exact import DRAWN, labelled
from bsmkit.constraints.higgs_inputs import FITS, Fits
from bsmkit.constraints.ini import read_ini
from bsmkit.constraints.model import Columns, Model, Ranges
from bsmkit.constraints.sampling import draw
from bsmkit.constraints.surrogate import HIGGS, Surrogate
from bsmkit.support.errors import InputError

RANGES, ORIGIN = "trained_ranges.ini", "origin.txt"
COMPANIONS = (RANGES, ORIGIN, FITS)  # which an update hands on
RANGE_MARGIN = 0.02  # of a range's width, since a sample does not reach the ends


def load_surrogate(model: str | Model, folder: PathName | None = None) -> Surrogate | None:
    """The one in the folder, or else the packaged one, if the model has one.

    One without ranges or fits of its own takes the packaged ones.
    """
    model = find_model(model)
    packaged = SURROGATE_FOLDER / model.name
    if folder is None and not packaged.is_dir():
        return None
    own = Path(folder or packaged)
    classifier = load_classifier(own)
    if HIGGS not in (labels := classifier.context.get("labels", [])):
        raise InputError(f"{own}: was not trained on {HIGGS}. Train one with that label.")

    def score(columns: Columns) -> np.ndarray:
        values = np.array([columns[feature.name] for feature in classifier.features], np.float32)
        scores = classifier.score_rows(Rows(values.T))
        return scores.reshape(-1, len(labels))[:, labels.index(HIGGS)]

    if not (ranges := (own if (own / RANGES).exists() else packaged) / RANGES).exists():
        raise InputError(
            f"{own}: lacks {RANGES}, without which it would guess far from its training points. "
            f"Write their ranges there under [scan], for {' '.join(model.inputs)}."
        )
    derived: Callable[[Columns], Columns] = _nothing
    if packaged.is_dir():
        derived = Fits.load(own if (own / FITS).exists() else packaged).inputs
    example = labelled(model, draw(model, 0))
    known = [name for name in example | derived(example) if not name.startswith(DRAWN)]
    features = tuple(feature.name for feature in classifier.features)
    if unknown := [name for name in features if name not in known]:
        raise InputError(
            f"{own}: needs {', '.join(unknown)}, which bsmkit does not compute for {model.name}. "
            f"Train it on {' '.join(model.inputs)}, or on the table that --training writes."
        )
    origin = f"{HIGGS} is learned, not computed: it comes from the model in {own}."
    if (own / ORIGIN).exists():
        updated = f" It was updated, in {own}." * (own != packaged)
        origin = (own / ORIGIN).read_text(encoding="utf-8").strip() + updated
    trained = read_ini(ranges, model.inputs).ranges
    if ranges.parent != own:
        origin += (
            f" That has no {RANGES}, so the packaged surrogate's ranges apply, narrowed to its "
            "training rows."
        )
        if kept := load_kept_rows(own):
            trained = _narrow_ranges(trained, dict(zip(features, kept["values"].T, strict=True)))
    return Surrogate(score, features, derived, trained, origin, own)


def requires_higgs_label(column_names: Sequence[str]) -> bool:
    """Return whether the columns are those of a model that has a packaged surrogate."""
    model = model_of(column_names)
    return model is not None and model.name in SURROGATES


def _narrow_ranges(ranges: Ranges, training_columns: Columns) -> Ranges:
    """Intersect each range with the span of its training column, where there is one."""
    narrowed = dict(ranges)
    for name in ranges.keys() & training_columns.keys():
        values, (low, high) = training_columns[name].astype(float), ranges[name]
        minimum, maximum = np.nanmin(values), np.nanmax(values)
        margin = RANGE_MARGIN * (maximum - minimum)
        narrowed[name] = max(low, minimum - margin), min(high, maximum + margin)
    return narrowed


def _nothing(columns: Columns) -> Columns:
    return {}
