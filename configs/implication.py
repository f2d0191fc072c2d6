"""Whether every event that passes some cuts must pass another, as far as their text shows."""

import ast
import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Eq: ast.Eq}


class Range(NamedTuple):
    """The values that a comparison with a number allows a quantity, both ends included."""

    node: ast.expr
    low: float
    high: float


def implies(cuts: Iterable[str], other: str) -> bool:
    known = [term for cut in cuts for term in get_terms(_tree(cut))]
    return _follows(known, _tree(other))


def _tree(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _follows(known: list[ast.expr], claim: ast.expr) -> bool:
    return all(
        any(_follows_from(term, part) for term in known)
        or any(_follows(known, option) for option in get_options(part))
        for part in get_terms(claim)
    )


def _follows_from(term: ast.expr, claim: ast.expr) -> bool:
    if ast.dump(term) == ast.dump(claim):
        return True
    if options := get_options(term):
        return all(_follows(list(get_terms(option)), claim) for option in options)
    inner, outer = get_range(term), get_range(claim)
    if not inner or not outer or ast.dump(inner.node) != ast.dump(outer.node):
        return False
    return outer.low <= inner.low and inner.high <= outer.high


def get_terms(node: ast.expr) -> Iterator[ast.expr]:
    """The conditions that must all hold."""
    match node:
        case ast.BoolOp(op=ast.And(), values=values):
            for value in values:
                yield from get_terms(value)
        case ast.Compare(left=left, ops=operators, comparators=others):
            for operator, (a, b) in zip(operators, pairwise([left, *others]), strict=True):
                yield ast.Compare(a, [operator], [b])
        case _:
            yield node


def get_options(node: ast.expr) -> list[ast.expr]:
    """The conditions of which one must hold."""
    return node.values if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) else []


def get_range(node: ast.expr) -> Range | None:
    if not isinstance(node, ast.Compare) or (operator := type(node.ops[0])) not in _MIRRORED:
        return None
    quantity, bound = node.left, _number(node.comparators[0])
    if bound is None:
        quantity, bound, operator = node.comparators[0], _number(node.left), _MIRRORED[operator]
    if bound is None:
        return None
    low = {ast.Gt: math.nextafter(bound, math.inf), ast.GtE: bound, ast.Eq: bound}
    high = {ast.Lt: math.nextafter(bound, -math.inf), ast.LtE: bound, ast.Eq: bound}
    ends = low.get(operator, -math.inf), high.get(operator, math.inf)
    if isinstance(quantity, ast.Call) and ast.unparse(quantity.func) == "count":
        ends = np.ceil(max(ends[0], 0)), np.floor(ends[1])  # so that > 1 is >= 2
    return Range(quantity, *ends)


def _number(node: ast.expr) -> float | None:
    try:
        return float(ast.unparse(node))
    except ValueError:
        return None
