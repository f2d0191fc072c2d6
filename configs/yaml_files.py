"""From a YAML file to plain settings, with names as they were written."""

import reprlib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from bsmkit.support import bounds
from bsmkit.support.errors import InputError

_TAG = "tag:yaml.org,2002:"
_USUAL_TAGS = {
    ScalarNode: ("str", "int", "float", "bool", "null"),
    SequenceNode: ("seq",),
    MappingNode: ("map",),
}
_KEYS_OF_NAMES = (
    *("extends", "group", "groups", "family", "files", "scan_pair", "inputs", "update"),
    *("table", "label", "signal", "weight", "id", "keep", "also", "drop", "columns"),
)
_SECTIONS_OF_NAMES = ("columns", "kinematics")
_SYNTAX = (
    "Use plain spaces to indent and after a colon, and quote text that holds : or starts with *."
)


def read_yaml(path: Path) -> Any:
    content = bounds.bounded_bytes(path, bounds.CONFIG_MEGABYTES)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.max_depth = _PlainValues, bounds.NESTING
    try:
        if (root := yaml.compose(content)) is None:
            return None
        bounds.check_extent(path, root, bounds.CONFIG_VALUES, _contents)
        return yaml.constructor.construct_document(root)
    except MaxDepthExceededError:
        raise bounds.too_deep(path) from None
    except MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        line = (error.problem_mark or error.context_mark).line + 1
        raise InputError(f"{path}, line {line}: {cause}. {error.note or _SYNTAX}") from None
    # ruamel asserts that it knows a %YAML line's version, and trusts an escape such as \UFFFFFFFF.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read ({cause}). Save it as YAML in UTF-8.") from None


def _contents(node: Node) -> Iterable[Node]:
    if isinstance(node, MappingNode):
        return chain.from_iterable(node.value)
    return node.value if isinstance(node, SequenceNode) else ()


class _PlainValues(SafeConstructor):
    """Mappings, lists, text, numbers, truth and null, and no other of YAML's types."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, ScalarNode) and _kind(node) in ("timestamp", "value"):
            return node.value
        if _kind(node) not in _USUAL_TAGS[type(node)]:
            raise _refusal(node, f"found the tag {_kind(node)}", "Remove it, or quote the text.")
        try:
            value = super().construct_object(node, deep)
            if isinstance(value, int):
                float(value)
            if isinstance(value, str):
                value.encode()  # an escape may stand for half a character
        except ValueError, LookupError, OverflowError:
            problem = f"{reprlib.repr(node.value)} is no usable {_kind(node)}"
            raise _refusal(node, problem, "Correct it, or quote it.") from None
        return value

    def flatten_mapping(self, node: Any) -> None:
        """ruamel would look for no repeated key beside a <<, and read 2018_1 as 20181."""
        if getattr(node, "merge", None):  # it was flattened before
            return
        lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _refusal(key, "found brackets where a key belongs", "Quote that text.")
            if (name := key.value.strip()) in lines:
                cure = f"It is also on line {lines[name]}. Give each key once."
                raise _refusal(key, f'found duplicate key "{name}"', cure)
            lines[name] = key.start_mark.line + 1
            _keep_text([key])
            if name in _KEYS_OF_NAMES:
                _keep_names(value)
            if name in _SECTIONS_OF_NAMES and isinstance(value, MappingNode):
                for _, names in value.value:
                    _keep_names(names)
        super().flatten_mapping(node)


def _kind(node: Node) -> str:
    return str(node.tag).removeprefix(_TAG)


def _keep_names(node: Node) -> None:
    """A null that stands alone still removes a setting."""
    if _kind(node) != "null":
        _keep_text(node.value if isinstance(node, SequenceNode) else [node])


def _keep_text(nodes: Iterable[Node]) -> None:
    for node in nodes:
        if _kind(node) in _USUAL_TAGS[ScalarNode]:
            node.tag = _TAG + "str"


def _refusal(node: Node, problem: str, cure: str) -> ConstructorError:
    return ConstructorError(None, None, problem, node.start_mark, cure)
