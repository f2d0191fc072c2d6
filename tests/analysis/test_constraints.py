import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bsmkit.analysis import constraints
from bsmkit.analysis.constraints.surrogates import load_surrogate
from bsmkit.analysis.table.kept_rows import KEPT_ROWS, save_kept_rows
from bsmkit.classifiers import load_classifier
from bsmkit.classifiers.examples import Examples
from bsmkit.classifiers.schema import Feature
from bsmkit.configs.loading import SURROGATE_FOLDER
from bsmkit.constraints import MODELS, draw, evaluate
from bsmkit.constraints.sampling import scan_settings
from bsmkit.constraints.scans import Scan
from bsmkit.support.errors import InputError
from bsmkit.support.tables import BATCH_ROWS

DARK = "N2HDMDarkD"
EASY = {"mHD": (200, 400), "mAD": (200, 400), "mHDp": (250, 400), "mHb": (130, 600)}
EASY |= {"m22sq": (1, 1e5), "L2": (0, 9), "L8": (-4, 4), "vs": (100, 400), "alpha": (-0.4, 0.4)}
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_table(path, index_col=0),
    "parquet": pd.read_parquet,
}


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "points.parquet"
    constraints.scan(DARK, path, points=3000, changes=EASY)
    return path


@pytest.fixture
def short_walks(monkeypatch):
    monkeypatch.setattr("bsmkit.constraints.walkers.FORGETTING_STEPS", 2)
    monkeypatch.setattr("bsmkit.constraints.walkers.SETTLING_STEPS", 2)


@pytest.fixture
def figures(monkeypatch):
    """The figures that would have been saved."""
    kept = []
    monkeypatch.setattr("bsmkit.plots.figure.save", lambda f, _: kept.append(f) or [])
    return kept


@pytest.mark.parametrize("kind", READERS)
def test_check_keeps_every_row_in_order_and_says_what_is_learned(kind, cli, tmp_path):
    points = pd.DataFrame(draw(DARK, 60, ranges={"mHb": (60, 300)})).assign(name='a "b", c')
    points.iloc[:, ::-1].to_csv(tmp_path / "in.csv", index=False)
    ran = cli(
        "constraints",
        "check",
        DARK.lower(),
        tmp_path / "in.csv",
        "--out",
        out := tmp_path / f"o.{kind}",
    )
    table, expected = READERS[kind](out), constraints.label(DARK, points)
    assert table["name"].tolist() == points["name"].tolist()
    for name in ("maxEV", "S", "valid_BFB", "valid_Higgs", "Higgs_probability"):
        np.testing.assert_allclose(table[name], expected[name], atol=1e-6)
    assert (
        table["valid_Higgs"].notna().equals((table["scan_mHb"] > 128) & table["unphysical"].isna())
    )
    for words in ("learned", "HiggsBounds 5.10.1", "HiggsSignals 2.6.2", "no search for the dark"):
        assert words in ran.out


def test_a_genuine_file_keeps_its_index_and_its_other_columns(shared, tmp_path):
    source = shared / "scanners/genuine_N2HDMDarkD.tsv"
    constraints.check(DARK, source, tmp_path / "o.tsv")
    given, table = (READERS["tsv"](path) for path in (source, tmp_path / "o.tsv"))
    same = ["valid_BFB", "valid_Uni", "valid_STU", "hs_deltaChisq", "vs"]
    assert table[same].equals(given[same])


