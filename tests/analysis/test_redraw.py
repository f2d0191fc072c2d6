"""Drawing a run again from what it stored."""

import json
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure

from bsmkit import plots
from bsmkit.analysis.cli import figures
from bsmkit.analysis.report import redraw
from bsmkit.analysis.report.content import Report, Section
from bsmkit.analysis.report.drawing import Drawing
from bsmkit.analysis.report.page import write_report
from bsmkit.analysis.report.redraw import draw, plot
from bsmkit.analysis.report.tables import TextTable, measured
from bsmkit.analysis.results import load
from bsmkit.configs.look import Look
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor
from bsmkit.support.folder import open_folder

VALUES = np.array([[0.5, np.nan], [np.inf, 2]])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run with one figure and one table, whose names try to leave the folder."""
    root = tmp_path_factory.mktemp("original") / "run"
    record = {"format_version": 1, "finished": True, "tables": [], "versions": {}, "config": {}}
    panel = plots.heat_map, plots.Matrix("μ", ["a", "b"], ["a", "b"], VALUES)
    table = TextTable("../../t", "T", ["a", "b"], [["1", measured(3, 2, 5)]])
    report = Report(
        "Title",
        ["The answer."],
        {"limits": Section("Limits", "", [table])},
        Section("What to distrust", ""),
        [Drawing("../../map", "limits", "", [panel])],
        Look(label="Simulation", energy="13 TeV"),
    )
    with open_folder(root) as folder:
        folder.write("run.json", json.dumps(record))
        folder.write("limits.csv", "kept")
        write_report(report, load(root), folder, Executor(1))
    return root


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def test_no_name_reaches_outside_the_folder(original):
    assert len(contents(original)) == len(contents(original.parent)) == 7


def test_a_style_changes_only_the_figures_and_the_page_and_can_be_undone_with_no_cache(run):
    before = contents(run)
    written = plot(run, style="CMS", workers=1)
    changed = {run / name for name, content in contents(run).items() if content != before[name]}
    assert changed == {path for path in written if path.suffix != ".tex"}
    shutil.rmtree(run / ".cache")
    plot(run, workers=1)
    assert contents(run) == before


def test_another_folder_leaves_the_run_alone_and_keeps_its_own_files(run, tmp_path):
    before = contents(run)
    *_, page = plot(run, tmp_path / "talk", label="", workers=1)
    assert page == tmp_path / "talk/report.html" and "The answer." in page.read_text("utf-8")
    assert contents(run) == before
    (mine := tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="did not write this file"):
        plot(run, tmp_path, workers=1)
    assert mine.read_text() == "mine"


def test_the_command_splits_a_name_from_its_text_at_the_first_sign_within(run, monkeypatch):
    given = {}
    monkeypatch.setattr(redraw, "plot", lambda *_, names, **__: given.update(names) or [run])
    figures.plot(run, names=["=x=$m=1$"])
    assert given == {"=x": "$m=1$"}
    with pytest.raises(InputError, match="write NAME=TEXT"):
        figures.plot(run, names=["x"])


def test_a_stored_figure_goes_onto_a_users_ax_with_its_numbers(run):
    ax = Figure().subplots()
    assert draw(run, "../../map", ax, style="ATLAS", names={"a": "$A$"}) is ax.figure
    assert ax.collections[0].get_array().tolist() == [[0.5, None], [None, 2]]
    assert ax.get_yticklabels()[0].get_text() == "$A$"
    assert {"ATLAS", "Simulation"} < {text.get_text() for text in ax.texts}
    with pytest.raises(InputError, match=r'Did you mean "\.\./\.\./map"'):
        draw(run, "../map")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"heat_map"', '"styled"', '"styled" is no plot'),
        ('"format_version":1', '"format_version":2', "Upgrade bsmkit"),
        ('"values":', '"other":', "cannot be read"),
        ("{", "", "cannot be read"),
    ],
)
def test_a_stored_report_that_bsmkit_did_not_write_so_is_refused(run, old, new, message):
    path = run / "report.json"
    json.loads(text := path.read_text("utf-8"), parse_constant=pytest.fail)
    path.write_text(text.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        plot(run)


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ({"energy": "13"}, 'energy: 13 has no unit. Write "13 TeV"'),
        ({"names": {"a": r"$\nonsense$"}}, "names: matplotlib cannot typeset"),
    ],
)
def test_a_bad_look_is_named_before_anything_is_drawn(run, look, message):
    with pytest.raises(InputError, match=message):
        plot(run, **look)
