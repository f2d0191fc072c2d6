"""Are the limits right? Seeded studies, whose tables docs/benchmarks.md quotes.

python -m benchmarks.limits_accuracy poisson    # the default against exact Poisson CLs
python -m benchmarks.limits_accuracy slow       # toys against an independent slow calculation
python -m benchmarks.limits_accuracy regime     # where asymptotics hold: the rule of `auto`
python -m benchmarks.limits_accuracy coverage   # how often a limit lies above the true signal
python -m benchmarks.limits_accuracy random     # CLs against pyhf's, with every modifier
python -m benchmarks.limits_accuracy published FOLDER  # CLs against FOLDER/expected_cls.json

FOLDER also holds two_bins.json, and in sbottom/ the likelihoods of doi:10.17182/hepdata.89408.
"""

import argparse
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyhf
from scipy.stats import poisson
from threadpoolctl import threadpool_limits

from bsmkit.stats import cls, load_model, upper_limit
from bsmkit.stats.experiment import Experiment
from bsmkit.stats.regime import has_steady_width, regime_of
from tests.stats import models
from tests.stats.slow_toys import Search


def against_poisson():
    print("| b | cases | by toys | worst observed | worst median | worst edge |")
    for low, high in pairwise([0.01, 0.1, 1, 10, 100, 1000]):
        rows = []
        for b in np.geomspace(low, high, 12):
            for n in np.unique(poisson.ppf([0.001, 0.16, 0.5, 0.999], b)):
                limit = upper_limit(*load_model(models.counting(1, b, n), validate=False))
                exact = [models.exact_limit(b, n), *models.exact_band(b)]
                errors = np.abs(np.array([limit.observed, *limit.expected]) / exact - 1)
                rows.append([limit.method == "toys", errors[0], errors[3], errors[1:].max()])
        worst = " | ".join(f"{value:.1%}" for value in np.max(rows, axis=0)[1:])
        print(f"| {low}-{high} | {len(rows)} | {np.sum(rows, axis=0)[0]:.0f} | {worst} |")


def random_workspace(rng):
    kind, last = rng.integers(5), 10 ** rng.uniform(-0.5, 3)
    if kind == 0:
        return models.counting(1, last, rng.poisson(last))
    if kind == 1:
        b = last * np.array([rng.uniform(1, 10), 1])
        errors = models.modifier("shapesys", "error", b * rng.uniform(0.02, 0.3, 2))
        return models.counting(rng.uniform(1, 10, 2), b, rng.poisson(b), errors)
    if kind == 4:
        b = 10 * last * 10 ** rng.uniform(0, 2, rng.integers(1, 5))
        errors = rng.uniform([0.01, 0.01, 1.01], [0.3, 0.35, 1.6])
        return Search(rng.uniform(1, 10, len(b)), b, rng.poisson(b), *errors).workspace()
    return models.search(rng, rng.integers(3, 11), last=last, systematics=kind == 3)


def regime(count=120):
    rows = []
    for seed in range(count):
        model, data = load_model(random_workspace(np.random.default_rng(seed)), validate=False)
        formula = upper_limit(model, data, method="asymptotic")
        toys = upper_limit(model, data, method="toys", precision=0.007)
        pair = np.array([[limit.observed, *limit.expected] for limit in (formula, toys)])
        errors = np.abs(np.divide(*np.minimum(pair, 1e30)) - 1)  # two infinite edges agree
        found = regime_of(Experiment(model, data), formula.expected.median)
        differences = [errors[0], errors[3], errors[[2, 4]].max(), errors[[1, 5]].max()]
        steady = has_steady_width(formula.expected, 0.05)
        rows.append([found.effective_events, found.is_asymptotic, steady, *differences])
    table = np.array(rows)
    events, (enough, steady), errors = table[:, 0], table[:, 1:3].T == 1, table[:, 3:]
    groups = {
        f"{low}-{high}": ~enough & (low <= events) & (events < high)
        for low, high in pairwise([0, 3, 10, 30, 300])
    }
    groups |= {"enough, unsteady σ(μ)": enough & ~steady, "enough, steady σ(μ)": enough & steady}
    print("Difference of asymptotics from toys: mean, and worst")
    print("| effective events | models | observed | median | ±1σ | ±2σ |")
    for name, chosen in groups.items():
        cells = " | ".join(f"{c.mean():.1%}, {c.max():.1%}" for c in errors[chosen].T if len(c))
        print(f"| {name} | {chosen.sum()} | {cells} |")


