"""The manual builds, and says nothing that the command line does not know."""

import re
import shlex
import subprocess
import sys
import tomllib

import nbformat
import pytest
import typer
import yaml

from bsmkit.analysis.cli import app


@pytest.fixture(scope="module")
def pages(root):
    return [root / "README.md", *root.glob("docs/*.md")]


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    line = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(line, cwd=root, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def resolved(line):
    """The command that a line names, and the arguments that follow."""
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command, words


def test_every_command_in_a_block_parses(pages, blocks):
    texts = [text.replace("\\\n", "") for page in pages for _, text in blocks(page)]
    lines = [
        line for text in texts for line in re.findall(r"^(?:\$ )?(bsmkit [^|>\n]*)", text, re.M)
    ]
    assert len(lines) > 40
    for line in lines:
        command, arguments = resolved(line)
        assert not hasattr(command, "commands"), line
        command.make_context(line, arguments)


def test_every_command_and_option_in_the_text_exists(pages):
    texts = [page.read_text(encoding="utf-8") for page in pages]
    lines = {line for text in texts for line in re.findall(r"`(bsmkit [a-z][^`\n]*)`", text)}
    assert len(lines) > 10
    for line in lines:
        command, arguments = resolved(line)
        assert not (arguments and hasattr(command, "commands")), line
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in arguments if word.startswith("--")} <= known | {"--help"}, line


def test_the_references_come_from_the_code(site):
    assert "--background-fraction" in (site / "commands.html").read_text(encoding="utf-8")
    assert "min_effective_events" in (site / "settings.html").read_text(encoding="utf-8")


def test_the_manual_loads_nothing_from_the_network(site):
    remote = re.compile(r"""(?:<link[^>]*href=|src=|url\(|@import )["']?(?:https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > 20
    assert not [path for path in files if remote.search(path.read_text(encoding="utf-8"))]


def test_the_notebook_stores_no_outputs(root):
    notebook = nbformat.read(root / "examples/search.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_the_citation_names_this_version(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    citation = yaml.safe_load((root / "CITATION.cff").read_bytes())
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
