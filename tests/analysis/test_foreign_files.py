"""A command replaces its own earlier output, and nothing else."""

import pytest

from bsmkit.configs.loading import SURROGATE_FOLDER


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet"])
def test_a_scan_replaces_only_a_scan(cli, tmp_path, ending):
    out = tmp_path / f"points.{ending}"
    command = "constraints", "scan", "R2HDM", "--out", out, "--points"
    assert [cli(*command, count).status for count in (3000, 5)] == [0, 0]
    out.write_text("my unphysical points,valid_BFB\n125,1\n")
    refused = cli(*command, 5)
    assert (refused.status, out.read_text()) == (2, "my unphysical points,valid_BFB\n125,1\n")
    assert f"{out}: exists already, and is no earlier output" in refused.err


def test_scores_a_model_and_a_figure_replace_no_file_of_the_users(cli, tmp_path):
    points, model = tmp_path / "points.csv", SURROGATE_FOLDER / "N2HDMDarkD"
    cli("constraints", "scan", "R2HDM", "--out", points, "--points", 200)
    plane = "constraints", "plane", points, "mHp", "mA", "--out"
    assert [cli(*plane, tmp_path / "figure.png").status for _ in range(2)] == [0, 0]
    for name, command in {
        "scores.csv": ("predict", model, points, "--out", tmp_path / "scores.csv"),
        "m.schema.json": ("export", model, "--out", tmp_path / "m.onnx"),
        "figure.pdf": (*plane, tmp_path / "figure.png"),
    }.items():
        (tmp_path / name).write_text("mine")
        assert f"{name}: exists already" in cli(*command).err
        assert (tmp_path / name).read_text() == "mine"
