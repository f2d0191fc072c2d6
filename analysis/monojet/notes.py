"""What a monojet study left out and why, and what to distrust in it."""

from collections.abc import Iterator

from bsmkit.analysis.monojet.contests import rival_pairs
from bsmkit.analysis.monojet.processes import Processes, with_role
from bsmkit.analysis.results import Results
from bsmkit.configs import MonojetConfig

LOOSE_AUC = 0.03
STUCK = 0.5  # of a bound, at 100 times the luminosity, where a tenth at most is due


def left_out(config: MonojetConfig, processes: Processes, results: Results) -> Iterator[str]:
    trained = {name: process for name, process in processes.items() if process.sample.train}
    wimps, impostors = with_role(trained, "wimp"), with_role(trained, "impostor")
    roles = "" if wimps and impostors else "a sample with role: wimp and one with role: impostor"
    pooled = "" if "pooled" in config.used_methods else "the pooled method"

    if len({process.sample.simulated_to for process in trained.values()}) > 1:
        yield (
            "Some processes are at parton level and others at detector level, so a classifier "
            "also tells those levels apart. Give all at one level."
        )
    if results.mixtures.empty:
        if not rival_pairs(trained):
            needs = "two signals"
        elif not config.signal_fractions:
            needs = "signal_fractions"
        else:
            needs = (
                "a method for sets, and one background, or several that each have a cross_section"
            )
        yield f"Mixtures with background are left out: they need {needs}."
    if results.mistaken.empty:
        needs = roles or "the WIMPs' masses, as parameters: {mass: 100}"
        yield f"The chance of mistaking an impostor for a WIMP is left out: it needs {needs}."
    if results.bounds.empty:
        needs = roles or pooled or "a WIMP with a cross_section"
        yield f"The bound on an impostor's cross-section is left out: it needs {needs}."
    else:
        if blank := [wimp.name for wimp in wimps if not wimp.femtobarns]:
            yield f"The bound is left out for {', '.join(blank)}, for want of a cross_section."
        if not results.bounds["background"].any():
            yield "The bound ignores the background, which needs a sample and its cross_section."
        by_luminosity = results.bounds.groupby(["wimp", "impostor", "background"])["expected"]
        if stuck := (by_luminosity.last() > STUCK * by_luminosity.first()).sum():
            yield (
                f"{stuck} of the bounds hardly fall with the luminosity: the statistical error of "
                "the simulation sets them. Simulate more of the background and the WIMPs."
            )
        for row in results.bounds.dropna(subset="problem").to_dict("records"):
            yield f"Bound on {row['impostor']} beside {row['wimp']}: {row['problem']}"
    if results.levels.empty:
        yield (
            "Parton against detector level is left out: it needs the dnn or pooled method, and "
            "two groups that each have a sample of either level with enough selected events."
        )
    if pooled:
        yield f"The confusion matrix and the events needed are left out: they need {pooled}."
    if blank := [
        f for f in config.inputs if any(p.table[f].isna().any() for p in trained.values())
    ]:
        yield (
            f"Some selected events lack {', '.join(blank)}. The PCA takes the mean there, and "
            "leaves out a feature that a process mostly lacks."
        )
    reached = results.accuracy["events_per_sample"].max() if len(results.accuracy) else 0
    if not {"image_dnn", "pooled"} & set(config.used_methods):
        yield "The scan of accuracy is left out: it needs the image_dnn or pooled method."
    elif reached < max(config.scan_events, default=0):
        yield f"The scan of accuracy stops at sets of {reached} events, for want of larger samples."
    if len(loose := results.auc[results.auc["auc_error"] > LOOSE_AUC]):
        yield (
            f"{len(loose)} of the {len(results.auc)} AUCs have an error above {LOOSE_AUC}, since "
            "their samples fill few sets. Simulate more events."
        )
