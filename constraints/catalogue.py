"""ScannerS's ten models, by name or by a table's columns."""

from collections.abc import Collection

from bsmkit.constraints import active_doublets, inert_doublets, singlets
from bsmkit.constraints.model import Model
from bsmkit.support.errors import InputError, suggest

MODELS = {m.name: m for m in (*active_doublets.MODELS, *inert_doublets.MODELS, *singlets.MODELS)}


def find_model(name: str | Model) -> Model:
    if isinstance(name, Model):
        return name
    for model in MODELS.values():
        if model.name.lower() == name.lower():
            return model
    raise InputError(f'"{name}" is no model. {suggest(name, MODELS)}')


def model_of(columns: Collection[str]) -> Model | None:
    """The model whose `inputs` are all among these columns, if there is one."""
    fitting = (model for model in MODELS.values() if set(model.inputs) <= set(columns))
    return max(fitting, key=lambda model: len(model.inputs), default=None)
