"""How fast are the limits? CPU time beside pyhf and cabinetry, each in a fresh process.

python -m benchmarks.limits limit | toy | impacts | scaling
python -m benchmarks.limits sbottom FOLDER     # ATLAS's likelihoods, doi:10.17182/hepdata.89408
python -m benchmarks.limits workspaces FOLDER  # a study's workspaces, as the study fits them

The sbottom FOLDER holds RegionA/BkgOnly.json and RegionA/patch.sbottom_1300_205_60.json. In a
comparison the clock covers the first call, with any compilation; it leaves out imports and the
building of the pyhf model, which both sides share.
"""

import argparse
import json
import multiprocessing
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pyhf
from threadpoolctl import threadpool_limits

from benchmarks.study_stock import upper_limit
from bsmkit import stats
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.profile import Profile
from bsmkit.stats.sampling import Sampler
from bsmkit.stats.toys import TOY_TOLERANCE
from tests.stats import models


def search(bins=20):
    """Two `staterror`, three `normsys` and a `histosys`, with a limit near μ = 1."""
    rng = np.random.default_rng(1)
    return stats.load_model(models.search(rng, bins, last=3.0, systematics=True, scale=2))


def sbottom(folder):
    signal = folder / "RegionA" / "patch.sbottom_1300_205_60.json"
    return stats.load_model(signal.with_name("BkgOnly.json"), patches=[signal])


def limit(tool, model, data):
    if tool == "bsmkit":
        return 1, stats.upper_limit(model, data, method="asymptotic").observed
    observed, _ = upper_limit(data.tolist(), model)
    return 1, float(observed)


def toy(tool, model, data):
    """One toy is thrown, and fitted twice for q̃ at one μ. Reweighting gets no credit here."""
    if tool == "bsmkit":
        count, experiment = 10_000, Experiment(model, data)
        sampler, rng = Sampler(experiment.widths), np.random.default_rng(0)
        toys = np.vstack([sampler.throw(experiment.asimov(mu), count // 2, rng) for mu in (0, 1)])
        q = Profile(experiment, toys, experiment.conditional_fit(0), TOY_TOLERANCE).q(1.0)
    else:
        count = 60 if tool == "numpy" else 400  # enough to spread JAX's compilation
        calculator = pyhf.infer.calculators.ToyCalculator(
            data.tolist(), model, ntoys=count // 2, track_progress=False
        )
        q = np.concatenate([part.samples for part in calculator.distributions(1.0)])
    return count, float(np.mean(q))


def impacts(tool, model, data):
    """The largest change of μ, on data with a signal so that μ is off its bound."""
    truth = model.config.suggested_init()
    truth[model.config.poi_index] = 3.0
    data = np.asarray(model.expected_data(truth)).tolist()
    if tool == "bsmkit":
        return 1, max(abs(impact.up) for impact in stats.impacts(model, data))
    import cabinetry

    return 1, float(np.abs(cabinetry.fit.ranking(model, data).postfit_up).max())


def measure(task, tool, build, arguments):
    if tool == "jax":
        pyhf.set_backend("jax")
        pyhf.tensorlib.astensor([0.0])  # JAX's own start is not pyhf's cost
    if task is impacts and tool != "bsmkit":
        import cabinetry  # noqa: F401  imported before the clock starts
    model, data = build(*arguments)
    threadpool_limits(1)
    start = time.process_time()
    count, answer = task(tool, model, data)
    return (time.process_time() - start) / count, answer


def compare(name, task, build, *arguments):
    peer = "cabinetry" if task is impacts else "pyhf"
    ours = None
    for tool in ("bsmkit", "jax", "numpy"):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            seconds, answer = fresh.apply(measure, (task, tool, build, arguments))
        ours = ours or seconds
        label = tool if tool == "bsmkit" else f"{peer}, {tool}"
        print(
            f"| {name} | {label} | {seconds:.3g} s | {seconds / ours:.0f}× | {answer:.5g} |",
            flush=True,
        )


def scaling():
    for method in ("asymptotic", "toys"):
        for bins in (20, 200, 2000)[: 3 if method == "asymptotic" else 2]:
            model, data = search(bins)
            start = time.process_time()
            stats.upper_limit(model, data, method=method, precision=0.03)
            seconds = time.process_time() - start
            tracemalloc.start()
            stats.upper_limit(model, data, method=method, precision=0.03)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"| {method} | {bins} bins | {seconds:.3g} s | {peak / 1e6:.3g} MB |", flush=True)


def workspaces(folder):
    specs = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    print("| precision | limits | by toys | in all | slowest | toys | retried | failed |")
    for precision in (0.03, 0.01):
        seconds, counts = [], []
        for spec in specs:
            start = time.process_time()
            model, data = stats.load_model(spec, validate=False)
            toys = stats.upper_limit(model, data, precision=precision, observed=False).toys
            seconds.append(time.process_time() - start)
            counts.append([1, toys.thrown, toys.retried, toys.failed] if toys else [0] * 4)
        by_toys, thrown, retried, failed = np.sum(counts, axis=0)
        times = f"{sum(seconds):.3g} s | {max(seconds):.2g} s"
        cells = f"{len(specs)} | {by_toys} | {times} | {thrown} | {retried} | {failed}"
        print(f"| {precision:.0%} | {cells} |", flush=True)


def main():
    cases = {
        "limit": lambda: compare("20-bin limit", limit, search),
        "toy": lambda: compare("one toy, 20 bins", toy, search),
        "impacts": lambda: compare("impacts, 5 bins", impacts, search, 5),
        "scaling": scaling,
        "sbottom": lambda: compare("sbottom limit", limit, sbottom, options.folder),
        "workspaces": lambda: workspaces(options.folder),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case", choices=cases)
    parser.add_argument("folder", nargs="?", type=Path)
    options = parser.parse_args()
    if options.case in ("sbottom", "workspaces") and not options.folder:
        parser.error(f"{options.case} needs a folder")
    threadpool_limits(1)
    cases[options.case]()


if __name__ == "__main__":
    main()
