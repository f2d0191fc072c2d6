"""Results as HTML for a notebook. Names stay text, for the browser and for MathJax."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 70


def listing(entries: Mapping[str, object], notes: Iterable[str] = ()) -> str:
    """Each value beside its name, then the notes."""
    rows = (f"<dt>{escape(k)}</dt><dd>{escape(str(v))}</dd>" for k, v in entries.items())
    return _as_text(f"<dl>{''.join(rows)}</dl>{_points(notes)}")


def overview(lead: Iterable[str], tables: Mapping[str, pd.DataFrame], notes: Iterable[str]) -> str:
    """Some sentences, the first table and the notes, then the other tables folded."""
    first, *others = (
        f"<details{' open' * (number == 0)}><summary><code>{escape(name)}</code></summary>"
        f"{table.to_html(index=False, na_rep='', float_format='{:.4g}'.format, max_rows=MOST_ROWS)}"
        "</details>"
        for number, (name, table) in enumerate(tables.items())
    )
    sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in lead)
    return _as_text(f"{sentences}{first}{_points(notes)}{''.join(others)}")


def _points(notes: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    return f"<ul>{items}</ul>"


def _as_text(html: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
