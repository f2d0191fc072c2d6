"""A config's definitions with every name written out, so that two configs can be compared."""

import ast
from copy import deepcopy

from bsmkit.configs.definitions import Definition
from bsmkit.configs.events import EventsConfig
from bsmkit.configs.expressions import CONSTANTS, parse
from bsmkit.configs.reclustering import stored_names


class _RunsPython(Exception):
    pass


class Speller(ast.NodeTransformer):
    """Leaves only numbers, functions and collections, such as 'Jet' or 'Jet=ParticleFlowJet04'."""

    def __init__(self, config: EventsConfig) -> None:
        self._named = config.objects | config.features
        self._stored = stored_names(config.collections)
        self._trees: dict[str, ast.expr] = {}

    def text(self, definition: Definition) -> str | None:
        """None if it uses a Python function, of which nothing can be known."""
        try:
            return ast.unparse(self._tree(definition))
        except _RunsPython:
            return None

    def collection(self, name: str) -> str:
        stored = self._stored.get(name, name)
        return name if stored == name else f"{name}={stored}"

    @property
    def names(self) -> dict[str, str]:
        """The objects and features that were met so far, each after those that it uses."""
        return {name: ast.unparse(tree) for name, tree in self._trees.items()}

    def _tree(self, definition: Definition) -> ast.expr:
        if not isinstance(definition, str):
            raise _RunsPython
        return self.visit(deepcopy(parse(definition)))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return ast.Call(node.func, list(map(self.visit, node.args)), [])

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        whole = isinstance(node.value, float) and node.value.is_integer()
        return ast.Constant(int(node.value)) if whole else node  # type: ignore[arg-type]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in CONSTANTS:
            return ast.Constant(CONSTANTS[node.id])
        if node.id not in self._named:
            return ast.Constant(self.collection(node.id))
        if node.id not in self._trees:
            self._trees[node.id] = self._tree(self._named[node.id])
        return self._trees[node.id]


def collections_in(text: str) -> set[str]:
    """The collections that a definition reads, once it is written out."""
    constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
    return {value.partition("=")[0] for value in constants if isinstance(value, str)}
