import json
import os
from pathlib import Path

import numpy as np
import pytest

from bsmkit.configs import load_config, load_study
from bsmkit.configs.simulation import load_simulation
from bsmkit.configs.spelling import Speller
from bsmkit.constraints.ini import read_ini
from bsmkit.processors.scope import Scope
from bsmkit.processors.sources import ArraySource
from bsmkit.stats import load_model, upper_limit
from bsmkit.support import bounds
from bsmkit.support.errors import InputError

BARE = {"luminosity": "1 /fb", "features": {"ht": "1"}}


def chain(form, length):
    return {"x0": "Jet"} | {f"x{n + 1}": form.format(f"x{n}") for n in range(length)}


def jets(count):
    source = ArraySource("events", 1)
    source.add(
        "Jet", dict.fromkeys(("PT", "Eta", "Phi", "Mass"), np.ones(count)), np.array([count])
    )
    return source


def workspace(bins, *modifiers):
    mu = {"name": "mu", "type": "normfactor", "data": None}
    sample = {"name": "s", "data": [1] * bins, "modifiers": [mu, *modifiers]}
    return {
        "channels": [{"name": "c", "samples": [sample]}],
        "observations": [{"name": "c", "data": [1] * bins}],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }


def test_the_manual_states_every_bound():
    page = (Path(__file__).parents[2] / "docs" / "bounds.md").read_text("utf-8")
    values = {name: value for name, value in vars(bounds).items() if name.isupper()}
    assert [name for name, value in values.items() if f" {value:,} " not in page] == []


def test_a_config_may_list_thousands_of_files(tmp_path):
    files = "".join(f"      - root://host//store/job_{n}.root\n" for n in range(3000))
    text = f"extends: dilepton\nsamples:\n  d:\n    kind: data\n    files:\n{files}"
    (tmp_path / "a.yaml").write_text(text)
    assert len(load_config(tmp_path / "a.yaml").samples["d"].files) == 3000


@pytest.mark.parametrize(
    ("read", "megabytes"),
    [
        (load_study, bounds.CONFIG_MEGABYTES),
        (lambda path: read_ini(path, []), bounds.CONFIG_MEGABYTES),
        (load_model, bounds.JSON_MEGABYTES),
    ],
)
def test_a_file_that_is_too_large_is_refused(read, megabytes, tmp_path):
    (path := tmp_path / "large").touch()
    os.truncate(path, megabytes * 10**6 + 1)
    with pytest.raises(InputError, match=f"large: is over {megabytes} MB"):
        read(path)


def aliases(form):
    rows = (f"a{n + 1}: &a{n + 1} {form.format(f'*a{n}, ' * 99)}\n" for n in range(6))
    return "a0: &a0 {k: 1}\n" + "".join(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (aliases("[{}]"), "has over 200,000 values"),
        (aliases("{{<<: [{}]}}"), "has over 200,000 values"),
        ("cuts: &own {a: *own}", "nests over 20 deep, or holds itself"),
        ("cuts: " + "[" * 500, "nests over 20 deep"),
    ],
    ids=["aliases", "merges", "itself", "brackets"],
)
def test_yaml_that_grows_without_bound_is_refused(text, message, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml: {message}"):
        load_study(tmp_path / "a.yaml")


def test_a_mapping_that_holds_itself_is_refused():
    settings = {}
    settings["cuts"] = settings
    with pytest.raises(InputError, match="holds itself"):
        load_study(settings)


def test_configs_extend_each_other_only_so_far(tmp_path):
    (tmp_path / "1.yaml").write_text(json.dumps(BARE))
    for n in range(1, most := bounds.EXTENDED_CONFIGS + 1):
        (tmp_path / f"{n + 1}.yaml").write_text(f"extends: {n}.yaml")
    assert load_config(tmp_path / f"{most - 1}.yaml").luminosity == 1
    with pytest.raises(InputError, match=f"{most}.yaml, extends: leads through over"):
        load_config(tmp_path / f"{most}.yaml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objects": chain("{0} + {0}", 40)}, "x15: with its names written out"),
        ({"objects": chain("{}", 1000)}, "x100: with its names written out"),
        ({"classifier": {"layers": [bounds.UNITS + 1]}}, "layers.0: .* 8192"),
        ({"classifier": {"layers": [1] * 33}}, "layers: .* at most 32"),
        ({"classifier": {"layers": [8000] * 3}}, "over 100,000,000 weights"),
        ({"classifier": {"epochs": 1e7}}, "epochs: .* 1000000"),
        ({"classifier": {"batch_size": 1e7}}, "batch_size: .* 1000000"),
        (
            {"extends": "monojet", "features": None, "paper": {"image_cnn": {"filters": [513]}}},
            "512",
        ),
        ({"channels": {"c": {"cut": 1, "edges": list(range(10_001))}}}, "edges: .* at most 10000"),
        ({"statistics": {"precision": "0.01%"}}, "precision: this needs too many toys"),
    ],
)
def test_a_setting_past_its_bound_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        load_study(BARE | settings)


