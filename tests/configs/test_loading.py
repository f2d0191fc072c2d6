import glob
import re
from typing import Literal

import pytest

from bsmkit.configs import DEMOS, load_config, load_study
from bsmkit.configs.loading import load_settings
from bsmkit.configs.section import ConfigPath, Section
from bsmkit.support.errors import InputError

CONFIG = """\
extends: dilepton
luminosity: 150 /fb  # per année
samples:
  ttbar:
    files: [ttbar.root]
    kind: background
    cross_section: 3.39 pb
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "analysis.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "analysis.yaml")

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(load, encoding):
    assert load(CONFIG.replace("\n", "\r\n"), encoding) == load(CONFIG)


def test_a_legacy_encoding_is_refused_with_the_cure(load):
    with pytest.raises(InputError, match="UTF-8"):
        load(CONFIG, "cp1252")


@pytest.mark.parametrize(
    "text", ["3.39 pb", "3390fb", "3.39e-3 nb", "3.39E3 FB", "3.39\xa0pb", "3.39e-6 µb"]
)
def test_a_cross_section_is_held_in_femtobarns(load, text):
    sample = load(CONFIG.replace("3.39 pb", text)).samples["ttbar"]
    assert sample.cross_section == pytest.approx(3390)


@pytest.mark.parametrize(
    "text",
    [
        "150 ifb",
        "150/fb",
        "150 fb^-1",
        "150 fb⁻¹",
        "150 1/fb",
        "0.15 /ab",
        "1.5e5 pb-1",
        "150 fb^(−1)",
    ],
)
def test_a_luminosity_is_held_in_inverse_femtobarns(load, text):
    assert load(CONFIG.replace("150 /fb", text)).luminosity == pytest.approx(150)


@pytest.mark.parametrize(
    "name", ["no", "true", "1200", "1e3", "2018_1", "007", "1.10", "2024-01-02", "2024-13-45", "="]
)
def test_a_name_that_looks_like_something_else_stays_as_written(load, name):
    groups = f"    group: {name}\nsystematics: {{weights: {{w: {{up: 2, groups: [{name}]}}}}}}"
    config = load(CONFIG.replace("ttbar:", f"{name}:") + groups)
    assert config.groups("background") == {name: [name]}


def test_a_sample_may_be_called_null(load):
    variation = "systematics: {weights: {w: {up: 2, groups: [null]}}}"
    config = load(CONFIG.replace("ttbar:", "null:") + variation)
    assert list(config.samples) == config.systematics.weights["w"].groups == ["null"]


def test_columns_add_to_the_inherited_names_and_null_removes_them(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: monojet\ncolumns: {jet1_pt: 007, jet1_eta: null}")
    columns = load_study(tmp_path / "a.yaml").columns
    assert (columns["jet1_pt"], "jet1_eta" in columns) == (["007", "PTj1", "PTj"], False)


@pytest.mark.parametrize("tag", ["python/object/apply:os.mkdir", "python/name:os.mkdir", "omap"])
def test_a_tag_is_refused_and_never_run(load, tag, tmp_path):
    with pytest.raises(InputError, match=f"line 8: found the tag {tag}. Remove it"):
        load(f"{CONFIG}seed: !!{tag} [{tmp_path}/made]")
    assert not (tmp_path / "made").exists()


def test_numbers_may_have_exponents_and_samples_may_share_an_anchor(load):
    more = "    sum_of_weights: 1e3\n  other: {<<: *usual, files: b.root}\nchunk_size: 5e4\n"
    config = load(CONFIG.replace("ttbar:", "ttbar: &usual") + more)
    assert (config.samples["other"].sum_of_weights, config.chunk_size) == (1000, 50_000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3.39 pb", "3.39", 'samples.ttbar.cross_section: 3.39 has no unit. Write "3.39 pb" or'),
        ("3.39 pb", "3,39 pb", "decimal point"),
        ("3.39 pb", "-3.39 pb", "should be greater than 0"),
        ("3.39 pb", "3.39 /fb", "known unit"),
        ("150 /fb", "150 fb", 'luminosity: "150 fb" is not a number with a known unit'),
        ("cross_section", "crosssection", 'Did you mean "cross_section"?'),
        ("luminosity", "luminosty", 'Did you mean "luminosity"?'),
        ("dilepton", "dileptons", 'Did you mean "dilepton"?'),
        ("dilepton", "analysis.yaml", "in a circle"),
        ("background", "bkg", "'signal', 'background' or 'data'"),
        ("background", "data", "data are counted as they are"),
        ("    kind: background\n", "", "samples.ttbar.kind: this is missing"),
        ("    kind", "\tkind", "line 6"),
        ("[ttbar.root]", "*.root", "starts with *"),
        ("    kind", "    files: b.root\n    kind", 'found duplicate key "files"'),
        ("  ttbar:", "  1200: {}\n  '1200':", 'duplicate key "1200"'),
        ("    kind", "    <<: {train: true}\n    files: b\n    kind", "also on line 5"),
        ("[ttbar.root]", "{{ files }}", "line 5: found brackets where a key belongs"),
        ("3.39 pb", '"\\ud800"', "line 7: '\\ud800' is no usable str"),
        ("3.39 pb", "9" * 400, "is no usable int"),
        ("background", "", "samples.ttbar.kind: this is blank"),
        (CONFIG, "", "holds no settings"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_refused_with_its_file_place_and_cure(load, old, new, message):
    with pytest.raises(InputError, match=rf"(?s)analysis\.yaml.*{re.escape(message)}"):
        load(CONFIG.replace(old, new))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            "cuts: {x: count(jest) > 1}",
            'cuts.x: "jest" is no object or feature. Did you mean "jets"',
        ),
        ("objects: {jets: 'jets[:3]'}", "jets → jets: defined in a circle"),
        ("features: {weight: 1}", "features.weight: this name is taken"),
        ("features: {weight_w_up: 1}\nsystematics: {weights: {w: {up: 2}}}", "name is taken"),
        ("features: {jets: 1}", "an object has this name"),
        ("features: {m-ll: 1}", "use letters, digits and _"),
        ("cuts: {all: ht > 0}", "cuts.all: the cutflow has a row of this name"),
        ("features: {x: {python: absent.py:f}}", "names no file"),
        ("features: {x: [1]}", "write an expression"),
        ("cuts: {btag: null}", 'no such entry to remove. Did you mean "b_tag"?'),
        ("collections: {Fatjet: Other}", 'reads this collection. Did you mean "FatJet"?'),
        ("collections: {jets: Other}", 'reads this collection. Did you mean "Jet"?'),
        ("unblind: true", "no sample has kind: data"),
        ("systematics: {luminosity: 2}", 'Write "2%"'),
        ("systematics: {normalisation: {tbar: 5%}}", 'Did you mean "ttbar"?'),
        ("channels: {c: {cut: ht > 0, control: true}}", "all are control regions"),
    ],
    ids=lambda text: text[:20],
)
def test_sections_that_do_not_fit_together_are_refused(load, more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(CONFIG + more)


def test_a_python_file_that_fails_or_lacks_the_function_is_refused(tmp_path, load):
    for code, message in (("def mass(e): ...", 'Did you mean "mass"'), ("1 / 0", "ZeroDivision")):
        (tmp_path / "mine.py").write_text(code)
        with pytest.raises(InputError, match=message):
            load(CONFIG + "features: {x: {python: mine.py:mas}}")


def test_extends_merges_sections_replaces_samples_and_keeps_paths_with_their_file(tmp_path, load):
    folder = tmp_path / "données [2]"
    folder.mkdir()
    (folder / "ttbar_1.root").touch()
    base = CONFIG.replace("ttbar.root", "'ttbar_*.root'") + "systematics: {weights: {w: {up: 2}}}"
    (folder / "base.yaml").write_text(base, "utf-8")
    extends = "extends: données [2]/base.yaml\n"

    changes = "cuts: {two_leptons: null, met: met > 50, b_tag: true}\nsystematics: {weights: {w: }}"
    config = load(f"{extends}{changes}\nfeatures:\n")
    assert config.cuts == {"b_tag": "True", "ht": "ht > 500", "met": "met > 50"}
    assert list(config.cuts) == ["b_tag", "ht", "met"]
    assert config.features == load_config("dilepton").features
    assert not config.systematics.weights
    (pattern,) = config.samples["ttbar"].files
    assert glob.glob(pattern) == [str(folder / "ttbar_1.root")]  # noqa: PTH207
    assert list(load(extends + "samples: {d: {files: d.root, kind: data}}").samples) == ["d"]


def test_a_resolved_config_loads_as_itself():
    config = load_config(DEMOS["dilepton"])
    assert load_config(config.model_dump(mode="json")) == config


def test_a_mistake_ends_the_command_with_status_2_before_any_work(tmp_path, cli):
    (tmp_path / "analysis.yaml").write_text(CONFIG.replace("3.39 pb", "3.39"), "utf-8")
    result = cli("run", tmp_path / "analysis.yaml", "--out", tmp_path / "out")
    assert result.status == 2
    assert "samples.ttbar.cross_section" in result.err
    assert not (tmp_path / "out").exists()


def test_a_path_is_relative_to_the_file_that_holds_it(tmp_path):
    class Cards(Section):
        name: Literal["a"]
        cards: dict[str, ConfigPath]

    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "base.yaml").write_text("name: a\ncards: {one: 1.dat}")
    (tmp_path / "own.yaml").write_text("extends: base\ncards: {two: 2.dat}")
    found = load_settings(tmp_path / "own.yaml", Cards, {"base": tmp_path / "base" / "base.yaml"})
    assert found.cards == {"one": tmp_path / "base" / "1.dat", "two": tmp_path / "2.dat"}


def test_a_confidence_level_below_one_half_is_refused_before_any_work():
    with pytest.raises(InputError, match=r"statistics\.cl: 0\.05 is no confidence level"):
        load_config({"extends": "dilepton", "statistics": {"cl": 0.05}})


def test_an_lhe_file_behind_a_token_is_at_parton_level():
    sample = {"files": "https://host/a.lhe.gz?token=1", "kind": "signal", "cross_section": "1 pb"}
    config = load_config({"extends": "dilepton", "samples": {"a": sample}})
    assert config.samples["a"].simulated_to == "parton"
