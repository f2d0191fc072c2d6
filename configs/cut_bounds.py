"""The lower bounds on HT and on the number of leptons that a config's cuts imply.

The analysis is syntactic, on cuts with their names written out, so it can underestimate a bound.
"""

import ast
import math
import re
from collections.abc import Callable, Iterable
from itertools import combinations

from bsmkit.configs.implication import get_options, get_range, get_terms, implies

type Parts = Callable[[ast.expr], list[str] | None]
"""Gives the collections that a quantity sums over, or None if it is not such a sum."""

_LEPTONS = re.compile(r"Electron|Muon")
_VISIBLE = re.compile(r"Electron|Muon|Photon|Jet")
_ALL_VISIBLE = ["Electron", "Muon", "Photon", "Jet"]


def find_min_ht(cuts: Iterable[str]) -> float:
    """Return the minimum scalar pT sum, in GeV, of an event that passes `cuts`."""

    def get_parts(node: ast.expr) -> list[str] | None:
        match node:
            case ast.Attribute(ast.Constant(str(name)), "HT") if "ScalarHT" in name:
                return _ALL_VISIBLE
            case ast.Call(ast.Name("sum"), [ast.Attribute(objects, "pt" | "PT")]):
                return _get_collections(objects, _VISIBLE)
            case ast.Attribute(objects, "pt" | "PT"):
                return _get_collections(objects, _VISIBLE)
        return None

    return _find_min_sum(_parse_terms(cuts), get_parts, float)


def find_min_leptons(cuts: Iterable[str], requirements: Iterable[str] = ()) -> float:
    """Return the minimum number of electrons and muons in an event that passes `cuts`.

    Args:
        cuts: The cuts, written out.
        requirements: Conditions on `lepton` that each one counted must be shown to meet.
    """
    conditions = list(requirements)

    def get_parts(node: ast.expr) -> list[str] | None:
        match node:
            case ast.Call(ast.Name("count"), [objects]):
                if all(_is_required(objects, condition) for condition in conditions):
                    return _get_collections(objects, _LEPTONS)
        return None

    return _find_min_sum(_parse_terms(cuts), get_parts, math.ceil)


def _parse_terms(cuts: Iterable[str]) -> list[ast.expr]:
    return [term for cut in cuts for term in get_terms(ast.parse(cut, mode="eval").body)]


def _find_min_sum(terms: list[ast.expr], get_parts: Parts, round_up: Callable) -> float:
    """Bounds on sums over disjoint collections add up; alternatives give their minimum."""

    def get_summed(node: ast.expr) -> list[str] | None:
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)):
            return get_parts(node)
        return _join_disjoint([get_summed(node.left), get_summed(node.right)])

    bounds, best = [], 0.0
    for term in terms:
        if options := get_options(term):
            minima = (_find_min_sum([*get_terms(o)], get_parts, round_up) for o in options)
            best = max(best, min(minima))
        elif (limits := get_range(term)) and limits.low > 0 and (parts := get_summed(limits.node)):
            bounds.append((round_up(limits.low), parts))
    for size in (1, 2):
        for chosen in combinations(bounds, size):
            if _join_disjoint([parts for _, parts in chosen]):
                best = max(best, sum(low for low, _ in chosen))
    return best


def _join_disjoint(groups: list[list[str] | None]) -> list[str] | None:
    joined = [name for group in groups for name in group or ()]
    return joined if all(groups) and len(set(joined)) == len(joined) else None


def _get_collections(node: ast.expr, kinds: re.Pattern[str]) -> list[str] | None:
    """Return the kinds of collection that a list takes distinct objects from."""
    match node:
        case ast.Constant(str(name)):
            kind = kinds.search(name)
            return [kind[0]] if kind else None
        case ast.Call(ast.Name("merge"), arguments):
            return _join_disjoint([_get_collections(argument, kinds) for argument in arguments])
        case ast.Subscript(objects) | ast.Call(ast.Name("by_pt" | "away_from"), [objects, *_]):
            return _get_collections(objects, kinds)
    return None


def _is_required(node: ast.expr, condition: str) -> bool:
    """Return whether every object in the list `node` meets `condition` on `lepton`."""
    match node:
        case ast.Call(ast.Name("merge"), arguments):
            return all(_is_required(argument, condition) for argument in arguments)
        case ast.Call(ast.Name("by_pt" | "away_from"), [objects, *_]):
            return _is_required(objects, condition)
        case ast.Subscript(objects, index):
            claim = condition.replace("lepton", ast.unparse(objects))
            is_shown = not isinstance(index, ast.Slice) and implies([ast.unparse(index)], claim)
            return is_shown or _is_required(objects, condition)
    return False
