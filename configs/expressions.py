"""The expression language's grammar: a small part of Python's, parsed and never executed."""

import ast
from collections.abc import Mapping
from functools import lru_cache

from bsmkit.support.bounds import EXPRESSION_DEPTH, EXPRESSION_LENGTH
from bsmkit.support.errors import suggest

CONSTANTS = {"pi": 3.141592653589793, "true": True, "false": False}

ELEMENTWISE = ("abs", "sqrt", "exp", "log", "sin", "cos", "cosh", "tanh")

# The least and the most arguments of each function.
FUNCTIONS = {
    **dict.fromkeys(ELEMENTWISE, (1, 1)),
    **dict.fromkeys(("count", "sum", "any", "all", "exists", "by_pt"), (1, 1)),
    **dict.fromkeys(("delta_r", "delta_phi", "delta_eta", "mt", "boost", "neutrino"), (2, 2)),
    **dict.fromkeys(("bit", "fill", "smallest", "largest"), (2, 2)),
    **dict.fromkeys(("min", "max"), (1, 99)),
    **dict.fromkeys(("where", "away_from", "momentum"), (3, 3)),
    "merge": (2, 99),
    "pairs": (1, 2),
}

_ALLOWED = (
    *(ast.Name, ast.Load, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Call),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)
_CURES = {
    ast.BitAnd: 'Write "and" for &, or bit(value, 0) to test a bit.',
    ast.BitOr: 'Write "or" for |.',
    ast.Invert: 'Write "not" for ~.',
    ast.BitXor: "Write ** for a power.",
    ast.IfExp: "Write where(condition, a, b).",
    ast.Tuple: "A number takes a decimal point, not a comma.",
}


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """The expression's tree. Raises ValueError, with the cure, for what the language lacks."""
    if len(text) > EXPRESSION_LENGTH:
        raise ValueError(f"the expression is over {EXPRESSION_LENGTH} characters. Name its parts.")
    if "#" in text:  # YAML joins lines, so a comment would swallow the lines after it
        raise ValueError(f'"{text}" holds a #. Put comments outside the expression.')
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise ValueError(
            f'"{text}" is not an expression. Check its brackets, write == to compare, '
            '"and" and "or" to combine, and no units.'
        ) from None
    _check(tree, text, depth=0)
    return tree


def _check(node: ast.AST, text: str, depth: int) -> None:
    if depth > EXPRESSION_DEPTH:
        raise ValueError(f"the expression nests over {EXPRESSION_DEPTH} deep. Name its parts.")
    if not isinstance(node, _ALLOWED):
        cure = _CURES.get(type(node), "Use a Python function for this.")
        raise ValueError(f'"{text}" holds something that expressions lack. {cure}')
    if isinstance(node, ast.Constant) and not (
        isinstance(node.value, int | float) and abs(node.value) < 1e300
    ):
        raise ValueError(f'"{text}" holds a value that is not a usable number.')
    if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
        raise ValueError(f'"{text}": no field starts with an underscore.')
    if isinstance(node, ast.Call):
        _check(node.func, text, depth + 1)  # first, since only a shallow tree can be shown
        _check_call(node, text)
    for child in ast.iter_child_nodes(node):
        if child is not getattr(node, "func", None):
            _check(child, text, depth + 1)


def _check_call(call: ast.Call, text: str) -> None:
    name = ast.unparse(call.func)
    if name not in FUNCTIONS:
        known = "Write count(...)." if name == "len" else suggest(name, FUNCTIONS)
        raise ValueError(f'"{text}" calls {name}, which is no function. {known}')
    least, most = FUNCTIONS[name]
    if not least <= len(call.args) <= most:
        wanted = least if least == most else f"{least} to {most}"
        raise ValueError(f'"{text}": {name} takes {wanted} arguments, not {len(call.args)}.')


Extent = tuple[int, int]


def extent(node: ast.AST, named: Mapping[str, Extent]) -> Extent:
    """The parts and the depth of an expression, once the names that it uses are written out."""
    if isinstance(node, ast.Name) and node.id in named:
        below = [named[node.id]]
    else:
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        below = [extent(part, named) for part in parts if isinstance(part, ast.expr)]
    return 1 + sum(size for size, _ in below), 1 + max((depth for _, depth in below), default=0)


def names_in(text: str) -> list[str]:
    """The objects, features and collections that an expression uses."""
    nodes = list(ast.walk(parse(text)))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    used = (node.id for node in nodes if isinstance(node, ast.Name) and node not in called)
    return [name for name in dict.fromkeys(used) if name not in CONSTANTS]
