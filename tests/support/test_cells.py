import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsmkit.support.cells import as_typed, inert


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", " =1", "'=1"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert inert(text) == "'" + text


@pytest.mark.parametrize("text", ["", "ttbar", "a=b", "-1", "+1.5e-3", "-.5", "-nan", "'quoted'"])
def test_numbers_and_other_text_stay_as_they_are(text):
    assert inert(text) == as_typed(text) == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@ \t\r\n1.ea"))
def test_any_text_comes_back_as_typed(text):
    assert as_typed(inert(text)) == text
