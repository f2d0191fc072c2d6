"""The sentences that lead a report, and those that qualify it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bsmkit.analysis.report.answers import answer
from bsmkit.analysis.report.doubts import overtrained
from bsmkit.analysis.report.latex import latex_text
from bsmkit.analysis.results import Results

RECORD = {"config": {"luminosity": "150.0 /fb", "statistics": {"cl": 0.9, "baseline": "ht"}}}


def search(*rows):
    limits = pd.DataFrame(rows, columns=["classifier", "signal", "expected", "observed"])
    return " ".join(answer(Results(Path(), RECORD, limits=limits)))


def test_a_search_answers_with_each_signals_own_network_and_not_with_the_luckiest():
    rows = [("a", "a", 0.5), ("a", "b", 0.9), ("combined", "b", 2.0), ("ht", "a", 1.5)]
    assert search(*((*row, np.nan) for row in [*rows, ("c", "c", np.nan)])) == (
        "With 150 /fb, the search is expected to exclude 1 of the 3 signals at 90% CL. "
        "The expected limit on μ, the cross-section over the config's, runs from 0.50 for a to "
        "2.0 for b. Not excluded: b. No limit could be set on c. "
        "A fit of ht alone gives expected limits 3.0 times as high."
    )


def test_an_unblinded_search_answers_with_the_observed_limit():
    assert search(("a", "a", 0.5, 1.25)) == (
        "With 150 /fb, the search excludes a above 1.2 times its cross-section at 90% CL "
        "(expected: 0.50)."
    )


def test_failed_fits_give_no_number():
    assert search(("a", "a", np.nan, np.nan)) == "No limit could be set."


def test_a_monojet_study_names_the_pairs_that_it_cannot_tell_apart():
    rows = [("w", "x", "pooled", 20, 0.9, 0.01), ("w", "y", "pooled", 20, 0.5, 0.02)]
    auc = pd.DataFrame(rows, columns=["a", "b", "method", "events_per_sample", "auc", "auc_error"])
    needed = auc[["a", "b"]].assign(events=[40, np.nan])
    first, second, third = answer(Results(Path(), RECORD, auc=auc, events_needed=needed))
    assert "40 events to tell 1 of the 2 pairs" in first
    assert "from 0.500 ± 0.020 for w against y to 0.900 ± 0.010 for w against x" in third
    assert second == "Not told apart: w from y."


def test_overtraining_is_judged_at_the_epoch_that_is_kept():
    assert not list(overtrained([{"training": [0.5, 0.1], "held_out": [0.55, 0.9]}]))
    assert "0.1 where it learned" in next(overtrained([{"training": [0.1], "held_out": [0.5]}]))


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a_b & 5%\n#1", r"a\_b \& 5\% \#1"),
        (r"$\input{x}", r"$\$$$\backslash$input$\{$x$\}$"),
        ("é Δφ t̄ ν̄", r"\'{e} $\Delta$$\phi$ \={t} $\bar\nu$"),
        ("a--b 中", "a-{}-{}b {[}U+4E2D]"),
    ],
)
def test_latex_keeps_text_as_text(text, latex):
    assert latex_text(text) == latex
