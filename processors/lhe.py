"""Parton-level events from an LHE file, as the collections that Delphes would write."""

import numpy as np

from bsmkit.processors.lhe_parser import FINAL_STATUS, open_lhe
from bsmkit.processors.sources import ArraySource

BOTTOM = 5
# By the size of their PDG codes. Whatever is in none of them, nor seen otherwise, is missing.
COLLECTIONS = {"Jet": (1, 2, 3, 4, 5, 21), "Electron": (11,), "Muon": (13,), "Photon": (22,)}
SEEN_OTHERWISE = (6, 15, 23, 24, 25)


def lhe_source(path: str, most: int | None = None) -> ArraySource:
    """All events, or only the first few."""
    weights, particles = _read_final_state(path, most)
    events, codes = particles[:, :2].T.astype(np.int64)
    px, py, pz, mass = particles[:, 2:].T
    pt = np.hypot(px, py)
    with np.errstate(divide="ignore", invalid="ignore"):
        branches = {"PT": pt, "Eta": np.arcsinh(pz / pt), "Phi": np.arctan2(py, px), "Mass": mass}
    source, by_pt = ArraySource(path, len(weights)), np.lexsort((-pt, events))
    source.add("Event", {"Number": np.arange(len(weights)), "Weight": weights})

    def add(collection: str, chosen: np.ndarray, **more: np.ndarray) -> None:
        index = by_pt[chosen[by_pt]]
        own = {name: values[index] for name, values in (branches | more).items()}
        source.add(collection, own, np.bincount(events[index], minlength=source.size))

    def total(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(events[chosen], values[chosen], source.size)

    kinds = {name: np.isin(abs(codes), members) for name, members in COLLECTIONS.items()}
    add("Jet", kinds["Jet"], BTag=1 * (abs(codes) == BOTTOM), Flavor=abs(codes))
    add("Electron", kinds["Electron"], Charge=-np.sign(codes))
    add("Muon", kinds["Muon"], Charge=-np.sign(codes))
    add("Photon", kinds["Photon"])
    add("Particle", np.ones(len(codes), bool), PID=codes)
    reconstructed = np.any(list(kinds.values()), axis=0)
    x, y = (-total(p, reconstructed | np.isin(abs(codes), SEEN_OTHERWISE)) for p in (px, py))
    source.add("MissingET", {"MET": np.hypot(x, y), "Phi": np.arctan2(y, x)})
    source.add("ScalarHT", {"HT": total(pt, reconstructed)})
    return source


def _read_final_state(path: str, max_events: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the event weights, and a row for each final particle: event, code, px, py, pz, m."""
    weights, particles, event_count = [np.empty(0)], [np.empty((0, 6))], 0
    with open_lhe(path) as reader:
        for batch in reader.iterate_batches(max_events):
            columns = [batch.particles[name] for name in ("code", "px", "py", "pz", "mass")]
            rows = np.column_stack([event_count + batch.event_indices, *columns])
            particles.append(rows[batch.particles["status"] == FINAL_STATUS])
            weights.append(batch.events["weight"])
            event_count += len(batch.events)
    return np.concatenate(weights), np.concatenate(particles)
