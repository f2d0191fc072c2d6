"""Holding a study's contests, other than those that are cached."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from bsmkit.analysis.monojet.contests import Contest, Outcome
from bsmkit.analysis.monojet.pooled import Pooled
from bsmkit.analysis.monojet.processes import Processes, backgrounds
from bsmkit.configs import MonojetConfig
from bsmkit.support.digest import code_digest, digest
from bsmkit.support.executor import Executor
from bsmkit.support.files import write_text
from bsmkit.support.folder import RunFolder
from bsmkit.support.progress import track


def outcomes_of(
    contests: list[Contest],
    config: MonojetConfig,
    processes: Processes,
    pooled: Pooled | None,
    folder: RunFolder,
    executor: Executor,
) -> dict[Contest, Outcome]:
    paths = {c: folder.cached("contests", _key(c, config, processes, pooled)) for c in contests}
    missing = [contest for contest, path in paths.items() if not path.exists()]

    def held() -> Iterator[tuple[Contest, Outcome]]:
        if papers := [contest for contest in missing if contest.method != "pooled"]:
            from bsmkit.analysis.monojet.paper import PaperMethods  # a cached run needs no Keras

            yield from PaperMethods(config, processes).outcomes(papers, executor)
        if pooled:
            own = [contest for contest in missing if contest.method == "pooled"]
            yield from zip(own, executor.local.map_in_threads(pooled.outcome, own), strict=True)

    for contest, outcome in track(held(), "Comparing processes", len(missing)):
        write_text(paths[contest], json.dumps(asdict(outcome)))
    return {contest: Outcome(**json.loads(path.read_bytes())) for contest, path in paths.items()}


def _key(
    contest: Contest, config: MonojetConfig, processes: Processes, pooled: Pooled | None
) -> str:
    others = backgrounds(processes) if contest.signal_fraction < 1 else {}
    return digest(
        code_digest("classifiers", "analysis/monojet", libraries=("keras", "jax", "scikit-learn")),
        [contest, config.seed, config.inputs, config.image.model_dump(), others],
        pooled.version if pooled and contest.method == "pooled" else None,
        config.recipe(contest.method).model_dump(),
        [processes[name].fingerprint for name in (contest.a, contest.b, *others)],
    )
