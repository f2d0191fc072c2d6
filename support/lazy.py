"""Public names that are imported on first use, so that a package costs only what is asked of it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """A module-level `__getattr__`, given the submodule that holds each name."""

    def lookup(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return lookup
