"""The part of the expression language that a table's columns allow: numbers and four-momenta."""

import ast
from collections.abc import Mapping

from bsmkit.configs.definitions import check_names
from bsmkit.configs.expressions import ELEMENTWISE, names_in, parse
from bsmkit.support.errors import suggest

MOMENTUM_FIELDS = ("pt", "eta", "mass", "rapidity", "px", "py", "pz", "energy")
_OF_NUMBERS = (*ELEMENTWISE, "min", "max", "momentum")


def check_formulas(
    columns: list[str], objects: Mapping[str, str], features: Mapping[str, str]
) -> None:
    """Raises ValueError, with the place, unless the columns give a number for each feature."""
    named = dict.fromkeys(columns, "0") | dict(objects)
    if len(named) < len(columns) + len(objects):
        raise ValueError("columns, objects: a name is given twice. Rename one.")
    every = {f"objects.{name}": text for name, text in objects.items()}
    every |= {f"features.{name}": text for name, text in features.items()}
    for place, text in every.items():
        if unknown := next((name for name in names_in(text) if name not in named), None):
            raise ValueError(
                f'{place}: "{unknown}" is no column or object. {suggest(unknown, named)}'
            )
    check_names(named, every, set())
    for place, text in every.items():
        try:
            if is_momentum(text, objects) and place.startswith("features."):
                raise ValueError("this is a four-momentum. Take a field, such as .mass.")
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None


def is_momentum(text: str, objects: Mapping[str, str]) -> bool:
    """Whether the value is a four-momentum. Raises ValueError for what a table cannot compute."""
    known: dict[str, bool] = {}

    def kind(node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name) if name in objects:
                if name not in known:
                    known[name] = kind(parse(objects[name]))
                return known[name]
            case ast.Name() | ast.Constant():
                return False
            case ast.Attribute(value, field) if field in MOMENTUM_FIELDS and kind(value):
                return False
            case ast.BinOp(a, ast.Add(), b) if (left := kind(a)) == kind(b):
                return left
            case ast.Call(ast.Name(id="where"), [condition, a, b]) if numbers(condition):
                if (first := kind(a)) == kind(b):
                    return first
            case ast.Call(ast.Name(id=name), arguments) if name in _OF_NUMBERS:
                if numbers(*arguments):
                    return name == "momentum"
            case ast.BinOp(a, ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), b) | ast.Compare(
                a, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [b]
            ) if numbers(a, b):
                return False
            case ast.UnaryOp(ast.USub(), operand) if numbers(operand):
                return False
        raise ValueError(
            f'"{ast.unparse(node)}" cannot be computed from a table. On numbers, use + - * / **, '
            f"one of < <= > >=, where, {', '.join(_OF_NUMBERS)}; on four-momenta, +, where, and "
            f"the fields {', '.join(MOMENTUM_FIELDS)}."
        )

    def numbers(*nodes: ast.AST) -> bool:
        return not any(map(kind, nodes))

    return kind(parse(text))
