"""Fills the references of the commands and of the settings from the code."""

import re

import config_reference
import typer
from mkdocs.structure.pages import Page
from typer.cli import get_docs_for_click

from bsmkit.analysis.cli import app


def commands() -> str:
    root = typer.main.get_command(app)
    text = get_docs_for_click(obj=root, ctx=typer.Context(root), name="bsmkit")
    text = "# Commands\n" + text[text.index("\n## ") :]
    return re.sub(r"(\*\*Options\*\*:\n\n)?\* `--help`.*\n|\*\*Usage\*\*:\n", "", text)


GENERATED = {"commands.md": commands, "settings.md": config_reference.markdown}


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    generate = GENERATED.get(page.file.src_uri)
    return generate() if generate else markdown