@pytest.mark.parametrize(
    ("column", "cell", "row"), [("vs", "0", 2), ("mHX", "NaN", BATCH_ROWS + 2), ("alpha", "x", 1)]
)
def test_a_bad_cell_is_named_with_its_row_and_nothing_is_written(column, cell, row, cli, tmp_path):
    points = pd.DataFrame(draw("CxSMDark", row + 1)).round(2).astype({column: str})
    points.loc[row - 1, column] = cell
    points.to_csv(tmp_path / "in.csv", index=False)
    ran = cli(
        "constraints", "check", "CxSMDark", tmp_path / "in.csv", "--out", tmp_path / "o.parquet"
    )
    assert ran.status == 2 and f'in.csv, row {row} of the data, column "{column}"' in ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check N2HDMDrakD in.csv --out o.csv", 'Did you mean "N2HDMDarkD"'),
        ("check CxSMDark in.csv --out o.csv", "in.csv: has no column mHX"),
        ("check CxSMDark in.csv --out ./in.csv", "would replace"),
        ("scan CxSMDark --points 5 --range vs=9:1 --out o.csv", "vs, 9 to 1, is reversed"),
        ("scan R2HDM --points 5 --range type=1:5 --out o.csv", "Yukawa type"),
        ("scan CxSMDark --out o.csv", "--points"),
        ("scan CxSMDark --points 5 --out o.txt", ".csv, .tsv or .parquet"),
        ("scan CxSMDark --points 5 --valid --balanced --out o.csv", "Give one"),
        ("scan CxSMDark --points 5 --valid --physical --out o.csv", "Give one"),
        ("scan CxSMDark --points 5 --balanced --walk --out o.csv", "with --valid"),
        ("scan CxSMDark --points 5 --patience 9 --out o.csv", "--patience applies only"),
        ("scan N2HDMDarkD --points 5 --doubt 0.1 --out o.csv", "--doubt applies only"),
        ("check N2HDMDarkD in.csv --timeout 9 --out o.csv", "--timeout applies only"),
        ("scan CxSMDark --points 5 --scanners . --out o.csv", "no surrogate"),
        ("scan N2HDMDarkD --points 5 --scanners . --out o.csv", "no program of ScannerS"),
        ("scan N2HDMDarkD --points 5 --valid --range L2=20 --patience 1 --out o.csv", "no allowed"),
        ("scan N2HDMDarkD --points 5 --balanced --range mHDp=0.5 --out o.csv", "no physical"),
        ("plane in.csv mH1 vs --out o.png", "has 0 labels"),
        ("ranges CxSMDark --out in.csv", "exists already"),
    ],
)
def test_a_mistake_ends_with_its_cause(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("mH1,mH2,alpha,vs\n125,200,0,100\n")
    ran = cli("constraints", *arguments.split())
    assert ran.status == 2 and message in ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_names_ignore_letter_case_and_a_title_is_passed_over(tmp_path):
    (path := tmp_path / "in.csv").write_text("MHA;mhb;MHX;Alpha;VS\n125;90;70;0.1;300\n")
    constraints.check("CxSMDark", path, tmp_path / "o.csv")
    assert pd.read_csv(tmp_path / "o.csv")[["mH1", "vs"]].values.tolist() == [[90, 300]]
    path.write_text("My points;;;;\n" + path.read_text())
    assert constraints.check("CxSMDark", path, tmp_path / "o.csv").rows == 1


def test_a_table_without_rows_gives_one_with_the_columns(tmp_path):
    (tmp_path / "in.csv").write_text(",".join(MODELS[DARK].inputs) + "\n")
    assert constraints.check(DARK, tmp_path / "in.csv", tmp_path / "o.csv").rows == 0
    assert "valid_Higgs" in pd.read_csv(tmp_path / "o.csv")


@pytest.mark.parametrize("model", [name for name in MODELS if name != DARK])
def test_a_valid_scan_gives_so_many_allowed_points_and_says_what_it_applied(model, cli, tmp_path):
    options = "--points", 30, "--valid", "--json", "--workers", 1, "--out", tmp_path / "o.csv"
    said, table = (
        json.loads(cli("constraints", "scan", model, *options).out),
        pd.read_csv(tmp_path / "o.csv"),
    )
    again = evaluate(model, table)
    assert len(table) == 30 and table[["valid_Higgs", "unphysical"]].isna().all(axis=None)
    assert said["applied"] == list(MODELS[model].constraints)
    assert all(again[f"valid_{name}"].all() for name in said["applied"])


def test_valid_points_do_not_depend_on_the_workers_and_pass_the_surrogate_too(tmp_path):
    for workers in (1, 2):
        path = tmp_path / f"{workers}.csv"
        result = constraints.scan(
            DARK, path, points=3000, changes=EASY, keep="valid", workers=workers
        )
    assert (tmp_path / "1.csv").read_text() == path.read_text()
    assert result.applied == ("BFB", "Uni", "STU", "Higgs")
    assert (pd.read_csv(path).filter(like="valid_") == 1).all(axis=None)


@pytest.mark.parametrize("walk", [False, True])
def test_valid_scan_excludes_points_without_higgs_label(walk, tmp_path, short_walks):
    changes = EASY | {"mHb": (60, 200)}
    result = constraints.scan(
        DARK, tmp_path / "o.csv", points=50, changes=changes, keep="valid", walk=walk
    )
    assert "Higgs" in result.applied and result.passed["Higgs"] == result.rows == 50
    assert "beyond the surrogate's" in " ".join(result.notes)


def test_valid_scan_of_reference_ini_labels_every_point(shared, tmp_path):
    ranges = shared / "scanners/ini/N2HDMDarkD.ini"
    constraints.scan(DARK, tmp_path / "o.csv", points=200, ranges=ranges, keep="valid")
    assert pd.read_csv(tmp_path / "o.csv")["valid_Higgs"].tolist() == [1] * 200


@pytest.mark.parametrize("options", [{"walk": True}, {"patience": 1}])
def test_valid_scan_outside_surrogate_ranges_is_rejected(options, tmp_path):
    changes = EASY | {"mHb": (60, 100)}
    with pytest.raises(InputError, match="has no Higgs label"):
        constraints.scan(
            DARK, tmp_path / "o.csv", points=5, changes=changes, keep="valid", **options
        )


def test_walk_replaces_points_that_the_review_rejects(short_walks):
    def reject_large_vs(block):
        return block | {"valid_Higgs": np.where(block["vs"] > 300, 0, block["valid_Higgs"])}

    box = scan_settings(MODELS[DARK], changes=EASY).ranges
    scan = Scan(MODELS[DARK], box, 20, higgs=load_surrogate(DARK).labels, review=reject_large_vs)
    labels = np.concatenate([block["valid_Higgs"] for block in scan.walking(allowed_only=True)])
    assert labels.tolist() == [1] * 20


@pytest.mark.parametrize("dropped", [[], ["valid_Higgs"]])
def test_plane_shows_no_allowed_point_without_higgs_label(dropped, scanned, figures, tmp_path):
    table = pd.read_parquet(scanned).assign(valid_Higgs=np.nan).drop(columns=dropped)
    table.to_parquet(tmp_path / "t.parquet")
    constraints.plane(tmp_path / "t.parquet", "mHb", "alpha", tmp_path / "p.png")
    legend = [line.get_label() for line in figures[0].axes[0].lines]
    assert "Allowed" not in legend and "Fails none, lacks a label" in legend


def test_balance_rejects_table_with_empty_higgs_label(scanned, tmp_path):
    pd.read_parquet(scanned).assign(valid_Higgs=np.nan).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="no row has every label"):
        constraints.balance(tmp_path / "t.parquet", tmp_path)


