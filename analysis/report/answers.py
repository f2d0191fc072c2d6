"""Each study's answer in a few sentences, for the top of its report and the terminal."""

from collections.abc import Iterable, Iterator

import pandas as pd

from bsmkit.analysis.report.tables import rounded
from bsmkit.analysis.results import Results
from bsmkit.analysis.search.tables import answering_limits, level
from bsmkit.analysis.table.tables import NETWORK

NAMES_SHOWN = 6


def answer(results: Results) -> list[str]:
    """Empty for a run that stopped at its events."""
    if not results.metrics.empty:
        return list(_of_a_table(results))
    if not results.auc.empty:
        return list(_of_monojets(results))
    return [] if results.limits.empty else list(_of_a_search(results))


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def _span(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def _share(count: int, total: int, things: str) -> str:
    return (
        f"all {total} {things}" if count == total else f"{count or 'none'} of the {total} {things}"
    )


def _of_a_search(results: Results) -> Iterator[str]:
    every, cl = answering_limits(results.limits), level(results)
    if (own := every.dropna(subset="expected")).empty:
        yield "No limit could be set."
        return
    is_observed = own["observed"].notna().all()
    kind = "observed" if is_observed else "expected"
    own = own.sort_values(kind)
    excluded, best, worst = own[own[kind] < 1], own.iloc[0], own.iloc[-1]
    verb = "excludes" if is_observed else "is expected to exclude"
    luminosity = float(results.record["config"]["luminosity"].removesuffix("/fb"))
    search = f"With {luminosity:g} /fb, the search {verb}"
    if len(every) == 1:
        yield (
            f"{search} {best['signal']} above {rounded(best[kind], 2)} times its cross-section "
            f"at {cl}" + (f" (expected: {rounded(best['expected'], 2)})." if is_observed else ".")
        )
    else:
        yield f"{search} {_share(len(excluded), len(every), 'signals')} at {cl}."
        ends = _span(f"{rounded(row[kind], 2)} for {row['signal']}" for row in (best, worst))
        reach = "runs from" if len(own) > 1 else "is"
        yield f"The {kind} limit on μ, the cross-section over the config's, {reach} {ends}."
        if 0 < len(excluded) < len(own):
            yield f"Not excluded: {listed(own['signal'][len(excluded) :])}."
    if len(own) < len(every):
        yield f"No limit could be set on {listed(every['signal'].drop(own.index))}."
    yield from _against_the_baseline(results, own)


def _against_the_baseline(results: Results, own: pd.DataFrame) -> Iterator[str]:
    name, limits = results.record["config"]["statistics"]["baseline"], results.limits
    baseline = limits[limits["classifier"] == name].set_index("signal")["expected"]
    learned = own[own["classifier"] != name].set_index("signal")["expected"]
    if len(gains := (baseline / learned).dropna()):
        factors = _span(rounded(gain, 2) for gain in gains.agg(["min", "max"]))
        yield f"A fit of {name} alone gives expected limits {factors} times as high."


def _of_monojets(results: Results) -> Iterator[str]:
    r = results.auc["events_per_sample"].max()
    largest = results.auc[results.auc["events_per_sample"] == r]
    means = largest.groupby("method", sort=False)["auc"].mean()
    own = largest[largest["method"] == means.idxmax()].sort_values("auc")
    first, last = (
        f"{row.auc:.3f} ± {row.auc_error:.3f} for {row.a} against {row.b}"
        for row in own.iloc[[0, -1]].itertuples()
    )
    sets = "single events" if r == 1 else f"sets of {r} events"
    aucs = f"of {first}" if len(own) == 1 else f"from {first} to {last}"
    if len(results.events_needed):
        yield from _told_apart(results.events_needed)
    yield f"On {sets}, the best method, {means.idxmax()}, has an AUC {aucs}."


def _told_apart(needed: pd.DataFrame) -> Iterator[str]:
    if len(apart := needed.dropna(subset="events")):
        counts = _span(f"{count:,.0f}" for count in apart["events"].agg(["min", "max"]))
        pairs = _share(len(apart), len(needed), "pairs of processes")
        which = pairs if len(needed) > 1 else "the two processes"
        yield f"It takes {counts} events to tell {which} apart, 95% of the time."
    if len(alike := needed.drop(apart.index)):
        yield f"Not told apart: {listed(alike['a'] + ' from ' + alike['b'])}."


def _of_a_table(results: Results) -> Iterator[str]:
    metrics = results.metrics.set_index("classifier")
    own, others = metrics.loc[NETWORK], metrics.drop(NETWORK)
    if "auc" in metrics:
        yield (
            f"The network has an AUC of {own['auc']:.3f} on the test part (95% interval: "
            f"{own['auc_low']:.3f} to {own['auc_high']:.3f})."
        )
        yield (
            f"At a threshold of {own['threshold']:g} it keeps {own['efficiency']:.1%} of the "
            f"signal and rejects {own['rejection']:.1%} of the background."
        )
        scores = [f"{name} {auc:.3f}" for name, auc in others["auc"].items()]
    else:
        labels = results.labels[results.labels["classifier"] == NETWORK]
        hardest = labels.loc[labels["accuracy"].idxmin()]
        yield (
            f"The network gets all {len(labels)} labels right for {own['subset_accuracy']:.1%} "
            "of the test part."
        )
        yield f"The hardest label, {hardest['label']}, is right for {hardest['accuracy']:.1%}."
        scores = [f"{name} {share:.1%}" for name, share in others["subset_accuracy"].items()]
    yield f"For comparison: {', '.join(scores)}."
