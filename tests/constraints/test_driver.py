"""The ScannerS driver, against a stand-in program that follows ScannerS's interface."""

import numpy as np
import pandas as pd
import pytest

from bsmkit.analysis import constraints
from bsmkit.constraints import MODELS, draw
from bsmkit.support.errors import BsmkitError, InputError

MODEL = "N2HDMDarkD"
INPUTS = list(MODELS[MODEL].inputs)


def read(path):
    return pd.read_table(path, index_col=0)


@pytest.fixture
def points(tmp_path):
    frame = pd.DataFrame(draw(MODEL, 25), index=[f"p{k}" for k in range(25)]).assign(note="a b")
    frame.to_csv(tmp_path / "points.tsv", sep="\t")
    return tmp_path / "points.tsv"


def test_a_build_is_listed_with_its_constraints_and_example_ranges(build, cli):
    folder = build(lacks=["vacstab"])
    (folder / "example_input").mkdir()
    (folder / "example_input/N2HDMDarkD.ini").write_text("other = 1\n[scan]\nvs = 3 4\n")
    (listing,) = constraints.models(scanners=folder)
    assert listing.in_build == ("BFB", "Uni", "STU", "Higgs", "DM")
    assert list(listing.examples.values()) == [{"vs": (3, 4)}]
    assert "in the build: BFB" in cli("constraints", "models", MODEL, "--scanners", folder).out
    with pytest.raises(InputError, match="has no program R2HDM"):
        constraints.models("R2HDM", scanners=folder)


def test_a_scan_gives_every_label_and_the_same_points_with_any_workers(build, tmp_path):
    folder, paths = build(), [tmp_path / "one.tsv", tmp_path / "three.tsv"]
    for path, workers in zip(paths, (3, 1), strict=True):
        constraints.scanners_scan(
            folder, MODEL, path, points=25, seed=3_000_000_000, workers=workers
        )
    table = read(paths[0])
    assert paths[0].read_text() == paths[1].read_text()
    assert list(table.index) == list(range(25)) and table["vs"].is_unique
    assert {"valid_DM", "valid_vacstab", "valid_Higgs"} <= set(table)
    assert np.isinf(table["hb_ratio"]).all()


def test_options_override_the_ini_file(build, cli, tmp_path):
    constraints.write_ranges(MODEL, ini := tmp_path / "a.ini", changes={"vs": (5, 6)})
    text = ini.read_text().replace("Uni = ignore", "Uni = skip").replace("DM = ignore", "DM = 1")
    ini.write_text(f"{text}npoints = 5\n")
    options = "--ranges", ini, "--apply", "higgs", "--skip", "DM", "--out", tmp_path / "o.tsv"
    assert cli("constraints", "scanners", "scan", build(), MODEL, *options).status == 0
    table = read(tmp_path / "o.tsv")
    assert list(table.filter(like="valid_")) == ["valid_BFB", "valid_STU", "valid_vacstab"]
    assert len(table) == 5 and (table["alpha"] > 0).all() and table["vs"].between(5, 6).all()


def test_a_constraint_that_the_build_lacks_is_refused(build, tmp_path):
    with pytest.raises(InputError, match='--apply: "DM" is unknown'):
        constraints.scanners_scan(
            build(lacks=["DM"]), MODEL, tmp_path / "o.tsv", points=1, apply=["DM"]
        )


def test_a_box_that_an_applied_constraint_rejects_ends_with_a_message(build, tmp_path):
    out = tmp_path / "o.tsv"
    with pytest.raises(BsmkitError, match=r"ran out of time .* no allowed point"):
        constraints.scanners_scan(build(), MODEL, out, points=50, apply=["DM"], timeout=0.3)
    assert not out.exists()


@pytest.mark.parametrize(("how", "note"), [("hanging", "ran out of time"), (104, "Broken")])
def test_a_process_that_stops_leaves_its_whole_rows(how, note, build, tmp_path):
    folder, out = build(stops_after=4, by=how), tmp_path / "o.tsv"
    result = constraints.scanners_scan(folder, MODEL, out, points=11, timeout=1)
    assert read(out).notna().all(axis=None) and len(read(out)) == result.rows == 1 + 4
    assert note in result.notes[0] and "5 of 11" in result.notes[1]


