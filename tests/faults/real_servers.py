"""Files over HTTP and XRootD, from servers that misbehave."""

import random
import shutil
import traceback
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

import bsmkit
from bsmkit.configs import DEMOS
from bsmkit.support import remote
from bsmkit.support.errors import InputError
from bsmkit.support.remote_globbing import expand_url_glob

SECRETS = ("hunter2", "s3cr3t")


@pytest.fixture
def url(http):
    return lambda name: f"http://me:hunter2@{http.host}/{name}?token=s3cr3t"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(remote, "WAITS", [0] * len(remote.WAITS))


def _tells_a_secret(*texts):
    return any(secret in str(text) for text in texts for secret in SECRETS)


def test_a_server_that_drops_connections_gives_the_same_events(
    study, agrees, http, url, impatient, tmp_path
):
    chance, faults = random.Random(1), ["hang up", "break off", 503]
    http.fault = lambda: chance.choice(faults) if chance.random() < 0.2 else None
    bsmkit.run(study(url, chunk_size=800), tmp_path, until="events", workers=1)
    agrees(tmp_path, limits=False)


def test_secrets_reach_the_server_and_nothing_else(
    study, agrees, cluster, http, url, tmp_path, capfd
):
    bsmkit.run(study(url, chunk_size=5000), tmp_path, workers=cluster.address)
    agrees(tmp_path)
    login = f"Basic {b64encode(b'me:hunter2').decode()}"
    assert {(path.partition("?")[2], given) for path, given in http.seen} == {
        ("token=s3cr3t", login)
    }
    # The files' headers are read here, and their events on the workers.
    http.seen.clear()
    bsmkit.run(study(url, chunk_size=5000), tmp_path, workers=cluster.address)
    headers = len(http.seen)
    http.fault = lambda: 403 if len(http.seen) > 2 * headers else None
    with pytest.raises(InputError, match=r"http://\*\*\*@.*\.root\?\*\*\*: is not th") as refused:
        bsmkit.run(study(url), tmp_path / "refused", workers=cluster.address)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    shown = *capfd.readouterr(), *traceback.format_exception(refused.value)
    assert not _tells_a_secret(*stored, *shown, cluster.log.read_text())


def test_a_signed_query_arrives_as_written_and_a_path_may_have_spaces(http, files, tmp_path):
    http.folder = tmp_path
    shutil.copy(files / "top_0.root", tmp_path / "là bas.root")
    assert bsmkit.inspect(f"http://{http.host}/là bas.root?sig=a%2Fb%3Ac%7Ed").events == 1500
    assert {path.partition("?")[2] for path, _ in http.seen} == {"sig=a%2Fb%3Ac%7Ed"}


@pytest.mark.parametrize("password", ["x[hunter2]y", "x#hunter2", "hunter2/x", "hunter2?x"])
def test_a_password_that_breaks_its_url_is_not_shown(http, password):
    with pytest.raises(InputError, match="malformed") as refused:
        bsmkit.inspect(f"http://me:{password}@{http.host}/top_0.root")
    assert not _tells_a_secret(refused.value)


@pytest.mark.parametrize("words", [["limit"], ["run"], ["train", "--label", "a", "--out", "m"]])
def test_a_command_that_takes_no_url_does_not_show_its_secrets(cli, url, words):
    refused = cli(*words, url("x.csv"))
    assert (refused.status, _tells_a_secret(refused.err)) == (2, False)


def test_a_new_token_reads_no_event_again(study, http, tmp_path, capfd):
    for token in ("old", "new"):
        config = study(lambda name, t=token: f"http://{http.host}/{name}?{t}", chunk_size=5000)
        bsmkit.run(config, tmp_path, until="events", workers=1)
        assert ("Reading events" in capfd.readouterr().err) == (token == "old")


@pytest.mark.parametrize(
    ("fault", "message", "most_requests"),
    [
        (404, "is not there, or is refused", 2),
        (401, "is not there, or is refused", 2),
        (500, "fails again and again", 20),
        ("hang up", "fails again and again", 40),
        ("break off", "fails again and again", 11),
        ("no ranges", "does not support range requests", 3),
    ],
)
def test_retries_are_bounded_and_end_with_the_cause(
    http, url, impatient, fault, message, most_requests
):
    http.fault = lambda: fault
    with pytest.raises(InputError, match=rf"top_0\.root\?\*\*\*: .*{message}") as refused:
        bsmkit.inspect(url("top_0.root"))
    assert len(http.seen) <= most_requests
    assert not _tells_a_secret(*traceback.format_exception(refused.value))


