import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def build(tmp_path):
    """`build(**behaviour)` gives a folder with the stand-in for ScannerS's N2HDMDarkD."""

    def make(**behaviour):
        folder = tmp_path / "my build; $x"
        folder.mkdir()
        source = Path(__file__).with_name("stand_in.py").read_text()
        (folder / "N2HDMDarkD").write_text(f"#!{sys.executable} -S\n{source}")
        (folder / "N2HDMDarkD").chmod(0o755)
        (folder / "behaviour.json").write_text(json.dumps(behaviour))
        return folder

    return make