def test_a_build_that_fails_at_once_is_named_with_the_meaning_of_its_status(build, tmp_path):
    with pytest.raises(BsmkitError, match=r"could not read its config \(status 103\).*Broken"):
        constraints.scanners_scan(build(stops_after=0, by=103), MODEL, tmp_path / "o.tsv", points=3)


def test_a_check_keeps_every_row_in_order_with_the_users_columns(build, points, tmp_path):
    constraints.scanners_check(build(), MODEL, points, tmp_path / "o.tsv", workers=2)
    given, table = read(points), read(tmp_path / "o.tsv")
    physical = given["mHDp"] > given[["mHD", "mAD"]].min(axis=1)
    assert table[["vs", "note"]].equals(given[["vs", "note"]]) and not physical.all()
    assert table["unphysical"].isna().equals(physical) and table["unfinished"].isna().all()
    assert (table["valid_BFB"] == (given["L8"] > 0)).equals(physical)


@pytest.mark.parametrize("applied", ["Higgs", "DM"])
def test_a_check_drops_only_the_rows_that_fail_an_applied_constraint(
    applied, build, points, tmp_path
):
    constraints.scanners_check(build(), MODEL, points, tmp_path / "o.tsv", apply=[applied])
    given = read(points)
    kept = (given["mHDp"] <= given[["mHD", "mAD"]].min(axis=1)) | (given["alpha"] > 0) & (
        applied != "DM"
    )
    assert read(tmp_path / "o.tsv")["vs"].equals(given["vs"][kept])


def test_a_check_that_stops_marks_the_rows_that_it_did_not_reach(build, points, tmp_path):
    constraints.scanners_check(build(stops_after=2, by=1), MODEL, points, tmp_path / "o.tsv")
    table = read(tmp_path / "o.tsv")
    assert len(table) == 25 and table["valid_DM"].count() == 1 + 2 + 2
    assert (table[["valid_DM", "unphysical", "unfinished"]].count(axis=1) == 1).all()


def test_genuine_output_comes_through_unchanged(build, shared, tmp_path):
    lines = (shared / "scanners/genuine_N2HDMDarkD.tsv").read_text().splitlines(keepends=True)
    (source := tmp_path / "genuine.tsv").write_text("".join(lines[:21]))
    read(source)[INPUTS].to_csv(tmp_path / "in.tsv", sep="\t")
    constraints.scanners_check(
        build(replay=str(source)), MODEL, tmp_path / "in.tsv", tmp_path / "o.tsv"
    )
    pd.testing.assert_frame_equal(
        read(tmp_path / "o.tsv").iloc[:, :-2], read(source), check_exact=True
    )


def test_doubtful_points_go_to_scanners_and_come_back_to_train_on(build, cli, tmp_path):
    scan = "constraints", "scan", MODEL, "--points", 2000, "--range", "alpha=-0.3:0.3", "--out"
    cli(*scan, tmp_path / "alone.tsv")
    training = tmp_path / "training.parquet"
    ran = cli(
        *scan, tmp_path / "o.tsv", "--scanners", build(), "--doubt", 0.1, "--training", training
    )
    alone, table, answers = (
        read(tmp_path / "alone.tsv"),
        read(tmp_path / "o.tsv"),
        pd.read_parquet(training),
    )
    doubtful = alone["Higgs_probability"].between(0.1, 0.9)
    assert doubtful.any() and f"labelled {doubtful.sum()} of {doubtful.sum()}" in ran.out
    assert (table["Higgs_source"] == "ScannerS").equals(doubtful)
    assert table["valid_Higgs"].equals(
        alone["valid_Higgs"].mask(doubtful, 1.0 * (alone["alpha"] > 0))
    )
    assert answers["vs"].tolist() == table["vs"][doubtful].tolist()
    assert list(answers)[-2:] == ["H2_H1H1_margin", "valid_Higgs"] and answers.notna().all(
        axis=None
    )