def test_real_delphes_and_lhe_files_read_alike_over_http(http, url, tmp_path):
    http.folder = DEMOS["monojet"].parent
    for name in ("tt_1200.root", "monojet_alp.lhe.gz"):
        assert bsmkit.inspect(url(name)) == bsmkit.inspect(http.folder / name)
    tables = []
    for place in (url, lambda name: str(http.folder / name)):
        sample = {"files": place("monojet_alp.lhe.gz"), "kind": "signal"}
        other = {"files": place("monojet_eft.lhe.gz"), "kind": "signal"}
        config = {"extends": "monojet", "samples": {"a": sample, "b": other}}
        tables.append(bsmkit.run(config, tmp_path, until="events", workers=1).events("a"))
        shutil.rmtree(tmp_path)
    assert len(tables[0]) > 100
    assert tables[0].equals(tables[1])


def test_xrootd_gives_the_same_events_through_a_restart_of_the_server(
    study, agrees, xrootd, wait_for, tmp_path
):
    config = study(chunk_size=250)
    for name, sample in config["samples"].items():
        sample["files"] = f"{xrootd.url}/{name}_*.root?authz=s3cr3t"
    with ThreadPoolExecutor() as beside:
        run = beside.submit(bsmkit.run, config, tmp_path, until="events", workers=2)
        wait_for(lambda: run.done() or list(tmp_path.glob(".cache/bsmkit/events/*.json")))
        xrootd.restart()
        assert not run.done(), run.result()
    run.result()
    agrees(tmp_path, limits=False)
    assert not _tells_a_secret((tmp_path / "run.json").read_text())
    with pytest.raises(InputError, match=r"absent\.root: is not there"):
        bsmkit.inspect(f"{xrootd.url}/absent.root")


@pytest.fixture
def job_tree(http, files, tmp_path):
    http.folder = tmp_path / "served"
    for index, name in enumerate(["jobs/a/top 0.root", "jobs/a/top_1.root", "jobs/b/top_2.root"]):
        (http.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(files / f"top_{index}.root", http.folder / name)

    def count_events(pattern):
        sample = {"files": pattern, "kind": "background", "cross_section": "1 pb"}
        config = {"extends": "dilepton", "samples": {"top": sample}}
        return bsmkit.run(config, tmp_path / "out", until="events", workers=1).cutflow["events"][0]

    return count_events


@pytest.mark.parametrize("link_format", ["{}", "./{}", "{}?download=1"])
@pytest.mark.parametrize("pattern", ["jobs/*/*.root", "**/top*.root"])
def test_glob_with_a_token_reads_every_file(http, url, job_tree, link_format, pattern):
    http.link_format = link_format
    http.fault = lambda: None if http.seen[-1][0].endswith("?token=s3cr3t") else 403
    assert job_tree(url(pattern)) == 4500


@pytest.mark.parametrize("fault", [503, "hang up", 404])
def test_failed_listing_is_retried_and_then_refused(http, url, job_tree, impatient, fault):
    def count_listings():
        return sum(path.startswith("/jobs/b/?") for path, _ in http.seen)

    if fault != 404:
        http.fault = lambda: (
            fault if 0 < count_listings() < 4 and "/b/?" in http.seen[-1][0] else None
        )
        assert job_tree(url("jobs/*/*.root")) == 4500
    http.fault = lambda: fault if "/b/?" in http.seen[-1][0] else None
    with pytest.raises(InputError, match=r"jobs/b/\?\*\*\*: "):
        job_tree(url("jobs/*/*.root"))


def test_unavailable_server_puts_no_token_in_the_log(http, url, impatient, caplog, capfd):
    http.fault = lambda: 503
    with caplog.at_level("INFO"), pytest.raises(InputError):
        bsmkit.inspect(url("top_0.root"))
    assert not _tells_a_secret(caplog.text, *capfd.readouterr())


def test_denied_xrootd_listing_is_refused(xrootd, files):
    (files / "private").mkdir(mode=0)
    try:
        with pytest.raises(InputError, match=r"private/: .*refused"):
            expand_url_glob(f"{xrootd.url}/**/*.root")
    finally:
        (files / "private").rmdir()
