"""What a whole run writes and prints."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

import bsmkit
from bsmkit.analysis.cli.terminal import print_results
from bsmkit.analysis.report.tables import TextTable, measured
from bsmkit.support.urls import without_secrets

ODD = "<b>$x_1 & [red]50%/"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def command(*arguments):
    line = [
        sys.executable,
        "-c",
        "from bsmkit.analysis.cli import main; main()",
        *map(str, arguments),
    ]
    return subprocess.run(line, capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return command("demo", "--out", out), bsmkit.load(out)


def test_the_demo_sets_every_limit_and_its_networks_beat_the_ht_fit(demo):
    limits = demo[1].limits.set_index(["classifier", "signal"])["expected"]
    assert len(limits.drop("combined", level=0)) == 56
    assert (limits > 0).all()
    assert all(limits[signal, signal] < baseline for signal, baseline in limits["ht"].items())


def test_the_demo_writes_the_papers_figures_and_tables(demo):
    printed, results = demo
    figures = ["kinematics_ht", "output_tt_1400", "roc_signal_tz_fcnc", "roc_classifier_tt_1400"]
    for name in [*figures, "limits", "normalised_limits", "mass_limits_parameterised_tt"]:
        assert (results.folder / f"plots/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (results.folder / f"plots/{name}.png").read_bytes().startswith(b"\x89PNG")
    first = measured(*results.limits.loc[0, ["expected", "minus1", "plus1"]])
    assert str(first) in printed.stdout
    assert rf"hg\_1000 & ${first.value}^" in (results.folder / "tables/limits.tex").read_text()
    assert r"hg\_1000 & 1.00 & $" in (results.folder / "tables/normalised_limits.tex").read_text()
    assert "is expected to exclude" in printed.stdout
    assert "Training networks" in printed.stderr


def test_the_report_holds_every_figure_and_needs_no_other_file(demo):
    folder = demo[1].folder
    tags = Tags((folder / "report.html").read_text(encoding="utf-8")).found
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == len(list(folder.glob("plots/*.png")))
    assert all(source.startswith("data:image/png") for source in sources)
    assert all(a["href"].startswith(("#", "data:")) for _, a in tags if "href" in a)


def test_the_limit_command_repeats_a_limit_of_the_demo(demo, cli):
    results = demo[1]
    workspace = results.folder / "workspaces/hg_1000__hg_1000.json"
    repeated = json.loads(cli("limit", workspace, "--json").out)
    row = results.limits.set_index(["classifier", "signal"]).loc["hg_1000", "hg_1000"]
    assert repeated["expected"][2] == pytest.approx(row["expected"], rel=1e-6)


def test_the_record_tells_what_was_run(demo):
    record = demo[1].record
    assert record["format_version"] == 1
    assert record["config"]["classifier"]["recipe"] == "default"
    assert record["inputs"]["tt_1200"][0]["path"].endswith("tt_1200.root")
    assert list(record["seconds"]) == ["events", "classifiers", "limits", "reach", "report"]
    assert {"bsmkit", "pyhf", "keras"} < record["versions"].keys()


@pytest.fixture(scope="module")
def odd(config, files, tmp_path_factory):
    """One cell of an unblinded study, with awkward names."""
    data, out = (
        {"files": [str(files / "data.root")], "kind": "data"},
        tmp_path_factory.mktemp("odd"),
    )
    samples = {"light": None, "middle": None, "heavy": {"group": ODD}, "z": {"group": "_z$"}}
    settings = config(samples | {"NA": data}, unblind=True)
    results = bsmkit.run(settings, out, pair=f"{ODD}:{ODD}", workers=1)
    return SimpleNamespace(settings=settings, out=out, results=results)


def test_users_names_stay_text_in_every_output(odd, capsys):
    print_results(results := odd.results)
    printed = capsys.readouterr().out
    assert f"\n{ODD} " in printed and f"excludes {ODD} above" in printed
    assert "Observed" in printed
    assert list(results.limits["signal"]) == [ODD]
    assert "NA" in results.cutflow["sample"].array
    assert results.model(ODD).features[0].name == "jet1_pt"
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "b" not in {tag for tag, _ in Tags(page).found}
    latex = (results.folder / "tables/limits.tex").read_text(encoding="utf-8")
    assert r"$<$b$>$$\$$x\_1 \& {[}red]50\%/" in latex


def test_a_new_look_draws_the_figures_again_and_computes_nothing(odd):
    def written():
        files = [path for path in odd.out.rglob("*") if path.is_file()]
        return {path: path.stat().st_mtime_ns for path in files if path.parent.name != "outputs"}

    before, own = written(), (odd.out / "plots/limits.pdf").read_bytes()
    look = {"style": "CMS", "energy": "13 TeV"}
    bsmkit.run(odd.settings | {"plots": look}, odd.out, pair=f"{ODD}:{ODD}", workers=1)
    changed = {path for path, time in written().items() if time != before.get(path)}
    names = {path.name for path in changed if path.parent != odd.out / "plots"}
    assert names - {"lock"} == {"run.json", "report.json", "report.html"}
    assert (odd.out / "plots/limits.pdf").read_bytes() != own


def test_help_imports_no_heavy_library():
    code = "import sys, bsmkit.analysis.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"keras", "jax", "coffea", "matplotlib"} & set(loaded.split())


@pytest.mark.parametrize(
    ("band", "text"),
    [
        ((0.03124, 0.0221, 0.0452), "0.0312 +0.0140 -0.0091"),
        ((1520.0, 1100.0, 2210.0), "1520 +690 -420"),
        ((3.0, 3.0, 4.1), "3.0 +1.1 -0.0"),
        ((3.0, 2.0, float("inf")), "3.0 +∞ -1.0"),
        ((float("nan"),) * 3, "–"),
    ],
)
def test_a_limit_is_rounded_with_its_band(band, text):
    assert str(measured(*band)) == text
    assert TextTable("t", "T", ["a"], [[measured(*band)]]).latex.isascii()


def test_a_urls_password_and_token_are_blanked():
    text = '"https://me:pw@host/a.root?token=abc", "root://host//b.root"'
    assert without_secrets(text) == '"https://***@host/a.root?***", "root://host//b.root"'
