"""A first config as YAML, with comments."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import wrap
from typing import Any

from bsmkit.analysis.starter.grouping import Draft

_PLAIN = re.compile(r"[A-Za-z_][\w./+-]*|[\d.e+-]+ pb", re.ASCII)
_NOT_TEXT = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_INTRODUCTION = """\
# A first config, from bsmkit init. Check each kind and fill in the blanks. Then:
#   bsmkit run analysis.yaml --out results
"""
_SAMPLES = """\
# A sample's files are jobs of one calculation; samples with the same `group` form one process.
# A cross-section has a unit, as in "3.39 pb", and is that after forced decays and filters.
# For limits against mass, give signals a `family` and `parameters: {mass: 1200}`.
samples:
"""


def config_text(
    preset: str,
    luminosity: float,
    samples: Mapping[str, Draft],
    left_out: Mapping[Path, str],
    notes: list[str],
    folder: Path,
    schema: Path,
) -> str:
    lines = [f"# yaml-language-server: $schema={schema.as_uri()}", _INTRODUCTION]
    lines += [line for note in notes for line in _comment(note)]
    lines += ["version: 1", f"extends: {preset}", f"luminosity: {luminosity:g} /fb", ""]
    lines.append(_SAMPLES.rstrip())
    for name, draft in samples.items():
        lines += [f"  {_scalar(name)}:", "    files:"]
        lines += [f"      - {_scalar(_relative(path, folder))}" for path in draft.files]
        for key, value in draft.settings.items():
            remark = f"  # {_printable(draft.remarks[key])}" if key in draft.remarks else ""
            lines.append(f"    {key}:{'' if value is None else ' ' + _scalar(value)}{remark}")
    if left_out:
        lines += ["", "# Left out:"]
        lines += [f"# - {_printable(f'{p.as_posix()}: {why}')}" for p, why in left_out.items()]
    return "\n".join(lines) + "\n"


def _relative(path: Path, folder: Path) -> str:
    """A config takes the name of a file that exists as it stands, whatever a glob would mean."""
    text = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    return f"./{text}" if text.startswith("~") else text


def _scalar(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    return _printable(json.dumps(value, ensure_ascii=False))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _comment(text: str) -> Iterator[str]:
    pieces = wrap(_printable(text), 98, break_long_words=False, break_on_hyphens=False)
    return (f"# {line}" for line in pieces)
