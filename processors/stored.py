"""What the branches of a Delphes collection mean."""

import re

import numpy as np

from bsmkit.processors.objects import Objects
from bsmkit.processors.sources import Source

_ONE_AN_EVENT = re.compile(r"Event(LHEF)?|\w*MissingET|\w*ScalarHT|Table")
_PDG_CODES = {"Electron": 11.0, "Muon": 13.0}
_EVERY_FIELD = (
    *("PT", "Eta", "Phi", "Mass", "Charge", "BTag", "TauTag", "Flavor", "Tau[5]"),
    *("IsolationVar", "MET", "HT", "Weight"),
)


def stored_objects(source: Source, collection: str, events: np.ndarray | None) -> Objects:
    """A collection in the chosen events, with each branch and with lower-case kinematics."""
    lists, index = source.lists(collection), None
    if events is not None:
        lists, index = lists.among(events)
    # A collection that the config goes without has no branches, and stands in for any.
    fields = _fields(collection, source.branches(collection) or list(_EVERY_FIELD))

    def fetch(field: str) -> np.ndarray:
        origin = fields[field]
        if isinstance(origin, float):
            return np.full(lists.counts.sum(), origin)
        values = source.read(collection, origin[0])
        values = values[:, origin[1]] if values.ndim > 1 else values
        values = (values if index is None else values.take(index)).astype(np.float64)
        return np.maximum(values, 0) if field == "mass" else values  # Delphes stores -2e-5

    objects = Objects(lists, fields, fetch)
    return objects.take(lists.index(0), None) if _ONE_AN_EVENT.fullmatch(collection) else objects


def _fields(collection: str, branches: list[str]) -> dict[str, tuple[str, int] | float]:
    """Each field's branch with its place in a fixed-size one, or else its constant value."""
    fields: dict[str, tuple[str, int] | float] = {}
    for branch in branches:
        if match := re.fullmatch(r"(\w+)\[(\d+)\]", branch):
            fields |= {f"{match[1]}{i + 1}": (branch, i) for i in range(int(match[2]))}
        else:
            fields[branch] = (branch, 0)
    fields |= {name.lower(): fields[name] for name in fields if re.fullmatch(r"Tau\d|Charge", name)}
    if size := next((name for name in ("PT", "ET", "MET") if name in branches), None):
        # MissingET.Eta means nothing: the missing momentum lies in the transverse plane.
        fields |= {"pt": (size, 0), "eta": 0.0 if size == "MET" else ("Eta", 0), "phi": ("Phi", 0)}
        fields["mass"] = ("Mass", 0) if "Mass" in branches or "Jet" in collection else 0.0
        kinds = (code for kind, code in _PDG_CODES.items() if collection.startswith(kind))
        fields["flavour"] = next(kinds, 0.0)
        if collection.startswith("Photon") or size == "MET":
            fields.setdefault("charge", 0.0)
    return fields
