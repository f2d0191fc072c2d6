import json

import pytest

from bsmkit.simulation import doctor, install_generators, simulate
from bsmkit.support.errors import BsmkitError, InputError


@pytest.fixture
def micromamba(stand_ins, monkeypatch, tmp_path):
    (tmp_path / "tools").mkdir()
    (stand_ins.home / "bin" / "micromamba").rename(tmp_path / "tools" / "micromamba")
    monkeypatch.setenv("PATH", str(tmp_path / "tools"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_doctor_lists_what_it_found(cli, stand_ins):
    found = json.loads(cli("doctor", "--json").out)
    versions = {part["name"]: part["version"] for part in found["parts"]}
    assert (versions["Pythia"], versions["MadGraph"], versions["Delphes"]) == (
        "8.312",
        "3.5.7",
        "3.5.1",
    )
    assert (found["can_shower"], found["can_run_madgraph"], found["advice"]) == (True, True, [])


def test_without_generators_both_commands_give_the_cure(cli, stand_ins, tmp_path):
    (tmp_path / "empty").mkdir()
    ended = cli("doctor", "--generators", tmp_path / "empty")
    assert ended.status == 0
    assert "bsmkit install-generators" in ended.out
    ended = cli(
        "simulate", "quickstart", "--generators", tmp_path / "empty", "--out", tmp_path / "s"
    )
    assert ended.status == 2
    assert "bsmkit install-generators" in ended.err
    assert not (tmp_path / "s").exists()


def test_an_installation_on_the_path_serves_without_madgraph(
    config, stand_ins, monkeypatch, tmp_path
):
    (stand_ins.home / "bin" / "mg5_aMC").unlink()
    monkeypatch.setenv("PATH", str(stand_ins.home / "bin"))
    diagnosis = doctor(tmp_path)
    assert (diagnosis.can_shower, diagnosis.can_run_madgraph) == (True, False)
    assert simulate(config(), tmp_path / "sim", generators=tmp_path)["top"].events == 20


def test_doctor_shows_why_pythia_and_delphes_do_not_link(stand_ins):
    script = '#!/bin/sh\n[ "$1" = --version ] && exit\necho "fatal error: no Delphes.h"; exit 1'
    (stand_ins.home / "bin" / "c++").write_text(script)
    diagnosis = doctor()
    assert not diagnosis.can_shower
    assert "no Delphes.h" in diagnosis.advice[0]


def test_the_installer_resumes_and_then_does_nothing(stand_ins, micromamba, tmp_path):
    (stand_ins.home / "offline").touch()
    with pytest.raises(BsmkitError, match="no network"):
        install_generators(tmp_path / "new")
    (stand_ins.home / "offline").unlink()
    assert install_generators(tmp_path / "new").advice == []
    calls = stand_ins.calls("micromamba")
    assert all("--override-channels --channel conda-forge" in call for call in calls)
    assert install_generators(tmp_path / "new").can_run_madgraph
    assert stand_ins.calls("micromamba") == calls


@pytest.mark.parametrize(("folder", "message"), [(".", "is not empty"), ("a b", "cannot work")])
def test_the_installer_refuses_an_unfit_folder(stand_ins, micromamba, folder, message, tmp_path):
    with pytest.raises(InputError, match=message):
        install_generators(tmp_path / folder)
    assert stand_ins.calls("micromamba") == []


def test_the_installer_asks_for_micromamba(stand_ins, tmp_path):
    with pytest.raises(InputError, match="micromamba is not on the PATH"):
        install_generators(tmp_path / "new")
