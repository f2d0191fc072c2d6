"""JSON schemas of the configs, for editors. `python -m bsmkit.configs.schema` writes them anew."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from bsmkit.configs.classifier import Recipe
from bsmkit.configs.loading import PRESETS, SECTIONS
from bsmkit.configs.monojet import MonojetConfig
from bsmkit.configs.section import Section
from bsmkit.configs.simulation import SIMULATIONS, Simulation
from bsmkit.configs.simulation_process import Process
from bsmkit.configs.study import Config
from bsmkit.configs.table import TableConfig
from bsmkit.support.files import write_text

Json = dict[str, Any]

FOLDER = Path(__file__).parent / "schemas"
MODELS: dict[str, type[Section]] = {
    "search": Config,
    "monojet": MonojetConfig,
    "table": TableConfig,
    "simulation": Simulation,
}
_NULL = {"type": "null"}


def schema_file(config: Section) -> Path:
    return next(FOLDER / f"{kind}.json" for kind, model in MODELS.items() if type(config) is model)


def schema_of(kind: str) -> Json:
    """What one file may hold. No key is required, since it may come from what the file extends."""
    schema = MODELS[kind].model_json_schema(schema_generator=_AsWritten)
    own = {
        name: _or_null(setting) if name in SECTIONS else setting
        for name, setting in schema["properties"].items()
    }
    extends = {
        "type": ["string", "null"],
        "description": "A preset, or the path of another config, that this one changes.",
        "examples": list(SIMULATIONS if kind == "simulation" else PRESETS),
    }
    return schema | {
        "$schema": _AsWritten.schema_dialect,
        "title": f"A bsmkit {kind} config",
        "properties": {"extends": extends} | own,
    }


class _AsWritten(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> Json:
        """A name such as 1200 or true stays text, whatever an editor's YAML makes of it."""
        return {"type": ["string", "number", "boolean"]}

    def bool_schema(self, schema: Any) -> Json:
        return {"enum": [True, False, "yes", "no", "on", "off"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value

    def model_schema(self, schema: Any) -> Json:
        model, found = schema["cls"], super().model_schema(schema)
        found.pop("required", None)
        described = descriptions(model)
        for name, setting in found["properties"].items():
            setting["description"] = described[name]
            # A recipe sets its own defaults, and a section's settings show theirs.
            of_a_recipe = issubclass(model, Recipe) and name in Recipe.model_fields
            if of_a_recipe or isinstance(setting.get("default"), dict):
                setting.pop("default", None)
            if model is Process:
                found["properties"][name] = _or_null(setting)
        return found


def _or_null(setting: Json) -> Json:
    notes = {key: setting[key] for key in ("description", "default") if key in setting}
    form = {key: value for key, value in setting.items() if key not in notes}
    return setting if _NULL in form.get("anyOf", ()) else {"anyOf": [form, _NULL]} | notes


def descriptions(model: type[Section]) -> dict[str, str]:
    """Each setting's docstring. pydantic could read them, but would at every start."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(Section)]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


if __name__ == "__main__":
    for kind in MODELS:
        text = json.dumps(schema_of(kind), indent=1, ensure_ascii=False)
        write_text(FOLDER / f"{kind}.json", text + "\n")
