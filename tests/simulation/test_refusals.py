"""Settings with which a generator would run, and give something else than was meant."""

import pytest

import bsmkit
from bsmkit.simulation import simulate

TOP = "Top:gg2ttbar = on"


@pytest.mark.parametrize("value", ["$mass - 150", "$mass*0.01", "2 * $mass", "${mass ^ 2}"])
def test_arithmetic_that_a_scan_lacks_is_refused(value, config, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match="arithmetic"):
        simulate(config({"pythia": f"6:mWidth = {value}", "scan": {"mass": 170}}), tmp_path)


def test_a_scan_divides_and_a_null_removes(config, stand_ins, tmp_path):
    process = {"pythia": "6:mWidth = ${mass / 1e2}", "scan": {"mass": 170}, "slices": None}
    (file, _) = simulate(config(process), tmp_path / "sim", workers=1)["top_170"].files
    assert "6:mWidth = 1.7\n" in file.with_name("pythia.cmnd").read_text()


def test_an_slha_file_must_exist_and_an_edit_makes_new_events(config, stand_ins, tmp_path):
    with pytest.raises(bsmkit.BsmkitError, match="no absolute path"):
        simulate(config({"pythia": "SLHA:file = x.slha"}), tmp_path / "sim", workers=1)
    files = []
    for text in "ab":
        (slha := tmp_path / "x.slha").write_text(text)
        samples = simulate(config({"pythia": f"SLHA:file = {slha}"}), tmp_path / "sim", workers=1)
        files.append(samples["top"].files)
    assert files[0] != files[1]


@pytest.mark.parametrize("header", ["3 = ickkw", "0 = ickkw\n 30.0 = ktdurham"])
def test_other_kinds_of_merging_are_refused(header, config, stand_ins, write_lhe, tmp_path):
    file = write_lhe(tmp_path / "a.lhe", header=header)
    with pytest.raises(bsmkit.BsmkitError, match="FxFx or CKKW-L"):
        simulate(config({"lhe": file}), tmp_path / "sim", workers=1)


def test_a_study_refuses_a_part_of_a_process_and_edits_are_kept(config, stand_ins, tmp_path):
    sliced, written = config({"pythia": TOP, "slices": [0, 100]}), tmp_path / "sim/samples.yaml"
    simulate(sliced, written.parent, only=["top_pt0_100"], workers=1)
    with pytest.raises(bsmkit.BsmkitError, match="no cross_section for top_pt100_inf"):
        bsmkit.run(written, tmp_path / "study")
    written.write_text(edited := written.read_text() + "luminosity: 300 /fb\n")
    with pytest.raises(bsmkit.BsmkitError, match="was edited"):
        simulate(sliced, written.parent, workers=1)
    assert written.read_text() == edited
