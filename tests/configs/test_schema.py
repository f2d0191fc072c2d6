import json
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from bsmkit.configs import DEMOS, load_study
from bsmkit.configs.loading import PRESETS
from bsmkit.configs.schema import FOLDER, MODELS, schema_file, schema_of
from bsmkit.configs.simulation import SIMULATIONS, load_simulation

SHIPPED = {kind: json.loads((FOLDER / f"{kind}.json").read_bytes()) for kind in MODELS}
TYPED = """\
extends: dilepton
luminosity: 150 fb^-1
chunk_size: 5e4
objects:
cuts: {b_tag: null, any_event: true}
collections: {Jet: Other, FatJet: {radius: 1.0}, Photon: null}
classifier: {recipe: paper, baselines: trees, batch_norm: yes}
systematics:
  luminosity: 2%
  normalisation: {1200: free}
  objects: {jes: {scale: {Jet: 3%}}}
samples:
  a: {files: a.root, kind: background, group: 1200, cross_section: 3.39e-3 nb}
"""


def problems(kind, text):
    settings = json.loads(json.dumps(YAML(typ="safe", pure=True).load(text)))
    return [error.message for error in Draft202012Validator(SHIPPED[kind]).iter_errors(settings)]


@pytest.mark.parametrize("kind", MODELS)
def test_the_shipped_schema_is_valid_and_current(kind):
    Draft202012Validator.check_schema(SHIPPED[kind])
    assert SHIPPED[kind] == schema_of(kind), "run python -m bsmkit.configs.schema"


@pytest.mark.parametrize("path", [*PRESETS.values(), *DEMOS.values()], ids=lambda path: path.stem)
def test_every_packaged_study_fits_its_schema(path):
    is_table = path.stem in ("table", "higgs")
    kind = "table" if is_table else schema_file(load_study(path)).stem
    assert problems(kind, path.read_text("utf-8")) == []


@pytest.mark.parametrize("path", SIMULATIONS.values(), ids=lambda path: path.stem)
def test_every_packaged_simulation_fits_its_schema(path):
    assert problems(schema_file(load_simulation(path)).stem, path.read_text("utf-8")) == []


def test_what_users_type_both_loads_and_fits(tmp_path):
    (tmp_path / "a.yaml").write_text(TYPED)
    assert load_study(tmp_path / "a.yaml").classifier.batch_norm
    assert problems("search", TYPED + "features: {x: {python: mine.py:f}}") == []


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *((kind, "sead: 1") for kind in MODELS),
        ("search", "samples: {a: {crosssection: 1 pb}}"),
        ("search", "samples: {a: {cross_section: 3.39}}"),
        ("table", "classifier: {layer: [3]}"),
        ("monojet", "paper: {dnn: {epoch: 3}}"),
        ("simulation", "processes: {a: {madgraph: {generates: x}}}"),
    ],
)
def test_an_unknown_key_or_a_missing_unit_does_not_fit(kind, text):
    assert len(problems(kind, text)) == 1


def test_the_reference_names_every_setting():
    hook = Path(__file__).parents[2] / "docs" / "hooks" / "config_reference.py"
    text = runpy.run_path(str(hook))["markdown"]()
    for schema in SHIPPED.values():
        for section in (schema, *schema["$defs"].values()):
            assert [k for k in section["properties"] if f"| `{k}` |" not in text] in (
                [],
                ["python"],
            )
    assert "| `k_factor` | `1.0` | Multiplies the cross-section. |" in text