def coverage():
    rng = np.random.default_rng(1)
    errors = models.modifier("shapesys", "error", [0.3])
    cases = {
        "1 bin, b = 1 ± 0.3": models.counting(1, 1, 1, errors),
        "5 bins, last b = 0.1": models.search(rng, 5, last=0.1, blind=True),
        "5 bins, last b = 3, systematics": models.search(rng, 5, 100, 3, systematics=True),
        "2 bins, b = 80 ± 5 and 30 ± 4": models.model_a(),
        "5 bins, last b = 300": models.search(rng, 5, last=300, blind=True),
    }
    print("| model | true μ / median limit | by toys | coverage | of asymptotics alone |")
    for name, workspace in cases.items():
        experiments = 2000 if name == "5 bins, last b = 300" else 300  # without toys they are cheap
        model, data = load_model(workspace)
        median = upper_limit(model, data).expected.median
        for factor in (0.9, 1.5):
            truth = np.array(model.config.suggested_init())
            truth[model.config.poi_index] = mu = factor * median
            np.random.seed(2)  # noqa: NPY002  pyhf draws the experiments, from numpy's global state
            rows = []
            for seed, outcome in enumerate(model.make_pdf(truth).sample((experiments,))):
                limit = upper_limit(model, outcome, precision=0.03, seed=seed)
                formula = limit
                if limit.method == "toys":
                    formula = upper_limit(model, outcome, method="asymptotic")
                rows.append([limit.method == "toys", limit.observed >= mu, formula.observed >= mu])
            toys, covered, by_formula = np.mean(rows, axis=0)
            error = (covered * (1 - covered) / experiments) ** 0.5
            cells = f"{toys:.0%} | {covered:.1%} ± {error:.1%} | {by_formula:.1%}"
            print(f"| {name} | {factor} | {cells} |", flush=True)


def against_slow_toys(toys=12_000):
    cases = {
        "a deficit": Search([1, 2, 3], [12, 3, 0.8], [11, 2, 0], 0.1, 0.3, 1.2),
        "an excess": Search([1, 2, 3], [20, 6, 1.5], [22, 8, 3], 0.2, 0.3, 1.4),
    }
    print("| data | limit | slow CLs at that limit | at the asymptotic limit, by bsmkit's toys |")
    for name, search in cases.items():
        model, data = load_model(search.workspace(), normsys="code1")
        limit = upper_limit(model, data, method="toys", precision=0.005)
        value, error = search.cls(limit.observed, toys)
        formula = upper_limit(model, data, method="asymptotic").observed
        at_formula = cls(model, data, mu=formula, method="toys").observed
        ours = f"{limit.observed:.3f} ± {limit.observed_error:.3f}"
        print(f"| {name} | {ours} | {value:.4f} ± {error:.4f} | {at_formula:.4f} |", flush=True)


def worst_difference(model, data, mu, observed, expected):
    ours = cls(model, data, mu=mu, method="asymptotic")
    return np.abs(np.array([ours.observed, *ours.expected]) / [observed, *expected] - 1).max()


def against_pyhf(count=20):
    differences = []
    for seed in range(count):
        codes = {"normsys": "code1", "histosys": "code0"} if seed % 4 == 3 else {}
        model, data = load_model(models.every_modifier(np.random.default_rng(seed)), **codes)
        theirs = pyhf.infer.hypotest(1.5, data, model, return_expected_set=True)
        differences.append(worst_difference(model, data, 1.5, *theirs))
    print(f"{count} workspaces: median {np.median(differences):.1e}, worst {max(differences):.1e}")


def against_published(folder):
    print("| likelihood | worst relative difference of six CLs values |")
    known = json.loads((folder / "expected_cls.json").read_bytes())
    cases = {"two_bins": (load_model(folder / "two_bins.json"), known["two_bins"])}
    for patch in sorted(folder.glob("sbottom/Region?/patch.sbottom_*.json")):
        name = f"region{patch.parent.name[-1]}{patch.stem.removeprefix('patch.sbottom')}"
        loaded = load_model(patch.with_name("BkgOnly.json"), patches=[patch])
        cases[name] = loaded, known["sbottom"][name]
    for name, (loaded, values) in cases.items():
        print(f"| {name} | {worst_difference(*loaded, 1.0, values['obs'], values['exp']):.1e} |")


def main():
    studies = {
        "poisson": against_poisson,
        "slow": against_slow_toys,
        "regime": regime,
        "coverage": coverage,
        "random": against_pyhf,
        "published": lambda: against_published(options.folder),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", nargs="?", type=Path)
    options = parser.parse_args()
    if options.study == "published" and not options.folder:
        parser.error("published needs a folder")
    threadpool_limits(1)
    studies[options.study]()


if __name__ == "__main__":
    main()