def test_the_deepest_definition_can_be_computed_and_written_out():
    steps = bounds.WRITTEN_OUT_DEPTH // 2 - 3
    feature = f"(x{steps})[0].px"
    config = load_config(BARE | {"objects": chain("{} + Jet", steps), "features": {"ht": feature}})
    assert Scope(jets(1), config).column(feature, "ht") == pytest.approx((steps + 1) * np.cos(1))
    assert Speller(config).text(feature).count("Jet") == steps + 1


def test_a_huge_power_is_missing():
    assert np.isnan(Scope(jets(1), load_config(BARE)).column("9 ** 9 ** 9 ** 9", "ht")).all()


@pytest.mark.parametrize("text", ["pairs(pairs(Jet))", "merge(" + "pairs(Jet), " * 99 + ")"])
def test_too_many_combinations_are_refused_before_they_are_made(text):
    with pytest.raises(InputError, match="15,000,000 is the most"):
        Scope(jets(1500), load_config(BARE)).column(f"count({text})", "ht")


def test_pairs_of_65_million_items_are_rejected_before_allocation():
    with pytest.raises(InputError, match=r"65,\d{3},\d{3} items .* lower chunk_size"):
        Scope(jets(11_403), load_config(BARE)).column("max(pairs(Jet).mass)", "ht")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scan": {name: list(range(101)) for name in "ab"}}, "over 10,000 points"),
        ({"events": 1e10}, "events: .* 1000000000"),
    ],
)
def test_a_simulation_past_its_bounds_is_refused(changes, message):
    process = {"kind": "signal", "pythia": "6:m0 = $a $b"} | changes
    with pytest.raises(InputError, match=message):
        load_simulation({"energy": "13 TeV", "processes": {"p": process}})


def test_a_workspace_has_only_so_many_bins_parameters_and_toys():
    with pytest.raises(InputError, match="has 10,001 bins"):
        load_model(workspace(10_001), validate=False)
    free = {"name": "free", "type": "shapefactor", "data": None}
    with pytest.raises(InputError, match="has 10,001 parameters"):
        load_model(workspace(10_000, free), validate=False)
    with pytest.raises(InputError, match="too many toys"):
        upper_limit(*load_model(workspace(1)), precision=1e-4)


@pytest.mark.parametrize("depth", [30, 100_000])
def test_json_nests_only_so_deep(depth, tmp_path):
    (tmp_path / "a.json").write_text("[" * depth + "]" * depth)
    with pytest.raises(InputError, match=r"a\.json: nests over 20 deep"):
        load_model(tmp_path / "a.json")


def test_a_patch_that_keeps_copying_is_refused(monkeypatch):
    monkeypatch.setattr(bounds, "JSON_VALUES", 1000)
    patch = [{"op": "copy", "from": "/channels", "path": "/channels/-"}] * 60
    with pytest.raises(InputError, match="has over 1,000 values"):
        load_model(workspace(1), patches=[patch])
