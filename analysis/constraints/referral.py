"""Sending the surrogate's doubtful points to ScannerS, and keeping its answers to train on."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bsmkit.analysis.constraints.output import write_points
from bsmkit.analysis.constraints.points import PathName, Points
from bsmkit.constraints.builds import program_in
from bsmkit.constraints.driver import TIMEOUT, Driver
from bsmkit.constraints.exact import labelled
from bsmkit.constraints.ini import CONSTRAINTS
from bsmkit.constraints.model import Columns, Model, joined, length, rows_of
from bsmkit.constraints.sampling import draw
from bsmkit.constraints.surrogate import HIGGS, PROBABILITY, SOURCE, Surrogate
from bsmkit.support.errors import InputError
from bsmkit.support.executor import Executor
from bsmkit.support.table_writing import check_extension
from bsmkit.support.tables import INDEX


@dataclass(frozen=True)
class Referral:
    scanners: PathName
    """The folder of a build."""
    doubt: float = 0.05
    """A point is doubtful if its probability is at least so far from both 0 and 1."""
    training: PathName | None = None
    """A table for ScannerS's answers, with the surrogate's inputs."""
    timeout: float = TIMEOUT


class Referee:
    def __init__(
        self, referral: Referral, model: Model, surrogate: Surrogate | None, executor: Executor
    ) -> None:
        if surrogate is None:
            raise InputError(
                f"{model.name} has no surrogate, and so no doubtful points. Let ScannerS label "
                "them all with `bsmkit constraints scanners check`."
            )
        if not 0 <= referral.doubt <= 0.5:
            raise InputError(f"doubt: {referral.doubt:g} is out of range. Give 0 to 0.5.")
        if referral.training:
            check_extension(Path(referral.training))
        only_higgs = dict.fromkeys(CONSTRAINTS, "skip") | {"Higgs": "ignore"}
        program = program_in(Path(referral.scanners), model)
        self._driver = Driver(program, only_higgs, executor, referral.timeout)
        self._referral, self._surrogate = referral, surrogate
        self._answered = [labelled(model, draw(model, 0), surrogate.labels)]
        self._asked = 0

    def review(self, block: Columns) -> Columns:
        doubtful = np.flatnonzero(np.abs(block[PROBABILITY] - 0.5) <= 0.5 - self._referral.doubt)
        self._asked += len(doubtful)
        for outcome in self._driver.check(rows_of(block, doubtful)):
            if outcome.rows:
                rows = doubtful[outcome.rows[INDEX]]
                block[HIGGS][rows], block[SOURCE][rows] = outcome.rows[HIGGS], "ScannerS"
                self._answered.append(rows_of(block, rows))
        return block

    def finish(self) -> str:
        """Write the training table. Returns a note on what happened."""
        names = [*self._driver.program.model.inputs, *self._surrogate.features, HIGGS, PROBABILITY]
        blocks = (block | self._surrogate.derived(block) for block in self._answered)
        answers = joined([{name: block[name] for name in names} for block in blocks])
        overruled = int((np.rint(answers.pop(PROBABILITY)) != answers[HIGGS]).sum())
        note = (
            f"ScannerS labelled {length(answers):,} of {self._asked:,} doubtful points, and "
            f"overruled the surrogate on {overruled:,}."
        )
        if path := self._referral.training:
            write_points([Points(answers)], Path(path))
            words = ["bsmkit", "train", path, "--label", HIGGS, "--update", self._surrogate.folder]
            note += f" To learn from them: {shlex.join(map(str, words))} --out MODEL"
        return note
