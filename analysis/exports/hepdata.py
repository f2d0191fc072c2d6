"""HEPData's submission format."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from math import isfinite, isnan
from typing import Any

from ruamel.yaml import YAML

from bsmkit.analysis.exports.names import distinct
from bsmkit.stats.builder import Json

DIGITS = 6
# HEPData refuses text that it could take for a bin, such as a sample named 250-500.
_RANGE = re.compile(r"[+-]?\d[\d.eE+-]*\s*-\s*[+-]?\d[\d.eE+-]*")


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    independent: list[Json]
    dependent: list[Json]


def labels(name: str, values: Iterable[Any], units: str = "") -> Json:
    """An independent variable of names or numbers."""
    cells = map(_cell, values)
    quoted = (f'"{c}"' if isinstance(c, str) and _RANGE.fullmatch(c) else c for c in cells)
    return {"header": _header(name, units), "values": [{"value": cell} for cell in quoted]}


def bins(name: str, edges: list[float]) -> Json:
    """An independent variable of bins, of which the outer ones are open."""
    if len(edges) == 2:
        return labels(name, ["any"])
    pairs = pairwise(edges)
    return {"header": _header(name, ""), "values": [{"low": a, "high": b} for a, b in pairs]}


def quantity(
    name: str, values: Iterable[Any], units: str = "", errors: Mapping[str, Any] | None = None
) -> Json:
    """A dependent variable. An error has a size for each value, or a pair of signed shifts."""
    cells: list[Json] = [{"value": _cell(value)} for value in values]
    for label, sizes in (errors or {}).items():
        for cell, size in zip(cells, sizes, strict=True):
            if error := _error(size):
                cell.setdefault("errors", []).append({"label": label} | error)
    return {"header": _header(name, units), "values": cells}


def _error(size: Any) -> Json | None:
    """HEPData refuses errors that are all zero."""
    if isinstance(size, tuple):
        plus, minus = map(_cell, size)
        return {"asymerror": {"plus": plus, "minus": minus}} if plus or minus else None
    return {"symerror": _cell(size)} if size > 0 else None


def _header(name: str, units: str) -> Json:
    return {"name": name} | ({"units": units} if units else {})


def _cell(value: Any) -> str | float:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str | int):
        return value
    if not isfinite(value):
        return "-" if isnan(value) else str(value)
    return int(value) if value.is_integer() else float(f"{value:.{DIGITS}g}")


def submission(
    comment: str,
    tables: list[Table],
    resources: list[Json],
    luminosity: str | None,
    energy_gev: float | None,
) -> dict[str, bytes]:
    """`submission.yaml` and a file for each table, by file name."""
    qualifiers: list[Json] = (
        [{"name": "Nominal luminosity", "value": luminosity}] if luminosity else []
    )
    keywords = []
    if energy_gev:
        qualifiers.append({"name": "SQRT(S)", "value": energy_gev, "units": "GeV"})
        keywords.append({"name": "cmenergies", "values": [energy_gev]})
    documents: list[Json] = [{"comment": comment, "additional_resources": resources}]
    files = {}
    for name, table in zip(distinct([table.name for table in tables]), tables, strict=True):
        documents.append(
            {
                "name": name,
                "description": table.description,
                "keywords": keywords,
                "data_file": f"{name}.yaml",
            }
        )
        dependent = [variable | {"qualifiers": qualifiers} for variable in table.dependent]
        content = {"independent_variables": table.independent, "dependent_variables": dependent}
        files[f"{name}.yaml"] = _yaml([content])
    return files | {"submission.yaml": _yaml(documents)}


def _yaml(documents: list[Json]) -> bytes:
    yaml, content = YAML(typ="safe", pure=True), BytesIO()
    yaml.version = (1, 1)  # as HEPData reads it: `no` is false there, and 1e-05 is text
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump_all(documents, content)
    return content.getvalue()
