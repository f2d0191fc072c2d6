"""How results other than a run's show in a notebook."""

from pathlib import Path

import pandas as pd

from bsmkit.analysis.monojet.identify import Identification
from bsmkit.analysis.skim import Skim, SkimmedSample
from bsmkit.analysis.tuning import Tuning


def test_an_identification_shows_its_probabilities_and_notes_as_text():
    page = Identification(1200, 0.25, {"<b>": 0.75, "alp": 0.25}, {}, ["<i>"])._repr_html_()
    assert "1,200 selected events, 25% of them background" in page
    assert "<td>&lt;b&gt;</td>" in page and "<td>0.75</td>" in page and "<li>&lt;i&gt;</li>" in page


def test_a_skim_shows_what_it_kept_but_no_count_of_blind_data():
    top, data = SkimmedSample([], 3000, 40, 1, 9), SkimmedSample([], None, None, None, 9)
    page = Skim(Path("analysis.yaml"), {"top": top, "data": data}, [])._repr_html_()
    assert "<dt>top</dt><dd>40 of 3,000 events</dd><dt>data</dt><dd>blind</dd>" in page


def test_a_tuning_shows_the_best_settings_before_the_trials():
    page = Tuning({"classifier": {"layers": [64]}}, pd.DataFrame({"auc": [0.875]}))._repr_html_()
    assert page.index("[64]") < page.index("0.875")
