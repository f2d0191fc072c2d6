import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .targets import TARGETS, mutated


@pytest.mark.parametrize("name", TARGETS)
def test_a_changed_input_is_read_or_refused_and_never_ends_in_a_traceback(name, tmp_path):
    target = TARGETS[name]
    assert target.accepts(target.seed.encode(), tmp_path)
    outcomes = set()

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.randoms(use_true_random=True), st.integers(1, 3))
    def change(chance, times):
        content = target.seed.encode()
        for _ in range(times):
            content = mutated(content, chance)
        outcomes.add(target.accepts(content, tmp_path))

    change()
    assert outcomes - {True} or name == "banner"  # a banner that makes no sense is only left aside
