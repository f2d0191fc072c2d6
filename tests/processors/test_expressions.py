import re
from math import nan, pi, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.configs import expressions
from bsmkit.processors import functions, processor
from bsmkit.support.errors import InputError

# Three events: with three jets out of order, with none, and with one.
EVENTS = {
    "Event": {"Number": [0, 1, 2], "Weight": [1.0, 1.0, 1.0]},
    "Jet": {
        "PT": [[50.0, 100.0, 20.0], [], [30.0]],
        "Eta": [[0.0, 0.0, 3.0], [], [-1.0]],
        "Phi": [[3.0, -3.0, 0.0], [], [1.0]],
        "Mass": [[0.0, 0.0, 5.0], [], [-2e-5]],
        "BTag": [[1, 2, 3], [], [0]],
    },
    "Muon": {
        "PT": [[60.0], [10.0], []],
        "Eta": [[0.3], [0.0], []],
        "Phi": [[3.0], [0.0], []],
        "Charge": [[1], [-1], []],
    },
    "Photon": {"PT": [[], [25.0], []], "Eta": [[], [1.0], []], "Phi": [[], [0.0], []]},
}
OBJECTS = {"jets": "by_pt(Jet)"}

VALUES = {
    "Jet[0].pt": [50, nan, 30],
    "jets[0].pt": [100, nan, 30],
    "jets.pt[1]": [50, nan, nan],
    "jets[-1].pt": [20, nan, 30],
    "jets[0].mass": [0, nan, 0],
    "sum(jets[:2].pt)": [150, 0, 30],
    "sum(jets[1:].pt)": [70, 0, 0],
    "sum(jets).pz": [20 * np.sinh(3), nan, -30 * np.sinh(1)],
    "jets[0].rapidity": [0, nan, -1],
    "count(jets[jets.pt > 25 and abs(jets.eta) < 2.5])": [2, 0, 1],
    "count(25 < jets.pt <= 50)": [1, 0, 1],
    "count(jets[jets.pt > Muon[0].pt])": [1, 0, 0],
    "count(bit(jets.BTag, 1))": [2, 0, 0],
    "count(jets[2])": [1, 0, 0],
    "any(bit(jets.BTag, 0))": [1, 0, 0],
    "all(jets.pt > 25)": [0, 1, 1],
    "exists(Muon[0]) and not exists(Photon)": [1, 0, 0],
    "jets[0].pt != 100": [0, 0, 1],
    "jets[0][jets[0].pt > 50].pt": [100, nan, nan],
    "min(jets.pt)": [20, nan, 30],
    "max(jets[0].pt, Muon[0].pt, 20)": [100, 20, 30],
    "smallest(jets, abs(jets.pt - 45)).pt": [50, nan, 30],
    "largest(jets.pt, jets.eta)": [20, nan, 30],
    "fill(jets[0].pt, -1)": [100, -1, 30],
    "fill(1 / count(jets), -1)": [1 / 3, -1, 1],
    "1 / count(jets) > 5": [0, 0, 0],
    "where(count(jets) > 1, 2, Muon[0].charge)": [2, -1, nan],
    "delta_phi(jets[0], jets[1])": [2 * pi - 6, nan, nan],
    "delta_eta(jets[2], Muon[0])": [2.7, nan, nan],
    "min(delta_r(jets, Muon[0]))": [0.3, nan, nan],
    "sum(away_from(jets, Muon, 0.4).pt)": [120, 0, 30],
    "merge(jets, Muon, Photon)[1].pt": [60, 10, nan],
    "sum(merge(Muon, Photon).flavour)": [13, 13, 0],
    "count(pairs(jets))": [3, 0, 0],
    "count(pairs(jets, Muon))": [3, 0, 0],
    "pairs(jets)[0].second.pt": [50, nan, nan],
    "pairs(jets)[0].mass": [sqrt(2 * 5000 * (1 - np.cos(6))), nan, nan],
    "-2 ** 2 + 7 % 4 * sqrt(4) - log(exp(true)) + cos(pi) + sin(0) + tanh(0)": [0, 0, 0],
    "sqrt(-1)": [nan, nan, nan],
}


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory, write_delphes, table_of):
    path = write_delphes(tmp_path_factory.mktemp("three") / "three.root", EVENTS)
    return lambda **features: table_of(path, objects=OBJECTS, features=features)


def test_expressions_have_their_values(evaluate):
    table = evaluate(**{f"x{i}": text for i, text in enumerate(VALUES)})
    for i, (text, expected) in enumerate(VALUES.items()):
        np.testing.assert_allclose(table[f"x{i}"], expected, rtol=1e-6, atol=1e-6, err_msg=text)


def test_the_grammar_and_the_evaluator_know_the_same_functions():
    assert expressions.FUNCTIONS.keys() == functions.FUNCTIONS.keys()


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("jets.pt", "gives a list"),
        ("jets[0]", "gives objects"),
        ("jets[0].ptt", 'Did you mean "pt"?'),
        ("jets[0].pt.mass", "objects are needed"),
        ("(jets[0] + Muon[0]).charge", 'no field "charge"'),
        ("jets[0] > 30", "Take a field"),
        ("min(delta_r(jets, Muon))", "use pairs(a, b)"),
        ("jets[0.5].pt", "0.5 is no position"),
        ("jets[count(Muon)].pt", "a whole number, a range or a condition"),
        ("sum(jets[::2].pt)", "counts from the front"),
        ("sum(jets[0].pt)", "a list for each event is needed"),
        ("FatJet[0].pt", "has no collection FatJet, only Event, Jet, Muon, Photon"),
    ],
)
def test_a_meaningless_expression_is_refused_with_its_cure(evaluate, text, cure):
    with pytest.raises(InputError, match=re.escape(cure)):
        evaluate(x=text)


def test_a_sorted_list_is_another_list_even_if_it_was_in_order(random_file, table_of):
    with pytest.raises(InputError, match="two different lists"):
        table_of(random_file, features={"x": "count(by_pt(Jet)[Jet.pt > 30])"})


def test_the_size_of_a_batch_changes_nothing(random_file, table_of, monkeypatch):
    whole = table_of(random_file, extends="dilepton")
    monkeypatch.setattr(processor, "BATCH", 37)
    assert table_of(random_file, extends="dilepton").equals(whole)


def calls(parts):
    return st.one_of(
        st.lists(parts, min_size=least, max_size=min(most, 3)).map(
            lambda arguments, name=name: f"{name}({', '.join(arguments)})"
        )
        for name, (least, most) in expressions.FUNCTIONS.items()
    )


def combined(parts):
    forms = ("({} + {})", "({} / {})", "({} > {})", "({} and {})", "({})[{}]", "({})[:{}]")
    fields = ("pt", "mass", "first", "charge", "px", "rapidity", "BTag")
    return st.one_of(
        calls(parts),
        st.builds(str.format, st.sampled_from(forms), parts, parts),
        st.builds("({}).{}".format, parts, st.sampled_from(fields)),
    )


ATOMS = ("jets", "Muon", "Event", "jets[0]", "jets.pt", "jets.pt > 30", "0", "-1", "1e200", "true")


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(
    st.recursive(st.sampled_from(ATOMS), combined, max_leaves=4),
    st.sampled_from(("{}", "({}).mass", "count({})", "sum({})", "sum(({}).pt)")),
)
def test_any_expression_gives_numbers_or_a_refusal(evaluate, text, form):
    try:
        assert len(evaluate(x=form.format(text))) == 3
    except InputError as error:
        assert str(error).startswith("features.x: ")
