"""`identify`: which of a study's models made a user's set of events."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import softmax

from bsmkit.analysis.event_rows import check_event_table, chunks_of
from bsmkit.analysis.monojet.pooled import hypothesis, mixed
from bsmkit.analysis.notebook import overview
from bsmkit.analysis.results import load
from bsmkit.classifiers.model import Classifier, Rows
from bsmkit.classifiers.sets import effective_events
from bsmkit.configs.samples import Kind, Sample
from bsmkit.processors.processor import EventProcessor
from bsmkit.processors.selected import NOMINAL
from bsmkit.support.errors import InputError
from bsmkit.support.file_kinds import kind_of

TRUSTED_SHARE = 0.1


@dataclass(frozen=True)
class Identification:
    events: int
    """How many passed the study's cuts."""
    background_fraction: float
    probabilities: dict[str, float]
    """Falling, for equal priors. The background alone is among the hypotheses, under its name."""
    log_likelihoods: dict[str, float]
    """Less the highest."""
    notes: list[str]
    """What to distrust."""

    @property
    def summary(self) -> str:
        return f"{self.events:,} selected events, {self.background_fraction:.0%} of them background"

    def _repr_html_(self) -> str:
        table = pd.DataFrame(self.probabilities.items(), columns=["model", "probability"])
        return overview([self.summary], {"probabilities": table}, self.notes)


def identify(
    run: str | PathLike[str], events: str | PathLike[str], *, background_fraction: float = 0.0
) -> Identification:
    """The probability of each model, for a Delphes file, an LHE file or a table of features.

    `background_fraction` is the share of the selected events that is background.
    """
    if not 0 <= background_fraction < 1:
        raise InputError(
            f"The background fraction is {background_fraction}. Give 0 or more, below 1."
        )
    if (results := load(run)).confusion.empty:
        raise InputError(f"{run}: has no pooled network. Give a monojet or dijet study with one.")
    model = results.model("pooled")
    others = model.context["backgrounds"]
    if background_fraction and not others:
        raise InputError(
            f"{run}: knows no background. Run it with one, or with several that each have a "
            "cross_section."
        )
    level = {"lhe": "parton", "delphes": "detector"}.get(kind_of(str(events)))
    if level and model.context["levels"] != [level]:
        raise InputError(
            f"{events}: is at {level} level, and the samples of {run} are not, so the answer would "
            "be wrong. Give events of the same level as the samples."
        )
    table = _selected(model, str(events))
    weights = table["weight"].to_numpy()
    if weights.sum() <= 0:
        raise InputError(f"{events}: no event with a positive weight passes the study's cuts.")
    values = np.array([table[feature.name].to_numpy() for feature in model.features]).T
    rows = Rows(values, hashes=table["event"].to_numpy())
    check_event_table(model, str(events), [rows])
    logits = model.log_odds(rows)
    # Weighted events count as the unweighted ones that they are worth.
    counts = weights * effective_events(weights) / weights.sum()
    hypotheses = {
        s: hypothesis(s, 1 - background_fraction, others) for s in model.context["signals"]
    }
    alone = {name: {name: 1.0} for name in model.outputs if name not in hypotheses}
    hypotheses |= {" + ".join(others): others} if others else alone
    sums = {
        name: counts @ mixed(logits, model.outputs, shares) for name, shares in hypotheses.items()
    }
    names = sorted(sums, key=sums.__getitem__, reverse=True)
    relative = np.array([sums[name] - sums[names[0]] for name in names])
    notes = []
    if trained_count := np.count_nonzero(model.match_training_rows(rows).filled(False)):
        notes.append(
            f"{trained_count:,} of the events are scored by a network that trained on them, so the "
            "probabilities are overconfident. Use new events, or the run's Parquet event tables."
        )
    if counts.sum() > TRUSTED_SHARE * (fewest := model.context["fewest_events"]):
        notes.append(
            f"The network learned from as few as {fewest:,} events of a process, so its own error "
            "matters for a set this large. It may confuse models that are alike, and be sure."
        )
    return Identification(
        len(table),
        background_fraction,
        dict(zip(names, softmax(relative).tolist(), strict=True)),
        dict(zip(names, relative.tolist(), strict=True)),
        notes,
    )


def _selected(model: Classifier, path: str) -> pa.Table:
    tables = []
    for config, source in chunks_of(model, path):
        kind: Kind = "signal" if source.has("Event", "Weight") else "data"
        processor = EventProcessor(config.model_copy(update={"unblind": True}))
        tables.append(
            processor.select(source, Sample(files=[path], kind=kind, group="-")).tables[NOMINAL]
        )
    return pa.concat_tables(tables) if tables else pa.table({"weight": np.empty(0)})