def test_a_balanced_scan_fills_all_sixteen_classes_in_the_papers_ranges(tmp_path):
    result = constraints.scan(DARK, tmp_path / "o.csv", points=320, keep="balanced")
    table = pd.read_csv(tmp_path / "o.csv")
    assert table.filter(like="valid_").value_counts().tolist() == [20] * 16
    assert not result.unfilled and not table.duplicated().any()


def test_a_balanced_scan_names_the_classes_that_cannot_be_filled(figures, tmp_path):
    result = constraints.scan("CxSMDark", tmp_path / "o.csv", points=100, keep="balanced")
    assert result.rows == 100 and len(result.unfilled) == 4
    assert all("BFB" in name and name in result.notes[-1] for name in result.unfilled)
    assert (
        "4 that have points are balanced"
        in constraints.balance(tmp_path / "o.csv", tmp_path).advice
    )


def test_walks_give_allowed_points(tmp_path, monkeypatch):
    monkeypatch.setattr("bsmkit.constraints.walkers.FORGETTING_STEPS", 10)
    constraints.scan("CxSMDark", tmp_path / "o.csv", points=300, keep="valid", walk=True)
    again = evaluate("CxSMDark", pd.read_csv(tmp_path / "o.csv"))
    assert len(set(again["vs"])) > 290 and again["valid_Uni"].all() and again["valid_STU"].all()


