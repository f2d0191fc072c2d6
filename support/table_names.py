"""Matching expected column names to the spelling that a table uses."""

from collections import Counter
from collections.abc import Iterable


def match_names(expected: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each expected name to an available one, omitting names without a unique match.

    An exact match takes precedence. The remaining names are compared without letter case and
    without a leading `#`, and match only if that is unambiguous on both sides.
    """
    expected_names, available_names = set(expected), set(available)
    matches = {name: name for name in expected_names & available_names}
    unmatched, candidates = expected_names - available_names, available_names - expected_names
    unmatched_counts = Counter(map(_normalise_name, unmatched))
    candidate_counts = Counter(map(_normalise_name, candidates))
    candidate_by_key = {_normalise_name(name): name for name in candidates}
    for name in unmatched:
        key = _normalise_name(name)
        if unmatched_counts[key] == candidate_counts[key] == 1:
            matches[name] = candidate_by_key[key]
    return matches


def _normalise_name(name: str) -> str:
    return name.lstrip("# ").lower()
