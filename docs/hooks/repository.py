"""Brings the README, and the files outside docs/ that a page links to, into the manual."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
OUTSIDE = re.compile(r"(?<=\]\()\.\./([^)#]+)")


def on_files(files: Files, config: MkDocsConfig) -> None:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    home = re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    texts = [page.content_string for page in files.documentation_pages()]
    for path in {path for text in texts for path in OUTSIDE.findall(text)}:
        files.append(File.generated(config, _copy(path), content=(ROOT / path).read_bytes()))


def on_page_markdown(markdown: str, **_: object) -> str:
    return OUTSIDE.sub(lambda link: _copy(link[1]), markdown)


def _copy(path: str) -> str:
    """A browser shows a .txt file, and saves a notebook."""
    return f"source/{path}" if path.endswith(".ipynb") else f"source/{path}.txt"
