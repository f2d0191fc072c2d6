"""Evaluating a config's definitions on a chunk of events."""

import ast
import traceback
from collections.abc import Callable
from functools import cache, reduce

import awkward as ak
import numpy as np

from bsmkit.configs import EventsConfig
from bsmkit.configs.definitions import Definition, PythonFunction
from bsmkit.configs.expressions import CONSTANTS, parse
from bsmkit.processors import functions
from bsmkit.processors.arrays import from_awkward, to_awkward
from bsmkit.processors.functions import arithmetic, elementwise, expect, truth
from bsmkit.processors.objects import ExpressionError, NoSuchField, Numbers, Objects, Value
from bsmkit.processors.sources import Absent, Source
from bsmkit.processors.stored import stored_objects
from bsmkit.support.errors import BsmkitError, InputError, suggest

_ARITHMETIC = {
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[..., np.ndarray]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: lambda a, b: (a < b) | (a > b),  # false, like the others, where one is missing
}
_identity = cache(ast.dump)


class Scope:
    """The named objects and features of some events. Nothing is read or computed twice."""

    def __init__(
        self, source: Source, config: EventsConfig, events: np.ndarray | None = None
    ) -> None:
        self.source, self.events, self._cuts = source, events, config.cuts
        self.named, self._objects = config.objects | config.features, config.objects
        self.size = source.size if events is None else len(events)
        self._values: dict[str, Value] = {}
        self._under_way: list[str] = []

    def column(self, definition: Definition, place: str) -> np.ndarray:
        """One number an event."""
        value = self.value(definition, place)
        if isinstance(value, Objects) or value.lists:
            raise InputError(
                f"{place}: gives {'objects' if isinstance(value, Objects) else 'a list'}, where "
                "one number an event is needed. Write it like jets[0].pt, or use count or sum."
            )
        return value.values

    def passes(self, definition: Definition, place: str) -> np.ndarray:
        return truth(self.column(definition, place))

    def cuts_survived(self) -> np.ndarray:
        """How many of the config's cuts in a row each event passes."""
        passed, survived = np.ones(self.size, bool), np.zeros(self.size, int)
        for name, cut in self._cuts.items():
            passed &= self.passes(cut, f"cuts.{name}")
            survived += passed
        return survived

    def value(self, definition: Definition, place: str) -> Value:
        try:
            with np.errstate(all="ignore"):  # what is undefined becomes missing
                if isinstance(definition, PythonFunction):
                    return self._call(definition)
                return self._evaluate(parse(definition))
        except ExpressionError as error:
            what = definition if isinstance(definition, str) else definition.name
            kind = Absent if isinstance(error, NoSuchField) else InputError
            raise kind(f'{place}: in "{what}" on {self.source.origin}, {error}') from None

    def lookup(self, name: str) -> Value:
        if name not in self._values:
            if name in self._under_way:  # what a Python function uses shows only as it runs
                circle = " → ".join([*self._under_way[self._under_way.index(name) :], name])
                raise InputError(f"{circle}: defined in a circle. Give the new one a new name.")
            if name in self.named:
                self._under_way.append(name)
                try:
                    section = "objects" if name in self._objects else "features"
                    self._values[name] = self.value(self.named[name], f"{section}.{name}")
                finally:
                    self._under_way.pop()
            else:
                self._values[name] = stored_objects(self.source, name, self.events)
        return self._values[name]

    def release(self) -> None:
        """Free the arrays now; the cycle collector would let several chunks pile up first."""
        self._values.clear()

    def _call(self, function: PythonFunction) -> Value:
        try:
            result = function.call(Events(self))
        except BsmkitError, ExpressionError:
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[:2][-1]
            cause = f"{type(error).__name__}: {str(error).strip()}"
            raise ExpressionError(
                f"{frame.filename}, line {frame.lineno} raised {cause}"
            ) from error
        try:
            return from_awkward(result, self.size)
        except ExpressionError:
            raise
        except (TypeError, ValueError) as error:
            raise ExpressionError(
                f"the function's {type(result).__name__} holds neither numbers nor objects. "
                "Return a NumPy or awkward array with one entry an event."
            ) from error

    def _evaluate(self, node: ast.expr) -> Value:
        key = _identity(node)
        if key not in self._values:
            self._values[key] = self._compute(node)
        return self._values[key]

    def _compute(self, node: ast.expr) -> Value:
        evaluate = self._evaluate
        match node:
            case ast.Constant(value=int() | float() as number):
                return self._constant(number)
            case ast.Name(id=name):
                return self._constant(CONSTANTS[name]) if name in CONSTANTS else self.lookup(name)
            case ast.Attribute(value=owner, attr=field):
                objects = expect(evaluate(owner), Objects)
                return objects.parts.get(field) or Numbers(objects[field], objects.lists)
            case ast.Subscript(value=owner, slice=index):
                return self._subscript(evaluate(owner), index)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return functions.FUNCTIONS[name](*map(evaluate, arguments))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return functions.add(evaluate(left), evaluate(right))
            case ast.BinOp(left=left, op=operator, right=right):
                return arithmetic(_ARITHMETIC[type(operator)], evaluate(left), evaluate(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return elementwise(lambda values: ~truth(values), evaluate(operand))
            case ast.UnaryOp(op=operator, operand=operand):
                return arithmetic(_ARITHMETIC[type(operator)], evaluate(operand))
            case ast.BoolOp(op=operator, values=operands):
                join = np.logical_and if isinstance(operator, ast.And) else np.logical_or
                return _joined(join, [evaluate(operand) for operand in operands])
            case ast.Compare(left=left, ops=operators, comparators=others):
                sides = [evaluate(side) for side in (left, *others)]
                steps = zip(operators, sides, sides[1:], strict=False)
                tests = [elementwise(_COMPARISONS[type(op)], a, b) for op, a, b in steps]
                return _joined(np.logical_and, list(tests))
        raise ExpressionError("a range such as :3 stands alone between square brackets.")

    def _constant(self, number: float) -> Numbers:
        dtype = bool if isinstance(number, bool) else float
        return Numbers(np.broadcast_to(np.array(number, dtype), self.size))

    def _subscript(self, value: Value, index: ast.expr) -> Value:
        if isinstance(index, ast.Slice):
            start, stop = (_position(end) if end else None for end in (index.lower, index.upper))
            if index.step or (start or 0) < 0 or (stop or 0) < 0:
                raise ExpressionError("a range counts from the front, as in jets[:3] or jets[1:].")
            lists = functions.lists_of(value)
            inside = (lists.positions >= (start or 0)) & (stop is None or lists.positions < stop)
            return functions.select(value, Numbers(inside, lists))
        if isinstance(index.operand if isinstance(index, ast.UnaryOp) else index, ast.Constant):
            position = _position(index)
            if value.lists is None and position == 0:
                return value
            return value.take(functions.lists_of(value).index(position), None)
        condition = expect(self._evaluate(index), Numbers)
        if condition.values.dtype != bool:
            raise ExpressionError("square brackets take a whole number, a range or a condition.")
        return functions.select(value, condition)


def _position(node: ast.expr) -> int:
    try:
        return int(np.int32(int(ast.unparse(node))))
    except ValueError, OverflowError:
        raise ExpressionError(f"{ast.unparse(node)} is no position. Count from 0.") from None


def _joined(join: np.ufunc, conditions: list[Value]) -> Numbers:
    return elementwise(lambda *arrays: reduce(join, map(truth, arrays)), *conditions)


class Events:
    """What a user's function gets: every object, feature and collection as an awkward array."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __len__(self) -> int:
        return self._scope.size

    def __getitem__(self, name: str) -> ak.Array:
        known = [*self._scope.named, *self._scope.source.collections()]
        if name not in known and not name[0].isupper():
            raise AttributeError(f'"{name}" is no object or feature. {suggest(name, known)}')
        return to_awkward(self._scope.lookup(name), len(self))

    __getattr__ = __getitem__