def test_a_users_surrogate_takes_the_place_of_the_packaged_one(scanned, tmp_path):
    packaged, own = load_classifier(SURROGATE_FOLDER / DARK), tmp_path / "own"
    replace(packaged, calibration=tuple(-x for x in packaged.calibration)).save(own)
    result = constraints.check(DARK, scanned, tmp_path / "o.parquet", surrogate=own)
    before, after = (pd.read_parquet(p)["valid_Higgs"] for p in (scanned, tmp_path / "o.parquet"))
    assert after.equals(1 - before) and str(own) in result.notes[0]
    with pytest.raises(InputError, match=r"lacks trained_ranges\.ini"):
        constraints.label("CxSMDark", {}, surrogate=own)
    shutil.copy(SURROGATE_FOLDER / DARK / "trained_ranges.ini", own)
    with pytest.raises(InputError, match="which bsmkit does not compute for CxSMDark"):
        constraints.label("CxSMDark", {}, surrogate=own)


def test_surrogate_without_ranges_labels_only_within_its_training_rows(scanned, tmp_path):
    packaged, points = load_classifier(SURROGATE_FOLDER / DARK), pd.read_parquet(scanned)
    names = [name for name in MODELS[DARK].inputs if name != "mH1"]
    replace(packaged, features=tuple(map(Feature, names))).save(tmp_path)
    values = points.query("vs < 200")[names].to_numpy("f")
    rows = np.arange(len(values))
    save_kept_rows(tmp_path / KEPT_ROWS, values, Examples(rows, rows, rows, rows, values[:, :0]))
    is_labelled = np.isfinite(constraints.label(DARK, points, surrogate=tmp_path)["valid_Higgs"])
    assert is_labelled[points["vs"] < 200].any() and not is_labelled[points["vs"] > 210].any()


def test_the_balance_counts_each_class_and_names_the_scan_that_mends_it(scanned, tmp_path):
    result, table = (
        constraints.balance(scanned, tmp_path),
        pd.read_parquet(scanned).dropna(subset="valid_Higgs"),
    )
    counts = table.filter(like="valid_").value_counts()
    assert sorted(filter(None, result.classes.values())) == sorted(counts)
    assert result.classes["fails Higgs"] == counts[1, 1, 1, 0]
    assert result.passed["Uni"] == table["valid_Uni"].sum()
    assert f"scan {DARK} --balanced" in result.advice and all(p.exists() for p in result.figures)


def test_a_plane_takes_an_experiments_style(scanned, cli, figures, tmp_path):
    cli(
        "constraints",
        "plane",
        scanned,
        "mHb",
        "alpha",
        "--out",
        tmp_path / "p.png",
        "--style",
        "CMS",
    )
    assert [text.get_text() for text in figures[0].axes[0].texts] == ["CMS"]


def test_a_plane_colours_each_point_by_what_it_fails(scanned, figures, tmp_path):
    constraints.plane(scanned, "mHb", "alpha", tmp_path / "p.png")
    table = pd.read_parquet(scanned).dropna(subset="valid_Higgs")
    failures = (table.filter(like="valid_") == 0).sum(axis=1)
    lines = {line.get_label(): line for line in figures[0].axes[0].lines}
    only_stu = table[(failures == 1) & (table["valid_STU"] == 0)]
    assert sorted(lines["Fails only STU"].get_ydata()) == sorted(only_stu["alpha"])
    assert sorted(lines["Allowed"].get_xdata()) == sorted(table["mH2"][failures == 0])
    assert sum(len(line.get_xdata()) for line in lines.values()) == len(table)
    assert list(lines)[-1] == "Allowed"


def test_labelling_with_the_surrogate_starts_no_framework(tmp_path):
    code = (
        "import sys; from bsmkit.analysis.constraints import scan;"
        "scan('N2HDMDarkD', sys.argv[1], points=40_000);"
        "print({'keras', 'jax', 'matplotlib', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    line = [sys.executable, "-c", code, tmp_path / "o.parquet"]
    assert subprocess.run(line, capture_output=True, text=True, check=True).stdout == "set()\n"
