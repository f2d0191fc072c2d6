import glob
import os
from pathlib import Path

import pytest

from bsmkit.support.errors import InputError
from bsmkit.support.globbing import expand_local_glob

FILES = ["a.root", ".h.root", "x/a.root", "x/b.root", "x/y/c.root", "z[1]/a.root", ".git/a.root"]


@pytest.fixture
def directory(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    "pattern",
    [
        *("a.root", "*.root", ".*.root", "*/a.root", "x/[ab].root", "z[[]1]/?.root", "no/*"),
        *("**/*.root", "**/y/*", "x/**", "x*/../a.root"),
    ],
)
def test_matches_equal_those_of_the_standard_library(directory, pattern):
    full = f"{directory}/{pattern}"
    expected = [path for path in glob.glob(full, recursive=True) if Path(path).is_file()]  # noqa: PTH207
    assert expand_local_glob(full) == sorted(expected)


def test_unlistable_directory_is_refused_by_name(directory, monkeypatch):
    def deny_subdirectory(path, scandir=os.scandir):
        if Path(path).name == "y":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny_subdirectory)
    with pytest.raises(InputError, match=r"x/y: cannot be listed \(Permission denied\)"):
        expand_local_glob(f"{directory}/**/*.root")


def test_dangling_link_in_place_of_a_directory_is_refused_by_name(directory):
    (directory / "x2").symlink_to(directory / "unmounted")
    with pytest.raises(InputError, match=r"x2: cannot be listed \(No such file"):
        expand_local_glob(f"{directory}/x*/a.root")
    assert expand_local_glob(f"{directory}/**/c.root") == [f"{directory}/x/y/c.root"]
    assert expand_local_glob(f"{directory}/x?") == [f"{directory}/x2"]
