import pytest

from bsmkit.configs.implication import implies


@pytest.mark.parametrize(
    ("cuts", "other", "expected"),
    [
        (["ht > 600"], "ht > 500", True),
        (["ht > 499"], "ht > 500", False),
        (["ht >= 500"], "ht > 500", False),
        (["500 < ht"], "ht >= 500", True),
        (["met > 600"], "ht > 500", False),
        (["ht < 600"], "ht > 500", False),
        (["ht != 600"], "ht > 500", False),
        (["eta > -1"], "eta > -2", True),
        (["85 < m < 95"], "80 < m < 100", True),
        (["85 < m < 105"], "80 < m < 100", False),
        (["m > 85", "a > 1 and m < 95"], "80 < m < 100", True),
        (["count(j) > 1"], "count(j) >= 2", True),
        (["count(j) == 3"], "count(j) >= 2", True),
        (["n > 1"], "n >= 2", False),
        (["a > 2"], "a > 1 or b > 1", True),
        (["a > 2 or b > 2"], "a > 1 or b > 1", True),
        (["a > 2 or b > 2"], "a > 1", False),
        (["not a < 2"], "a >= 2", False),  # the first lets a missing value pass
        (["not a < 2"], "not a < 2", True),
        ([], "ht > 500", False),
    ],
)
def test_a_cut_follows_only_from_those_that_are_as_tight(cuts, other, expected):
    assert implies(cuts, other) == expected
