import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.configs import load_config
from bsmkit.configs.expressions import names_in, parse
from bsmkit.support.errors import InputError


@pytest.mark.parametrize(
    "form",
    [
        "open({path!r}, 'w')",
        "__import__('pathlib').Path({path!r}).touch()",
        "abs(x=open({path!r}, 'w'))",
        "[open({path!r}, 'w') for _ in jets]",
        "(lambda: open({path!r}, 'w'))()",
        'f\'{{open("{path}", "w")}}\'',
        "jets.__class__",
        "jets.pt.tofile(1)",
        "(x := 1)",
        "count(*jets)",
    ],
)
def test_python_beyond_the_language_is_refused_and_never_run(tmp_path, form):
    text = form.format(path=str(tmp_path / "made"))
    with pytest.raises(InputError, match=r"features\.x: "):
        load_config({"extends": "dilepton", "features": {"x": text}})
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("(ht > 500) & (met > 50)", 'Write "and"'),
        ("ht > 500 && met > 50", '"and" and "or"'),
        ("ht > 500 GeV", "no units"),
        ("n_jets = 2", "write =="),
        ("ht > 500 # hard\n and met > 50", "Put comments outside"),
        ("ht^2", "Write **"),
        ("ht > 500,5", "decimal point"),
        ("1 if ht else 0", "where(condition"),
        ("len(jets)", "Write count"),
        ("deltaR(a, b)", 'Did you mean "delta_r"?'),
        ("mt(a)", "takes 2 arguments, not 1"),
        ("1e999", "not a usable number"),
        ("-" * 100 + "1", "nests over"),
        ("1+" * 3000 + "1", "is over 4000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_habit_from_another_language_gets_its_cure(text, cure):
    with pytest.raises(ValueError, match=re.escape(cure)):
        parse(text)


def test_an_expression_may_span_lines_and_lists_the_names_it_uses():
    assert set(names_in("count(jets[jets.pt > cut])\n  + pi * count")) == {"jets", "cut", "count"}


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text("abe_01.,:()[]+-*<=\\'# \0é", max_size=12))
@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_any_text_is_parsed_or_refused_with_a_cure(text):
    try:
        parse(text)
    except ValueError as error:
        assert text in str(error)
