"""The paper's 64 features as a coffea user would write them: the yardstick of `events`.

python -m benchmarks.events_stock OUT FILE... [--no-cuts]

It reads lazily, cuts before it builds features, pads each collection once, and writes Parquet
as bsmkit does, without compression. It imports nothing of bsmkit.
"""

import argparse
import warnings
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from coffea import processor
from coffea.nanoevents import DelphesSchema

PLAIN = {
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
    "write_batch_size": 2**14,
}
LEADING = {
    "jet": ("Jet", 5, ("pt", "eta", "phi", "mass")),
    "fatjet": ("FatJet", 5, ("pt", "eta", "phi", "mass")),
    "electron": ("Electron", 2, ("pt", "eta", "phi")),
    "muon": ("Muon", 2, ("pt", "eta", "phi")),
}


def padded(values, length):
    return ak.to_numpy(ak.fill_none(ak.pad_none(values, length, clip=True), np.float32(np.nan)))


class Dilepton(processor.ProcessorABC):
    def __init__(self, out, cuts):
        self.out, self.cuts = out, cuts

    def process(self, events):
        weights = ak.to_numpy(events.Event.Weight)
        passed, cutflow = np.ones(len(events), bool), {"all": weights.sum(dtype=float)}
        for name, mask in self.masks(events).items() if self.cuts else ():
            passed &= ak.to_numpy(mask)
            cutflow[name] = weights[passed].sum(dtype=float)

        def chosen(values):
            return values[passed] if self.cuts else values

        columns = {"weight": chosen(weights)}
        for kind, (collection, length, fields) in LEADING.items():
            objects = events[collection]
            columns[f"n_{kind}s"] = chosen(ak.to_numpy(ak.num(objects.pt)))
            for field in fields:
                for i, values in enumerate(padded(chosen(objects[field]), length).T, start=1):
                    columns[f"{kind}{i}_{field}"] = values
        columns["met"] = chosen(ak.to_numpy(events.MissingET.MET))
        columns["met_phi"] = chosen(ak.to_numpy(events.MissingET.Phi))
        columns["ht"] = chosen(ak.to_numpy(events.ScalarHT.HT))
        taus = chosen(events.FatJet.Tau_5)
        for i in range(5):
            columns[f"fatjet1_tau{i + 1}"] = padded(taus[:, :, i], 1)[:, 0]

        chunk = "{dataset}-{fileuuid}-{entrystart}.parquet".format(**events.metadata)
        pq.write_table(pa.table(columns), self.out / chunk, **PLAIN)
        return cutflow

    def masks(self, events):
        return {
            "two_leptons": ak.num(events.Electron.pt) + ak.num(events.Muon.pt) >= 2,
            "b_tag": ak.any(events.Jet.BTag & 1 == 1, axis=1),
            "ht": events.ScalarHT.HT > 500,
        }

    def postprocess(self, accumulator):
        return accumulator


class AnyDelphesSchema(DelphesSchema):
    """It also takes a tree that uproot wrote, whose branches are not nested."""

    def __init__(self, base_form, *arguments, **options):
        base_form["fields"] = [
            f"{name.partition('.')[0]}/{name}" if "." in name and "/" not in name else name
            for name in base_form["fields"]
        ]
        warnings.filterwarnings("ignore", module="coffea")  # for each branch that it cannot read
        super().__init__(base_form, *arguments, **options)


def run(out, files, cuts=True, executor=None):
    """`files` has the paths of each sample."""
    out.mkdir(parents=True)
    executor = executor or processor.IterativeExecutor(status=False)
    runner = processor.Runner(executor, schema=AnyDelphesSchema, chunksize=100_000)
    with warnings.catch_warnings(action="ignore"):  # one for each branch that it cannot read
        return runner(files, Dilepton(out, cuts), treename="Delphes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--no-cuts", action="store_true")
    arguments = parser.parse_args()
    run(arguments.out, {"sample": arguments.files}, not arguments.no_cuts)
