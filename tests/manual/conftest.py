import re
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def blocks():
    """`blocks(page)` gives the language and the text of each fenced block of a Markdown file."""
    fenced = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return lambda page: fenced.findall(page.read_text(encoding="utf-8"))
