"""Recipe settings that have no effect, and the choice of the Keras backend."""

import os
import runpy
import subprocess
import sys

import pytest

from bsmkit.classifiers import backend
from bsmkit.configs import load_config
from bsmkit.configs.classifier import RECIPES, ClassifierSettings, check_recipe_changes
from bsmkit.support.errors import InputError


def load_classifier_settings(settings):
    return load_config({"extends": "dilepton", "classifier": settings}).classifier


@pytest.mark.parametrize(
    ("key", "value", "inactive", "active"),
    [
        ("gamma", 2, {}, {"loss": "focal"}),
        ("patience", 15, {}, {"validation": 0.1}),
        ("plateau", 3, {"validation": 0.1}, {"recipe": "paper"}),
        ("plateau", 20, {"recipe": "paper"}, {"recipe": "paper", "patience": 30}),
        ("schedule", "plateau", {}, {"validation": 0.1}),
        ("max_steps", 500, {"recipe": "paper"}, {}),
        ("learning_rate", 0.1, {"optimizer": "lbfgs"}, {}),
        ("batch_norm", True, {"optimizer": "lbfgs"}, {}),
    ],
)
def test_setting_is_accepted_only_where_it_has_an_effect(key, value, inactive, active):
    assert getattr(load_classifier_settings(active | {key: value}), key) == value
    with pytest.raises(InputError, match=f"classifier: {key}: "):
        load_classifier_settings(inactive | {key: value})


def test_loss_is_rejected_for_network_of_classes():
    recipe = ClassifierSettings(loss="focal").training
    with pytest.raises(ValueError, match="loss: has no effect"):
        check_recipe_changes(recipe, ["loss"], has_classes=True)


@pytest.mark.parametrize("name", RECIPES)
def test_dump_with_recipe_defaults_loads(name):
    settings = load_classifier_settings({"recipe": name})
    for dump in (settings.model_dump(), RECIPES[name] | {"recipe": name}):
        assert load_classifier_settings(dump).training == settings.training


def test_recipe_can_be_changed_on_top_of_a_dumped_config():
    dump = load_classifier_settings({}).model_dump(exclude_unset=True)
    assert load_classifier_settings(dump | {"recipe": "paper"}).layers == RECIPES["paper"]["layers"]


def test_configured_keras_backend_is_overridden(tmp_path):
    (tmp_path / "keras.json").write_text('{"backend": "torch"}')
    environment = os.environ | {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(tmp_path)}
    code = "from bsmkit.classifiers.backend import keras; print(keras.backend.backend())"
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, timeout=120)
    assert output.split() == [b"jax"]


def test_keras_imported_with_other_backend_is_rejected(monkeypatch):
    monkeypatch.setattr(backend.keras.backend, "backend", lambda: "torch")
    with pytest.raises(InputError, match="already imported with the torch backend"):
        runpy.run_path(backend.__file__)
