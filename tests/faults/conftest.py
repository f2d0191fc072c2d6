"""A small study, what one process makes of it, and real servers on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from urllib.parse import quote, unquote, urlsplit

import numpy as np
import pandas as pd
import pytest

import bsmkit
from bsmkit.configs import load_config

BIN = Path(sys.executable).parent
SAMPLES = {"top": ("background", "200 fb", 1), "light": ("signal", "8 fb", 1.8)}
SAMPLES["heavy"] = ("signal", "2 fb", 3)
FILES_A_SAMPLE = 3


def _wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


@pytest.fixture(scope="session")
def wait_for():
    return _wait_for


@pytest.fixture(scope="session")
def program():
    def find(name):
        if not (path := shutil.which(name)):
            reason = f"{name} is not installed; `make test-faults` installs it"
            pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
        return path

    return find


@pytest.fixture(scope="session")
def files(write_delphes):
    """In a folder that the XRootD server's own user can read."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        seeds = count()
        for sample, (_, _, hardness) in SAMPLES.items():
            for number in range(FILES_A_SAMPLE):
                path = folder / f"{sample}_{number}.root"
                write_delphes(path, 1500, seed=next(seeds), hardness=hardness)
        yield folder


@pytest.fixture(scope="session")
def study(files):
    """The config, with each file's path or URL made by `place` from its name."""

    def config(place=lambda name: str(files / name), order=1, **more):
        samples = {
            name: {
                "files": [place(f"{name}_{k}.root") for k in range(FILES_A_SAMPLE)][::order],
                "kind": kind,
                "cross_section": size,
            }
            for name, (kind, size, _) in SAMPLES.items()
        }
        return {
            "extends": "dilepton",
            "luminosity": "10 /fb",
            "chunk_size": 500,
            "kinematics": dict.fromkeys(load_config("dilepton").kinematics),
            "classifier": {"layers": [16], "folds": 3, "combined": False}
            | {"features": ["jet[12]_*", "met", "ht"]},
            "statistics": {"method": "asymptotic"},
            "samples": samples,
        } | more

    return config


@pytest.fixture(scope="session")
def command(study, tmp_path_factory):
    """The words that run the study into a folder."""
    config = tmp_path_factory.mktemp("config") / "analysis.yaml"
    config.write_text(json.dumps(study()))
    return lambda out, *more: [str(BIN / "bsmkit"), "run", str(config), "--out", str(out), *more]


@pytest.fixture(scope="session")
def reference(study, tmp_path_factory):
    results = bsmkit.run(study(), tmp_path_factory.mktemp("reference"), workers=1)
    assert np.isfinite(results.limits["expected"]).sum() == 6
    return results


@pytest.fixture(scope="session")
def agrees(reference):
    """Check a folder's event tables, and any limits, to the last bit."""

    def check(folder, *, limits=True):
        results = bsmkit.load(folder)
        pairs = [(results.events(name), reference.events(name)) for name in SAMPLES]
        pairs += [(results.cutflow, reference.cutflow)]
        for found, expected in pairs + [(results.limits, reference.limits)] * limits:
            pd.testing.assert_frame_equal(found, expected, check_exact=True)

    return check


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _running(words, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(words, stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def _cluster(folder, workers):
    from distributed import Client

    address, log = f"tcp://127.0.0.1:{_free_port()}", folder / "dask.log"
    loopback = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as started:
        words = [BIN / "dask", "scheduler", "--host", address, *loopback]
        scheduler = started.enter_context(_running(words, log))
        client = started.enter_context(Client(address, timeout=120, set_as_default=False))

        def add_worker(*prefix, **options):
            before = len(client.nthreads())
            words = [*prefix, BIN / "dask", "worker", address, "--host", "127.0.0.1", *loopback]
            words += ["--no-nanny", "--nthreads", "1", "--memory-limit", "0"]
            worker = started.enter_context(_running(words, log, **options))
            client.wait_for_workers(before + 1, timeout=120)
            return worker

        yield SimpleNamespace(
            address=address,
            client=client,
            log=log,
            scheduler=scheduler,
            add_worker=add_worker,
            workers=[add_worker() for _ in range(workers)],
        )


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A scheduler and two workers, each a process of its own."""
    with _cluster(tmp_path_factory.mktemp("cluster"), 2) as running:
        yield running


@pytest.fixture
def empty_cluster(tmp_path_factory):
    with _cluster(tmp_path_factory.mktemp("cluster"), 0) as running:
        yield running


class _Ranges(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        server, path = self.server, self.server.folder / unquote(urlsplit(self.path).path[1:])
        server.seen.append((self.path, self.headers.get("Authorization")))
        fault = server.fault()
        if fault == "hang up":
            self.close_connection = True
        elif isinstance(fault, int) or not path.exists():
            self.send_error(fault if isinstance(fault, int) else 404)
        elif path.is_dir():
            names = (quote(child.name) + "/" * child.is_dir() for child in path.iterdir())
            links = ["../", "?C=N;O=D", *map(server.link_format.format, names)]
            self._send("".join(f'<a href="{link}">x</a>' for link in links).encode(), None)
        else:
            self._send(path.read_bytes(), fault)

    do_HEAD = do_GET

    def _send(self, content, fault):
        asked = fault != "no ranges" and re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        body = content[int(asked[1]) : int(asked[2]) + 1] if asked else content
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.close_connection = fault == "break off"
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if self.close_connection else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def http(files):
    """It serves `folder`, and asks `fault` what to do wrong with each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Ranges) as server:
        server.folder, server.seen, server.fault = files, [], lambda: None
        server.link_format = "{}"
        server.host = f"127.0.0.1:{server.server_port}"
        Thread(target=partial(server.serve_forever, 0.05), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def xrootd(files, program):
    """Its `restart` kills it and starts it again. It admits only this machine."""
    port = _free_port()
    with tempfile.TemporaryDirectory() as name, ExitStack() as started:
        (folder := Path(name)).chmod(0o777)
        settings = [f"all.export {files} r/o", f"all.adminpath {folder}", f"all.pidpath {folder}"]
        (folder / "xrootd.cfg").write_text("\n".join([*settings, "xrd.allow host localhost", ""]))
        words = [program("xrootd"), "-c", "xrootd.cfg", "-p", str(port), "-I", "v4"]
        words += ["-R", "nobody"] * (os.geteuid() == 0)

        def restart():
            started.close()
            started.enter_context(_running(words, folder / "log"))
            _wait_for(lambda: _answers(port))

        restart()
        yield SimpleNamespace(url=f"root://127.0.0.1:{port}/{files}", restart=restart)
