"""A network's inputs as expressions of a table's columns, in numpy's operations or in ONNX's."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from bsmkit.classifiers.forward import Tensor
from bsmkit.configs.expressions import CONSTANTS, parse

_OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.Pow: operator.pow},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_COMPONENTS = ("px", "py", "pz", "energy")


# onnxruntime has only exp, log, sin and tanh in double precision, which masses need.
def _cos(xp: Any, x: Tensor) -> Tensor:
    return xp.sin(x + np.pi / 2)


def _cosh(xp: Any, x: Tensor) -> Tensor:
    return (xp.exp(x) + xp.exp(-x)) / 2


def _momentum(xp: Any, pt: Tensor, eta: Tensor, phi: Tensor) -> Tensor:
    """Massless, with a row for each component."""
    zero = 0 * (pt + eta + phi)  # any of them may be a constant
    eta, phi = eta + zero, phi + zero
    cosh = _cosh(xp, eta)
    return pt * xp.stack([_cos(xp, phi), xp.sin(phi), xp.exp(eta) - cosh, cosh])


def _field(xp: Any, momentum: Tensor, name: str) -> Tensor:
    px, py, pz, energy = components = [momentum[row, :] for row in range(4)]
    if name in _COMPONENTS:
        return components[_COMPONENTS.index(name)]
    transverse = px * px + py * py
    if name == "pt":
        return xp.sqrt(transverse)
    if name == "mass":
        return xp.sqrt(xp.maximum(energy * energy - pz * pz - transverse, 0.0))
    size = energy if name == "rapidity" else xp.sqrt(transverse + pz * pz)
    return xp.log((size + pz) / (size - pz)) / 2


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "cos": _cos,
    "cosh": _cosh,
    "momentum": _momentum,
    "min": lambda xp, *values: reduce(xp.minimum, values),
    "max": lambda xp, *values: reduce(xp.maximum, values),
    "where": lambda xp, condition, a, b: xp.where(condition > 0, a, b),
}


@dataclass(frozen=True)
class Formulas:
    columns: list[str]
    """What the expressions call the columns, in their order."""
    objects: dict[str, str]
    features: dict[str, str]

    def inputs(self, values: Tensor, xp: Any = np) -> Tensor:
        """A column for each feature. What is undefined is missing."""
        doubles = xp.astype(values, xp.float64)
        known = {name: doubles[:, place] for place, name in enumerate(self.columns)}
        with np.errstate(all="ignore"):
            each = [self._value(parse(text), known, xp) for text in self.features.values()]
            stacked = xp.astype(xp.stack(each), xp.float32)
        return xp.where(xp.isfinite(stacked), stacked, np.nan).T

    def _value(self, node: ast.AST, known: dict[str, Tensor], xp: Any) -> Tensor:
        def value(part: ast.AST) -> Tensor:
            return self._value(part, known, xp)

        match node:
            case ast.Name(id=name) if name not in CONSTANTS:
                if name not in known:
                    known[name] = value(parse(self.objects[name]))
                return known[name]
            case ast.Name() | ast.Constant():
                number = CONSTANTS[node.id] if isinstance(node, ast.Name) else node.value
                return xp.asarray(number, dtype=xp.float64)
            case ast.Attribute(momentum, name):
                return _field(xp, value(momentum), name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                result = _OPERATORS[type(op)](value(left), value(right))
                return xp.astype(xp.asarray(result), xp.float64, copy=False)
            case ast.Call(ast.Name(id=name), arguments) if name in _FUNCTIONS:
                return _FUNCTIONS[name](xp, *map(value, arguments))
            case ast.Call(ast.Name(id=name), [argument]):
                return getattr(xp, name)(value(argument))
        raise ValueError(f"{ast.unparse(node)} is no arithmetic")
