"""Every block of the study pages, and the notebook, run as written by `make test-documents`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import bsmkit
from bsmkit.configs import DEMOS

PACKAGED = DEMOS["dilepton"].parent
TTBAR = "ttbar_pt500_800.root"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def follow(root, blocks):
    """Do as a page says, from top to bottom. Returns what its commands printed."""

    def run(page, languages=("sh", "python")):
        programs, printed = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}, []
        for language, text in blocks(root / "docs" / page):
            if named := re.match(r"# (\S+\.yaml)\n", text):
                # The packaged samples are skims, which stand in for whole files here.
                text = text.replace(", cross_section:", ", sum_of_weights: files, cross_section:")
                Path(named[1]).write_text(text, encoding="utf-8")
            elif language in languages:
                done = subprocess.run([*programs[language], text], capture_output=True, text=True)
                assert done.returncode == 0, f"{text}\n{done.stderr[-2000:]}"
                printed.append(done.stdout)
        return "\n".join(printed)

    return run


def provide(files):
    """Packaged samples, under the names that a page uses."""
    for name, source in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copyfile(PACKAGED / source, name)


def test_own_samples_give_a_limit_with_the_new_feature_and_the_systematics(follow):
    # These files have two leptons an event, of which the page's cuts often take just one.
    provide({"samples/ttbar.root": "ttbar_pt250_500_soft.root"})
    provide({"samples/tz_fcnc.root": "tz_fcnc.root"})
    follow("own-samples.md")
    results = bsmkit.load("results")
    assert list(results.limits["expected"] > 0) == [True, True]
    assert "m_top" in [feature.name for feature in results.model("tz_fcnc").features]
    assert '"jes"' in Path("results/workspaces/tz_fcnc__tz_fcnc.json").read_text()
    assert Path("results/publication/hepdata/submission.yaml").exists()


def test_the_dilepton_page_gives_the_matrix_a_cell_and_the_tables(follow):
    provide({"ttbar_1.root": TTBAR, "tt_1200.root": "tt_1200.root", "hg_1000.root": "hg_1000.root"})
    follow("dilepton.md")
    sizes = [len(bsmkit.load(name).limits) for name in ("demo", "results", "cell", "tables")]
    assert sizes == [63, 4, 1, 0]
    patches = bsmkit.publish("demo").likelihoods["parameterised_tt"].patches
    assert {"tt_1000", "tt_at_1100"} < patches.keys()
    follow("running.md")
    assert "Upper limit" in follow("exports.md")


def test_the_monojet_page_identifies_a_samples_own_model(follow):
    names = ("zjets.root", "susy1.root", "alp.root", "alp.lhe.gz")
    provide({name: f"monojet_{name}" for name in names} | {"observed.root": "monojet_alp.root"})
    probabilities = dict(re.findall(r"^(\w+) +([\d.e+-]+)$", follow("monojet.md"), re.MULTILINE))
    assert float(probabilities["alp"]) > float(probabilities["susy1"])


def test_the_tables_page_trains_scores_and_exports(follow):
    normalisation = {"cross_section": "1 pb", "sum_of_weights": "files"}
    files = {"ttbar": (TTBAR, "background"), "tt_1200": ("tt_1200.root", "signal")}
    samples = {
        name: {"files": str(PACKAGED / file), "kind": kind} | normalisation
        for name, (file, kind) in files.items()
    }
    results = bsmkit.run({"extends": "dilepton", "samples": samples}, "made", until="events")
    parts = [results.events(name).assign(is_signal=label) for label, name in enumerate(files)]
    table = pd.concat(parts)[["ht", "met", "n_jets", "jet1_pt", "is_signal"]][::3]
    table.to_csv("events.csv", index=False)
    table.head(50).to_parquet("new_events.parquet", index=False)
    follow("tables.md", ["sh"])  # its Python blocks are fragments
    assert len(pd.read_csv("scores.csv")) == 50
    assert Path("model.onnx").exists()


def test_the_constraints_page_labels_points_with_a_stand_in_for_scanners(follow, root):
    bsmkit.scan("N2HDMDarkD", "points.tsv", points=100)
    (build := Path("ScannerS/build")).mkdir(parents=True)
    stand_in = (root / "tests/constraints/stand_in.py").read_text()
    (build / "N2HDMDarkD").write_text(f"#!{sys.executable} -S\n{stand_in}")
    (build / "N2HDMDarkD").chmod(0o755)
    (build / "behaviour.json").write_text("{}")
    follow("constraints.md")
    assert pd.read_csv("labelled.tsv", sep="\t")["valid_Higgs"].notna().any()
    assert len(pd.read_parquet("labelled.parquet")) == 100


def test_the_multilabel_page_trains_and_updates_a_model(follow):
    follow("multilabel.md")
    assert "valid_BFB_probability" in pd.read_csv("answers.csv")
    assert list(bsmkit.load("model2").forgetting["part"]) == ["earlier", "new"]


def test_the_notebook_shows_its_results_and_gets_its_limit_back(root):
    notebook = NotebookClient(nbformat.read(root / "examples/search.ipynb", 4)).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    assert any("<code>limits</code>" in data.get("text/html", "") for data in shown)
    assert any("image/png" in data for data in shown)
    repeated = re.search(r"median=([\d.e+-]+)", shown[-1]["text/plain"])
    limit = bsmkit.load("results/notebook").limits["expected"][0]
    assert float(repeated[1]) == pytest.approx(limit)
