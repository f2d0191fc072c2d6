"""Jets that fastjet clusters from the stored constituents, as further collections of a file."""

from types import ModuleType
from typing import Any

import awkward as ak
import numpy as np

from bsmkit.configs.reclustering import Collections, Reclustering, stored_names
from bsmkit.processors.objects import CARTESIAN, four_vectors
from bsmkit.processors.sources import Absent, ArraySource, Layer, Renamed, Source
from bsmkit.processors.stored import stored_objects
from bsmkit.support.errors import InputError

BATCH = 500  # events, whose clustering histories fastjet holds all at once
TAUS = 5
_KINEMATICS = {"PT": "pt", "Eta": "eta", "Phi": "phi", "Mass": "mass"}
_GROOMED = {"SoftDropPT": "ptsoftdrop", "SoftDropMass": "msoftdrop"}
BRANCHES = [*_KINEMATICS, "NConstituents", f"Tau[{TAUS}]", *_GROOMED]


def as_configured(stored: Source, collections: Collections) -> Source:
    """The events with the collections that a config asks for, under its names."""
    return Renamed(Reclustered(stored, collections), stored_names(collections))


class Reclustered(Layer):
    """Jets are clustered when first read, unless a skim already holds them."""

    def __init__(self, source: Source, collections: Collections) -> None:
        super().__init__(source)
        self._wanted = {
            jets.name: (jets, f"collections.{name}")
            for name, jets in collections.items()
            if isinstance(jets, Reclustering) and jets.name not in source.collections()
        }
        self._made = ArraySource(self.origin, self.size)

    def collections(self) -> list[str]:
        return [*self._source.collections(), *self._wanted]

    def branches(self, collection: str) -> list[str]:
        return BRANCHES if collection in self._wanted else self._source.branches(collection)

    def counts(self, collection: str) -> np.ndarray:
        return self._holder(collection).counts(collection)

    def read(self, collection: str, branch: str) -> np.ndarray:
        return self._holder(collection).read(collection, branch)

    def _holder(self, collection: str) -> Source:
        if collection not in self._wanted:
            return self._source
        if collection not in self._made.collections():
            self._made.add(collection, *recluster(self._source, *self._wanted[collection]))
        return self._made


def recluster(
    source: Source, settings: Reclustering, place: str
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The jets' branches, by falling pT and in Delphes's precision, and each event's count."""
    for name in settings.constituents:
        if not (source.has(name, "Eta") and (source.has(name, "PT") or source.has(name, "ET"))):
            raise Absent(
                f"{place}: {source.origin} has no {name} to cluster, only "
                f"{', '.join(source.collections())}.",
                "Have the card write it, or name other constituents, such as Tower.",
            )
    fastjet = _fastjet(place)
    batches = np.split(np.arange(source.size), range(BATCH, source.size, BATCH))
    parts = [_jets(fastjet, _constituents(source, settings, b), settings) for b in batches]
    branches = {name: np.concatenate([part[name] for part, _ in parts]) for name in BRANCHES}
    single = {name: values.astype(np.float32) for name, values in branches.items()}
    return single, np.concatenate([counts for _, counts in parts])


def _fastjet(place: str) -> ModuleType:
    try:
        import fastjet
    except ImportError:
        raise InputError(
            f"{place}: reclustering needs the fastjet package. "
            'In bsmkit\'s folder, run: pip install ".[jets]"'
        ) from None
    fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)  # it would go to standard output
    return fastjet


def _constituents(source: Source, settings: Reclustering, events: np.ndarray) -> ak.Array:
    parts = []
    for name in dict.fromkeys(settings.constituents):
        objects = stored_objects(source, name, events)
        momenta = dict(zip(("px", "py", "pz", "E"), (objects[c] for c in CARTESIAN), strict=True))
        if not np.isfinite(momenta["E"]).all():
            raise InputError(f"{source.origin}: a momentum in {name} is not finite. Make it again.")
        parts.append(ak.unflatten(ak.zip(momenta), source.counts(name)[events]))
    return ak.to_packed(ak.concatenate(parts, axis=1))


def _jets(
    fastjet: ModuleType, constituents: ak.Array, settings: Reclustering
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    algorithm = getattr(fastjet, f"{settings.algorithm}_algorithm")
    sequence = fastjet.ClusterSequence(
        constituents, fastjet.JetDefinition(algorithm, settings.radius)
    )
    jets = sequence.inclusive_jets(settings.min_pt)
    counts = ak.to_numpy(ak.num(jets))
    if not counts.any():
        return {name: np.zeros((0, TAUS) if "[" in name else 0) for name in BRANCHES}, counts
    flat = ak.flatten(jets)
    momenta = four_vectors(lambda field: ak.to_numpy(flat["E" if field == "energy" else field]))
    members = ak.to_packed(ak.flatten(sequence.constituents(settings.min_pt), axis=1))
    branches = {name: getattr(momenta, field) for name, field in _KINEMATICS.items()}
    branches |= _substructure(fastjet, members, settings)
    order = np.lexsort((-branches["PT"], np.repeat(np.arange(len(counts)), counts)))
    return {name: values[order] for name, values in branches.items()}, counts


def _substructure(fastjet: ModuleType, members: ak.Array, settings: Reclustering) -> dict[str, Any]:
    """fastjet measures whole events, so each jet's constituents become an event of one jet."""
    everything = fastjet.JetDefinition(
        fastjet.cambridge_algorithm, fastjet.JetDefinition.max_allowable_R
    )
    sequence = fastjet.ClusterSequence(members, everything)
    # arXiv:1011.2268, equation 2.1, with the axes of Delphes's cards (AxisMode 4).
    taus = sequence.njettiness(
        "NormalizedMeasure", "OnePass_KT_Axes", list(range(1, TAUS + 1)), 1.0, settings.radius
    )
    groomed = sequence.exclusive_jets_softdrop_grooming(
        beta=settings.soft_drop.beta, symmetry_cut=settings.soft_drop.z_cut, R0=settings.radius
    )
    return {"NConstituents": ak.to_numpy(ak.num(members)), f"Tau[{TAUS}]": ak.to_numpy(taus)} | {
        name: np.maximum(ak.to_numpy(groomed[field]), 0) for name, field in _GROOMED.items()
    }
