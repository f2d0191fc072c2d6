import os
from pathlib import Path
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

from bsmkit.analysis.cli import main
from bsmkit.processors.sources import ArraySource
from bsmkit.processors.writing import TreeWriter, part_of

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that stands beside a developer's checkout."""
    if not SHARED.is_dir():
        reason = f"the reference data are not at {SHARED}"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return SHARED


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


def _random_events(size=200, *, seed=0, hardness=1.0, weights=1.0):
    rng = np.random.default_rng(seed)

    def objects(mean, least_pt, usual_pt, **more):
        counts = rng.poisson(mean, size)
        n = counts.sum()
        branches = {
            "PT": least_pt + rng.exponential(usual_pt * hardness, n),
            "Eta": rng.uniform(-2.5, 2.5, n),
            "Phi": rng.uniform(-np.pi, np.pi, n),
        } | {name: draw(n) for name, draw in more.items()}
        order = np.lexsort((-branches["PT"], np.repeat(np.arange(size), counts)))
        return {name: ak.unflatten(values[order], counts) for name, values in branches.items()}

    def charge(n):
        return rng.choice([-1, 1], n)

    events = {
        "Electron": objects(1.5, 10, 50, Charge=charge),
        "Muon": objects(1.5, 10, 50, Charge=charge),
        "Photon": objects(0.3, 10, 20),
        "Jet": objects(
            5,
            20,
            80,
            Mass=lambda n: rng.uniform(2, 20, n),
            BTag=lambda n: rng.choice([0, 0, 0, 1, 2, 3], n),
        ),
        "FatJet": objects(1.5, 200, 100, Mass=lambda n: rng.uniform(20, 200, n)),
    }
    fatjets = ak.num(events["FatJet"]["PT"])
    taus = -np.sort(-rng.uniform(0.01, 0.6, (ak.sum(fatjets), 5)))
    events["FatJet"]["Tau[5]"] = ak.unflatten(taus, fatjets)
    ht = sum(ak.sum(events[name]["PT"], axis=1) for name in ("Electron", "Muon", "Photon", "Jet"))
    return events | {
        "Event": {"Number": np.arange(size), "Weight": np.ones(size) * weights},
        "ScalarHT": {"HT": ht},
        "MissingET": {
            "MET": rng.exponential(60 * hardness, size),
            "Eta": rng.uniform(-4, 4, size),
            "Phi": rng.uniform(-np.pi, np.pi, size),
        },
    }


def _as_stored(values):
    """A list for each event, in single precision."""
    array = ak.Array(values)
    array = array[:, np.newaxis] if array.ndim == 1 else array
    flat = ak.to_numpy(ak.flatten(array))
    whole = flat.dtype.kind in "iub"
    return flat.astype(np.int32 if whole else np.float32), ak.to_numpy(ak.num(array))


@pytest.fixture(scope="session")
def random_events():
    """`random_events(size, seed=, hardness=, weights=)` gives {collection: {branch: array}}.

    About half pass the dilepton preset. `hardness` scales the momenta, to make a signal.
    """
    return _random_events


@pytest.fixture(scope="session")
def write_delphes():
    """`write_delphes(path, events)` writes a Delphes file and returns its path.

    `events` is {collection: {branch: a value or a list for each event}}, or else the number of
    events to draw, with the options of `random_events`. `basket` is the events in a basket.
    """

    def write(path, events=200, *, basket=1000, **options):
        if isinstance(events, int):
            events = _random_events(events, **options)
        stored = {c: {b: _as_stored(v) for b, v in own.items()} for c, own in events.items()}
        counts = {name: next(iter(branches.values()))[1] for name, branches in stored.items()}
        source = ArraySource(str(path), len(next(iter(counts.values()))))
        for name, branches in stored.items():
            source.add(name, {b: values for b, (values, _) in branches.items()}, counts[name])
        baskets = np.arange(source.size) // basket
        with uproot.recreate(Path(path), compression=None) as file:
            tree = TreeWriter(file)
            for number in range(baskets.max(initial=0) + 1):
                tree.append(part_of(source, stored, baskets == number))
        return Path(path)

    return write
