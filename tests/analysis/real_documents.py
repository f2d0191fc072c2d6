"""Each study's report in Chromium, and its tables through pdflatex. Name this file to run it."""

import json
import os
import re
import shutil
import subprocess
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

import bsmkit
from bsmkit.analysis.report.tables import TextTable

ODD = "<b>$x_1 & [red]50%\\ é Δφ"
OTHERS = ["../../up", "=_sum"]
QUICK = {"folds": 2, "epochs": 3, "layers": [8]}
# A figure that is decoded to its end has an opaque last pixel.
PROBE = """<script>addEventListener("load", () => {
  const root = document.documentElement;
  const decodes = image => {
    if (!image.naturalWidth) return false;
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(image, 1 - image.naturalWidth, 1 - image.naturalHeight);
    return canvas.getImageData(0, 0, 1, 1).data[3] == 255;
  };
  const found = {
    images: [...document.images].map(decodes),
    requests: performance.getEntriesByType("resource").map(entry => entry.name),
    overflow: root.scrollWidth - root.clientWidth,
    headings: [...document.querySelectorAll("h2")].map(heading => heading.textContent),
    lead: document.querySelector("h1 + * > p")?.innerText,
    text: document.body.innerText,
  };
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(found);
})</script>"""


def program(name):
    if not (path := shutil.which(name)):
        reason = f"{name} is not on the PATH"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return path


@pytest.fixture(scope="module")
def chromium():
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return [program("chromium"), *flags, *["--no-sandbox"] * as_root]


@pytest.fixture(scope="module")
def pdflatex():
    return program("pdflatex")


def random_table(seed, size=3000):
    rng = np.random.default_rng(seed)
    columns = {"PTJ1": 131 + rng.exponential(60 + 40 * seed, size), "Etaj1": rng.normal(size=size)}
    return pd.DataFrame(columns | {"phij1": rng.uniform(-3, 3, size)})


def search(folder, config, files):
    data = {"files": [str(files / "data.root")], "kind": "data"}
    groups = dict(zip(("heavy", "light", "z"), (ODD, *OTHERS), strict=True))
    samples = {name: {"group": group} for name, group in groups.items()}
    settings = config(
        samples | {"middle": None, "data": data}, unblind=True, kinematics={"ht": ODD}
    )
    return bsmkit.run(settings, folder / "run", workers=1)


def monojet(folder, config, files):
    wimp = {"role": "wimp", "parameters": {"mass": 100}, "cross_section": "2 fb"}
    roles = {ODD: wimp, OTHERS[0]: {"role": "impostor"}, OTHERS[1]: {"kind": "background"}}
    samples = {}
    for seed, (name, role) in enumerate(roles.items()):
        random_table(seed).to_csv(path := folder / f"{seed}.csv", index=False)
        samples[name] = {"files": path, "kind": "signal"} | role
    scans = {"events_per_sample": [5], "scan_events": [5], "signal_fractions": [0.5]}
    settings = {"extends": "monojet", "samples": samples, "methods": ["logistic", "pooled"]}
    return bsmkit.run(settings | scans | {"classifier": QUICK}, folder / "run", workers=1)


def table(folder, config, files, labels=(ODD,)):
    frame = random_table(0).rename(columns={"phij1": "_$φ%"})
    noisy = np.random.default_rng(1).normal(frame["Etaj1"], 0.5)
    frame = frame.assign(**{name: 1 * (noisy > k) for k, name in enumerate(labels)})
    frame.to_csv(path := folder / "<i>&.csv", index=False)
    return bsmkit.train(path, list(labels), folder / "run", classifier=QUICK, workers=1)


STUDIES = {
    "search": search,
    "monojet": monojet,
    "table": table,
    "multilabel": partial(table, labels=(ODD, *OTHERS)),
}


@pytest.fixture(scope="module", params=STUDIES)
def results(request, tmp_path_factory, config, files):
    return STUDIES[request.param](tmp_path_factory.mktemp(request.param), config, files)


def opened(chromium, page, folder, width):
    """What the browser finds in the page, which is served alone from an empty folder."""
    (folder / "index.html").write_text(page + PROBE, encoding="utf-8")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        options = [f"--user-data-dir={folder / 'profile'}", f"--window-size={width},900"]
        line = [*chromium, *options, "--dump-dom"]
        address = f"http://127.0.0.1:{server.server_port}/"
        done = subprocess.run([*line, address], capture_output=True, check=True, timeout=120)
        server.shutdown()
    return json.loads(unescape(re.search("<output>(.*)</output>", done.stdout.decode())[1]))


def compiled(pdflatex, tables, folder):
    """The log of a document that loads no package."""
    body = "\n\n".join(tables)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (folder / "tables.tex").write_text(source, encoding="ascii")
    line = [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "tables"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    return (folder / "tables.log").read_text(errors="replace")


def test_the_probe_notices_a_request_a_broken_image_and_an_overflow(chromium, tmp_path):
    page = '<!doctype html><body><img src="missing.png"><div style="width: 900px">wide</div>'
    found = opened(chromium, page, tmp_path, 500)
    assert found["images"] == [False] and found["overflow"] > 0
    assert found["requests"][0].endswith("missing.png")


@pytest.mark.parametrize("width", [500, 1400])
def test_the_report_opens_offline_fits_the_window_and_leads_with_a_number(
    chromium, results, tmp_path, width
):
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    found = opened(chromium, page, tmp_path, width)
    assert found["requests"] == []
    assert found["images"] == [True] * len(list(results.folder.glob("plots/*.png")))
    assert found["overflow"] == 0
    assert re.search(r"\d", found["lead"])
    assert found["headings"][-2] == "What to distrust"
    assert (ODD if results.metrics.empty else "<i>&.csv") in found["text"]


def test_every_table_compiles(pdflatex, results, tmp_path):
    tables = [path.read_text(encoding="ascii") for path in results.folder.glob("tables/*.tex")]
    assert len(tables) >= 3
    assert "Missing character" not in compiled(pdflatex, tables, tmp_path)


def test_no_name_reaches_a_file_outside_the_run(results):
    beside = {path.suffix for path in results.folder.parent.iterdir() if path != results.folder}
    assert beside <= {".csv"}
    assert not list(results.folder.parents[1].glob("up*"))


def test_any_text_compiles_in_any_cell(pdflatex, tmp_path):
    codes = [*range(0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]
    rows = [[chr(code), f"a{chr(code) * 2}\u0301"] for code in codes]
    title = "one\n\\undefined"
    tables = [
        TextTable("t", title, ["[a", "*"], rows[k : k + 40]).latex for k in range(0, len(rows), 40)
    ]
    assert "Missing character" not in compiled(pdflatex, tables, tmp_path)
